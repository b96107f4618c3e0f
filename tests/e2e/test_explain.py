"""`explain` names the true cause of a wait, and `stack` shows where code is."""

import os
import re
import signal

from harness import TROUPE, eventually
from observing import OBSERVED, printed_id, start_gated
from serving import listed

STUCK = "Nothing that is under way will end this"


def explained(machine, subject, *phrases):
    """The explanation, once it has these phrases in this order."""
    pattern = re.compile(".*".join(phrases), re.DOTALL)
    said = [""]

    def has_them():
        said.append(machine.troupe("explain", subject).stdout)
        return pattern.search(said[-1])

    try:
        eventually(has_them, "the explanation")
    except AssertionError as failure:
        raise AssertionError(said[-1]) from failure
    return said[-1]


def test_a_missing_resource_is_traced_to_its_holder_and_get_says_so_once(machine):
    machine.troupe("start", "--gpus", "2")
    job = machine.spawn(TROUPE, "submit", OBSERVED, "lack_gpu")
    cause = (
        r"next \(\S+, from observed_scenarios.cpp:\d+\) waits for 1 CPU and 1 GPU",
        "has 2 GPUs, held by actor trainer 'trainer'",
    )
    explained(machine, printed_id(job), *cause, STUCK)
    explained(machine, "last", "has waited", *cause, STUCK)
    assert "is idle" in explained(machine, "trainer", "is up on worker")
    eventually(lambda: "held by actor trainer" in job.stderr, "the program to say it")
    explained(machine, "last", r"has waited ([7-9]\.\d|\d\d) s")
    assert job.stderr.count("waited") == 1


def test_a_slow_argument_is_followed_to_the_task_that_makes_it(cluster):
    job, gate = start_gated(cluster, "slow_argument")
    said = explained(
        cluster, printed_id(job), "joined .* waits for its argument 1", "stall has been running for"
    )
    assert STUCK not in said
    stacks = cluster.troupe("stack", "last").stdout
    assert re.search(r"has been running stall .*\n(.*\n)*    at stall\b", stacks), stacks
    assert "the thread that called init" in stacks
    gate.release()
    assert job.wait() == 0
    assert "cannot end" not in job.stderr
    assert "has succeeded" in cluster.troupe("explain", "last").stdout
    assert "has ended" in cluster.troupe("explain", printed_id(job)).stdout
    assert cluster.troupe("stack").stdout == "Nothing is running.\n"


def test_a_busy_actor_is_shown_with_the_call_that_occupies_it(cluster):
    start_gated(cluster, "busy_actor")
    explained(cluster, "last", "trainer::answer", "waits its turn", "trainer::work has been running for")
    explained(cluster, "busy", "trainer::work has been running for")


def test_a_full_store_is_blamed_on_the_object_that_is_open(machine):
    machine.troupe("start", "--store-bytes", "64MB")
    machine.troupe("submit", "--detach", OBSERVED, "full_store")
    explained(
        machine,
        "last",
        r"40 MiB wait for room in the store",
        r"put at observed_scenarios.cpp:\d+\), which the program \S+ has open",
    )


def test_a_reader_that_has_stopped_is_named(cluster):
    start_gated(cluster, "stalled_reader")
    explained(cluster, "last", "is in its own code", "the reader of the pipeline .* has asked for no block")


def test_a_shard_that_is_not_read_is_named_by_the_one_that_it_holds_up(cluster):
    start_gated(cluster, "stalled_shard")
    explained(cluster, "last", "the reader of shard 1 is not taking its blocks")


def test_an_object_is_shown_with_the_line_that_made_it_and_its_holders(cluster):
    job, _ = start_gated(cluster, "varied")
    name = listed(cluster, "jobs")[0]["id"]
    explained(
        cluster,
        printed_id(job),
        r"8 MiB .* the result of load at observed_scenarios.cpp:\d+",
        f"held by job {name}",
    )
    smallest = listed(cluster, "objects")[-1]
    assert smallest["origin"].startswith("put at observed_scenarios.cpp:")
    assert smallest["holders"] == [f"job {name}"]


def test_a_frozen_worker_holds_up_neither_command(cluster):
    start_gated(cluster, "slow_argument")
    (pid,) = re.findall(r"^worker .* pid (\d+)$", cluster.troupe("stack").stdout, re.MULTILINE)
    os.kill(int(pid), signal.SIGSTOP)
    explained(cluster, "last", r"worker \S+ does not answer")
    assert "does not answer" in cluster.troupe("stack").stdout


def test_an_unknown_id_is_refused(cluster):
    assert "is called 'zz'" in cluster.troupe("explain", "zz", status=1).stderr
