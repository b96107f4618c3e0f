"""Queries. Results follow the order of the ids, and an unknown id is never an error."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from troupe import _core
from troupe.exceptions import InputError
from troupe.graph._arguments import (
    SamplingStrategy,
    dtype_of,
    edges_of,
    fanouts_of,
    feature_names_in,
    features_of,
    is_edge_type,
    is_name,
    nodes_of,
    only_column,
    sampling,
    seed_or_draw,
    strategy_name,
    times_of,
    types_of,
)
from troupe.graph._info import described

Array = NDArray[Any]
Sparse = tuple[list[Array], list[Array], Array]


class Subgraph(dict[str, Any]):
    """A sample's arrays by name. A pipeline's map may return it as it is, and it is then one row."""

    is_one_row = True


class Graph:
    """A handle to a loaded graph, which is cheap to pass to tasks and to capture in a closure.

    Ids may be integers, decimal strings, a batch of one column, or `(node type, own ids)`. Edges are rows of
    source, target and type, or `(edge type, own sources, own targets)`. Types are one, several, or `None` for
    all, and like features may go by their names.
    """

    _info: tuple[str, dict[str, Any]] | None = None
    _reversed: tuple[str, "Graph"] | None = None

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
        self._connect = self._connected = self._reversed = None

    def __getstate__(self) -> dict[str, Any]:
        if "_connected" not in vars(self):  # A subclass that answers queries itself.
            return vars(self)
        return vars(self) | {"_connect": None, "_connected": self._shards, "_info": None, "_reversed": None}

    def info(self) -> dict[str, Any]:
        """Its counts, types and features."""
        return described(self._shards.info()) | {"shards": self._shards.shard_count()}

    def _known(self) -> dict[str, Any]:
        version = self.version()
        if self._info is None or self._info[0] != version:
            self._info = version, self.info()
        return self._info[1]

    def version(self) -> str:
        """Equal for graphs that have the same files."""
        return str(self._shards.version())

    def snapshot(self) -> "Graph":
        """A client that keeps to this version when another is served under the name."""
        return connected(self._shards.snapshot())

    def reversed(self) -> "Graph":
        """The graph with each edge turned round, and without its nodes."""
        return self._reversed_as(self.snapshot())

    def _reversed_as(self, snapshot: "Graph") -> "Graph":
        if self._reversed is None or self._reversed[0] != snapshot.version():
            self._reversed = snapshot.version(), connected(snapshot._shards.reversed())
        return self._reversed[1]

    def _adjust_schema(self, schema: Any) -> None:
        """Lets a known dataset say more about its features than its files do."""

    def ids_of(self, node_type: str, own_ids: Any) -> Array:
        """The graph's ids for the nodes of a type that have these numbers or texts as their own ids."""
        given = np.asarray(only_column(own_ids, "node ids")).reshape(-1)
        if given.dtype.kind in "OUST" or given.dtype == np.uint64:
            return np.asarray(self._shards.ids_of_names(node_type, [str(each) for each in given.tolist()]))
        return np.asarray(self._shards.ids_of(node_type, nodes_of(given)))

    def own_ids(self, nodes: Any) -> Array:
        """The inverse of `ids_of`, in the shape given. For own ids that are text, see `node_names`."""
        return np.asarray(self._shards.own_ids(nodes_of(nodes))).reshape(np.shape(nodes))

    def all_nodes(self, types: Any = None) -> Array:
        return np.asarray(self._shards.all_nodes(types_of(types)))

    def all_edges(self, types: Any = None) -> Array:
        """Rows of source, target and type, in no set order."""
        return np.asarray(self._shards.all_edges(types_of(types)))

    def _nodes(self, given: Any) -> Array:
        is_typed = isinstance(given, tuple) and len(given) == 2 and is_name(given[0])
        return self.ids_of(*given) if is_typed else nodes_of(given)

    def _edges(self, given: Any) -> Array:
        if isinstance(given, Mapping) and all(is_edge_type(each) for each in given):
            return np.concatenate(
                [np.empty((0, 3), np.int64), *(self._edges((name, *ends)) for name, ends in given.items())]
            )
        if not (
            isinstance(given, tuple) and len(given) == 3 and (is_edge_type(given[0]) or is_name(given[0]))
        ):
            return edges_of(given)
        name, sources, targets = given
        found = [
            each
            for each in self._known()["edge_types"]
            if name in (each["name"], (each["source_type"], each["name"], each["target_type"]))
        ]
        if len(found) != 1:
            raise InputError(f"the graph has {len(found)} edge types named {name!r}")
        source, target = (
            nodes_of(ids) if found[0][end] is None else self.ids_of(found[0][end], ids)
            for end, ids in (("source_type", sources), ("target_type", targets))
        )
        return stacked(source, target, np.full(len(source), found[0]["type"]))

    def _dtypes(self, side: str, features: Any, items: Any = None) -> list[str]:
        """How the features that go by name are stored, for the type of `items` if they name one."""
        names = feature_names_in(features)
        if not names:
            return []
        owner, forms = "the graph", self._known()[f"{side}_features"]
        if isinstance(items, tuple) and items and (is_name(items[0]) or is_edge_type(items[0])):
            for each in self._known()[f"{side}_types"]:
                if items[0] in (
                    each["name"],
                    (each.get("source_type"), each["name"], each.get("target_type")),
                ):
                    owner, forms = f"the {side} type {items[0]!r}", each["features"]
        stored = {each["name"]: each for each in reversed(forms)}
        for name in names:
            if name not in stored:
                raise InputError(f"{owner} has no feature {name!r}; it has {sorted(filter(None, stored))}")
            if stored[name]["kind"] == "string":
                raise InputError(f"the feature {name!r} is text, which {side}_string_features reads")
        return [stored[name]["dtype"] for name in names]

    def _dense(self, side: str, features: Any, given_type: Any) -> tuple[list[dict[str, Any]], str]:
        stored = self._dtypes(side, features) if given_type is None else [given_type]
        return features_of(features), dtype_of(stored[0] if stored else np.float32)

    def _side_by_side(self, side: str, items: Any, features: Any, given_type: Any, timestamps: Any) -> Array:
        """Features that go by name and differ in dtype come in one that holds them all."""
        ids = self._nodes(items) if side == "node" else self._edges(items)
        read, times = getattr(self._shards, f"{side}_features"), times_of(timestamps, self._known)
        stored = self._dtypes(side, features, items) if given_type is None else [given_type]
        if len(stored) < 2 or len(set(stored)) == 1:
            return np.asarray(
                read(ids, features_of(features), dtype_of(stored[0] if stored else np.float32), times)
            )
        return np.hstack(
            [
                read(ids, features_of(name), dtype_of(each), times)
                for name, each in zip(features, stored, strict=True)
            ]
        )

    def _listed(self, side: str, features: Any, dtype: Any, timestamps: Any) -> tuple[Any, ...]:
        if names := feature_names_in(features):
            ids = {each["name"]: each["id"] for each in self._known()[side]}
            if unknown := [name for name in names if name not in ids]:
                raise InputError(
                    f"the graph has no feature {unknown[0]!r}; it has {sorted(filter(None, ids))}"
                )
            features = [ids[name] for name in names]
        return types_of(features), dtype_of(dtype), times_of(timestamps, self._known)

    def node_count(self, types: Any = None) -> int:
        return int(self._shards.node_count(types_of(types)))

    def edge_count(self, types: Any = None) -> int:
        return int(self._shards.edge_count(types_of(types)))

    def node_types(self, nodes: Any) -> Array:
        return np.asarray(self._shards.node_types(self._nodes(nodes)))

    def node_names(self, nodes: Any) -> list[str]:
        return list(self._shards.node_names(self._nodes(nodes)))

    def neighbor_count(self, nodes: Any, edge_types: Any = None, timestamps: Any = None) -> Array:
        return np.asarray(
            self._shards.neighbor_count(
                self._nodes(nodes), types_of(edge_types), times_of(timestamps, self._known)
            )
        )

    def neighbors(
        self, nodes: Any, edge_types: Any = None, timestamps: Any = None, return_edge_created_ts: bool = False
    ) -> tuple[Array, ...]:
        """Flat ids, weights and types, how many belong to each node, and on request creation times."""
        found = self._shards.neighbors(
            self._nodes(nodes), types_of(edge_types), times_of(timestamps, self._known)
        )
        parts = found["ids"], found["weights"], found["types"], found["counts"]
        return (*parts, created_in(found, timestamps is not None)) if return_edge_created_ts else parts

    def node_features(
        self, nodes: Any, features: Any, feature_type: Any = None, timestamps: Any = None
    ) -> Array:
        """`features` has names, or rows of an id and a width. They lie side by side, cut or zero-padded."""
        return self._side_by_side("node", nodes, features, feature_type, timestamps)

    def edge_features(
        self, edges: Any, features: Any, feature_type: Any = None, timestamps: Any = None
    ) -> Array:
        return self._side_by_side("edge", edges, features, feature_type, timestamps)

    def node_sparse_features(self, nodes: Any, features: Any, dtype: Any, timestamps: Any = None) -> Sparse:
        """For each feature its indices and its values, and then the dimensions of all."""
        return sparse(
            self._shards.node_sparse_features(
                self._nodes(nodes), *self._listed("node_features", features, dtype, timestamps)
            )
        )

    def edge_sparse_features(
        self, edge_src: Any, edge_dst: Any, edge_tp: Any, features: Any, dtype: Any, timestamps: Any = None
    ) -> Sparse:
        edges = stacked(edge_src, edge_dst, edge_tp)
        return sparse(
            self._shards.edge_sparse_features(
                edges, *self._listed("edge_features", features, dtype, timestamps)
            )
        )

    def node_string_features(
        self, nodes: Any, features: Any, dtype: Any = np.uint8, timestamps: Any = None
    ) -> tuple[Array, Array]:
        """All values flat, and the length of each."""
        found = self._shards.node_string_features(
            self._nodes(nodes), *self._listed("node_features", features, dtype, timestamps)
        )
        return found["values"], found["lengths"]

    def edge_string_features(
        self,
        edge_src: Any,
        edge_dst: Any,
        edge_tp: Any,
        features: Any,
        dtype: Any = np.uint8,
        timestamps: Any = None,
    ) -> tuple[Array, Array]:
        edges = stacked(edge_src, edge_dst, edge_tp)
        found = self._shards.edge_string_features(
            edges, *self._listed("edge_features", features, dtype, timestamps)
        )
        return found["values"], found["lengths"]

    def sample_nodes(
        self,
        size: int,
        node_types: Any = None,
        strategy: str | SamplingStrategy = SamplingStrategy.Weighted,
        *,
        seed: int | None = None,
    ) -> Any:
        """The ids if `node_types` is one type, and otherwise the ids and their types."""
        found = self._shards.sample_nodes(int(size), types_of(node_types), sampling(strategy, seed))
        return (
            found["ids"] if isinstance(node_types, int | np.integer | str) else (found["ids"], found["types"])
        )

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
            "timestamps": times_of(timestamps, self._known),
            "default_node": int(default_node),
            "default_weight": float(default_weight),
            "default_edge_type": int(default_edge_type),
            "alpha": float(alpha),
            "eps": float(eps),
        }
        found = self._shards.sample_neighbors(self._nodes(nodes), types_of(edge_types), options)
        name = strategy_name(strategy)
        parts = found["ids"], found["weights"], np.empty(0, np.int32) if name == "ppr-go" else found["types"]
        if name == "lastn" and not return_edge_created_ts:
            return parts
        return (*parts, created_in(found, return_edge_created_ts))

    def sample_subgraph(
        self,
        seeds: Any,
        fanouts: Sequence[int] | Mapping[Any, Sequence[int]],
        *,
        strategy: str | SamplingStrategy = "randomwithoutreplacement",
        edge_types: Any = None,
        features: Any = None,
        feature_type: Any = None,
        edge_details: bool = False,
        timestamp: Any = None,
        seed: int | None = None,
        seed_times: Any = None,
        disjoint: bool = False,
        only_new_nodes: bool = False,
        excluded_edges: Any = None,
        edge_features: Any = None,
        edge_feature_type: Any = None,
    ) -> Subgraph:
        """The distinct `nodes`, their `features`, and as positions in those the `seeds` and `hops`."""
        time = times_of(timestamp, self._known)
        if time is not None and time.size != 1:
            raise InputError(
                "`timestamp` is one time for the whole sample; `seed_times` takes one for each seed"
            )
        options: dict[str, Any] = sampling(strategy, seed) | {
            "edge_types": types_of(edge_types),
            "edge_details": edge_details,
            "timestamp": None if time is None else int(time[0]),
            "seed_times": times_of(seed_times, self._known),
            "disjoint": disjoint,
            "only_new_nodes": only_new_nodes,
            "excluded_edges": None if excluded_edges is None else self._edges(excluded_edges),
        }
        options["features"], options["feature_type"] = self._dense("node", features, feature_type)
        options["edge_features"], options["edge_feature_type"] = self._dense(
            "edge", edge_features, edge_feature_type
        )
        return Subgraph(self._shards.sample_subgraph(self._nodes(seeds), fanouts_of(fanouts), options))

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
        timed = options | {"timestamps": times_of(timestamps, self._known)}
        return np.asarray(
            self._shards.random_walk(self._nodes(node_ids), types_of(metapath), int(walk_len), timed)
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
            "timestamps": times_of(timestamps, self._known),
            "default_node": int(default_node),
        }
        return np.asarray(self._shards.sample_negatives(self._nodes(nodes), int(count), options))


def created_in(found: dict[str, Array], is_wanted: bool) -> Array:
    is_known = is_wanted and found["created"].shape == found["ids"].shape
    return found["created"] if is_known else np.full(found["ids"].shape, -1, np.int64)


def connected(shards: _core.Graph) -> Graph:
    graph = Graph(lambda: shards)
    graph._connected = shards
    return graph


def stacked(*columns: Any) -> Array:
    return np.stack([nodes_of(each) for each in columns], axis=1)


def sparse(found: list[dict[str, Any]]) -> Sparse:
    dimensions = np.array([each["dimensions"] for each in found], np.int64)
    indices = [each["indices"] if each["dimensions"] else each["indices"].reshape(0) for each in found]
    return indices, [each["values"] for each in found], dimensions
