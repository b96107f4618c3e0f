"""The loop that an `epoch` feeds. Its model is small, so that the pipeline sets the pace."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from meter import Meter, require

SEEDS, FANOUTS, FEATURES = 1024, (15, 10), 128
LEARNING_RATE = 0.002


def as_one_row(nodes: Any, features: Any, hops: list[tuple[Any, Any]]) -> dict[str, Any]:
    """The seeds come first among the nodes, and an edge's ends are positions in those."""
    columns = {"nodes": nodes, "features": features.reshape(-1)}
    for hop, (sources, targets) in enumerate(hops):
        columns |= {f"sources{hop}": sources, f"targets{hop}": targets}
    return {name: [array] for name, array in columns.items()}


def seeds_in(node_count: int) -> int:
    return node_count // SEEDS * SEEDS


def train(meter: Meter, rows: Iterable[dict[str, Any]], node_count: int) -> None:
    """Fits a line from the features at the two ends of each first hop to the id of its seed."""
    weights = np.zeros(FEATURES, np.float32)
    seen, waits, losses = np.zeros(node_count, np.int32), [], []
    sizes = []
    before = time.perf_counter()
    for row in rows:
        nodes, sources, targets = (row[name][0] for name in ("nodes", "sources0", "targets0"))
        features = row["features"][0].reshape(-1, FEATURES)
        require(features[-1, -1], nodes[-1])
        seen[nodes[:SEEDS]] += 1
        sizes.append((len(nodes), len(targets) + len(row["targets1"][0])))

        inputs = features[sources] + features[targets]
        errors = (inputs @ weights - nodes[sources].astype(np.float32)) / node_count
        weights -= LEARNING_RATE / len(errors) / node_count * (errors @ inputs)
        losses.append(float(errors @ errors) / len(errors))

        now = time.perf_counter()
        waits.append(now - before)
        before = now
    require((int(seen.sum()), int(seen.max())), (seeds_in(node_count), 1))
    require(losses[-1] < losses[0] / 2, True)
    means = dict(zip(("nodes_per_batch", "edges_per_batch"), np.mean(sizes, axis=0), strict=True))
    # The first wait would count the peers' loading of the graph against them.
    replace(meter, notes=meter.notes | means).report([sum(waits[1:])], "s", waits[1:])
