import os
from pathlib import Path

import pytest

import troupe

pytest.register_assert_rewrite("harness")

from browsing import browser  # noqa: E402, F401
from fixtures import cluster, cora, machine, new_machine  # noqa: E402, F401
from hosts import network  # noqa: E402, F401
from pages import page  # noqa: E402, F401


@pytest.fixture(scope="module")
def node():
    """A private node for the module's tests."""
    with troupe.init(num_cpus=2, resources={"licence": 1}):
        yield


@pytest.fixture(scope="session")
def cora_folder(cora, tmp_path_factory):  # noqa: F811
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TROUPE_CORA", os.fspath(cora))
        return Path(troupe.graph.Cora(tmp_path_factory.mktemp("cora")).data_dir())
