import pytest

pytest.register_assert_rewrite("harness")

from fixtures import cluster, cora, launcher, machine, new_machine, ring  # noqa: E402, F401
