"""Every failure ends in a clear error or a retried result, never in a hang."""

import os
import signal
import socket

import pytest

from harness import FAILED, HEAD_WAIT, SCENARIOS, TROUPE, WAIT_LIMIT, endpoint, eventually


def kill_a_member(cluster):
    """Kills a node other than the head, and returns its id."""
    victim = last_member(cluster)
    os.kill(victim["pid"], signal.SIGKILL)
    eventually(lambda: victim["id"] not in cluster.living_nodes(), "the head to notice")
    return victim["id"]


def last_member(cluster):
    """Programs run on the first."""
    return cluster.nodes()[-1]


def test_an_exception_reaches_the_caller_with_its_function_type_and_message(machine, launcher):
    error, following = machine.run(*launcher, SCENARIOS, "throw_in_task").stdout.splitlines()
    assert error.startswith("task_error: ")
    assert all(part in error for part in ("refuse", "std::out_of_range", "no row 17", "on node"))
    assert following.startswith("result: ")


def test_a_task_whose_worker_crashed_is_retried(machine, launcher):
    output = machine.run(*launcher, SCENARIOS, "crash_in_task", machine.new_folder(), "2", "2").stdout
    assert output.startswith("result: attempt 3\n")


@pytest.mark.parametrize("retries", [0, 2])
def test_a_task_that_keeps_crashing_fails_after_its_retries(machine, launcher, retries):
    attempts = machine.new_folder()
    output = machine.run(*launcher, SCENARIOS, "crash_in_task", attempts, "9", str(retries)).stdout
    error, following = output.splitlines()
    assert error.startswith("worker_died_error: ")
    assert "crash" in error
    assert len(list(attempts.iterdir())) == retries + 1
    assert following.startswith("result: ")


def test_a_call_to_an_actor_that_crashes_fails(machine, launcher):
    output = machine.run(*launcher, SCENARIOS, "crash_in_actor", machine.new_folder()).stdout
    assert output.startswith("actor_died_error: ")
    assert "host" in output


def test_a_program_that_crashes_fails_its_job_and_not_the_cluster(cluster):
    assert "signal" in cluster.submit("crash_in_main", status=FAILED).stderr
    assert len(cluster.submit("visit_nodes").stdout.splitlines()) == 3


@pytest.mark.parametrize(("retries", "third"), [(1, "result"), (0, "worker_died_error")])
def test_a_node_killed_in_mid_task_costs_that_task_one_retry(cluster, retries, third):
    gate = cluster.new_gate()
    job = cluster.spawn(TROUPE, "submit", SCENARIOS, "stall_in_tasks", gate, "3", str(retries))
    gate.wait_for_nodes(3)
    victim = kill_a_member(cluster)
    gate.release()
    assert job.wait() == 0
    assert sorted(line.partition(":")[0] for line in job.stdout.splitlines()) == ["result", "result", third]
    assert f"result: {victim}" not in job.stdout


def test_a_node_killed_in_mid_call_fails_its_actor(cluster):
    gate = cluster.new_gate()
    job = cluster.spawn(TROUPE, "submit", SCENARIOS, "stall_in_actor", gate, last_member(cluster)["id"])
    gate.wait_for_nodes(1)
    victim = kill_a_member(cluster)
    assert job.wait() == 0
    assert job.stdout.startswith("actor_died_error: ")
    assert [node["id"] for node in cluster.nodes() if not node["alive"]] == [victim]


def test_submit_fails_when_the_head_stays_away(cluster):
    gate = cluster.new_gate()
    job = cluster.spawn(TROUPE, "submit", SCENARIOS, "stall_in_tasks", gate, "1", "3")
    gate.wait_for_nodes(1)
    head = cluster.head()
    os.kill(head["pid"], signal.SIGKILL)
    assert job.wait(HEAD_WAIT + WAIT_LIMIT) == 1
    assert head["address"] in job.stderr


@pytest.mark.parametrize("program", ["./missing", "./folder", "./notes.txt"])
def test_a_program_that_cannot_run_is_named(cluster, program):
    (cluster.folder / "folder").mkdir()
    (cluster.folder / "notes.txt").write_text("not a program\n")
    assert program[2:] in cluster.troupe("submit", program, status=1).stderr


def test_an_address_with_no_cluster_is_named(cluster):
    address = cluster.head()["address"]
    cluster.troupe("stop")
    assert address in cluster.run(SCENARIOS, "visit_nodes", status=70, TROUPE_ADDRESS=address).stderr
    assert address in cluster.submit("visit_nodes", status=1, TROUPE_ADDRESS=address).stderr


def test_an_address_where_nothing_answers_is_named(cluster):
    address = cluster.head()["address"]
    cluster.troupe("stop")
    with socket.create_server(endpoint(address)):
        assert address in cluster.run(SCENARIOS, "visit_nodes", status=70, TROUPE_ADDRESS=address).stderr


def test_auto_with_no_cluster_names_the_home(machine):
    assert str(machine.home) in machine.run(SCENARIOS, "visit_nodes", status=70, TROUPE_ADDRESS="auto").stderr
