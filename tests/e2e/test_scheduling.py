"""Who gets the CPUs and GPUs, and what a request that has to wait says."""

import json
import re

from harness import FAILED, SCENARIOS, TROUPE, eventually


def tasks_in(cluster, state):
    tasks = json.loads(cluster.troupe("list", "tasks", "--json").stdout)["tasks"]
    return [each for each in tasks if each["state"] == state]


def test_each_gpu_task_has_a_new_worker_that_sees_only_its_gpus(machine):
    machine.troupe("start", "--gpus", "2", CUDA_VISIBLE_DEVICES="5,7,9")
    *tasks, actor, beside_actor = machine.submit("show_gpus").stdout.splitlines()
    pids, devices = zip(*map(str.split, tasks), strict=True)
    assert devices[:2] == ("[]", "[5,7]")
    assert set(devices[2:]) <= {"[5]", "[7]"}
    assert len(set(pids)) == 4
    assert {f"[{actor}]", beside_actor.split()[1]} == {"[5]", "[7]"}


def test_actors_avoid_a_node_without_cpus_unless_there_is_no_other(machine):
    def node_of_new_actor():
        gate = machine.new_gate()
        machine.troupe("submit", "--detach", SCENARIOS, "stall_in_actor", gate, "")
        gate.wait_for_nodes(1)
        return next(gate.folder.iterdir()).name

    machine.troupe("start", "--cpus", "0")
    head = machine.head()
    assert node_of_new_actor() == head["id"]
    machine.troupe("start", "--join", head["address"], "--credentials", machine.credentials, "--cpus", "1")
    assert {node_of_new_actor() for _ in range(3)} == machine.living_nodes() - {head["id"]}


def test_max_cpus_holds_across_nodes(machine):
    machine.troupe("start", "--nodes", "3", "--cpus", "2")
    gate = machine.new_gate()
    job = machine.spawn(TROUPE, "submit", "--max-cpus", "3", SCENARIOS, "hold_cpus", gate)
    eventually(lambda: "its job is at its --max-cpus" in job.stderr, "the job to say why it waits")
    eventually(lambda: len(list(gate.folder.glob("task *"))) >= 3, "three tasks to start")
    assert len(list(gate.folder.glob("task *"))) == len(tasks_in(machine, "running")) == 3
    assert {each["needs"] for each in tasks_in(machine, "waiting")} == {"1 CPU"}
    gate.release()
    assert job.wait() == 0
    assert (
        "--max-cpus is 0.5"
        in machine.troupe("submit", "--max-cpus", "0.5", SCENARIOS, "visit_nodes", status=FAILED).stderr
    )


def test_a_job_that_floods_the_cluster_has_to_share_it(machine):
    machine.troupe("start", "--cpus", "4")
    gates = [machine.new_gate(), machine.new_gate()]
    jobs = []
    for gate in gates:
        jobs.append(machine.troupe("submit", "--detach", SCENARIOS, "flood", gate).stdout.strip())
        gate.wait_for_nodes(1)
    eventually(
        lambda: sorted(each["job"] for each in tasks_in(machine, "running")) == sorted(2 * jobs),
        "two CPUs for each job",
    )


def test_a_task_can_wait_for_a_node_to_join_and_says_so(machine):
    machine.troupe("start")
    job = machine.spawn(TROUPE, "submit", SCENARIOS, "await_resource", "camera")
    eventually(lambda: re.search(r"1 camera\s+no node has that", job.stderr), "the job to say why it waits")
    machine.troupe("start", "--join", machine.head()["address"], "--resource", "camera=1")
    assert job.wait() == 0
    assert job.stdout == f"result: {machine.nodes()[-1]['id']}\n"
