"""A lack of memory, descriptors, processes, disk or a library is an error that says so."""

import os
import shutil
import socket
import subprocess
from contextlib import suppress

import pytest

from harness import BUILD, SANITIZERS, SCENARIOS, TROUPE, endpoint, eventually
from lasting import CLUSTER_SCENARIOS
from serving import listed


@pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer's own memory is over the limit")
@pytest.mark.parametrize(("way", "end"), [("repents", "result: modest"), ("persists", "worker_died_error")])
def test_the_task_that_holds_the_memory_is_killed_when_memory_is_short(machine, way, end):
    machine.troupe("start", "--cpus", "2", "--memory-limit", "200MB")
    job = machine.troupe("submit", CLUSTER_SCENARIOS, "run_short", machine.new_gate(), way)
    assert job.stdout.startswith(end)
    assert ("short of memory" in job.stdout) == (way == "persists")
    assert job.stdout.endswith("attempts of the older: 1\n")
    assert "hog is tried again" in job.stderr
    assert "short of memory" in job.stderr


def overfill(machine, advice):
    head = machine.head()
    *actors, tasks = machine.troupe("submit", CLUSTER_SCENARIOS, "overfill", "150").stdout.splitlines()
    served = [each for each in actors if each.startswith("result: ")]
    refused = [
        each for each in actors if each.startswith("actor_died_error: actor counter") and advice in each
    ]
    assert 0 < len(served) <= 15
    assert len(served) + len(refused) == 150
    assert tasks == "tasks that ended: 150"
    assert machine.submit("visit_nodes").stdout.split()[0] == head["id"]


def test_a_node_that_is_short_of_descriptors_refuses_and_lives(machine):
    machine.run("prlimit", "--nofile=100", TROUPE, "start", "--cpus", "2")
    overfill(machine, "ulimit -n")


def test_a_node_that_is_short_of_processes_refuses_and_lives(machine):
    if os.geteuid() != 0:
        pytest.skip("the limit counts all of a user's processes, and becoming a new user takes root")
    user = [f"--reuid={100_000 + os.getpid()}", "--inh-caps=+dac_override", "--ambient-caps=+dac_override"]
    machine.run("prlimit", "--nproc=45", "setpriv", *user, TROUPE, "start", "--cpus", "2")
    overfill(machine, "ulimit -u")


def test_a_head_outlives_more_connections_than_it_has_descriptors(machine):
    machine.run("prlimit", "--nofile=100", TROUPE, "start")
    head, gate = machine.head(), machine.new_gate()
    job = machine.spawn(TROUPE, "submit", SCENARIOS, "stream", gate)
    gate.wait_for_nodes(1)
    connections = [socket.create_connection(endpoint(head["address"])) for _ in range(150)]
    process = machine.process_of(head)
    eventually(lambda: process.usage()[1] >= 99, "the head to run out")
    for each in connections:
        each.close()
    gate.release()
    assert job.wait() == 0
    assert machine.submit("visit_nodes").stdout.split()[0] == head["id"]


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
