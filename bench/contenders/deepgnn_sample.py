"""DeepGNN's side of `sample_2hop`, in one process. It cannot draw by weight without replacement."""

import itertools
from importlib.metadata import version
from pathlib import Path

import numpy as np
from deepgnn.graph_engine.snark.local import Client

from deepgnn_graph import TwoHops, write_binary
from meter import Meter, require
from training import SEEDS, seeds_in


def main() -> None:
    node_count = write_binary(Path("deepgnn"), 1)
    sampler = TwoHops(Client("deepgnn", [0]), node_count)
    order = np.random.default_rng(0).permutation(node_count)
    seeds = itertools.cycle(order[: seeds_in(node_count)].reshape(-1, SEEDS))

    def with_features() -> None:
        nodes, _ = sampler.sample(next(seeds))
        require(sampler.features_of(nodes)[-1, -1], nodes[-1])

    batches = [sampler.sample(next(seeds)) for _ in range(32)]
    sizes = {
        "nodes_per_batch": np.mean([len(nodes) for nodes, _ in batches]),
        "edges_per_batch": np.mean([sum(len(targets) for _, targets in hops) for _, hops in batches]),
    }
    meter = Meter("sample_2hop", "deepgnn", version("deepgnn-ge"))
    meter.variant("uniform", **sizes).loop(lambda: sampler.sample(next(seeds)), "batches/s")
    meter.variant("uniform_features", **sizes).loop(with_features, "batches/s")


if __name__ == "__main__":
    main()
