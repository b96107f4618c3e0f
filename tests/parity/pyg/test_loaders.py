"""With every neighbour taken, troupe's batches are PyG's, and with sampling its models are as good."""

import numpy as np
import pytest
import torch
import torch_geometric.loader as theirs
from torch_geometric.data import Data, HeteroData
from torch_geometric.nn import GraphSAGE, to_hetero

import troupe.graph.pyg as ours
from pyg_graphs import RATED_BY, RATES, link_auc, users_and_items
from troupe.graph import Table, from_tables, load

NODES, LINKS = users_and_items()
FOLLOWS = "user", "follows", "user"
CHANCE = np.random.default_rng(1)


def edge_table(ends):
    count = ends.shape[1]
    return {
        "src": ends[0],
        "dst": ends[1],
        "edge_attr": CHANCE.random((count, 2), np.float32),
        "time": CHANCE.permutation(count),
    }


def tensors(table):
    rest = {name: torch.from_numpy(each) for name, each in table.items() if name not in ("id", "src", "dst")}
    return rest | (
        {"edge_index": torch.from_numpy(np.stack([table["src"], table["dst"]]))} if "src" in table else {}
    )


@pytest.fixture(scope="module", params=["plain", "typed"])
def graphs(request, tmp_path_factory):
    """Ours, PyG's, and how to name a node type and an edge type."""
    folder, follows = tmp_path_factory.mktemp("graph"), edge_table(CHANCE.integers(600, size=(2, 2000)))
    if request.param == "plain":
        from_tables(folder, [NODES["user"]], [follows])
        return (
            load(folder, shards=2),
            Data(**tensors(NODES["user"]), **tensors(follows)),
            lambda _, given: given,
        )
    edges = {RATES: edge_table(LINKS), RATED_BY: edge_table(LINKS[::-1, :2000]), FOLLOWS: follows}
    from_tables(folder, NODES, {key: Table(each, source="src", target="dst") for key, each in edges.items()})
    return (
        load(folder, shards=2),
        HeteroData({key: tensors(each) for key, each in (NODES | edges).items()}),
        lambda key, given: (key, given),
    )


def content(batch):
    """All of a batch that does not depend on the order in which it reached nodes."""
    is_typed = isinstance(batch, HeteroData)

    def named(key, places):
        store = batch[key] if is_typed else batch
        return zip(
            store.n_id[places].tolist(),
            store.get("batch", torch.zeros_like(store.n_id))[places].tolist(),
            strict=True,
        )

    found = {}
    for key, store in batch.node_items() if is_typed else [(None, batch)]:
        found[key, "nodes"] = sorted(zip(named(key, slice(None)), store.x.tolist(), strict=True))
        found[key, "seeds"] = store.n_id[: store.get("batch_size", 0)].tolist()
        found[key, "counts"] = list(map(int, store.get("num_sampled_nodes", [])))
    for key, store in batch.edge_items() if is_typed else [((None,) * 3, batch)]:
        for name in {"edge_index", "edge_label_index"} & set(store.keys()):
            values = [
                store[each].tolist()
                for each in ("edge_attr", "time")
                if name == "edge_index" and each in store
            ]
            found[key, name] = sorted(
                zip(named(key[0], store[name][0]), named(key[2], store[name][1]), *values, strict=True)
            )
        found[key, "hops"] = list(map(int, store.get("num_sampled_edges", [])))
    for number, store in enumerate(sorted(batch.stores, key=lambda each: str(each._key))):
        found |= {
            (number, name): store[name].tolist()
            for name in ("input_id", "edge_label", "seed_time")
            if name in store
        }
    return found


def compare(loader, graphs, *arguments, **options):
    one, other = (
        getattr(side, loader)(graph, *arguments, batch_size=7, **options)
        for side, graph in zip((ours, theirs), graphs, strict=False)
    )
    assert len(one) == len(other)
    for found, expected in zip(one, other, strict=True):
        assert content(found) == content(expected)


@pytest.mark.parametrize("options", [{}, {"disjoint": True}, {"num_workers": 1}], ids=str)
def test_nodes(graphs, options):
    compare("NeighborLoader", graphs, [-1, -1], graphs[2]("user", torch.arange(40, 0, -2)), **options)


@pytest.mark.parametrize(("strategy", "fanout"), [("uniform", -1), ("last", 2)])
def test_nodes_at_times(graphs, strategy, fanout):
    times = {"input_time": torch.arange(20) * 100, "time_attr": "time", "temporal_strategy": strategy}
    compare("NeighborLoader", graphs, [fanout, fanout], graphs[2]("user", torch.arange(20)), **times)


@pytest.mark.parametrize(
    "options",
    [{}, {"disjoint": True}, {"edge_label_time": torch.arange(20) * 100, "time_attr": "time"}],
    ids=list,
)
def test_links(graphs, options):
    links = graphs[2](RATES, torch.from_numpy(LINKS[:, :20]))
    compare("LinkNeighborLoader", graphs, [-1, -1], links, torch.arange(20.0), **options)


def test_pygs_own_loader_reads_the_stores(graphs):
    graph, data, typed = graphs
    stores = ours.FeatureStore(graph), ours.GraphStore(graph)
    found, expected = (
        next(iter(theirs.NeighborLoader(each, [-1], typed("user", torch.arange(9)), batch_size=9)))
        for each in (stores, data)
    )
    for one, other in zip(
        *(sorted(each.node_stores, key=lambda store: str(store._key)) for each in (found, expected)),
        strict=True,
    ):
        assert sorted(one.x.tolist()) == sorted(other.x.tolist())
    assert found.num_edges == expected.num_edges


def test_link_prediction_is_as_good(tmp_path):
    known, taught, held = (torch.tensor(each).contiguous() for each in np.split(LINKS, [3000, 4500], axis=1))
    from_tables(
        tmp_path, NODES, {RATES: {"user": known[0].numpy(), "item": known[1].numpy()}}, undirected=True
    )
    data = HeteroData(
        {key: tensors(each) for key, each in NODES.items()}
        | {RATES: {"edge_index": known}, RATED_BY: {"edge_index": known.flip(0)}}
    )

    def auc(side, graph):
        torch.manual_seed(0)
        model = to_hetero(GraphSAGE(6, 32, 2), data.metadata())
        loaders = (
            side.LinkNeighborLoader(
                graph, [10, 5], (RATES, each), batch_size=256, shuffle=True, neg_sampling="binary"
            )
            for each in (taught, held)
        )
        return link_auc(model, *loaders)

    found, expected = auc(ours, load(tmp_path)), auc(theirs, data)
    print(f"AUC {found:.3f}, and {expected:.3f} with PyG's loader")
    assert expected > 0.7
    assert found == pytest.approx(expected, abs=0.02)
