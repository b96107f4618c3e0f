"""With --restarts, a job outlives the node of its program."""

import json
import os
import shutil
import signal

import pytest

import processes
from harness import SCENARIOS, TROUPE, eventually
from lasting import CLUSTER_SCENARIOS, kill, node_with
from serving import listed


def job_of(machine):
    (job,) = listed(machine, "jobs")
    return job


def kept_code(machine):
    return [each for each in (machine.home / "nodes/0/restarts").glob("*") if each.is_file()]


def attempts_in(output):
    """The attempts, as the program and as one of its tasks knew them."""
    return [line.split()[1:] for line in output.splitlines() if line.startswith("attempt")]


def start(machine, *options, program=CLUSTER_SCENARIOS, bundles=1):
    """Returns once the first attempt holds its name and its placement group."""
    gate = machine.new_gate()
    job = machine.spawn(TROUPE, "submit", *options, program, "restartable", gate, str(bundles))
    gate.wait_for_nodes(1)
    return job, gate


def kill_its_node(machine):
    node = job_of(machine)["node"]
    kill(node_with(machine, node))
    return node


def test_the_next_attempt_gets_the_names_and_reservations_and_submit_exits_with_its_status(cluster):
    job, gate = start(cluster, "--restarts", "3", bundles=2)
    workers = {each for each in cluster.processes() if each.variable("TROUPE_ATTEMPT") == "1"}
    assert len(workers) > 1
    dead = kill_its_node(cluster)
    gate.wait_for_nodes(2)
    assert not any(each.alive() for each in workers)
    now = job_of(cluster)
    assert (now["state"], now["restarts"]) == ("running", 1)
    assert (gate.folder / now["node"]).exists()
    assert now["node"] != dead

    gate.release()
    assert job.wait() == 42
    assert attempts_in(job.stdout) == [["1", "1"], ["2", "2"]]
    assert f"restarts on node {now['node']} (restart 1 of 3): node {dead}" in job.stderr
    ended = job_of(cluster)
    assert (ended["state"], ended["restarts"], ended["reason"]) == ("failed", 1, "exited with status 42")
    header, row = (line.split() for line in cluster.troupe("list", "jobs").stdout.splitlines())
    assert row[header.index("RESTARTS")] == "1"
    assert not kept_code(cluster)

    groups = json.loads(cluster.troupe("dump", "last", "--calls", "--json").stdout)["nodes"]
    assert any("attempt" in each["name"] for each in groups)
    assert cluster.troupe("dump", "last", "--profile").stdout
    assert json.loads(cluster.troupe("timeline", "last", "-o", "-").stdout)


def test_a_job_fails_once_it_has_no_restart_left(cluster):
    job, gate = start(cluster, "--restarts", "1")
    kill_its_node(cluster)
    gate.wait_for_nodes(2)
    dead = kill_its_node(cluster)
    assert job.wait() == 1
    assert f"was lost with node {dead}, with no restart left" in job.stderr
    assert not kept_code(cluster)


@pytest.mark.parametrize("ending", [("echo", "3"), ("abort_in_main",)])
def test_a_program_that_fails_by_itself_is_not_restarted(cluster, ending):
    status = 3 if ending[0] == "echo" else 128 + signal.SIGABRT
    cluster.troupe("submit", "--restarts", "2", SCENARIOS, *ending, status=status)
    assert job_of(cluster)["restarts"] == 0
    assert not kept_code(cluster)


@pytest.mark.parametrize("loss", ["the head and then its node", "its node while the head is away", "all"])
def test_the_head_keeps_the_code_and_the_folder_across_its_own_restart(cluster, loss):
    work = cluster.new_folder()
    (work / "motto").write_text("shipped")
    program = shutil.copy(CLUSTER_SCENARIOS, cluster.folder / "program")
    job, gate = start(cluster, "--restarts", "1", "--detach", "--working-dir", work, program=program)
    assert job.wait() == 0
    shutil.rmtree(work)
    program.unlink()

    home = node_with(cluster, job_of(cluster)["node"])
    kill(cluster.head())  # First, or it might hear of a killed program on a node that still lives.
    if loss == "all":
        cluster.close()
    if loss == "its node while the head is away":
        kill(home)
    cluster.troupe("start")
    follower = cluster.spawn(TROUPE, "logs", "-f", "last")
    if loss == "the head and then its node":
        kill(home)
    gate.wait_for_nodes(2)
    gate.release()
    assert follower.wait() == 42
    assert attempts_in(follower.stdout)[-1] == ["2", "2", "shipped"]
    assert (job_of(cluster)["status"], job_of(cluster)["restarts"]) == (42, 1)
    assert not kept_code(cluster)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM])
def test_a_program_on_the_heads_node_restarts_when_the_head_is_back(machine, ending):
    machine.troupe("start", "--cpus", "1")
    job, gate = start(machine, "--restarts", "1")
    head = machine.head()
    os.kill(head["pid"], ending)
    eventually(lambda: not processes.stat(head["pid"]), "the head to end")
    machine.troupe("start", "--cpus", "1")
    gate.wait_for_nodes(2)
    gate.release()
    assert job.wait() == 42
    assert attempts_in(job.stdout)[-1] == ["2", "2"]


def test_a_program_that_a_dying_head_had_not_yet_sent_starts_once(machine):
    machine.troupe("start", "--nodes", "2", "--cpus", "1")
    (member,) = (each for each in machine.nodes() if not each["head"])
    head, gate = machine.head(), machine.new_gate()
    os.kill(member["pid"], signal.SIGSTOP)
    job = machine.spawn(TROUPE, "submit", "--restarts", "1", CLUSTER_SCENARIOS, "restartable", gate, "1")
    eventually(lambda: listed(machine, "jobs"), "the head to have the job")
    kill(head)
    os.kill(member["pid"], signal.SIGCONT)
    machine.troupe("start", "--cpus", "1")
    gate.release()
    assert job.wait() in (41, 42), job.stderr
    assert len(attempts_in(job.stdout)) == 1


def test_a_forced_drain_restarts_the_program(cluster):
    job, gate = start(cluster, "--restarts", "1")
    cluster.troupe("drain", job_of(cluster)["node"], "--timeout", "0", "--force")
    gate.wait_for_nodes(2)
    gate.release()
    assert job.wait() == 42


def test_stopping_the_cluster_ends_the_job_for_good(cluster):
    start(cluster, "--restarts", "1", "--detach")
    assert kept_code(cluster)
    cluster.troupe("stop")
    assert not kept_code(cluster)
    cluster.troupe("start")
    eventually(lambda: job_of(cluster)["state"] == "failed", "the job to have failed")
    assert job_of(cluster)["restarts"] == 0


@pytest.mark.parametrize("moment", ["out of reach", "between attempts", "restarted"])
def test_cancel_works_at_any_moment(cluster, moment):
    job, gate = start(cluster, "--restarts", "5", bundles=2)
    home = node_with(cluster, job_of(cluster)["node"])
    if moment == "out of reach":
        os.kill(home["pid"], signal.SIGSTOP)
        eventually(lambda: "out of reach" in job.stderr, "the head to miss the node")
    else:
        kill(home)
        eventually(lambda: node_with(cluster, home["id"])["state"] == "dead", "the verdict")
    if moment == "restarted":
        gate.wait_for_nodes(2)
    cluster.troupe("cancel", "last")
    assert job.wait() != 0
    assert job_of(cluster)["state"] == "cancelled"
    assert job_of(cluster)["restarts"] <= 1
    assert not any(each.variable("TROUPE_ATTEMPT") == "2" for each in cluster.processes())
    assert not kept_code(cluster)


def test_ctrl_c_while_the_code_is_being_sent_leaves_nothing(cluster):
    work, gate = cluster.new_folder(), cluster.new_gate()
    with (work / "large").open("w") as file:
        file.truncate(200 << 20)
    job = cluster.spawn(TROUPE, "submit", "--restarts", "1", "--working-dir", work, SCENARIOS, "stream", gate)
    folder = cluster.home / "nodes/0/restarts"
    eventually(folder.exists, "the head to fetch the code")
    job.press_ctrl_c()
    assert job.wait() == -signal.SIGINT
    assert "may go on" not in job.stderr
    eventually(lambda: {each["state"] for each in listed(cluster, "jobs")} <= {"cancelled"}, "no job")
    eventually(lambda: not any(files for _, _, files in os.walk(folder)), "the code to be deleted")


def is_paused(program):
    return processes.stat(program.pid)[0] == "T"


def program_on(machine):
    (found,) = (each for each in machine.processes() if each.variable("TROUPE_JOB"))
    return found


def test_a_program_pauses_while_its_node_could_be_declared_dead(machine):
    machine.troupe("start", "--nodes", "2", "--cpus", "1")
    job, gate = start(machine, "--restarts", "1")
    program = program_on(machine)
    kill(machine.head())
    eventually(lambda: is_paused(program), "the program to pause")
    machine.troupe("start", "--cpus", "1")
    gate.release()
    assert job.wait() == 41
    assert job_of(machine)["restarts"] == 0


def test_a_node_that_is_frozen_runs_no_second_copy(cluster):
    job, gate = start(cluster, "--restarts", "1")
    program, home = program_on(cluster), node_with(cluster, job_of(cluster)["node"])
    os.kill(home["pid"], signal.SIGSTOP)
    eventually(lambda: "the job restarts" in job.stderr, "the restart")
    assert is_paused(program)
    os.kill(home["pid"], signal.SIGCONT)
    eventually(lambda: not program.alive(), "the first attempt to be ended")
    gate.release()
    assert job.wait() == 42


def test_a_node_that_is_cut_off_runs_no_second_copy(network):
    network.up()
    job, gate = start(network.laptop, "--restarts", "1")
    first = job_of(network.laptop)["node"]
    (home,) = (each for each in network.servers if network.node_on(each) == first)
    program = program_on(home)
    network.switch.cut_off = {home.address}
    eventually(lambda: "the job restarts" in job.stderr, "the restart")
    assert is_paused(program)
    network.switch.cut_off = set()
    eventually(lambda: not program.alive(), "the first attempt to be ended")
    gate.release()
    assert job.wait() == 42


@pytest.mark.parametrize("count", ["-1", "many", "1.5"])
def test_a_wrong_count_is_refused(machine, count):
    assert "--restarts" in machine.troupe("submit", f"--restarts={count}", SCENARIOS, status=2).stderr
