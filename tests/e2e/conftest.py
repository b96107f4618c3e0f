import pytest

pytest.register_assert_rewrite("harness")

from browsing import browser  # noqa: E402, F401
from fixtures import cluster, cora, launcher, machine, new_machine, ring  # noqa: E402, F401
from hosts import network  # noqa: E402, F401
from pages import page  # noqa: E402, F401
from serving import site  # noqa: E402, F401
