"""DGL, GraphBolt and pyg-lib figures for sample_2hop. Start it with ./run."""

from __future__ import annotations

import itertools
import os
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

import harness
from harness import Bench

BATCH, FANOUT, FEATURES = 1024, (15, 10), 128

# Batch of node ids -> (distinct nodes reached, number of sampled edges).
Sampler = Callable[[Tensor], tuple[Tensor, int]]


@dataclass
class Graph:
    """Node v's neighbours are indices[indptr[v]:indptr[v + 1]]."""

    indptr: Tensor
    indices: Tensor
    weights: Tensor


def uniform(k: np.ndarray) -> np.ndarray:
    """The k-th output (from 0) of SplitMix64 started at state 0, as a double in [0, 1)."""
    z = (k + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return ((z ^ (z >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


def generate(nodes: int, edges: int) -> Graph:
    def endpoint(u: np.ndarray) -> np.ndarray:
        return (nodes * (u * u)).astype(np.int64) * 738_219 % nodes

    k = np.arange(edges, dtype=np.uint64) * np.uint64(3)
    src, dst = endpoint(uniform(k)), endpoint(uniform(k + np.uint64(1)))
    weights = (1.0 - uniform(k + np.uint64(2))).astype(np.float32)
    order = np.sort(src * edges + np.arange(edges)) % edges  # by source, then by edge number
    indptr = np.concatenate([[0], np.cumsum(np.bincount(src, minlength=nodes))])
    return Graph(*map(torch.from_numpy, (indptr, dst[order], weights[order])))


def dgl_sampler(graph: Graph, weighted: bool, replace: bool) -> tuple[str, Sampler]:
    import dgl

    g = dgl.graph(("csc", (graph.indptr, graph.indices, torch.arange(len(graph.indices)))))
    g.edata["w"] = graph.weights
    sampler = dgl.dataloading.NeighborSampler(  # DGL lists the last hop first
        FANOUT[::-1], prob="w" if weighted else None, replace=replace
    )

    def sample(batch: Tensor) -> tuple[Tensor, int]:
        nodes, _, blocks = sampler.sample_blocks(g, batch)
        return nodes, sum(block.num_edges() for block in blocks)

    return dgl.__version__, sample


def graphbolt_sampler(graph: Graph, weighted: bool, replace: bool) -> tuple[str, Sampler]:
    import dgl
    import dgl.graphbolt as gb

    g = gb.fused_csc_sampling_graph(graph.indptr, graph.indices, edge_attributes={"w": graph.weights})

    def sample(nodes: Tensor) -> tuple[Tensor, int]:
        edges = 0
        for fanout in FANOUT:
            hop = g.sample_neighbors(
                nodes, torch.tensor([fanout]), replace=replace, probs_name="w" if weighted else None
            ).sampled_csc
            nodes, _ = gb.unique_and_compact_csc_formats(hop, nodes)
            edges += len(hop.indices)
        return nodes, edges

    return dgl.__version__, sample


def pyg_sampler(graph: Graph, weighted: bool, replace: bool) -> tuple[str, Sampler]:
    import pyg_lib

    def sample(batch: Tensor) -> tuple[Tensor, int]:
        row, _, nodes, *_ = pyg_lib.sampler.neighbor_sample(
            graph.indptr,
            graph.indices,
            batch,
            list(FANOUT),
            replace=replace,
            edge_weight=graph.weights if weighted else None,
            return_edge_id=False,
        )
        return nodes, len(row)

    return pyg_lib.__version__, sample


PEERS = {"dgl": dgl_sampler, "graphbolt": graphbolt_sampler, "pyg-lib": pyg_sampler}


def measure(b: Bench, sample: Sampler, features: Tensor, gather: bool, **extra: object) -> None:
    order = torch.randperm(len(features), generator=torch.Generator().manual_seed(0))
    batches = itertools.cycle(order.split(BATCH)[:-1])
    sizes = [(len(nodes), edges) for nodes, edges in map(sample, itertools.islice(batches, 4))]
    mean_nodes, mean_edges = (round(x) for x in np.mean(sizes, axis=0))

    def step() -> None:
        nodes, _ = sample(next(batches))
        if gather:
            features.index_select(0, nodes)

    b.loop(step, "batches/s", nodes_per_batch=mean_nodes, edges_per_batch=mean_edges, **extra)


def main() -> None:
    parser = harness.parser(__doc__, ["sample_2hop"])
    parser.add_argument("--peer", choices=list(PEERS), required=True)
    parser.add_argument("--replace", action="store_true", help="sample with replacement")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    args = parser.parse_args()
    torch.set_num_threads(args.threads)

    nodes = 100_000 if args.quick else 1_000_000
    graph, features = generate(nodes, 20 * nodes), torch.rand(nodes, FEATURES)
    for weighted in (False, True):
        version, sample = PEERS[args.peer](graph, weighted, args.replace)
        for gather in (False, True):
            variant = ("weighted" if weighted else "uniform") + ("_features" if gather else "")
            measure(
                Bench("sample_2hop", args.peer, version, args.quick),
                sample,
                features,
                gather,
                variant=variant,
                replace=args.replace,
                threads=args.threads,
            )


if __name__ == "__main__":
    main()
