"""PyG's loaders and stores. `./dev parity` compares their batches with those of PyG's own."""

import numpy as np
import pytest
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.utils import k_hop_subgraph

from pyg_graphs import RATED_BY, RATES, cora_accuracy, users_and_items
from troupe.exceptions import InputError
from troupe.graph import Cora, from_tables, load
from troupe.graph.pyg import FeatureStore, GraphStore, LinkNeighborLoader, NeighborLoader

pytestmark = pytest.mark.usefixtures("node")

NODES, LINKS = users_and_items()


@pytest.fixture(scope="module")
def shop(node, tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    from_tables(folder, NODES, {RATES: {"user": LINKS[0], "item": LINKS[1]}}, undirected=True)
    return load(folder, shards=2)


def pairs(edges):
    return sorted(map(tuple, edges.T.tolist()))


def test_graphsage_learns_cora(cora_folder):
    torch.manual_seed(0)
    graph = Cora(cora_folder)
    train = NeighborLoader(graph, [10, 10], graph.all_nodes(0), batch_size=70, shuffle=True)
    assert cora_accuracy(train, NeighborLoader(graph, [-1, -1], graph.all_nodes(2), batch_size=500)) >= 0.79


def test_a_batch_has_the_edges_that_lead_to_its_seeds(tmp_path):
    edges = torch.from_numpy(np.random.default_rng(0).integers(200, size=(2, 600)))
    from_tables(
        tmp_path,
        [{"id": np.arange(200), "x": np.arange(200.0)}],
        [{"src": edges[0].numpy(), "dst": edges[1].numpy()}],
    )
    batch = next(iter(NeighborLoader(load(tmp_path), [-1, -1], torch.tensor([5, 3]), batch_size=2)))
    expected = edges[:, torch.isin(edges[1], k_hop_subgraph([5, 3], 1, edges)[0])]
    assert isinstance(batch, Data)
    assert batch.n_id[:2].tolist() == [5, 3]
    assert sorted(batch.n_id.tolist()) == k_hop_subgraph([5, 3], 2, edges)[0].tolist()
    assert pairs(batch.n_id[batch.edge_index]) == pairs(expected)
    assert batch.x.tolist() == batch.n_id.tolist()


def test_workers_give_the_batches_that_the_program_would(shop):
    def epoch(**options):
        torch.manual_seed(1)
        return list(NeighborLoader(shop, [3, 2], "user", batch_size=128, shuffle=True, **options))

    for ours, theirs in zip(epoch(), epoch(num_workers=2), strict=True):
        assert isinstance(theirs, HeteroData)
        assert torch.equal(ours["item"].x, theirs["item"].x)
        assert torch.equal(ours[RATED_BY].edge_index, theirs[RATED_BY].edge_index)


@pytest.mark.parametrize("excludes", [False, True])
def test_links_to_predict_can_be_left_out_of_their_sample(shop, excludes):
    loader = LinkNeighborLoader(
        shop, [-1], (RATES, LINKS[:, :50]), batch_size=50, neg_sampling="binary", exclude_label_edges=excludes
    )
    (batch,) = loader
    links = batch[RATES]
    assert links.edge_label.tolist() == [1] * 50 + [0] * 50
    assert batch["item"].n_id[links.edge_label_index[1, :50]].tolist() == LINKS[1, :50].tolist()
    for seen in links.edge_index, batch[RATED_BY].edge_index.flip(0):
        assert len(set(pairs(links.edge_label_index[:, :50])) & set(pairs(seen))) == (0 if excludes else 50)


def test_the_stores_give_features_and_edges(shop):
    features, edges = FeatureStore(shop), GraphStore(shop)
    assert np.array_equal(features["item", "x", torch.tensor([7, 2])], NODES["item"]["x"][[7, 2]])
    assert features.get_tensor_size("user", "x") == (600, 6)
    assert pairs(torch.stack(edges.get_edge_index(RATES, "coo"))) == pairs(LINKS)


def test_mistakes_are_named(shop):
    with pytest.raises(InputError, match="name one of"):
        NeighborLoader(shop, [2])
    with pytest.raises(InputError, match="no user with the id 600"):
        NeighborLoader(shop, [2], ("user", [1, 600]))
