"""Too little memory, a full disk and a missing library are errors that say so."""

import shutil
import socket
import subprocess
from contextlib import suppress

import pytest

from harness import BUILD
from lasting import CLUSTER_SCENARIOS
from serving import listed


@pytest.mark.parametrize(("way", "end"), [("repents", "result: modest"), ("persists", "worker_died_error")])
def test_the_newest_task_is_killed_when_memory_is_short(machine, way, end):
    machine.troupe("start", "--cpus", "2", "--memory-limit", "200MB")
    job = machine.troupe("submit", CLUSTER_SCENARIOS, "run_short", machine.new_gate(), way)
    assert job.stdout.startswith(end)
    assert ("short of memory" in job.stdout) == (way == "persists")
    assert job.stdout.endswith("attempts of the older: 1\n")
    assert "hog is tried again" in job.stderr
    assert "short of memory" in job.stderr


@pytest.fixture
def small_disk(machine):
    machine.home.mkdir()
    size = (150 << 20) + 6 * CLUSTER_SCENARIOS.stat().st_size  # The head and each node keep two programs.
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "none", machine.home]).returncode != 0:
        pytest.skip("mounting a small disk takes root")
    yield machine.home
    machine.close()
    subprocess.run(["umount", "--lazy", machine.home], check=True)


def test_a_full_disk_fails_new_jobs_and_not_the_cluster(machine, small_disk):
    machine.troupe("start", "--nodes", "2")
    gate = machine.new_gate()
    running = machine.spawn(BUILD / "bin/troupe", "submit", CLUSTER_SCENARIOS, "chatter", gate, "1")
    gate.wait_for_nodes(1)
    with (small_disk / "filler").open("wb", buffering=0) as filler, suppress(OSError):
        while True:
            filler.write(bytes(1 << 20))
    assert "disk is full" in machine.submit("visit_nodes", status=1).stderr
    gate.release()
    assert running.wait() == 0

    (small_disk / "filler").unlink()
    assert len(machine.submit("visit_nodes").stdout.splitlines()) == 2
    assert [each["state"] for each in listed(machine, "jobs")] == ["succeeded"] * 2


def test_a_programs_own_library_goes_with_it(cluster):
    program = BUILD / "tests/uses_library"
    assert cluster.troupe("submit", program).stdout.split() == ["42"] * 3
    assert cluster.run(program, TROUPE_ADDRESS="auto").stdout.split() == ["42"] * 3


def test_a_missing_library_is_named_with_the_host(cluster):
    alone = shutil.copy(BUILD / "tests/uses_library", cluster.folder)
    refusal = cluster.troupe("submit", alone, status=127).stderr
    assert f"the host {socket.gethostname()} lacks the library libgreeting.so" in refusal
