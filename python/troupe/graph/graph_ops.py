"""DeepGNN's helpers over a graph's queries. They take any object that has those queries."""

from typing import Any

import numpy as np

from troupe.exceptions import InputError
from troupe.graph._client import Array, Graph


def sample_out_edges(
    graph: Graph,
    nodes: Any,
    edge_types: Any,
    count: int,
    sampling_strategy: str = "byweight",
    edge_feature_meta: Any = None,
    edge_feature_type: Any = np.float32,
) -> tuple[Array, Array | None]:
    """`count` rows of source, target and type for each node, and their features if any are named."""
    targets, _, types, *_ = graph.sample_neighbors(nodes, edge_types, count, sampling_strategy)
    edges = np.stack([np.repeat(nodes, count), targets.ravel(), types.ravel()], axis=1).astype(np.int64)
    if edge_feature_meta is None:
        return edges, None
    return edges, graph.edge_features(edges, edge_feature_meta, edge_feature_type)


def _window_pairs(path_len: int, left: int, right: int) -> Array:
    if path_len < 1:
        raise InputError(f"a path's length must be 1 or more, not {path_len}")
    pairs = [
        (centre, other)
        for centre in range(path_len)
        for other in range(max(centre - left, 0), min(centre + right + 1, path_len))
        if other != centre
    ]
    return np.array(pairs, np.int64).reshape(-1, 2)


def get_skipgrams_size(path_len: int, left_win_size: int, right_win_size: int) -> int:
    """How many pairs `gen_skipgrams` makes of one path."""
    return len(_window_pairs(path_len, left_win_size, right_win_size))


def gen_skipgrams(paths: Array, left_win_size: int, right_win_size: int) -> Array:
    """A row for each node of each path with each other node in its window."""
    return paths[:, _window_pairs(paths.shape[1], left_win_size, right_win_size)].reshape(-1, 2)


def sub_graph(
    graph: Graph,
    src_nodes: Any,
    edge_types: Any,
    num_hops: int = 1,
    self_loop: bool = True,
    undirected: bool = True,
    return_edges: bool = False,
) -> tuple[Array, Array, Array]:
    """The ascending nodes within `num_hops`, their adjacency matrix or edges, and the seeds' positions."""
    seeds = np.asarray(src_nodes).ravel()
    expanded = frontier = np.unique(seeds)
    for _ in range(num_hops - 1):
        frontier = np.setdiff1d(graph.neighbors(frontier, edge_types)[0], expanded)
        expanded = np.union1d(expanded, frontier)
    targets, _, _, counts, *_ = graph.neighbors(expanded, edge_types)
    nodes = np.union1d(expanded, targets)
    size = len(nodes)
    ends = np.searchsorted(nodes, [np.repeat(expanded, counts.astype(np.int64)), targets])
    if undirected:
        ends = np.hstack([ends, ends[::-1]])
    if return_edges:
        if self_loop:
            ends = np.hstack([ends, np.tile(np.arange(size), (2, 1))])
        if self_loop or undirected:
            ends = np.stack(np.divmod(np.unique(ends[0] * size + ends[1]), max(size, 1)))
        found = np.ascontiguousarray(ends.T)
    else:
        found = np.zeros((size, size), np.float32)
        found[ends[0], ends[1]] = 1
        found[np.diag_indices(size)] += self_loop
    return nodes, found, np.searchsorted(nodes, seeds)
