import functools
import http.server
import random
import tarfile
import threading

import numpy as np
import pandas as pd
import pytest

import troupe
from troupe.graph import Client, Cora, DistributedClient, SamplingStrategy, Server

pytestmark = pytest.mark.usefixtures("node")

LABELS = np.array([[1, 1]])


@pytest.fixture(scope="module")
def graph(node, cora_folder):
    return Client(cora_folder, [0])


@pytest.mark.parametrize(
    "ids",
    [
        [0, 1],
        np.array([[0], [1]], np.int32),
        ["0", "1"],
        {"text": np.array(["0", "1"], object)},
        pd.DataFrame({"id": [0.0, 1.0]}),
    ],
    ids=["list", "column", "strings", "batch", "frame"],
)
def test_ids_come_in_many_forms(graph, ids):
    assert graph.node_features(ids, LABELS, feature_type=np.float32).tolist() == [[3], [4]]


@pytest.mark.parametrize(
    ("ids", "message"), [([0.5], "unlike 0.5"), (["seven"], "seven"), ({"a": [1], "b": [2]}, "one column")]
)
def test_other_ids_are_refused(graph, ids, message):
    with pytest.raises(ValueError, match=message):
        graph.node_types(ids)


def test_results_have_deepgnns_shapes(graph):
    ids, weights, types, counts = graph.neighbors([0, 99999], 0)
    assert (ids.tolist(), weights.tolist(), types.tolist(), counts.tolist()) == (
        [633, 1862, 2582],
        [1] * 3,
        [0] * 3,
        [3, 0],
    )
    assert [(each.dtype.name, each.shape) for each in graph.sample_neighbors([0, 1], 0, 5)] == [
        (name, (2, 5)) for name in ("int64", "float32", "int32", "int64")
    ]
    assert graph.sample_nodes(7, 0, SamplingStrategy.Random).shape == (7,)
    assert graph.sample_nodes(7, np.array([2]), SamplingStrategy.Weighted)[1].tolist() == [2] * 7
    edges = graph.sample_edges(4, 0, SamplingStrategy.Weighted)
    assert graph.edge_features({"data": edges}, [[0, 2]], np.float32).shape == (4, 2)
    assert graph.random_walk([0], [0], 3, 1, 1).shape == (1, 4)
    assert graph.sample_subgraph([0], [-1], features=LABELS)["features"].shape == (4, 1)


def test_pythons_seed_makes_draws_repeatable(graph):
    def draw(seed):
        random.seed(seed)
        return graph.sample_neighbors(np.arange(50), 0)[0].tolist()

    assert draw(1) == draw(1) != draw(2)


def test_servers_must_cover_each_shard_once(cora_folder):
    first, twin, second = (
        Server("a:1", cora_folder, 0, 2),
        Server("a:2", cora_folder, 0, 2),
        Server("a:3", cora_folder, 1, 2),
    )
    with pytest.raises(ValueError, match="exactly once, but hold 0 of 2, 0 of 2"):
        DistributedClient(["a:1", "a:2"])
    with pytest.raises(ValueError, match="'a:1' is taken"):
        Server("a:1", cora_folder, 0, 1)
    count = troupe.remote(lambda: DistributedClient([first, second]).info()["shards"])
    assert troupe.get(count.remote()) == 2
    twin.reset()
    with pytest.raises(ValueError, match="no Server or served graph is at a:2"):
        DistributedClient("a:2")


@pytest.fixture
def mirror(cora, tmp_path, monkeypatch):
    """A folder with Planetoid's files, and the URL at which it is served."""
    monkeypatch.delenv("TROUPE_CORA", raising=False)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with tarfile.open(cora.parent / "planetoid/ind.cora.tar.xz") as packed:
        packed.extractall(tmp_path / "mirror")
    folder = next((tmp_path / "mirror").rglob("ind.cora.graph")).parent
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield folder, f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_download_gives_the_same_graph_as_deepgnns_text(graph, mirror, tmp_path):
    downloaded, everyone = Cora(tmp_path / "cora", url=mirror[1]), np.arange(2708)
    for query in (
        lambda each: each.node_features(everyone, [[0, 1433], [1, 1]], np.float32),
        lambda each: each.node_types(everyone),
        lambda each: each.neighbors(everyone, 0)[0],
    ):
        assert np.array_equal(query(downloaded), query(graph))


def test_a_changed_download_is_refused(mirror, tmp_path):
    with (mirror[0] / "ind.cora.ty").open("ab") as file:
        file.write(b"\0")
    with pytest.raises(ValueError, match=r"ind\.cora\.ty .* checksum"):
        Cora(tmp_path / "cora", url=mirror[1])
    assert not (tmp_path / "cora").exists()


def test_text_ids_and_the_names_of_strategies_are_those_of_cpp(node, tmp_path):
    (tmp_path / "edges.csv").write_text("from,to,weight\nann,bob,1\nann,cy,3\n")
    troupe.graph.convert(tmp_path / "edges.csv", tmp_path / "people")
    graph, ann = troupe.graph.load(tmp_path / "people"), troupe.graph.ids_of(["ann"])
    for strategy in ("top_k", "topk"):
        assert graph.node_names(graph.sample_neighbors(ann, count=2, strategy=strategy)[0]) == ["cy", "bob"]
    assert graph.sample_negatives(ann, 1, default_node=-7).tolist() == [[-7]]
    with pytest.raises(troupe.exceptions.InputError, match="ids_of"):
        graph.neighbors(["ann"])
