"""Work goes on without the head, and the next head finds it all again."""

import os
import signal
import time
from pathlib import Path

from harness import BUILD, TROUPE, eventually
from lasting import (
    CLUSTER_SCENARIOS,
    FIRST_COUNT,
    Steady,
    answers,
    attempt,
    bump,
    deploy,
    kill,
    neighbours_of_7,
)
from serving import listed

GRAPH_SCENARIOS = BUILD / "tests/graph_scenarios"


def test_all_goes_on_without_the_head_and_the_next_one_knows_it(cluster, ring):
    cluster.troupe("submit", CLUSTER_SCENARIOS, "detach", "hits", "0")
    cluster.troupe("graph", "serve", "loop", ring, "--replicas", "2")
    site = deploy(cluster)
    assert bump(cluster, "hits") == FIRST_COUNT
    work = Steady(cluster)
    gate = cluster.new_gate()
    queries = cluster.spawn(TROUPE, "submit", GRAPH_SCENARIOS, "under_load", ring, "2", gate)
    gate.wait_for_nodes(1)
    head, members = cluster.head(), cluster.living_nodes()

    kill(head)
    assert "`troupe start` brings it back" in cluster.troupe("status", status=1).stderr
    # For longer than a named actor may answer without a word from the head.
    lease_end = time.monotonic() + 4
    eventually(lambda: time.monotonic() > lease_end, "the actor's lease to end")
    work.go_on()
    assert all(answers(site) for _ in range(20))
    gate.release()

    assert "Started 1 node" in cluster.troupe("start", "--nodes", "3", "--cpus", "1").stdout
    assert cluster.living_nodes() == members - {head["id"]} | {cluster.head()["id"]}
    assert cluster.head()["address"] == head["address"]
    work.finish()
    assert queries.wait() == 0, queries.stderr
    assert bump(cluster, "hits") == FIRST_COUNT + 1
    assert neighbours_of_7(cluster) == [8]
    assert [each["name"] for each in listed(cluster, "graphs")] == ["loop"]
    assert deploy(cluster).origin == site.origin
    assert [(each["name"], each["version"]) for each in listed(cluster, "applications")] == [("shop", 2)]


def test_a_head_that_was_frozen_starts_anew_and_the_others_lose_nothing(cluster):
    work = Steady(cluster)
    head, members = cluster.head(), cluster.living_nodes()
    os.kill(head["pid"], signal.SIGSTOP)
    eventually(lambda: "waiting for it" in work.job.stderr, "the head to be missed")
    work.go_on()
    os.kill(head["pid"], signal.SIGCONT)

    def is_whole_again():
        listing = attempt(cluster, "status") or ""
        return "dead" in listing and listing.count("alive") == 2

    eventually(is_whole_again, "a new head with the old members")
    assert cluster.living_nodes() == members - {head["id"]} | {cluster.head()["id"]}
    work.finish()


def test_a_command_gives_up_on_a_frozen_head(machine):
    machine.troupe("start")
    os.kill(machine.head()["pid"], signal.SIGSTOP)
    assert "it may be frozen" in machine.troupe("status", status=1).stderr


def test_a_job_that_ends_without_the_head_keeps_its_status_and_says_what_output_it_lost(cluster):
    gate, began = cluster.new_gate(), time.time()
    job = cluster.troupe("submit", "--detach", CLUSTER_SCENARIOS, "chatter", gate, "20").stdout.strip()
    gate.wait_for_nodes(1)
    (program,) = (each for each in cluster.processes() if "chatter" in each.command())
    kill(cluster.head())
    gate.release()
    eventually(lambda: not Path(f"/proc/{program.pid}").exists(), "the job to end")
    longest = time.time() - began
    cluster.troupe("start")
    output = cluster.troupe("logs", "-f", job)
    assert 10 << 20 < len(output.stdout) < 17 << 20
    assert "of output that the head could not take" in output.stderr
    (ended,) = listed(cluster, "jobs")
    assert ended["state"] == "succeeded"
    assert 0 < ended["seconds"] <= longest


def test_a_job_that_ran_on_the_head_has_failed(machine):
    machine.troupe("start")
    work, head = Steady(machine), machine.head()
    kill(head)
    machine.troupe("start")
    assert work.job.wait() == 1
    assert f"was lost with node {head['id']}" in work.job.stderr


def test_only_the_head_can_be_joined(cluster):
    refusal = cluster.troupe("start", "--join", cluster.nodes()[-1]["address"], status=1)
    assert "is not its head" in refusal.stderr


def test_the_history_of_a_job_keeps_its_latest_output(machine):
    machine.troupe("start")
    gate = machine.new_gate()
    gate.release()
    assert len(machine.troupe("submit", CLUSTER_SCENARIOS, "chatter", gate, "80").stdout) > 60 << 20
    kept = machine.troupe("logs", "last")
    assert 60 << 20 < len(kept.stdout) <= 64 << 20
    assert kept.stdout.endswith("the end\n")
    assert "some output is missing" in kept.stderr
