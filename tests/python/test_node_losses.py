"""Placement groups and scripts outlive the nodes that they are on."""

import json
import sys
import textwrap

import pytest

from harness import TROUPE, eventually
from lasting import kill, node_with
from scripts import PRELUDE
from serving import listed

# The test sends it lines of Python through files, and reads their values.
GROUP = """
    import json
    from troupe.util import placement_group
    from troupe.util.scheduling_strategies import PlacementGroupSchedulingStrategy

    def here():
        return troupe.get_runtime_context().get_node_id()

    def held(folder):
        stall(folder)
        return here()

    Resident = troupe.remote(type("Resident", (), dict(here=lambda self: here())))
    group = placement_group([{"slot": 1, "CPU": 0.5}] * 2, strategy=sys.argv[1])

    def inside(index, what, **options):
        strategy = PlacementGroupSchedulingStrategy(group, index)
        return what.options(num_cpus=0.25, scheduling_strategy=strategy, **options)

    def places():
        return troupe.get([inside(index, troupe.remote(here)).remote() for index in (0, 1)])

    for number in range(1_000_000):
        path = os.path.join(sys.argv[-1], str(number))
        while not os.path.exists(path):
            time.sleep(0.01)
        try:
            value = eval(open(path).read())
        except Exception as failure:
            value = type(failure).__name__
        print(json.dumps(value, default=str), flush=True)
"""


class Group:
    """A job with two bundles. Its program is on a node that has no slot for them."""

    def __init__(self, machine, strategy, nodes, *options):
        self.machine, self.folder, self.asked = machine, machine.new_folder(), 0
        machine.troupe("start", "--cpus", "1")
        self.address = machine.head()["address"]
        (machine.folder / "job.py").write_text(
            PRELUDE + "troupe.init(); stall(sys.argv[2])\n" + textwrap.dedent(GROUP)
        )
        gate = machine.new_gate()
        command = ["--python", sys.executable, machine.folder / "job.py", strategy, gate, self.folder]
        self.job = machine.spawn(TROUPE, "submit", *options, *command)
        gate.wait_for_nodes(1)
        self.add_nodes(nodes)
        gate.release()

    def add_nodes(self, count):
        self.machine.troupe(
            "start", "--join", self.address, "--nodes", str(count), "--cpus", "1", "--resource", "slot=2"
        )

    def send(self, line):
        (self.folder / "draft").write_text(line)
        (self.folder / "draft").rename(self.folder / str(self.asked))
        self.asked += 1

    def answer(self):
        eventually(lambda: self.job.stdout.count("\n") == self.asked, "the program's answer")
        return json.loads(self.job.stdout.splitlines()[-1])

    def ask(self, line):
        self.send(line)
        return self.answer()

    def kill(self, node):
        kill(node_with(self.machine, node))


@pytest.mark.parametrize("strategy", ["PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD"])
def test_tasks_and_actors_follow_a_lost_bundle(machine, strategy):
    group, gate = Group(machine, strategy, 3), machine.new_gate()
    before = group.ask("places()")
    group.ask("(lasting := inside(0, Resident, max_restarts=1, max_task_retries=-1).remote()) and None")
    assert group.ask("troupe.get(lasting.here.remote())") == before[0]
    group.ask(f"(running := inside(0, troupe.remote(held)).remote({str(gate.folder)!r})) and None")
    gate.wait_for_nodes(1)
    group.kill(before[0])
    gate.release()

    after = group.ask("places()")
    assert before[0] not in after
    assert group.ask("troupe.get([running, lasting.here.remote()])") == [after[0], after[0]]
    if strategy.endswith("PACK"):
        assert after[0] == after[1]
    else:
        assert after[0] != after[1] == before[1]


def test_a_lost_bundle_waits_for_room_and_says_so(machine):
    group = Group(machine, "STRICT_SPREAD", 2, "--max-cpus", "1")
    before = group.ask("places()")
    group.ask("(mortal := inside(0, Resident).remote()) and troupe.get(mortal.here.remote())")
    group.kill(before[0])
    assert "Actor" in group.ask("troupe.get(mortal.here.remote())")
    assert group.ask("troupe.get(inside(1, troupe.remote(here)).remote())") == before[1]

    group.send("places()")
    reason = f"its bundle was lost with node {before[0]}, and the placement group waits for"
    eventually(lambda: reason in machine.troupe("explain", "last").stdout, "the explanation")
    eventually(lambda: "its bundle waits for room" in group.job.stderr, "the complaint")
    group.add_nodes(1)
    after = group.answer()
    assert after[0] not in before
    assert after[1] == before[1]


def test_a_group_that_is_removed_while_it_waits_frees_its_other_bundles(machine):
    group = Group(machine, "STRICT_SPREAD", 2)
    group.kill(group.ask("places()")[0])
    group.ask("troupe.util.remove_placement_group(group)")
    assert group.ask("placement_group([{'slot': 2}]).wait(60)")


@pytest.mark.parametrize("strategy", ["STRICT_PACK", "STRICT_SPREAD"])
def test_a_drained_bundle_is_used_until_it_has_a_new_place(machine, strategy):
    group = Group(machine, strategy, 1 if strategy == "STRICT_PACK" else 2, "--max-cpus", "1")
    before = group.ask("places()")
    group.ask(
        "(lasting := inside(0, Resident, max_restarts=1).remote()) and troupe.get(lasting.here.remote())"
    )
    assert "a placement group" in machine.troupe("drain", before[0], "--timeout", "0.5", status=1).stderr
    assert group.ask("places()") == before
    assert [each["restarts"] for each in listed(machine, "actors")] == [0]

    group.add_nodes(1)
    machine.troupe("drain", before[0])
    after = group.ask("places()")
    assert after[0] not in before
    assert after[1] == (after[0] if strategy == "STRICT_PACK" else before[1])
    assert group.ask("troupe.get(lasting.here.remote())") == after[0]


def test_a_wait_in_a_moved_bundle_is_explained_at_its_new_place(machine):
    group = Group(machine, "STRICT_PACK", 2)
    group.kill(group.ask("places()")[0])
    now = group.ask("places()")[0]
    for name in ("first", "second"):
        group.ask(f"troupe.get(({name} := inside(0, Resident).remote()).here.remote())")
    group.send("places()")
    said = eventually(
        lambda: "held by" in (text := machine.troupe("explain", "last").stdout) and text, "the explanation"
    )
    assert f"its bundle on node {now}" in said


def test_a_deadlock_in_a_moved_bundle_is_found(machine):
    group = Group(machine, "STRICT_PACK", 2)
    group.kill(group.ask("places()")[0])
    group.ask("(slotted := lambda f: inside(0, troupe.remote(f), resources={'slot': 1})) and None")
    assert "Deadlock" in group.ask("troupe.get(slotted(lambda: troupe.get(slotted(here).remote())).remote())")


@pytest.mark.parametrize("ships_folder", [False, True])
def test_a_script_restarts_with_its_folder(cluster, ships_folder):
    project, gate = cluster.new_folder(), cluster.new_gate()
    (project / "helper.py").write_text("import os\nattempt = lambda: os.environ['TROUPE_ATTEMPT']\n")
    (project / "job.py").write_text(
        PRELUDE
        + "import helper\n"
        + "print(helper.attempt(), troupe.get(troupe.remote(helper.attempt).remote()))\n"
        + "stall() if helper.attempt() == '1' else sys.exit(7)\n"
    )
    options = ["--restarts", "1", "--python", sys.executable, *["--working-dir", project] * ships_folder]
    job = cluster.spawn(TROUPE, "submit", *options, project / "job.py", gate)
    gate.wait_for_nodes(1)
    eventually(lambda: job.stdout, "the first attempt's output")
    for each in project.iterdir():
        each.unlink()
    kill(node_with(cluster, listed(cluster, "jobs")[0]["node"]))
    assert job.wait() == 7
    assert job.stdout == "1 1\n2 2\n"
