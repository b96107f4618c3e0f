"""What the tests of lost heads and nodes share."""

import itertools
import json
import os
import signal
from contextlib import suppress

import processes
from harness import BUILD, TROUPE, eventually
from serving import SERVING, sites_in

CLUSTER_SCENARIOS = BUILD / "tests/cluster_scenarios"
FIRST_COUNT = 1_000_001


def kill(node):
    os.kill(node["pid"], signal.SIGKILL)
    eventually(lambda: not processes.stat(node["pid"]), "the node to end")


def node_with(cluster, node_id):
    (node,) = (each for each in cluster.nodes() if each["id"] == node_id)
    return node


def attempt(machine, *arguments):
    """What the command printed, or None if it failed."""
    with suppress(AssertionError):
        return machine.troupe(*arguments).stdout
    return None


def bump(machine, name):
    return int(attempt(machine, "submit", CLUSTER_SCENARIOS, "bump", name) or 0)


def deploy(machine, *options):
    command = ["submit", SERVING, "one_model", "", "2", "0", "name=shop", "detached", *options]
    return sites_in(machine.troupe(*command).stdout)[0]


def answers(site):
    with suppress(OSError):
        return site.get("/?ms=0").status == 200
    return False


def neighbours_of_7(machine):
    return json.loads(attempt(machine, "graph", "query", "loop", "neighbors", "7") or "{}").get("neighbors")


class Steady:
    """A job that calls tasks and an actor without pause."""

    def __init__(self, machine):
        self.gate = machine.new_gate()
        self.job = machine.spawn(TROUPE, "submit", CLUSTER_SCENARIOS, "steady", self.gate)
        self.go_on()

    def steps(self):
        progress = self.gate.folder / "progress"
        return progress.stat().st_size if progress.exists() else 0

    def go_on(self, steps=20):
        before = self.steps()
        eventually(lambda: self.steps() > before + steps, "more steps")

    def finish(self):
        """Every step has been printed, once."""
        self.go_on()
        self.gate.release()
        assert self.job.wait() == 0, self.job.stderr
        assert self.job.stdout.split() == [str(step) for step in range(1, self.steps() + 1)]


class Witness:
    """A job whose named actor starts on a given node, and is called both from there and from elsewhere."""

    def __init__(self, machine, node):
        self.gate = machine.new_gate()
        self.job = machine.spawn(TROUPE, "submit", CLUSTER_SCENARIOS, "witness", self.gate, node)
        eventually(
            lambda: sum(each.stat().st_size > 0 for each in self.gate.folder.iterdir()) == 2, "answers"
        )

    def speakers(self):
        """The process behind each answer, in the order of time."""
        lines = [
            line for each in self.gate.folder.glob("heard*") for line in each.read_text().split("\n")[:-1]
        ]
        return [pid for _, pid in sorted(tuple(map(int, line.split())) for line in lines)]

    def require_one_at_a_time(self):
        eventually(lambda: len(set(self.speakers())) == 2, "the actor to answer from another node")
        heard = len(self.speakers())
        eventually(lambda: len(self.speakers()) > heard + 200, "more answers")
        self.gate.release()
        assert self.job.wait() == 0, self.job.stderr
        speakers = self.speakers()
        assert sum(one != other for one, other in itertools.pairwise(speakers)) == 1
