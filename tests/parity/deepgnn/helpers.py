import sys
from pathlib import Path

import numpy as np

from troupe.graph import graph_ops, multihop, samplers
from troupe.graph.snark.local import Client


def plain(value):
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, value.tolist()
    return [plain(each) for each in value] if isinstance(value, (list, tuple)) else value


def show(value):
    print("=", plain(value))


def show_batches(sampler):
    np.random.seed(0)
    show([len(sampler), list(sampler)])


graph = Client(f"{sys.argv[1]}/deepgnn/basic/json-p1", [0])
seeds, types = np.array([1, 0, 9, 1]), np.array([0, 1, 2], np.int32)
for options in range(16):
    show(
        graph_ops.sub_graph(
            graph, seeds, types, 1 + options % 2, options & 2 > 0, options & 4 > 0, options & 8 > 0
        )
    )
show(graph_ops.gen_skipgrams(np.arange(10).reshape(2, 5), 2, 2))
show(graph_ops.get_skipgrams_size(6, 2, 3))
show(
    [
        each.shape
        for each in graph_ops.sample_out_edges(graph, seeds, types, 2, "random", np.array([[0, 1]]), np.uint8)
    ]
)
show(multihop.get_neighbor(graph, seeds, np.array([types, types]), 5))
show(
    [
        [(str(each.dtype), each.shape) for each in part]
        for part in multihop.sample_fanout(graph, seeds, [[0], [0, 1]], [2, 3], -1)
    ]
)
show([each.shape for each in samplers.GENodeSampler(graph, types, 2, 2)])
show([each.shape for each in samplers.GEEdgeSampler(graph, types, 2, 1, sample_num=5)])

Path("nodes").write_text("".join(f"{each}\n" for each in range(7)))
Path("pairs").write_text("".join(f"{each}\t{each % 2}\n" for each in range(7)))
Path("edges").write_text("".join(f"{each}\t{each + 1}\t0.5\t{each}\n" for each in range(7)))
Path("rows").write_text("".join(f"{each}\t1\t0.5 {each}\n" for each in range(7)))
for options in (
    {},
    {"epochs": 2, "shuffle": True},
    {"drop_last": True},
    {"data_parallel_num": 2, "data_parallel_index": 1},
):
    show_batches(samplers.FileNodeSampler("nodes", 3, **options))
    show_batches(samplers.FileEdgeSampler(1, "edges", 3, **options))
    show_batches(samplers.FileTupleSampler("pairs", 3, worker_index=1, num_workers=2, **options))
    show_batches(samplers.FileTupleSamplerV2("rows", 3, **options))
show_batches(samplers.FileEdgeSampler(1, "edges", 3, feature_dim=2))
show_batches(samplers.CSVNodeSampler(3, "nodes"))
show_batches(samplers.RangeNodeSampler(2, 13, 3, 1, 2, -1))
show_batches(samplers.RangeEdgeSampler(1, 0, 10, 2, 0, 1, -1))
show([list(batch) for batch in samplers.TextFileSampler("", "nodes", batch_size=3, epochs=2)])
