"""Graphs and stock models, for the tests of PyG's loaders here and in `tests/parity`."""

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch_geometric.nn import GraphSAGE

RATES, RATED_BY = ("user", "rates", "item"), ("item", "rev_rates", "user")


def users_and_items(users=600, items=300, links=6000, groups=6):
    """Most links join a user and an item of one group, which their features hint at."""
    chance = np.random.default_rng(0)
    sources = chance.integers(users, size=links)
    near = chance.integers(items // groups, size=links) * groups + sources % groups
    pairs = np.unique(
        [sources, np.where(chance.random(links) < 0.9, near, chance.integers(items, size=links))], axis=1
    )
    nodes = {
        name: {
            "id": np.arange(count),
            "x": (np.eye(groups)[np.arange(count) % groups] + chance.normal(size=(count, groups))).astype(
                np.float32
            ),
        }
        for name, count in (("user", users), ("item", items))
    }
    return nodes, chance.permutation(pairs, axis=1).copy()


def cora_accuracy(train, test):
    model = GraphSAGE(1433, 64, 2, 7, dropout=0.5)
    optimizer = torch.optim.Adam(model.parameters(), 0.01, weight_decay=5e-4)
    for _ in range(60):
        for batch in train:
            optimizer.zero_grad()
            scores = model(batch.x, batch.edge_index)[: batch.batch_size]
            torch.nn.functional.cross_entropy(scores, batch.y[: batch.batch_size]).backward()
            optimizer.step()
    model.eval()
    right = [(model(each.x, each.edge_index).argmax(1) == each.y)[: each.batch_size] for each in test]
    return torch.cat(right).float().mean().item()


def link_auc(model, train, test):
    def scores(batch):
        found = model(batch.x_dict, batch.edge_index_dict)
        users, items = batch[RATES].edge_label_index
        return (found["user"][users] * found["item"][items]).sum(1)

    optimizer = torch.optim.Adam(model.parameters(), 0.01)
    for _ in range(8):
        for batch in train:
            optimizer.zero_grad()
            torch.nn.functional.binary_cross_entropy_with_logits(
                scores(batch), batch[RATES].edge_label
            ).backward()
            optimizer.step()
    labels, found = zip(
        *((each[RATES].edge_label, scores(each).detach()) for _ in range(5) for each in test), strict=True
    )
    return roc_auc_score(torch.cat(labels), torch.cat(found))
