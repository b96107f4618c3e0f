"""DeepGNN's neighbourhoods of several hops, in arrays of fixed sizes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from troupe.exceptions import InputError
from troupe.graph._client import Array, Graph


def sample_fanout(
    graph: Graph,
    nodes: Any,
    metapath: Sequence[Any],
    fanouts: Sequence[int],
    default_node: int,
    sampling_strategy: str = "byweight",
) -> tuple[list[Array], list[Array], list[Array]]:
    """Flat ids, weights and types for each hop. The ids begin with `nodes`."""
    ids, weights, types = [np.ravel(nodes)], [], []
    for edge_types, count in zip(metapath, fanouts, strict=False):
        hop = graph.sample_neighbors(ids[-1], edge_types, count, sampling_strategy, default_node=default_node)
        ids.append(hop[0].ravel())
        weights.append(hop[1].ravel())
        types.append(hop[2].ravel())
    return ids, weights, types


def _padded(rows: Array, length: int) -> Array:
    return np.concatenate([rows, np.zeros((length - len(rows), *rows.shape[1:]), rows.dtype)])


def get_neighbor(
    graph: Graph, nodes: Any, edge_types: Sequence[Any], max_neighbors_per_node: int
) -> tuple[list[list[Array]], list[list[Array]]]:
    """For each hop its padded nodes with their count, and a padded sparse matrix of the edges to them."""
    current = np.ravel(nodes)
    room = len(current)
    levels, matrices = [[current, np.array([len(current)])]], []
    for types in edge_types:
        targets, weights, _, counts, *_ = graph.neighbors(current, types)
        room *= max_neighbors_per_node
        if len(targets) > room:
            raise InputError(
                f"a hop has {len(targets)} edges, but max_neighbors_per_node leaves room for {room}"
            )
        reached, columns = np.unique(targets, return_inverse=True)
        indices = np.stack([np.repeat(np.arange(len(current)), counts.astype(np.int64)), columns], axis=1)
        shape = np.array([len(current), len(reached)])
        matrices.append([_padded(indices, room), _padded(weights, room), shape, np.array([len(targets)])])
        levels.append([_padded(reached, room), np.array([len(reached)])])
        current = reached
    return levels, matrices
