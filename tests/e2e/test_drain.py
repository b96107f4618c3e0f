"""A node that is drained takes nothing with it."""

import pytest

from harness import SCENARIOS, TROUPE, eventually
from lasting import CLUSTER_SCENARIOS, answers, deploy, kill, neighbours_of_7, node_with
from serving import Load, listed


def test_objects_actors_replicas_and_shards_move_and_no_request_fails(cluster, ring):
    cluster.troupe("start", "--top-up", "--nodes", "4", "--cpus", "1")
    leaving = cluster.nodes()[-1]["id"]
    site = deploy(cluster)
    cluster.troupe("scale", "shop", "4")
    cluster.troupe("graph", "serve", "loop", ring, "--ship")
    gate = cluster.new_gate()
    job = cluster.spawn(TROUPE, "submit", CLUSTER_SCENARIOS, "occupy", gate, leaving)
    gate.wait_for_nodes(1)
    eventually(lambda: leaving in str(listed(cluster, "deployments")[0]["workers"]), "a replica there")

    with Load(cluster, site.origin + "/?ms=2") as load:
        drain_target = cluster.troupe("drain", leaving[:6]).stdout.split()[-1].strip(".")
    assert load.failed == 0
    assert node_with(cluster, leaving)["state"] == "dead"
    assert [each["node"] for each in listed(cluster, "objects") if each["bytes"] > 8e6] == [drain_target]
    assert listed(cluster, "deployments")[0]["replicas"] == 4
    assert neighbours_of_7(cluster) == [8]

    gate.release()
    assert job.wait() == 0, job.stderr
    before, after = job.stdout.split()
    assert before == leaving != after
    cluster.troupe("undeploy", "shop")
    cluster.troupe("graph", "stop", "loop")
    eventually(lambda: not listed(cluster, "objects"), "the stores to empty")


def test_what_cannot_move_is_named_and_waited_for(cluster):
    leaving = cluster.nodes()[-1]["id"]
    gate = cluster.new_gate()
    job = cluster.spawn(TROUPE, "submit", SCENARIOS, "stall_in_actor", gate, leaving)
    gate.wait_for_nodes(1)
    assert "still has actor" in cluster.troupe("drain", leaving, "--timeout", "0.5", status=1).stderr
    assert node_with(cluster, leaving)["state"] == "draining"
    cluster.troupe("drain", leaving, "--undo")
    assert node_with(cluster, leaving)["state"] == "alive"
    cluster.troupe("drain", leaving, "--timeout", "0", "--force")
    assert job.wait() == 0
    assert job.stdout.startswith("actor_died_error")


@pytest.mark.parametrize("loses_head", [False, True])
def test_a_drain_goes_on_without_its_command(cluster, loses_head):
    gate = cluster.new_gate()
    job = cluster.spawn(TROUPE, "submit", SCENARIOS, "stream", gate)
    gate.wait_for_nodes(1)
    leaving = listed(cluster, "jobs")[0]["node"]
    drain = cluster.spawn(TROUPE, "drain", leaving)
    eventually(lambda: "waiting for the program" in drain.stderr, "the drain to wait")
    drain.process.kill()
    if loses_head:
        kill(cluster.head())
        cluster.troupe("start")
    gate.release()
    assert job.wait() == 0
    eventually(lambda: node_with(cluster, leaving)["state"] == "dead", "the node to be stopped")


def test_an_application_that_the_node_looked_after_comes_back(cluster):
    site = deploy(cluster)
    cluster.troupe("drain", listed(cluster, "jobs")[0]["node"])
    eventually(lambda: answers(site), "the application")


def test_an_unclear_node_is_refused(cluster):
    assert "fits several nodes" in cluster.troupe("drain", "127.0.0.1", status=1).stderr
    assert "no living node 'zz'" in cluster.troupe("drain", "zz", status=1).stderr
