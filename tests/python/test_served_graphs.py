"""A served graph is replaced under load, and its cached features are never stale."""

import signal

import pytest

from harness import eventually
from scripts import start_script, submit_script

# In version V, every node has V edges, and V as its feature.
VERSIONS = """
import numpy as np
from troupe import graph

IDS = np.arange(2000)

def advance(version, **options):
    nodes = {"id": IDS, "x": np.full((len(IDS), 8), version, np.float32)}
    edges = {"src": IDS, "dst": (IDS + version) % len(IDS)}
    graph.from_tables("daily", [nodes], [edges], append=version > 1)
    return graph.serve("daily", "daily", **options)

def version_seen(client):
    sample = client.sample_subgraph(IDS[::20], [-1, -1], features="x")
    (version,) = np.unique(sample["features"])
    for hop in sample["hops"]:
        assert set(np.bincount(hop["sources"])) == {version}
    return int(version)
"""


@pytest.mark.parametrize("options", ["replicas=2", "direct=False, ship=True"])
def test_no_query_fails_and_no_sample_mixes_versions(cluster, options):
    program = f"""
@troupe.remote(num_cpus=0)
def ask_until(client, last):
    seen = [version_seen(client)]
    while seen[-1] < last:
        seen.append(version_seen(client))
    return seen

first = advance(1, {options})
kept = first.snapshot()
on = troupe.util.scheduling_strategies.NodeAffinitySchedulingStrategy
places = [on(each["NodeID"], False) for each in troupe.nodes()]
askers = [ask_until.options(scheduling_strategy=each).remote(first, 5) for each in places]
for version in range(2, 6):
    assert version_seen(advance(version, {options})) == version
    assert version_seen(first) == version
    assert version_seen(kept) == 1
for seen in troupe.get(askers):
    assert seen == sorted(seen)
"""
    submit_script(cluster, VERSIONS + program, wait_limit=120)


def test_bad_input_leaves_the_old_graph_served_and_a_stopped_one_refuses(cluster):
    program = """
def error_of(call):
    try:
        call()
    except ValueError as error:
        return str(error)

client = advance(1)
negative = {"src": [1], "dst": [2], "weight": [-1]}
assert "row 0" in error_of(lambda: graph.from_tables("daily", None, [negative]))
assert "absent" in error_of(lambda: graph.serve("daily", "absent"))
assert version_seen(client) == version_seen(graph.find("daily")) == 1
kept = client.snapshot()
graph.stop("daily")
for each in client, kept:
    assert "'daily' has been stopped" in error_of(lambda: each.neighbor_count([0]))
"""
    submit_script(cluster, VERSIONS + program)


@pytest.mark.parametrize(("cache_bytes", "is_kept"), [(None, True), (0, False)])
def test_cached_rows_are_read_while_their_shard_is_frozen(cluster, cache_bytes, is_kept):
    program = f"""
graph.from_tables("rows", [{{"id": IDS, "x": np.tile(IDS[:, None], 64).astype(np.float32)}}])
other = next(each["NodeID"] for each in troupe.nodes() if each["NodeID"] != troupe._core.this_node())
client = graph.load("rows", shards=1, nodes=[other], timeout=2, cache_bytes={cache_bytes})
some = IDS[:200]
assert (client.node_features(some, "x") == some[:, None]).all()
stall()
try:
    print((client.node_features(some[::-1], "x") == some[::-1, None]).all())
except TimeoutError:
    print(False)
"""
    job, gate = start_script(cluster, VERSIONS + program)
    workers = [each for each in cluster.processes() if each.variable("TROUPE_WORKER")]
    for each in workers:
        each.kill(signal.SIGSTOP)
    gate.release()
    eventually(lambda: job.stdout.endswith("\n"), "the query to end")
    assert job.stdout == f"{is_kept}\n"
