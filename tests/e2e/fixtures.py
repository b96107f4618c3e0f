"""Shared with the tests of the Python package."""

import os
import shutil
from pathlib import Path

import pytest

from harness import ROOT, TROUPE, Machine


@pytest.fixture
def new_machine(tmp_path):
    machines = []

    def make(name):
        (tmp_path / name).mkdir()
        machines.append(Machine(tmp_path / name))
        return machines[-1]

    yield make
    for machine in machines:
        machine.close()
    # pytest keeps the folders of three runs, and the nodes' copies of programs would fill the disk.
    for name in ("programs", "wills"):
        for copies in list(tmp_path.glob(f"*/home/nodes/*/{name}")):
            shutil.rmtree(copies)


@pytest.fixture
def machine(new_machine):
    """No cluster runs on it yet. Its paths have a space, as users' do."""
    return new_machine("my machine")


@pytest.fixture
def cluster(machine):
    machine.troupe("start", "--nodes", "3", "--cpus", "1")
    return machine


@pytest.fixture(params=["alone", "on 3 nodes"])
def launcher(request, machine):
    """What goes before a program on the command line: nothing, or `troupe submit` with a cluster running."""
    if request.param == "alone":
        return []
    machine.troupe("start", "--nodes", "3")
    return [TROUPE, "submit"]


@pytest.fixture
def ring(machine):
    """A graph in which each of 30,000 nodes leads to the next."""
    (machine.folder / "ring.txt").write_text("".join(f"{i} {(i + 1) % 30_000}\n" for i in range(30_000)))
    machine.troupe("graph", "convert", "ring.txt", "ring")
    return machine.folder / "ring"


@pytest.fixture(scope="session")
def cora():
    """The folder with Cora's EdgeList text."""
    folder = Path(os.environ.get("TROUPE_TEST_DATA", ROOT / "../shared/data")).resolve() / "cora/deepgnn"
    if not folder.is_dir():
        give_up = pytest.fail if "TROUPE_REQUIRE_TEST_DATA" in os.environ else pytest.skip
        give_up(f"{folder} is missing; set TROUPE_TEST_DATA to the test data's folder")
    return folder
