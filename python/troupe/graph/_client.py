"""Queries. Results follow the order of the ids, and an unknown id is never an error."""

from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from troupe import _core
from troupe.exceptions import InputError
from troupe.graph._arguments import (
    SamplingStrategy,
    dtype_of,
    edges_of,
    features_of,
    nodes_of,
    sampling,
    seed_or_draw,
    strategy_name,
    times_of,
    types_of,
)

Array = NDArray[Any]
Sparse = tuple[list[Array], list[Array], Array]


class Graph:
    """A handle to a loaded graph, which is cheap to pass to tasks and to capture in a closure.

    Ids may be integers, decimal strings or a batch of one column. Types are one, several, or `None` for all.
    """

    def __init__(self, connect: Callable[[], _core.Graph]) -> None:
        self._connect: Callable[[], _core.Graph] | None = connect
        self._connected: _core.Graph | None = None

    @property
    def _shards(self) -> _core.Graph:
        if self._connected is None:
            if self._connect is None:
                raise InputError("this client has been reset")
            self._connected = self._connect()
        return self._connected

    @property
    def graph(self) -> Self:
        """Where DeepGNN has the sparse and string features."""
        return self

    def reset(self) -> None:
        """Lets go of the graph, which ends with its last handle."""
        self._connect = self._connected = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_connect": None, "_connected": self._shards}

    def info(self) -> dict[str, Any]:
        """Its counts, types and features."""
        return dict(self._shards.info()) | {"shards": self._shards.shard_count()}

    def node_count(self, types: Any = None) -> int:
        return int(self._shards.node_count(types_of(types)))

    def edge_count(self, types: Any = None) -> int:
        return int(self._shards.edge_count(types_of(types)))

    def node_types(self, nodes: Any) -> Array:
        return np.asarray(self._shards.node_types(nodes_of(nodes)))

    def node_names(self, nodes: Any) -> list[str]:
        return list(self._shards.node_names(nodes_of(nodes)))

    def neighbor_count(self, nodes: Any, edge_types: Any = None, timestamps: Any = None) -> Array:
        return np.asarray(
            self._shards.neighbor_count(nodes_of(nodes), types_of(edge_types), times_of(timestamps))
        )

    def neighbors(
        self, nodes: Any, edge_types: Any = None, timestamps: Any = None, return_edge_created_ts: bool = False
    ) -> tuple[Array, ...]:
        """Flat ids, weights and types, how many belong to each node, and on request creation times."""
        found = self._shards.neighbors(nodes_of(nodes), types_of(edge_types), times_of(timestamps))
        parts = found["ids"], found["weights"], found["types"], found["counts"]
        return (*parts, created_in(found, timestamps is not None)) if return_edge_created_ts else parts

    def node_features(self, nodes: Any, features: Any, feature_type: Any, timestamps: Any = None) -> Array:
        """`features` has rows of an id and a width. They are laid side by side, cut or padded with zeros."""
        wanted = features_of(features), dtype_of(feature_type), times_of(timestamps)
        return np.asarray(self._shards.node_features(nodes_of(nodes), *wanted))

    def edge_features(self, edges: Any, features: Any, feature_type: Any, timestamps: Any = None) -> Array:
        """`edges` has rows of source, target and type."""
        wanted = features_of(features), dtype_of(feature_type), times_of(timestamps)
        return np.asarray(self._shards.edge_features(edges_of(edges), *wanted))

    def node_sparse_features(self, nodes: Any, features: Any, dtype: Any, timestamps: Any = None) -> Sparse:
        """For each feature its indices and its values, and then the dimensions of all."""
        return sparse(
            self._shards.node_sparse_features(nodes_of(nodes), *listed(features, dtype, timestamps))
        )

    def edge_sparse_features(
        self, edge_src: Any, edge_dst: Any, edge_tp: Any, features: Any, dtype: Any, timestamps: Any = None
    ) -> Sparse:
        edges = stacked(edge_src, edge_dst, edge_tp)
        return sparse(self._shards.edge_sparse_features(edges, *listed(features, dtype, timestamps)))

    def node_string_features(
        self, nodes: Any, features: Any, dtype: Any, timestamps: Any = None
    ) -> tuple[Array, Array]:
        """All values flat, and the length of each."""
        found = self._shards.node_string_features(nodes_of(nodes), *listed(features, dtype, timestamps))
        return found["values"], found["lengths"]

    def edge_string_features(
        self, edge_src: Any, edge_dst: Any, edge_tp: Any, features: Any, dtype: Any, timestamps: Any = None
    ) -> tuple[Array, Array]:
        edges = stacked(edge_src, edge_dst, edge_tp)
        found = self._shards.edge_string_features(edges, *listed(features, dtype, timestamps))
        return found["values"], found["lengths"]

    def sample_nodes(
        self,
        size: int,
        node_types: Any = None,
        strategy: str | SamplingStrategy = SamplingStrategy.Weighted,
        *,
        seed: int | None = None,
    ) -> Any:
        """The ids if `node_types` is one integer, and otherwise the ids and their types."""
        found = self._shards.sample_nodes(int(size), types_of(node_types), sampling(strategy, seed))
        return found["ids"] if isinstance(node_types, int | np.integer) else (found["ids"], found["types"])

    def sample_edges(
        self,
        size: int,
        edge_types: Any = None,
        strategy: str | SamplingStrategy = SamplingStrategy.Weighted,
        *,
        seed: int | None = None,
    ) -> Array:
        return np.asarray(
            self._shards.sample_edges(int(size), types_of(edge_types), sampling(strategy, seed))
        )

    def sample_neighbors(
        self,
        nodes: Any,
        edge_types: Any = None,
        count: int = 10,
        strategy: str | SamplingStrategy = "byweight",
        default_node: int = -1,
        default_weight: float = 0.0,
        default_edge_type: int = -1,
        alpha: float = 0.5,
        eps: float = 0.0001,
        timestamps: Any = None,
        return_edge_created_ts: bool = False,
        *,
        seed: int | None = None,
    ) -> tuple[Array, ...]:
        """Ids, weights, edge types and creation times, each with a row of `count` for each node."""
        options = sampling(strategy, seed) | {
            "count": int(count),
            "timestamps": times_of(timestamps),
            "default_node": int(default_node),
            "default_weight": float(default_weight),
            "default_edge_type": int(default_edge_type),
            "alpha": float(alpha),
            "eps": float(eps),
        }
        found = self._shards.sample_neighbors(nodes_of(nodes), types_of(edge_types), options)
        name = strategy_name(strategy)
        parts = found["ids"], found["weights"], np.empty(0, np.int32) if name == "ppr-go" else found["types"]
        if name == "lastn" and not return_edge_created_ts:
            return parts
        return (*parts, created_in(found, return_edge_created_ts))

    def sample_subgraph(
        self,
        seeds: Any,
        fanouts: Sequence[int],
        *,
        strategy: str | SamplingStrategy = "randomwithoutreplacement",
        edge_types: Any = None,
        features: Any = None,
        feature_type: Any = np.float32,
        edge_details: bool = False,
        timestamp: int | None = None,
        seed: int | None = None,
    ) -> dict[str, Any]:
        """The distinct `nodes`, their `features`, and as positions in those the `seeds` and `hops`."""
        options = sampling(strategy, seed) | {
            "edge_types": types_of(edge_types),
            "features": []
            if features is None
            else [{"id": id, "width": width} for id, width in features_of(features)],
            "feature_type": dtype_of(feature_type),
            "edge_details": edge_details,
            "timestamp": None if timestamp is None else int(timestamp),
        }
        return dict(self._shards.sample_subgraph(nodes_of(seeds), list(map(int, fanouts)), options))

    def random_walk(
        self,
        node_ids: Any,
        metapath: Any,
        walk_len: int,
        p: float = 1,
        q: float = 1,
        default_node: int = -1,
        timestamps: Any = None,
        *,
        seed: int | None = None,
    ) -> Array:
        """node2vec walks along the edge types in `metapath`. Each row begins with its node."""
        options = {
            "p": float(p),
            "q": float(q),
            "default_node": int(default_node),
            "seed": seed_or_draw(seed),
        }
        timed = options | {"timestamps": times_of(timestamps)}
        return np.asarray(
            self._shards.random_walk(nodes_of(node_ids), types_of(metapath), int(walk_len), timed)
        )

    def sample_negatives(
        self,
        nodes: Any,
        count: int,
        *,
        node_types: Any = None,
        edge_types: Any = None,
        strategy: str | SamplingStrategy = "random",
        timestamps: Any = None,
        default_node: int = -1,
        seed: int | None = None,
    ) -> Array:
        """For each node, `count` others that it has no edge to."""
        options = sampling(strategy, seed) | {
            "node_types": types_of(node_types),
            "edge_types": types_of(edge_types),
            "timestamps": times_of(timestamps),
            "default_node": int(default_node),
        }
        return np.asarray(self._shards.sample_negatives(nodes_of(nodes), int(count), options))


def created_in(found: dict[str, Array], is_wanted: bool) -> Array:
    is_known = is_wanted and found["created"].shape == found["ids"].shape
    return found["created"] if is_known else np.full(found["ids"].shape, -1, np.int64)


def listed(features: Any, dtype: Any, timestamps: Any) -> tuple[Any, ...]:
    return types_of(features), dtype_of(dtype), times_of(timestamps)


def stacked(*columns: Any) -> Array:
    return np.stack([nodes_of(each) for each in columns], axis=1)


def sparse(found: list[dict[str, Any]]) -> Sparse:
    dimensions = np.array([each["dimensions"] for each in found], np.int64)
    indices = [each["indices"] if each["dimensions"] else each["indices"].reshape(0) for each in found]
    return indices, [each["values"] for each in found], dimensions
