"""However a program or a cluster ends, no process or socket of it is left."""

import os
import signal

import pytest

import processes
from harness import HEAD_WAIT, SCENARIOS, TROUPE, WAIT_LIMIT, eventually


class Footprint:
    """The processes and sockets that a machine has at one moment."""

    def __init__(self, machine):
        self.machine = machine
        self.processes = machine.processes()
        self.names = processes.held_by(self.processes, processes.local_sockets())
        self.ports = machine.listening_ports()

    def left(self):
        return (
            {process for process in self.processes if process.alive()}
            | self.machine.processes()
            | (self.names & set(processes.local_sockets().values()))
            | (self.ports & set(processes.listening_ports().values()))
        )


def start_busy_job(machine, *launcher, **variables):
    """Returns once a task and an actor are both in mid-call, with the gates that hold them."""
    gates = machine.new_gate(), machine.new_gate()
    job = machine.spawn(*launcher, SCENARIOS, "stall_in_both", *gates, **variables)
    for gate in gates:
        gate.wait_for_nodes(1)
    return job, gates


@pytest.mark.parametrize("ending", ["return", "ctrl-c", "kill -9"])
def test_a_lone_program_takes_everything_with_it(machine, ending):
    job, gates = start_busy_job(machine)
    footprint = Footprint(machine)
    assert len(footprint.processes) >= 3
    assert footprint.names
    assert not footprint.ports

    if ending == "return":
        for gate in gates:
            gate.release()
    elif ending == "ctrl-c":
        job.press_ctrl_c()
    else:
        job.process.kill()
    assert (job.wait() == 0) == (ending == "return")
    eventually(lambda: not footprint.left(), "its workers and sockets to go")


def test_nothing_is_left_when_stop_returns(cluster):
    cluster.submit("visit_nodes")
    footprint = Footprint(cluster)
    assert footprint.names
    assert footprint.ports
    cluster.troupe("stop")
    assert not footprint.left()
    cluster.troupe("status", status=1)


def test_stop_ends_a_running_job(cluster):
    job, _ = start_busy_job(cluster, TROUPE, "submit")
    footprint = Footprint(cluster)
    cluster.troupe("stop")
    assert job.wait() != 0
    assert not footprint.left()


def test_stop_cleans_up_after_a_killed_head(cluster):
    footprint = Footprint(cluster)
    os.kill(cluster.head()["pid"], signal.SIGKILL)
    cluster.troupe("stop")
    assert not footprint.left()


def test_stop_with_nothing_to_stop_succeeds(machine):
    assert "No node is running" in machine.troupe("stop").stdout


def test_killed_nodes_take_their_workers_with_them(cluster):
    job, _ = start_busy_job(cluster, TROUPE, "submit")
    footprint = Footprint(cluster)
    for node in cluster.nodes():
        os.kill(node["pid"], signal.SIGKILL)
    assert job.wait(HEAD_WAIT + WAIT_LIMIT) != 0
    eventually(lambda: not footprint.left(), "their workers and sockets to go")


@pytest.mark.parametrize("ending", ["ctrl-c of submit", "kill -9 of an attached program"])
def test_an_abandoned_job_leaves_only_the_nodes(cluster, ending):
    idle = cluster.processes()
    if ending == "ctrl-c of submit":
        job, _ = start_busy_job(cluster, TROUPE, "submit")
        job.press_ctrl_c()
    else:
        job, _ = start_busy_job(cluster, TROUPE_ADDRESS="auto")
        job.process.kill()
    assert job.wait() != 0
    eventually(lambda: cluster.processes() == idle, "the job's processes to end")
    assert len(cluster.submit("visit_nodes").stdout.splitlines()) == 3
