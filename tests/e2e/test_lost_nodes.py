"""A lost node is fenced, and what was detached there comes back on another."""

import os
import signal
from contextlib import suppress

import pytest

from harness import eventually
from lasting import (
    CLUSTER_SCENARIOS,
    FIRST_COUNT,
    Witness,
    answers,
    bump,
    deploy,
    kill,
    neighbours_of_7,
    node_with,
)
from serving import listed


def test_a_named_actor_on_a_frozen_node_falls_silent_before_it_restarts_elsewhere(cluster):
    frozen = cluster.nodes()[-1]
    witness = Witness(cluster, frozen["id"])
    os.kill(frozen["pid"], signal.SIGSTOP)
    witness.require_one_at_a_time()
    assert node_with(cluster, frozen["id"])["state"] == "dead"

    os.kill(frozen["pid"], signal.SIGCONT)
    eventually(lambda: len(cluster.living_nodes()) == 3, "a new node in its place")
    assert len(cluster.submit("visit_nodes").stdout.splitlines()) == 3


@pytest.mark.parametrize("loss", ["its node", "every node"])
def test_what_is_detached_comes_back(cluster, ring, loss):
    home = cluster.troupe("submit", CLUSTER_SCENARIOS, "detach", "hits", "-1").stdout.strip()
    cluster.troupe("submit", CLUSTER_SCENARIOS, "detach", "mortal", "0")
    cluster.troupe("submit", CLUSTER_SCENARIOS, "detach", "ended", "-1")
    cluster.troupe("submit", CLUSTER_SCENARIOS, "end", "ended")
    cluster.troupe("graph", "serve", "loop", ring)
    deploy(cluster)
    site = deploy(cluster)
    # A graph has a shard on each node, so that one node has something of each kind.
    assert {each["node"] for each in listed(cluster, "jobs") if "shard" not in each["command"][0]} == {home}

    for _ in range(2):
        if loss == "its node":
            (hits,) = (each for each in listed(cluster, "actors") if each["name"] == "hits")
            kill(node_with(cluster, hits["workers"][0].partition(".")[0]))
        else:
            cluster.close()
        cluster.troupe("start", "--top-up", "--nodes", "3", "--cpus", "1")
        eventually(lambda: answers(site), "the application at its old address")
        eventually(lambda: neighbours_of_7(cluster) == [8], "the graph")
        assert eventually(lambda: bump(cluster, "hits"), "the actor") >= FIRST_COUNT
        eventually(
            lambda: (
                not any(
                    "bringing" in each["command"][0] and each["state"] == "running"
                    for each in listed(cluster, "jobs")
                )
            ),
            "new wills",
        )
    assert [each["version"] for each in listed(cluster, "applications")] == [2]
    assert not bump(cluster, "mortal")
    assert not bump(cluster, "ended")


def test_stopping_the_cluster_forgets_what_is_detached(cluster):
    cluster.troupe("submit", CLUSTER_SCENARIOS, "detach", "hits", "-1")
    wills = cluster.home / "nodes/0/wills"
    assert any(each.is_file() for each in wills.iterdir())
    cluster.troupe("stop")
    assert not any(each.is_file() for each in wills.iterdir())
    cluster.troupe("start")
    assert len(cluster.nodes()) == 1
    cluster.troupe("submit", CLUSTER_SCENARIOS, "detach", "hits", "-1")


def test_an_update_that_inherited_its_token_comes_back_with_it_and_not_once_undeployed(cluster):
    def kill_its_node():
        kill(node_with(cluster, listed(cluster, "jobs")[-1]["node"]))

    def status(**headers):
        with suppress(OSError):
            return site.get("/?ms=0", **headers).status
        return None

    deploy(cluster, "token=secret")
    site = deploy(cluster)
    kill_its_node()
    eventually(lambda: status(Authorization="Bearer secret") == 200, "the application")
    assert status() == 401

    kill_its_node()
    cluster.troupe("undeploy", "shop")
    eventually(
        lambda: not any(each.is_file() for each in (cluster.home / "nodes/0/wills").iterdir()), "no will"
    )
    assert not listed(cluster, "applications")
