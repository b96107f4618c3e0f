"""DeepGNN's low-level client, whose calls take other arguments than those of `Graph`."""

from collections.abc import Sequence
from enum import IntEnum
from typing import Any

import numpy as np

from troupe.exceptions import InputError
from troupe.graph._client import Array, Graph, stacked
from troupe.graph._loading import Client, Place, refuse_storage
from troupe.graph._servers import DistributedClient
from troupe.graph.snark.meta import Meta


class PartitionStorageType(IntEnum):
    """Both mean the same here: the files are mapped, and read as they are needed."""

    memory = 0
    disk = 1


class MemoryGraph:
    """Loads the whole graph in `meta_path`, with as many shards as there are `partitions`."""

    def __init__(
        self,
        meta_path: Place,
        partitions: Sequence[Any] | None = None,
        storage_type: PartitionStorageType = PartitionStorageType.memory,
        config_path: str = "",
        stream: bool = False,
    ) -> None:
        refuse_storage("MemoryGraph", {"config_path": config_path, "stream": stream})
        self._use(Client(meta_path, partitions or 1))

    def _use(self, graph: Graph) -> None:
        self._graph = graph
        self.meta = Meta(graph.info())
        self.node_sparse_features = graph.node_sparse_features
        self.node_string_features = graph.node_string_features
        self.edge_sparse_features = graph.edge_sparse_features
        self.edge_string_features = graph.edge_string_features
        self.neighbor_counts = graph.neighbor_count
        self.neighbors = graph.neighbors
        self.get_node_type_count = graph.node_count
        self.get_edge_type_count = graph.edge_count
        self.reset = graph.reset

    def node_types(self, nodes: Any, default_type: int) -> Array:
        types = self._graph.node_types(nodes)
        return np.where(types < 0, np.int32(default_type), types)

    def node_features(self, nodes: Any, features: Any, dtype: Any, timestamps: Any = None) -> Array:
        return self._graph.node_features(nodes, features, dtype, timestamps)

    def edge_features(
        self, edge_src: Any, edge_dst: Any, edge_tp: Any, features: Any, dtype: Any, timestamps: Any = None
    ) -> Array:
        return self._graph.edge_features(stacked(edge_src, edge_dst, edge_tp), features, dtype, timestamps)

    def weighted_sample_neighbors(
        self,
        nodes: Any,
        edge_types: Any,
        count: int = 10,
        default_node: int = -1,
        default_weight: float = 0.0,
        default_edge_type: int = -1,
        seed: int | None = None,
        timestamps: Any = None,
        return_edge_created_ts: bool = False,
    ) -> tuple[Array, ...]:
        """Ids, weights, types and on request creation times."""
        defaults = default_node, default_weight, default_edge_type
        found = self._graph.sample_neighbors(
            nodes,
            edge_types,
            count,
            "weighted",
            *defaults,
            timestamps=timestamps,
            return_edge_created_ts=True,
            seed=seed,
        )
        return found[: 3 + return_edge_created_ts]

    def uniform_sample_neighbors(
        self,
        without_replacement: bool,
        nodes: Any,
        edge_types: Any,
        count: int = 10,
        default_node: int = -1,
        default_type: int = -1,
        seed: int | None = None,
        timestamps: Any = None,
        return_edge_created_ts: bool = False,
    ) -> tuple[Array, ...]:
        """Ids, types and on request creation times."""
        strategy = "without_replacement" if without_replacement else "uniform"
        defaults = default_node, 0.0, default_type
        ids, _, types, created = self._graph.sample_neighbors(
            nodes,
            edge_types,
            count,
            strategy,
            *defaults,
            timestamps=timestamps,
            return_edge_created_ts=True,
            seed=seed,
        )
        return (ids, types, created)[: 2 + return_edge_created_ts]

    def ppr_neighbors(
        self,
        nodes: Any,
        edge_types: Any,
        count: int = 10,
        alpha: float = 0.5,
        eps: float = 0.0001,
        default_node: int = -1,
        default_weight: float = 0.0,
        timestamps: Any = None,
    ) -> tuple[Array, ...]:
        """Ids and scores."""
        return self._graph.sample_neighbors(
            nodes, edge_types, count, "ppr", default_node, default_weight, -1, alpha, eps, timestamps
        )[:2]

    def lastn_neighbors(
        self,
        nodes: Any,
        edge_types: Any,
        timestamps: Any,
        count: int = 10,
        default_node: int = -1,
        default_weight: float = 0.0,
        default_edge_type: int = -1,
        default_timestamp: int = -1,
        return_edge_created_ts: bool = False,
    ) -> tuple[Array, ...]:
        """Ids, weights, types and on request creation times."""
        ids, weights, types, created = self._graph.sample_neighbors(
            nodes,
            edge_types,
            count,
            "last_n",
            default_node,
            default_weight,
            timestamps=timestamps,
            return_edge_created_ts=True,
        )
        is_empty = types < 0
        types, created = (
            np.where(is_empty, np.int32(default_edge_type), types),
            np.where(is_empty, default_timestamp, created),
        )
        return (ids, weights, types, created)[: 3 + return_edge_created_ts]

    def random_walk(
        self,
        node_ids: Any,
        edge_types: Any,
        walk_len: int,
        p: float,
        q: float,
        default_node: int = -1,
        seed: int | None = None,
        timestamps: Any = None,
    ) -> Array:
        return self._graph.random_walk(
            node_ids, edge_types, walk_len, p, q, default_node, timestamps, seed=seed
        )


class DistributedGraph(MemoryGraph):
    """Queries what some `Server`s hold, or a served graph. The options for gRPC's threads have no effect."""

    def __init__(
        self,
        servers: Sequence[str],
        ssl_cert: str | None = None,
        num_threads: int | None = None,
        num_cq_per_thread: int | None = None,
        grpc_options: Any = None,
    ) -> None:
        self._use(DistributedClient(servers, ssl_cert=ssl_cert))


class _Sampler:
    STRATEGIES = {"weighted": "weighted", "uniform": "uniform", "withoutreplacement": "without_replacement"}  # noqa: RUF012

    def __init__(self, g: MemoryGraph, types: Any, kind: str = "weighted") -> None:
        if kind not in self.STRATEGIES:
            raise InputError(f"a sampler's kind is one of {', '.join(self.STRATEGIES)}, not {kind!r}")
        self.graph, self.types, self._strategy = g, np.ravel(types), self.STRATEGIES[kind]

    def reset(self) -> None:
        """Lets go of the graph."""
        del self.graph


class NodeSampler(_Sampler):
    def sample(self, size: int, seed: int | None = None) -> tuple[Array, ...]:
        """Ids and types."""
        return tuple(self.graph._graph.sample_nodes(size, self.types, self._strategy, seed=seed))


class EdgeSampler(_Sampler):
    def sample(self, size: int, seed: int | None = None) -> tuple[Array, ...]:
        """Sources, targets and types."""
        sources, targets, types = self.graph._graph.sample_edges(
            size, self.types, self._strategy, seed=seed
        ).T.copy()
        return sources, targets, types.astype(np.int32)
