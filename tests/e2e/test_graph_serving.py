"""A graph keeps answering when a node dies, and a named one serves job after job."""

import json
import os
import shutil
import signal

import pytest

from harness import BUILD, EXAMPLES, TROUPE, WAIT_LIMIT, eventually
from lasting import attempt

GRAPH_SCENARIOS = BUILD / "tests/graph_scenarios"


@pytest.mark.parametrize("replicas", ["1", "2"])
def test_killing_a_node_under_load_fails_no_query(cluster, ring, replicas):
    gate = cluster.new_gate()
    job = cluster.spawn(TROUPE, "submit", GRAPH_SCENARIOS, "under_load", ring, replicas, gate)
    gate.wait_for_nodes(1)
    shutil.rmtree(ring)
    os.kill(cluster.nodes()[-1]["pid"], signal.SIGKILL)
    gate.release()
    assert job.wait() == 0, job.stderr


def test_a_named_graph_serves_other_programs_until_it_is_stopped(cluster, ring):
    assert "with 2 replicas" in cluster.troupe("graph", "serve", "loop", ring, "--replicas", "2").stdout
    for _ in range(2):
        cluster.troupe("submit", GRAPH_SCENARIOS, "use_named", "loop")
    assert json.loads(cluster.troupe("graph", "info", "loop", "--json").stdout)["shards"] == 3
    assert json.loads(cluster.troupe("graph", "query", "loop", "neighbors", "7").stdout)["neighbors"] == [8]

    cluster.troupe("graph", "stop", "loop")
    assert "no graph named 'loop'" in cluster.troupe("graph", "info", "loop", status=1).stderr
    eventually(
        lambda: not json.loads(cluster.troupe("list", "actors", "--json").stdout)["actors"],
        "the shards to end",
    )


@pytest.mark.parametrize("types", [1, 10_000], ids=["a small catalog", "a catalog in the store"])
def test_what_holds_a_served_graph_comes_back_with_it(cluster, types):
    edges = "".join(f"{i} {(i + 1) % 30_000} {i % types}\n" for i in range(30_000))
    (cluster.folder / "ring.txt").write_text("source target type\n" + edges)
    cluster.troupe("graph", "convert", "ring.txt", "ring")
    cluster.troupe("graph", "serve", "loop", "ring")
    assert "come back" not in cluster.troupe("submit", GRAPH_SCENARIOS, "detach_checker", "loop").stderr
    cluster.close()
    cluster.troupe("start", "--nodes", "3")
    eventually(
        lambda: attempt(cluster, "submit", GRAPH_SCENARIOS, "use_checker") == "",
        "it to come back",
        3 * WAIT_LIMIT,
    )


def test_a_typed_graph_is_converted_added_to_and_queried_by_name(cluster):
    def query(*arguments):
        return json.loads(cluster.troupe("graph", "query", "films", *arguments).stdout)

    (cluster.folder / "ratings.csv").write_text("userId,movieId,stars\n1,1,4.0\n1,2,3.5\n2,1,5.0\n")
    assert "--separate-ids" in cluster.troupe("graph", "convert", "ratings.csv", "graph", status=1).stderr
    cluster.troupe("graph", "convert", "ratings.csv", "graph", "--separate-ids")
    cluster.troupe("graph", "serve", "films", "graph", "--cache-bytes", "1MB")
    assert query("node", "movie:2")["type"] == "movie"
    assert query("neighbors", "user:2", "--edge-types", "to")["neighbors"] == ["movie:1"]
    assert "'2' needs its type" in cluster.troupe("graph", "query", "films", "node", "2", status=1).stderr

    (cluster.folder / "today.csv").write_text("userId,movieId,stars\n2,9,1.0\n")
    cluster.troupe("graph", "convert", "today.csv", "graph", "--append")
    cluster.troupe("graph", "serve", "films", "graph")
    assert query("neighbors", "user:2")["neighbors"] == ["movie:1", "movie:9"]
    (edges,) = json.loads(cluster.troupe("graph", "info", "films", "--json").stdout)["edge_types"]
    assert (edges["name"], edges["count"], edges["features"][0]["name"]) == ("user__to__movie", 4, "stars")


def test_what_holds_a_loaded_graph_is_warned(cluster, ring):
    assert (
        "can come back only while that lives"
        in cluster.troupe("submit", GRAPH_SCENARIOS, "detach_checker", ring).stderr
    )


def test_the_commands_for_graphs_are_never_the_last_job(cluster, ring):
    cluster.troupe("submit", EXAMPLES / "two_models")
    cluster.troupe("graph", "serve", "loop", ring)
    cluster.troupe("graph", "info", "loop")
    assert "combine" in cluster.troupe("dump", "last").stdout
    assert "no folder 'lop', and no graph named" in cluster.troupe("graph", "info", "lop", status=1).stderr


def test_a_graph_that_cannot_be_loaded_does_not_keep_its_name(cluster, ring):
    assert "absent: no such folder" in cluster.troupe("graph", "serve", "loop", "absent", status=1).stderr
    cluster.troupe("graph", "serve", "loop", ring)


def test_a_deepgnn_folder_is_loaded_directly_and_again_when_it_changes(machine, cora):
    def query_copy_of(source):
        shutil.copytree(cora.parents[1] / "deepgnn" / source, machine.folder / "binary", dirs_exist_ok=True)
        return json.loads(machine.troupe("graph", "query", "binary", "neighbors", "1").stdout)["neighbors"]

    assert query_copy_of("basic/json-p2") == [0, 1]
    assert query_copy_of("temporal/json-p2") == [2, 2, 3, 4, 4]
    assert len(list(machine.home.glob("converted-graphs/*/*/graph.troupe"))) == 1
