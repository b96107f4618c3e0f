"""Samples a batch in PyG's terms. It needs only NumPy, so the workers that run it do not import PyTorch.

PyG passes messages along edges to the seeds, so it samples in-edges.
Those are the out-edges of the reversed graph.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from troupe.exceptions import InputError
from troupe.graph._client import Array, Graph, Subgraph

# Without types, the only key is None.
NodeType = str | None
EdgeType = tuple[str, str, str] | None
HASHED = 1 << 62


@dataclass(frozen=True)
class Attribute:
    """An attribute of a batch, from one feature or several side by side."""

    name: str
    parts: tuple[tuple[int, int, str], ...]
    """The id, width and dtype of each."""
    is_scalar: bool = False
    dtype: str | None = None

    def joined(self, parts: list[Array]) -> Array:
        same = {each.dtype for each in parts}
        dtype = self.dtype or (same.pop() if len(same) == 1 else np.float32)
        whole = (
            parts[0].astype(dtype, copy=False)
            if len(parts) == 1
            else np.concatenate(parts, 1, dtype=dtype, casting="unsafe")
        )
        return whole[:, 0] if self.is_scalar else whole


def attributes_among(forms: list[dict[str, Any]], wanted: Mapping[str, Any] | None) -> list[Attribute]:
    """By default each dense feature by its name. Unnamed, 0 is `x`, and 1 is `y` if it is one number."""
    known: dict[Any, tuple[tuple[int, int, str], bool]] = {}
    usual = {}
    for each in forms:
        if each["kind"] not in ("dense", "untyped") or each["versioned"]:
            continue
        width, dtype = (
            (each["width"], each["dtype"]) if each["kind"] == "dense" else (each["width"] // 4, "float32")
        )
        if each["id"] in known and (wanted is None or each["name"] in str(wanted)):
            raise InputError(
                f"the feature {each['name'] or each['id']!r} has several dtypes, "
                "so choose the attributes without it"
            )
        is_label = not each["name"] and each["id"] == 1 and width == 1
        known[each["id"]] = known[each["name"]] = (
            (each["id"], width, dtype),
            (each["is_scalar"] or is_label) and width == 1,
        )
        usual[each["name"] or ("y" if is_label else "x" if each["id"] == 0 else f"feature_{each['id']}")] = (
            each["id"]
        )
    attributes = []
    for name, given in (usual if wanted is None else wanted).items():
        keys = given if isinstance(given, list | tuple) else [given]
        if unknown := [key for key in keys if key not in known]:
            raise InputError(
                f"the attribute {name!r} needs the dense feature {unknown[0]!r}, "
                f"but there are only {list(usual)}"
            )
        attributes.append(
            Attribute(name, tuple(known[key][0] for key in keys), keys is not given and known[given][1])
        )
    return attributes


@dataclass
class EdgeKind:
    numbers: list[int]
    attributes: list[Attribute]
    weight_name: str
    time_name: str


class Schema:
    """A graph as PyG sees it: with its types, or as one set of nodes and edges."""

    def __init__(self, graph: Graph, is_hetero: bool, node_attrs: Any = None, edge_attrs: Any = None) -> None:
        info = graph.info()
        self.is_hetero, self.is_temporal = is_hetero, info["temporal"]
        self.has_own_ids = info["has_ids_per_type"]
        self.is_symmetric = info["undirected"] and not self.has_own_ids
        self.has_text_ids = {each["name"]: each["has_text_ids"] for each in info["node_types"]}
        self.nodes: dict[NodeType, list[Attribute]]
        self.edges: dict[EdgeType, EdgeKind]
        if is_hetero and not (
            all(self.has_text_ids) and all(each["source_type"] for each in info["edge_types"])
        ):
            raise InputError(
                "this graph does not say which node types its edge types join; "
                "`from_tables` makes one that does"
            )
        if not is_hetero and self.has_own_ids:
            raise InputError(
                f"each node type of this graph has ids of its own, so name one of {list(self.has_text_ids)}"
            )
        if not is_hetero:
            self.nodes = {None: attributes_among(info["node_features"], node_attrs)}
            self.edges = {None: edge_kind(info["edge_types"], info["edge_features"], edge_attrs)}
            kind = self.edges[None]
            of_edges = {kind.weight_name, kind.time_name, *(each.name for each in kind.attributes)}
            if shared := of_edges.intersection(each.name for each in self.nodes[None]):
                raise InputError(
                    f"both nodes and edges have {min(shared)!r}: rename one with node_attrs or edge_attrs"
                )
            return
        node_attrs, edge_attrs = node_attrs or {}, edge_attrs or {}
        self.nodes = {
            each["name"]: attributes_among(each["features"], node_attrs.get(each["name"]))
            for each in info["node_types"]
        }
        types = {
            (each["source_type"], each["name"], each["target_type"]): each for each in info["edge_types"]
        }
        self.edges = {
            key: edge_kind([each], each["features"], edge_attrs.get(key)) for key, each in types.items()
        }
        for key in [*node_attrs, *edge_attrs]:
            self.require(key)

    def require(self, key: Any) -> None:
        if key not in self.nodes and key not in self.edges:
            raise InputError(f"the graph has no type {key!r}; it has {[*self.nodes, *self.edges]}")

    def graph_ids(self, graph: Graph, node_type: NodeType, own: Array) -> Array:
        if node_type is None or not self.has_own_ids:
            return own
        ids = graph.ids_of(node_type, own)
        return np.where(own >= HASHED, own, ids) if self.has_text_ids[node_type] else ids

    def own_ids(self, graph: Graph, node_type: NodeType, ids: Array) -> Array:
        """An id that is text stays the graph's."""
        if node_type is None or not self.has_own_ids:
            return ids
        if not self.has_text_ids[node_type]:
            return graph.own_ids(ids)
        own = ids.copy()
        own[ids < HASHED] = graph.own_ids(ids[ids < HASHED])
        return own

    def read(self, graph: Graph, attribute: Attribute, ids: Array) -> Array:
        return attribute.joined(
            [graph.node_features(ids, [[id, width]], dtype) for id, width, dtype in attribute.parts]
        )


def edge_kind(types: list[dict[str, Any]], forms: list[dict[str, Any]], wanted: Any) -> EdgeKind:
    weight, time = (
        next((each[role] for each in types if each[role]), "") for role in ("weight_column", "time_column")
    )
    if wanted is None and not any(each["name"] for each in forms):
        wanted = {
            "edge_attr" if each["id"] == 0 else f"edge_attr_{each['id']}": [each["id"]]
            for each in forms
            if each["kind"] == "dense"
        }
    return EdgeKind([each["type"] for each in types], attributes_among(forms, wanted), weight, time)


@dataclass
class Request:
    """The own ids of a batch's seeds, by type."""

    seeds: dict[NodeType, Array]
    times: dict[NodeType, Array] | None
    seed: int
    excluded: dict[EdgeType, tuple[Array, Array]] = field(default_factory=dict)


Stores = dict[Any, dict[str, Any]]


@dataclass
class Sampler:
    graph: Graph
    incoming: Graph
    schema: Schema
    fanouts: dict[EdgeType, list[int]]
    strategy: str
    disjoint: bool
    is_induced: bool

    def __call__(self, request: Request) -> tuple[Stores, Stores]:
        """The attributes of each node type, and of each edge type."""
        ids = [self.schema.graph_ids(self.graph, key, own) for key, own in request.seeds.items()]
        seeds, order = np.concatenate(ids), list(self.schema.nodes)
        times = (
            None if request.times is None else np.concatenate([request.times[key] for key in request.seeds])
        )
        found = self.expand(seeds, self.fanouts, request, times)
        kinds = np.zeros(len(found["nodes"]), np.int32)
        if self.schema.is_hetero:
            kinds[found["seeds"]] = np.repeat(
                [order.index(key) for key in request.seeds], [len(each) for each in ids]
            )
            source_kinds = np.zeros(
                1 + max((each.numbers[0] for each in self.schema.edges.values()), default=0), np.int32
            )
            for key, each in self.schema.edges.items():
                source_kinds[each.numbers] = order.index(key and key[0])
            for hop in found["hops"]:
                kinds[hop["targets"]] = source_kinds[hop["types"]]
        if self.is_induced:
            found["hops"] = [self.edges_among(found["nodes"], request)]
        kinds = kinds[with_repeated_seeds(found)]
        places = np.empty(len(kinds), np.int64)
        reached = [len(seeds), *(hop["nodes"] for hop in found["hops"])]
        nodes = {}
        for kind, name in enumerate(order):
            own = np.flatnonzero(kinds == kind)
            places[own] = np.arange(len(own))
            nodes[name] = self.node_store(name, found["nodes"][own])
            if self.disjoint:
                nodes[name]["batch"] = found["origins"][own]
            if not self.is_induced:
                nodes[name]["num_sampled_nodes"] = np.diff(np.searchsorted(own, [0, *reached])).tolist()
        return nodes, {
            key: self.edge_store(each, found["hops"], places) for key, each in self.schema.edges.items()
        }

    def edge_bytes(self) -> dict[int, int]:
        """The edges' features are read as bytes, since they differ in dtype."""
        sizes: dict[int, int] = {}
        for kind in self.schema.edges.values():
            for id, width, dtype in (part for each in kind.attributes for part in each.parts):
                sizes[id] = max(sizes.get(id, 0), width * np.dtype(dtype).itemsize)
        return sizes

    def expand(
        self, seeds: Array, fanouts: dict[EdgeType, list[int]], request: Request, times: Array | None
    ) -> Subgraph:
        kinds = self.schema.edges
        excluded = [
            np.stack(
                [
                    self.schema.graph_ids(self.graph, key and key[2], targets),
                    self.schema.graph_ids(self.graph, key and key[0], sources),
                    np.full(len(sources), number),
                ],
                1,
            )
            for key, (sources, targets) in request.excluded.items()
            for number in kinds[key].numbers
        ]
        has_details = any(
            each.weight_name or each.time_name or len(each.numbers) > 1 for each in kinds.values()
        )
        by_type = {kinds[key].numbers[0]: hops for key, hops in fanouts.items() if key}
        return self.incoming.sample_subgraph(
            seeds,
            by_type or fanouts.get(None, []),
            strategy=self.strategy,
            seed=request.seed,
            edge_details=has_details,
            seed_times=times,
            disjoint=self.disjoint,
            only_new_nodes=True,
            excluded_edges=np.concatenate(excluded) if excluded else None,
            edge_features=list(self.edge_bytes().items()) or None,
            edge_feature_type=np.uint8,
        )

    def edges_among(self, nodes: Array, request: Request) -> dict[str, Any]:
        (hop,) = self.expand(nodes, {key: [-1] for key in self.fanouts}, request, None)["hops"]
        return rows_of(hop, hop["targets"] < len(nodes)) | {"nodes": len(nodes)}

    def node_store(self, key: NodeType, ids: Array) -> dict[str, Any]:
        store: dict[str, Any] = {
            each.name: self.schema.read(self.graph, each, ids) for each in self.schema.nodes[key]
        }
        return store | {"n_id": self.schema.own_ids(self.graph, key, ids), "num_nodes": len(ids)}

    def edge_store(self, kind: EdgeKind, hops: list[dict[str, Any]], places: Array) -> dict[str, Any]:
        own = [
            rows_of(hop, hop["types"] == kind.numbers[0]) if self.schema.is_hetero else hop for hop in hops
        ]

        def column(name: str) -> Array:
            return np.concatenate([hop[name] for hop in own]) if own else np.empty(0, np.int64)

        store: dict[str, Any] = {"edge_index": places[np.stack([column("targets"), column("sources")])]}
        for name, source in (
            (kind.weight_name, "weights"),
            (kind.time_name, "created"),
            ("edge_type" * (len(kind.numbers) > 1), "types"),
        ):
            if name:
                store[name] = column(source).astype(np.int64) if source == "types" else column(source)
        sizes = self.edge_bytes()
        starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]), strict=False))
        rows = column("features") if kind.attributes and own else np.empty((0, sum(sizes.values())), np.uint8)
        for each in kind.attributes:
            store[each.name] = each.joined(
                [
                    rows[:, starts[id] : starts[id] + width * np.dtype(dtype).itemsize].copy().view(dtype)
                    for id, width, dtype in each.parts
                ]
            )
        return (
            store if self.is_induced else store | {"num_sampled_edges": [len(hop["targets"]) for hop in own]}
        )


def rows_of(hop: dict[str, Any], chosen: Array) -> dict[str, Any]:
    return {
        name: each[chosen] if isinstance(each, np.ndarray) and len(each) else each
        for name, each in hop.items()
    }


def with_repeated_seeds(found: Subgraph) -> Array:
    """As in PyG, a seed given twice has two rows, each with edges. Returns each node's former place."""
    seeds, count = found["seeds"], len(found["nodes"])
    firsts = np.unique(seeds, return_index=True)[1]
    former = np.concatenate([seeds, np.arange(len(firsts), count)])
    if len(firsts) == len(seeds):
        return former
    moved = np.concatenate([firsts, np.arange(len(seeds), len(former))])
    repeats = np.setdiff1d(np.arange(len(seeds)), firsts)
    found["nodes"] = found["nodes"][former]
    for number, hop in enumerate(found["hops"]):
        again = [np.flatnonzero(hop["sources"] == seeds[each]) for each in (repeats if number == 0 else [])]
        sources = np.concatenate(
            [moved[hop["sources"]], np.repeat(repeats[: len(again)], [len(each) for each in again])]
        )
        hop.update(rows_of(hop, np.concatenate([np.arange(len(hop["sources"])), *again])))
        hop.update(
            sources=sources.astype(np.int64), targets=moved[hop["targets"]], nodes=hop["nodes"] + len(repeats)
        )
    return former


def sample_batch(sampler: Sampler, request: Request) -> tuple[Stores, Stores]:
    return sampler(request)
