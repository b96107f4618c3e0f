"""The peers' side of `epoch`.

Ray Data's workers ask two DeepGNN servers. troupe's by default read the shards' files on their own node, so
that variant is compared with workers that each load a copy of the whole graph.
"""

import logging
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow
import ray
from deepgnn.graph_engine.snark import distributed, local

from deepgnn_graph import TwoHops, write_binary
from meter import Meter
from on_ray import start_ray
from training import SEEDS, as_one_row, seeds_in, train

FOLDER = Path("deepgnn").resolve()
SERVERS = ["127.0.0.1:9000", "127.0.0.1:9001"]


class Shard:
    def __init__(self, index: int) -> None:
        self.server = distributed.Server(SERVERS[index], str(FOLDER), index, len(SERVERS))


class Sampler:
    def __init__(self, variant: str, node_count: int) -> None:
        graph = distributed.Client(SERVERS) if variant == "by_messages" else local.Client(str(FOLDER), [0, 1])
        self.hops = TwoHops(graph, node_count)

    def __call__(self, batch: dict[str, Any]) -> dict[str, Any]:
        nodes, hops = self.hops.sample(batch["id"])
        return as_one_row(nodes, self.hops.features_of(nodes), hops)


def main() -> None:
    node_count = write_binary(FOLDER, len(SERVERS))
    start_ray()
    ray.data.DataContext.get_current().enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    shards = [ray.remote(num_cpus=0)(Shard).remote(index) for index in range(len(SERVERS))]
    ray.get([each.__ray_ready__.remote() for each in shards])

    meter = Meter("epoch", "ray+deepgnn", f"{ray.__version__}+{version('deepgnn-ge')}")
    for variant in ("default", "by_messages"):
        # Drawing the order here spares Ray a shuffle of a thousand blocks.
        order = np.random.default_rng(0).permutation(seeds_in(node_count)).reshape(-1, SEEDS)
        seeds = ray.data.from_blocks([pyarrow.table({"id": each}) for each in order])
        pool = ray.data.ActorPoolStrategy(size=len(os.sched_getaffinity(0)))
        rows = seeds.map_batches(
            Sampler, batch_size=None, compute=pool, fn_constructor_args=(variant, node_count)
        )
        train(meter.variant(variant), rows.iter_batches(batch_size=None), node_count)


if __name__ == "__main__":
    main()
