"""Durable actors in Python, and those that outlive nodes and clusters."""

import os
import signal
import sqlite3
import subprocess
import threading
from contextlib import closing, suppress

import numpy as np
import pytest

import troupe
from harness import eventually
from lasting import kill, node_with
from processes import stat
from scripts import start_script, submit_script
from serving import listed


class Plain:
    def __init__(self):
        self.seen = []
        self.first = True

    def note(self, item):
        self.seen.append(item)
        with suppress(AttributeError):
            del self.first
        return list(self.seen), hasattr(self, "first")

    def process(self):
        return os.getpid()

    def hold_a_lock(self):
        self.seen.append(threading.Lock())


class Slotted:
    __slots__ = ("first", "seen")
    __init__, note, process = Plain.__init__, Plain.note, Plain.process


class Saving(Plain):
    def __init__(self):
        self.seen, self.lock = [], threading.Lock()

    def save(self):
        return self.seen

    def restore(self, state):
        self.seen = state


class OnLoop(Plain):
    async def note(self, item):
        return super().note(item)


@pytest.mark.parametrize("kind", [Plain, Slotted, Saving, OnLoop])
def test_it_restarts_with_its_state(node, kind):
    actor = troupe.remote(durable=True)(kind).remote()
    troupe.get(actor.note.remote({1}))
    os.kill(troupe.get(actor.process.remote()), signal.SIGKILL)
    assert troupe.get(actor.note.remote(2), timeout=60) == ([{1}, 2], False)


def test_its_arrays_stay_writable_and_its_refs_and_handles_alive(node):
    class Holder(Plain):
        def __init__(self):
            self.counts, self.ref = np.zeros(100_000), troupe.put("kept")
            self.other, self.view = troupe.remote(Plain).remote(), self.counts[::-3]

        def use(self):
            self.view += 1
            return self.counts[-1], troupe.get(self.ref), troupe.get(self.other.note.remote(0))[0]

    actor = troupe.remote(durable=True)(Holder).remote()
    troupe.get(actor.use.remote())
    os.kill(troupe.get(actor.process.remote()), signal.SIGKILL)
    assert troupe.get(actor.use.remote(), timeout=60) == (2, "kept", [0, 0])


def test_a_state_may_refer_to_its_actor(node):
    class Looped(Plain):
        def __init__(self):
            super().__init__()
            self.routes = {"note": self.note, "self": self}

        def route(self, item):
            return self.routes["note"](item)[0], self.routes["self"] is self

    actor = troupe.remote(durable=True)(Looped).remote()
    troupe.get(actor.route.remote(1))
    os.kill(troupe.get(actor.process.remote()), signal.SIGKILL)
    assert troupe.get(actor.route.remote(2), timeout=60) == ([1, 2], True)


def test_its_worker_ends_if_its_last_handle_goes_during_a_call(node, tmp_path):
    class Waiting(Plain):
        def wait(self):
            (tmp_path / "begun").write_text(str(os.getpid()))
            eventually((tmp_path / "go").exists, "the test")

    def abandon():
        actor = troupe.remote(durable=True)(Waiting).remote()
        actor.wait.remote()
        eventually(lambda: (tmp_path / "begun").exists() and (tmp_path / "begun").read_text(), "the call")
        os._exit(1)

    with pytest.raises(troupe.exceptions.WorkerCrashedError):
        troupe.get(troupe.remote(abandon, max_retries=0).remote())
    (tmp_path / "go").touch()
    eventually(lambda: not stat((tmp_path / "begun").read_text()), "its worker to end")


def test_a_state_that_cannot_be_saved_is_refused_at_once_or_undone(node):
    locked = troupe.remote(durable=True)(type("Locked", (Saving,), {"save": None})).remote()
    with pytest.raises(
        troupe.exceptions.ActorDiedError, match=r"(?s)its state cannot be saved.*_thread.lock"
    ):
        troupe.get(locked.process.remote())
    with pytest.raises(troupe.exceptions.ActorDiedError, match="more than its attributes"):
        troupe.get(troupe.remote(durable=True)(type("Tally", (Plain, dict), {})).remote().process.remote())
    actor = troupe.remote(durable=True)(Plain).remote()
    actor.note.remote(1)
    with pytest.raises(Exception, match="the call was undone"):
        troupe.get(actor.hold_a_lock.remote())
    assert troupe.get(actor.note.remote(2)) == ([1, 2], False)


COUNTER = """
@troupe.remote(durable=True)
class Counter:
    def __init__(self, padding=b""):
        self.count, self.padding = 0, bytes(padding)
    def bump(self, padding=None):
        self.count += 1
        self.padding = padding or self.padding
        return self.count
"""


def test_it_outlives_the_node_that_made_it_and_was_named_for_it(cluster):
    job, gate = start_script(
        cluster,
        COUNTER
        + """
from troupe.util.scheduling_strategies import NodeAffinitySchedulingStrategy
troupe.init()
here = troupe.get_runtime_context().get_node_id()
far = troupe.nodes()[-1 if troupe.nodes()[-1]["NodeID"] != here else -2]["NodeID"]
there = dict(scheduling_strategy=NodeAffinitySchedulingStrategy(far, False))
make = troupe.remote(lambda: Counter.options(**there).remote(bytes(500_000)))
counter = troupe.get(make.options(**there).remote())
print(far, troupe.get(counter.bump.remote()), flush=True)
stall()
print(troupe.get(counter.bump.remote()))
""",
    )
    far, count = eventually(lambda: job.stdout, "its output").split()
    kill(node_with(cluster, far))
    gate.release()
    assert job.wait() == 0, job.stderr
    assert (count, job.stdout.split()[-1]) == ("1", "2")


FAIL_SLOWLY = (
    "SELECT (WITH n(i) AS (VALUES (1) UNION ALL SELECT i + 1 FROM n LIMIT 1e7) SELECT max(i) FROM n); "
    "SELECT RAISE(FAIL, 'no room')"
)
MAKE = COUNTER + "print(troupe.get(Counter.options(name='hits', lifetime='detached').remote().bump.remote()))"
BUMP = "print(troupe.get(troupe.get_actor('hits').bump.remote()))"


def test_a_detached_one_outlives_its_node_and_the_cluster_but_not_kill(cluster):
    assert submit_script(cluster, MAKE).stdout == "1\n"
    (home,) = {each["node"] for each in listed(cluster, "jobs")}
    kill(node_with(cluster, home))
    eventually(lambda: home not in cluster.living_nodes(), "the loss to be known")
    assert submit_script(cluster, BUMP).stdout == "2\n"

    for count, end in (3, lambda: cluster.troupe("stop")), (4, cluster.close):
        end()
        cluster.troupe("start")
        assert submit_script(cluster, BUMP).stdout == f"{count}\n"

    submit_script(cluster, "troupe.kill(troupe.get_actor('hits'))")
    assert submit_script(cluster, MAKE).stdout == "1\n"


def test_old_handles_follow_a_detached_one_and_each_call_counts_once(cluster):
    submit_script(cluster, MAKE)
    (home,) = {each["node"] for each in listed(cluster, "jobs")}
    # This keeps the node busy, so that the next program starts on another.
    blocker, blocker_gate = start_script(cluster, "troupe.init()\nstall()")
    job, gate = start_script(
        cluster,
        f"""
troupe.init()
assert troupe.get_runtime_context().get_node_id() != {home!r}
used = troupe.get_actor('hits')
counts = troupe.get([used.bump.remote()])
stall()
print("calling", flush=True)
while any(each["NodeID"] == {home!r} and each["Alive"] for each in troupe.nodes()):
    counts += troupe.get([used.bump.remote() for _ in range(300)])
again = troupe.get_actor('hits')
counts += troupe.get([handle.bump.remote() for _ in range(100) for handle in (used, again)])
counts.append(troupe.get(troupe.remote(lambda never_used: troupe.get(never_used.bump.remote())).remote(used)))
assert sorted(counts) == list(range(2, len(counts) + 2))
troupe.kill(used)
""",
    )
    gate.release()
    eventually(lambda: "calling" in job.stdout, "the calls")
    kill(node_with(cluster, home))
    assert job.wait() == 0, job.stderr
    blocker_gate.release()
    blocker.wait()
    assert submit_script(cluster, MAKE).stdout == "1\n"


def test_a_stored_state_goes_to_the_next_actor_of_its_name_and_class(machine):
    machine.troupe("start")
    submit_script(machine, MAKE)
    machine.troupe("stop")
    with closing(sqlite3.connect(machine.home / "head.db")) as stored, stored:
        stored.execute("DELETE FROM wills")  # As when a later release cannot run the stored program.
    machine.troupe("start")
    other = submit_script(machine, MAKE.replace("Counter", "Tally"), status=1)
    assert "has the state of a durable Counter" in other.stderr
    refusing = MAKE.replace("    def bump", "    __setstate__ = None\n    def bump")
    assert "its state could not be restored" in submit_script(machine, refusing, status=1).stderr
    assert submit_script(machine, MAKE).stdout == "2\n"


FAILING = "CREATE TRIGGER fails BEFORE INSERT ON wills BEGIN SELECT RAISE(FAIL, 'no room'); END"


def start_again_after(machine, statements):
    machine.troupe("stop")
    with closing(sqlite3.connect(machine.home / "head.db")) as stored:
        stored.executescript(statements)
    machine.troupe("start")


def test_a_successor_that_cannot_come_back_removes_the_spec_of_its_predecessor(machine):
    deep = "refs = None\nfor _ in range(200): refs = [troupe.put(refs)]\n"
    unstorable = deep + MAKE.replace("bytes(padding)", "b''").replace(".remote().bump", ".remote(refs).bump")
    machine.troupe("start")
    submit_script(machine, MAKE)
    start_again_after(machine, FAILING)
    eventually(lambda: any(each["state"] == "failed" for each in listed(machine, "jobs")), "a failure")

    def make_by_hand():
        with suppress(AssertionError):  # The next attempt to bring it back may hold the name for a moment.
            return submit_script(machine, unstorable)

    made = eventually(make_by_hand, "its successor")
    assert (made.stdout, "will not come back" in made.stderr) == ("2\n", True)
    with closing(sqlite3.connect(machine.home / "head.db")) as stored:
        assert not stored.execute("SELECT 1 FROM wills").fetchall()


def test_its_state_outlives_attempts_to_make_it_again_that_the_head_cannot_record(machine):
    machine.troupe("start")
    submit_script(machine, MAKE)
    start_again_after(machine, FAILING)
    eventually(lambda: any(each["state"] == "failed" for each in listed(machine, "jobs")), "a failure")
    # The next attempt to bring it back may hold the name for a moment.
    eventually(lambda: "no room" in submit_script(machine, MAKE, status=1).stderr, "a failure by hand")
    start_again_after(machine, "DROP TRIGGER fails")
    assert submit_script(machine, BUMP).stdout == "2\n"

    start_again_after(machine, f"DELETE FROM wills; {FAILING}")
    assert "no room" in submit_script(machine, MAKE, status=1).stderr
    start_again_after(machine, "DROP TRIGGER fails")
    assert submit_script(machine, MAKE).stdout == "3\n"


def test_a_kill_is_final_before_the_head_has_recorded_the_return(machine):
    kills_itself = """
    def __setstate__(self, state):
        troupe.kill(troupe.get_runtime_context().current_actor)
    def bump"""
    machine.troupe("start")
    submit_script(machine, MAKE.replace("\n    def bump", kills_itself))
    machine.troupe("stop")
    with closing(sqlite3.connect(machine.home / "head.db")) as stored:
        stored.executescript(f"CREATE TRIGGER fails BEFORE INSERT ON wills BEGIN {FAIL_SLOWLY}; END")
        machine.troupe("start")
        kept = "SELECT 1 FROM wills UNION ALL SELECT 1 FROM states"
        eventually(lambda: not stored.execute(kept).fetchall(), "the end of its spec and its state")


def test_an_old_handle_outlasts_an_attempt_that_the_head_cannot_record(cluster):
    submit_script(cluster, MAKE)
    (home,) = {each["node"] for each in listed(cluster, "jobs")}
    attempts = "SELECT count(*) FROM jobs WHERE instr(arguments, CAST('bringing back' AS BLOB))"
    # Meanwhile the handle asks for a successor, and is told of the one that is about to fail.
    with closing(sqlite3.connect(cluster.home / "head.db")) as stored:
        stored.executescript(
            f"CREATE TRIGGER fails BEFORE INSERT ON wills WHEN ({attempts}) = 1 BEGIN {FAIL_SLOWLY}; END"
        )
    # This keeps the node busy, so that the next program starts on another.
    start_script(cluster, "troupe.init()\nstall()")
    job, gate = start_script(
        cluster,
        f"""
import sqlite3
troupe.init()
used = troupe.get_actor('hits')
count = troupe.get(used.bump.remote())
stall()
print("calling", flush=True)
while sqlite3.connect({str(cluster.home / "head.db")!r}).execute({attempts!r}).fetchone() < (2,):
    count += 1
    assert troupe.get(used.bump.remote()) == count
assert troupe.get(used.bump.remote()) == count + 1
""",
    )
    gate.release()
    eventually(lambda: "calling" in job.stdout, "the calls")
    kill(node_with(cluster, home))
    assert job.wait() == 0, job.stderr


def test_a_call_whose_state_does_not_fit_the_heads_disk_is_undone(machine):
    machine.home.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=20m", "none", machine.home]).returncode != 0:
        pytest.skip("mounting a small disk takes root")
    try:
        machine.troupe("start")
        text = f"""{MAKE}
counter = troupe.get_actor('hits')
too_large, after = counter.bump.remote(os.urandom(30_000_000)), counter.bump.remote()
try:
    troupe.get(too_large)
except troupe.exceptions.RayError as refusal:
    print(refusal)
print(troupe.get(after))
"""
        first, refusal, last = submit_script(machine, text).stdout.splitlines()
        assert (first, last) == ("1", "2")
        assert "the call was undone" in refusal
        assert "disk is full" in refusal
    finally:
        machine.close()
        subprocess.run(["umount", "--lazy", machine.home], check=True)
