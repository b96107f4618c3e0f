"""What the loaders of nodes and of links share: their options, their epochs and their batches."""

from collections import deque
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from torch_geometric.data import Data, HeteroData
from torch_geometric.sampler import HeteroSamplerOutput, NumNeighbors, SamplerOutput
from torch_geometric.sampler.base import SubgraphType

import troupe
from troupe.exceptions import InputError
from troupe.graph._arguments import ids_of, nodes_of, times_of
from troupe.graph._client import Array, Graph
from troupe.graph._pyg_sampling import NodeType, Request, Sampler, Schema, Stores, sample_batch

# The options of PyTorch's loader that choose a batch's items.
BATCHING = {"batch_size", "shuffle", "sampler", "batch_sampler", "drop_last", "generator"}
# These tune PyTorch's processes or PyG's own arrays, of which there are none here.
WITHOUT_EFFECT = {
    "is_sorted",
    "filter_per_worker",
    "persistent_workers",
    "multiprocessing_context",
    "in_order",
}

Finish = Callable[[Any], None]
"""Adds to a batch what depends on its items."""


def tensor_of(value: Any) -> Any:
    # An array in the object store must not be written to.
    return torch.from_numpy(np.require(value, requirements="W")) if isinstance(value, np.ndarray) else value


def to_numpy(given: Any) -> Any:
    return given.detach().cpu().numpy() if isinstance(given, torch.Tensor) else given


def times_tensor(graph: Graph, given: Any, count: int, what: str) -> Any:
    times = times_of(to_numpy(given), graph.info)
    if times is not None and len(times) != count:
        raise InputError(f"{what} has {len(times)} times for {count} items")
    return tensor_of(times)


class Loader:
    """Iterates over batches. Each epoch samples the version of the graph that is served when it begins."""

    def __init__(
        self,
        data: Graph,
        num_neighbors: Any,
        is_hetero: bool,
        *,
        replace: bool = False,
        subgraph_type: Any = "directional",
        disjoint: bool = False,
        temporal_strategy: str = "uniform",
        time_attr: str | None = None,
        weight_attr: str | None = None,
        transform: Callable[[Any], Any] | None = None,
        directed: bool = True,
        node_attrs: Any = None,
        edge_attrs: Any = None,
        num_workers: int = 0,
        prefetch_factor: int | None = None,
        pin_memory: bool = False,
        **batching: Any,
    ) -> None:
        if not isinstance(data, Graph):
            raise TypeError(f"a loader takes a graph from troupe.graph.load or find, not {data!r:.60}")
        if unknown := sorted(batching.keys() - BATCHING - WITHOUT_EFFECT):
            raise TypeError(f"{type(self).__name__} has no option {unknown[0]!r}")
        if temporal_strategy not in ("uniform", "last"):
            raise InputError(f"temporal_strategy must be 'uniform' or 'last', not {temporal_strategy!r}")
        self.data, self.transform, self.num_workers, self.pin_memory = (
            data,
            transform,
            num_workers,
            pin_memory,
        )
        self.prefetch_factor = prefetch_factor or 2
        self.subgraph_type = SubgraphType(subgraph_type if directed else "induced")
        self.disjoint = disjoint or time_attr is not None
        if self.disjoint and self.subgraph_type == SubgraphType.induced:
            raise InputError("an induced subgraph cannot be disjoint or temporal")
        self._num_neighbors = (
            num_neighbors if isinstance(num_neighbors, NumNeighbors) else NumNeighbors(num_neighbors)
        )
        self._batching = {name: batching[name] for name in batching.keys() & BATCHING}
        self._view = is_hetero, node_attrs, edge_attrs
        self._roles = weight_attr, time_attr
        if time_attr is not None and temporal_strategy == "last":
            self._strategy = "last_n"
        elif weight_attr is not None:
            self._strategy = "weighted" if replace else "weighted_without_replacement"
        else:
            self._strategy = "uniform" if replace else "without_replacement"
        self._schema = self._schema_of(data)

    def _schema_of(self, graph: Graph) -> Schema:
        schema = Schema(graph, *self._view)
        self.data._adjust_schema(schema)
        weight_attr, time_attr = self._roles
        features = {
            each.name
            for some in [*schema.nodes.values(), *(each.attributes for each in schema.edges.values())]
            for each in some
        }
        for option, given, role in (
            ("weight_attr", weight_attr, "weight_name"),
            ("time_attr", time_attr, "time_name"),
        ):
            stored = {getattr(each, role) for each in schema.edges.values()} - {""}
            is_missing = option == "time_attr" and not schema.is_temporal
            if given is not None and given not in stored and (stored or given in features or is_missing):
                raise InputError(
                    f"{option} is {given!r}, but the graph's edges have no such column "
                    f"as their {option[:-5]}. "
                    f"`troupe.graph.Table` names it for `from_tables`"
                )
            for each in schema.edges.values() if given is not None and not stored else ():
                setattr(each, role, given)
        return schema

    def _own_ids(self, node_type: NodeType, given: Any) -> Array:
        """From numbers or text. Refuses an id that is no node's."""
        own = np.asarray(to_numpy(given)).reshape(-1)
        if own.dtype.kind in "OUST":
            ids = ids_of(map(str, own)) if node_type is None else self.data.ids_of(node_type, own)
            numbers = self._schema.own_ids(self.data, node_type, ids)
        else:
            ids = self._schema.graph_ids(self.data, node_type, numbers := nodes_of(own))
        distinct, firsts = np.unique(ids, return_index=True)
        if len(unknown := firsts[self.data.node_types(distinct) < 0]):
            raise InputError(
                f"the graph has no {node_type or 'node'} with the id {own[unknown.min()].item()!r}"
            )
        return numbers

    def _set_items(self, count: int) -> None:
        self._indices = torch.utils.data.DataLoader(range(count), collate_fn=torch.tensor, **self._batching)
        self.batch_size, self.dataset = self._indices.batch_size, self._indices.dataset

    def _request(self, sampler: Sampler, index: Any) -> tuple[Request, Finish]:
        raise NotImplementedError

    @staticmethod
    def _seed() -> int:
        """From PyTorch's generator, so that `torch.manual_seed` makes an epoch repeatable."""
        return int(torch.randint(2**62, ()))

    def _sampler(self) -> Sampler:
        graph = self.data.snapshot()
        schema = self._schema_of(graph)
        # PyG remembers the edge types that it was first asked about.
        counts = NumNeighbors(self._num_neighbors.values, self._num_neighbors.default)
        if not schema.is_hetero and isinstance(counts.values, dict):
            raise InputError("num_neighbors can name edge types only if the loader is given a type too")
        fanouts = counts.get_values(list(schema.edges)) if schema.is_hetero else {None: counts.get_values()}
        incoming = graph if schema.is_symmetric else self.data._reversed_as(graph)
        return Sampler(
            graph,
            incoming,
            schema,
            fanouts,
            self._strategy,
            self.disjoint,
            self.subgraph_type == SubgraphType.induced,
        )

    def __len__(self) -> int:
        return len(self._indices)

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __call__(self, index: Any) -> Any:
        sampler = self._sampler()
        request, finish = self._request(sampler, torch.as_tensor(index))
        return self._batch(sampler(request), finish)

    def __iter__(self) -> Iterator[Any]:
        sampler = self._sampler()
        requests = (self._request(sampler, index) for index in self._indices)
        if self.num_workers == 0:
            return (self._batch(sampler(request), finish) for request, finish in requests)
        return self._from_workers(sampler, requests)

    def _from_workers(self, sampler: Sampler, requests: Iterator[tuple[Request, Finish]]) -> Iterator[Any]:
        task, shared = troupe.remote(sample_batch), troupe.put(sampler)
        ahead: deque[tuple[Any, Finish]] = deque()
        try:
            while True:
                while len(ahead) <= self.num_workers * self.prefetch_factor and (
                    pair := next(requests, None)
                ):
                    ahead.append((task.remote(shared, pair[0]), pair[1]))
                if not ahead:
                    return
                result, finish = ahead.popleft()
                yield self._batch(troupe.get(result), finish)
        finally:
            for result, _ in ahead if troupe.is_initialized() else ():
                troupe.cancel(result)

    def _batch(self, stores: tuple[Stores, Stores], finish: Finish) -> Any:
        nodes, edges = (
            {key: {name: tensor_of(each) for name, each in store.items()} for key, store in side.items()}
            for side in stores
        )
        if self.subgraph_type == SubgraphType.bidirectional:
            make_bidirectional(nodes, edges)
        batch = HeteroData() if self._view[0] else Data()
        for key, store in [*nodes.items(), *edges.items()]:
            for name, value in store.items():
                setattr(batch if key is None else batch[key], name, value)
        finish(batch)
        batch = batch if self.transform is None else self.transform(batch)
        return batch.pin_memory() if self.pin_memory and torch.cuda.is_available() else batch


def make_bidirectional(nodes: Stores, edges: Stores) -> None:
    """With types, an edge's reverse may be of a type with other attributes, so the edges keep none."""
    ids = {key: store["n_id"] for key, store in nodes.items()}
    rows, columns = ({key: store["edge_index"][end] for key, store in edges.items()} for end in (0, 1))
    for store in nodes.values():
        store.pop("num_sampled_nodes", None)
    if None in edges:
        both = SamplerOutput(
            ids[None], rows[None], columns[None], torch.arange(len(rows[None]))
        ).to_bidirectional()
        kept = {
            name: each[both.edge]
            for name, each in edges[None].items()
            if name not in ("edge_index", "num_sampled_edges")
        }
        edges[None] = kept | {"edge_index": torch.stack([both.row, both.col])}
        return
    both = HeteroSamplerOutput(ids, rows, columns, dict.fromkeys(edges)).to_bidirectional()
    for key in edges:
        edges[key] = {"edge_index": torch.stack([both.row[key], both.col[key]])}
