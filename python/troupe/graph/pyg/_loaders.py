"""PyG's `NeighborLoader` and `LinkNeighborLoader`, with its arguments and its batches."""

from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch_geometric.sampler import EdgeSamplerInput, NegativeSampling
from torch_geometric.sampler.neighbor_sampler import edge_sample

from troupe.exceptions import InputError
from troupe.graph._arguments import is_edge_type
from troupe.graph._client import Graph
from troupe.graph._pyg_sampling import EdgeType, NodeType, Request, Sampler
from troupe.graph.pyg._epochs import Finish, Loader, tensor_of, times_tensor, to_numpy


def store_of(batch: Any, key: Any) -> Any:
    return batch if key is None else batch[key]


def arrays_by_type(given: Any) -> Any:
    return (
        None
        if given is None
        else {
            key: to_numpy(each) for key, each in (given if isinstance(given, dict) else {None: given}).items()
        }
    )


class NeighborLoader(Loader):
    """Batches of nodes with their neighbourhoods: `HeteroData` if `input_nodes` names a type."""

    def __init__(
        self, data: Graph, num_neighbors: Any, input_nodes: Any = None, input_time: Any = None, **options: Any
    ) -> None:
        if isinstance(input_nodes, str):
            input_nodes = input_nodes, None
        is_typed = (
            isinstance(input_nodes, tuple) and len(input_nodes) == 2 and isinstance(input_nodes[0], str)
        )
        self._type: Any
        self._type, given = input_nodes if is_typed else (None, input_nodes)
        super().__init__(data, num_neighbors, is_typed, **options)
        self._schema.require(self._type)
        if (input_time is None) != (options.get("time_attr") is None):
            raise InputError("temporal sampling takes both input_time and time_attr")
        is_mask = getattr(to_numpy(given), "dtype", None) == np.bool_
        if is_mask and self._has_text_ids():
            raise InputError("a mask has no meaning for nodes whose ids are text: give the ids")
        if given is None:
            own = np.sort(self._schema.own_ids(data, self._type, data.all_nodes(self._type)))
        else:
            own = self._own_ids(self._type, np.flatnonzero(to_numpy(given)) if is_mask else given)
        self._nodes = tensor_of(own)
        self._input_ids = self._nodes if is_mask else torch.arange(len(own))
        self._times = times_tensor(data, input_time, len(own), "input_time")
        self._set_items(len(own))

    def _has_text_ids(self) -> bool:
        types = self.data.info()["node_types"]
        return any(each["has_text_ids"] for each in types if self._type in (None, each["name"]))

    def _request(self, sampler: Sampler, index: Any) -> tuple[Request, Finish]:
        times = None if self._times is None else self._times[index]

        def finish(batch: Any) -> None:
            store = store_of(batch, self._type)
            store.input_id, store.seed_time, store.batch_size = self._input_ids[index], times, len(index)

        by_type = None if times is None else {self._type: times.numpy()}
        return Request({self._type: self._nodes[index].numpy()}, by_type, self._seed()), finish


class NegativesFromGraph(NegativeSampling):
    """PyG would draw ids below the number of nodes, but a graph's ids may have gaps."""

    def __init__(self, given: NegativeSampling, sampler: Sampler, edge_type: EdgeType) -> None:
        super().__init__(given.mode, given.amount, given.src_weight, given.dst_weight)
        self.sampler, self.edge_type = sampler, edge_type

    def sample(self, num_samples: int, endpoint: str, num_nodes: int | None = None) -> Any:
        if (self.src_weight if endpoint == "src" else self.dst_weight) is not None:
            return super().sample(num_samples, endpoint)
        graph, node_type = (
            self.sampler.graph,
            self.edge_type and self.edge_type[0 if endpoint == "src" else 2],
        )
        ids, _ = graph.sample_nodes(num_samples, node_type and [node_type], "uniform", seed=Loader._seed())
        return tensor_of(self.sampler.schema.own_ids(graph, node_type, ids))


class LinkNeighborLoader(Loader):
    """Batches of links with their ends' neighbourhoods: `HeteroData` if `edge_label_index` names a type.

    With `exclude_label_edges`, a batch is sampled without the links to predict, and their reverses.
    """

    def __init__(
        self,
        data: Graph,
        num_neighbors: Any,
        edge_label_index: Any = None,
        edge_label: Any = None,
        edge_label_time: Any = None,
        *,
        neg_sampling: Any = None,
        neg_sampling_ratio: float | None = None,
        exclude_label_edges: bool = False,
        **options: Any,
    ) -> None:
        if is_edge_type(edge_label_index):
            edge_label_index = edge_label_index, None
        is_typed = isinstance(edge_label_index, tuple | list) and is_edge_type(edge_label_index[0])
        self._type: Any
        self._type, given = edge_label_index if is_typed else (None, edge_label_index)
        super().__init__(data, num_neighbors, is_typed, **options)
        self._schema.require(self._type)
        if (edge_label_time is None) != (options.get("time_attr") is None):
            raise InputError("temporal sampling takes both edge_label_time and time_attr")
        if given is None and (edge_label is not None or edge_label_time is not None):
            raise InputError(
                "a graph does not keep the order of its edges, so labels and times need the edges too"
            )
        ends: list[NodeType] = [self._type and self._type[0], self._type and self._type[2]]
        if given is None:
            edges = data.all_edges(self._type)
            self._ends = [
                tensor_of(self._schema.own_ids(data, key, edges[:, end].copy()))
                for end, key in enumerate(ends)
            ]
        elif len(given) != 2:
            raise InputError(
                f"edge_label_index must have two rows, the sources and the targets, not {len(given)}"
            )
        else:
            self._ends = [tensor_of(self._own_ids(key, given[end])) for end, key in enumerate(ends)]
        count = len(self._ends[0])
        self._times = times_tensor(data, edge_label_time, count, "edge_label_time")
        self._labels = (
            None if edge_label is None else torch.as_tensor(tensor_of(np.asarray(to_numpy(edge_label))))
        )
        if self._labels is not None and len(self._labels) != count:
            raise InputError(f"edge_label has {len(self._labels)} labels for {count} edges")
        self.neg_sampling = (
            NegativeSampling("binary", neg_sampling_ratio)
            if neg_sampling_ratio
            else NegativeSampling.cast(neg_sampling)
        )
        if self.neg_sampling is not None and self._labels is not None:
            if self.neg_sampling.is_triplet():
                raise InputError("triplet negative sampling takes no edge_label")
            # As in PyG, the label 0 is kept for the negatives.
            self._labels = self._labels + 1 if self._labels.min() == 0 else self._labels
        self._excludes = exclude_label_edges
        self._set_items(count)

    def _excluded(self, sampler: Sampler, sources: Any, targets: Any) -> dict[EdgeType, Any]:
        reverse = self._type
        if self._type is not None and self._type[0] != self._type[2]:
            name = self._type[1]
            reverse = self._type[2], name[4:] if name.startswith("rev_") else f"rev_{name}", self._type[0]
        if reverse == self._type:
            return {self._type: (np.concatenate([sources, targets]), np.concatenate([targets, sources]))}
        both = {self._type: (sources, targets), reverse: (targets, sources)}
        return {key: ends for key, ends in both.items() if key in sampler.schema.edges}

    def _request(self, sampler: Sampler, index: Any) -> tuple[Request, Finish]:
        sources, targets = (each[index] for each in self._ends)
        labels, times = (None if each is None else each[index] for each in (self._labels, self._times))
        request = Request(
            {},
            None,
            self._seed(),
            self._excluded(sampler, sources.numpy(), targets.numpy()) if self._excludes else {},
        )

        # PyG draws the negatives and arranges the seeds. The sample that it asks for is made later.
        def note_seeds(seeds: Any, seed_times: Any) -> Any:
            request.seeds, request.times = arrays_by_type(seeds), arrays_by_type(seed_times)
            return SimpleNamespace(batch={} if self._type else 0)

        _, *found = edge_sample(
            EdgeSamplerInput(index, sources, targets, labels, times, self._type),
            note_seeds,
            dict.fromkeys(sampler.schema.nodes, 0) if self._type else 0,
            self.disjoint,
            neg_sampling=self.neg_sampling and NegativesFromGraph(self.neg_sampling, sampler, self._type),
        ).metadata

        def finish(batch: Any) -> None:
            for store in batch.node_stores if self.disjoint else ():
                store.batch = store.batch % len(index)
            links, source, target = (
                store_of(batch, self._type and key)
                for key in (self._type, self._type and self._type[0], self._type and self._type[2])
            )
            links.input_id = index
            if self.neg_sampling is None or self.neg_sampling.is_binary():
                links.edge_label_index, links.edge_label, links.edge_label_time = found
            else:
                source.src_index, target.dst_pos_index, target.dst_neg_index, seed_time = found
                source.seed_time = target.seed_time = seed_time

        return request, finish
