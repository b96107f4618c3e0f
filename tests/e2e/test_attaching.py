"""A C++ program on a machine that has no node."""

import shutil

import pytest

from harness import FAILED, SCENARIOS, TROUPE, eventually
from lasting import kill
from serving import listed


@pytest.fixture
def laptop(cluster, new_machine):
    cluster.troupe("credentials", "issue", "ada")
    made = new_machine("laptop")
    made.environment |= {
        "TROUPE_ADDRESS": cluster.head()["address"],
        "TROUPE_CREDENTIALS": str(cluster.folder / "ada.pem"),
        "TROUPE_COMMAND": str(TROUPE),
    }
    return made


def test_its_executable_is_shipped_and_its_job_is_the_teammates(cluster, laptop):
    own = shutil.copy(SCENARIOS, laptop.folder)
    assert len(laptop.run(own, "visit_nodes").stdout.splitlines()) == 3
    eventually(
        lambda: [(each["owner"], each["state"]) for each in listed(cluster, "jobs")] == [("ada", "ended")],
        "its end",
    )
    eventually(lambda: not laptop.processes(), "its bridge to end")


def test_killing_it_ends_its_job(cluster, laptop):
    gate = laptop.new_gate()
    program = laptop.spawn(SCENARIOS, "stall_in_tasks", gate, "3", "0")
    gate.wait_for_nodes(3)
    program.process.kill()
    eventually(
        lambda: not listed(cluster, "tasks") and not laptop.processes(), "its workers and its bridge to end"
    )


def test_revoked_credentials_do_not_attach(cluster, laptop):
    cluster.troupe("credentials", "revoke", "ada")
    assert "revoked" in laptop.run(SCENARIOS, "visit_nodes", status=FAILED).stderr


@pytest.mark.parametrize("command", [["revoke", "ada"], ["replace"]], ids=["revoked", "replaced"])
def test_a_teammate_who_is_shut_out_loses_their_job(cluster, laptop, command):
    gate = laptop.new_gate()
    program = laptop.spawn(SCENARIOS, "stall_in_tasks", gate, "3", "0")
    gate.wait_for_nodes(3)
    cluster.troupe("credentials", *command)
    eventually(lambda: not listed(cluster, "tasks"), "its workers to end")
    program.wait()
    assert "revoked or replaced" in program.stderr


def test_stopping_the_cluster_ends_the_programs_waits(cluster, laptop):
    gate = laptop.new_gate()
    program = laptop.spawn(SCENARIOS, "stall_in_tasks", gate, "3", "0")
    gate.wait_for_nodes(3)
    cluster.troupe("stop")
    program.wait()
    eventually(lambda: not laptop.processes(), "its bridge to end")


def test_a_restarted_head_tells_the_program_that_its_job_has_ended(cluster, laptop):
    gate = laptop.new_gate()
    program = laptop.spawn(SCENARIOS, "stall_in_tasks", gate, "3", "0")
    gate.wait_for_nodes(3)
    kill(cluster.head())
    cluster.troupe("start")
    program.wait()
    assert "the head no longer has this program's job" in program.stderr
    eventually(lambda: not listed(cluster, "tasks"), "its workers to end")
    assert len(laptop.run(SCENARIOS, "visit_nodes").stdout.splitlines()) == 3


def test_a_start_does_not_replace_a_teammates_file(cluster, laptop):
    laptop.home.mkdir(exist_ok=True)
    shutil.copy(cluster.folder / "ada.pem", laptop.credentials)
    assert "would be replaced" in laptop.troupe("start", status=1).stderr
    assert laptop.credentials.read_bytes() == (cluster.folder / "ada.pem").read_bytes()
