"""PyG's interfaces to a remote graph. They are read-only, and a node's index is its own id."""

from typing import Any, NoReturn

import numpy as np
import torch_geometric.data as pyg

from troupe.exceptions import InputError
from troupe.graph._arguments import nodes_of
from troupe.graph._client import Graph
from troupe.graph._pyg_sampling import Attribute, NodeType, Schema
from troupe.graph.pyg._epochs import tensor_of, to_numpy


class View:
    """One version of a graph. It has types if it has several node types, or on request."""

    def __init__(self, graph: Graph, hetero: bool | None, node_attrs: Any = None) -> None:
        self.graph = graph.snapshot()
        is_hetero = self.graph.info()["has_ids_per_type"] if hetero is None else hetero
        self.schema = Schema(self.graph, is_hetero, node_attrs)
        graph._adjust_schema(self.schema)
        self.sizes: dict[NodeType, int] = {}

    def size(self, node_type: NodeType) -> int:
        """PyG allocates arrays of this length."""
        if node_type not in self.sizes:
            ids = self.schema.own_ids(self.graph, node_type, self.graph.all_nodes(node_type))
            size = int(ids.max(initial=-1)) + 1
            if size > max(100 * len(ids), 2**20):
                raise InputError(
                    f"PyG numbers nodes from 0, "
                    f"but the {len(ids)} ids of {node_type or 'the graph'} reach {size - 1}. "
                    "The loaders of troupe.graph.pyg take any ids"
                )
            self.sizes[node_type] = size
        return self.sizes[node_type]


def refuse_change(*_: Any) -> NoReturn:
    raise InputError("this store is read-only: `from_tables(..., append=True)` adds to a graph")


class FeatureStore(pyg.FeatureStore):
    """The nodes' features, which stay in the graph until they are asked for."""

    def __init__(self, graph: Graph, *, hetero: bool | None = None, node_attrs: Any = None) -> None:
        super().__init__()
        self.__dict__["_graph"] = View(graph, hetero, node_attrs)

    _put_tensor = _remove_tensor = refuse_change

    def _attribute(self, attr: Any) -> Attribute | None:
        return next(
            (
                each
                for each in self._graph.schema.nodes.get(attr.group_name, [])
                if each.name == attr.attr_name
            ),
            None,
        )

    def _get_tensor(self, attr: Any) -> Any:
        view, attribute, index = self._graph, self._attribute(attr), to_numpy(attr.index)
        if attribute is None:
            return None
        if index is None or isinstance(index, slice) or np.asarray(index).dtype == np.bool_:
            index = np.arange(view.size(attr.group_name))[slice(None) if index is None else index]
        rows = view.schema.read(
            view.graph, attribute, view.schema.graph_ids(view.graph, attr.group_name, nodes_of(index))
        )
        return tensor_of(rows).reshape(np.shape(index) + rows.shape[1:])

    def _get_tensor_size(self, attr: Any) -> tuple[int, ...] | None:
        attribute = self._attribute(attr)
        if attribute is None:
            return None
        count = self._graph.size(attr.group_name) if attr.index is None else len(self._get_tensor(attr))
        return (count,) if attribute.is_scalar else (count, sum(width for _, width, _ in attribute.parts))

    def get_all_tensor_attrs(self) -> list[Any]:
        return [
            pyg.TensorAttr(key, each.name) for key, some in self._graph.schema.nodes.items() for each in some
        ]


class GraphStore(pyg.GraphStore):
    """The edges. PyG's own samplers fetch them all from it, which the loaders here do not."""

    def __init__(self, graph: Graph, *, hetero: bool | None = None) -> None:
        super().__init__()
        self.__dict__["_graph"] = View(graph, hetero)

    _put_edge_index = _remove_edge_index = refuse_change

    def _get_edge_index(self, edge_attr: Any) -> tuple[Any, Any] | None:
        view, key = self._graph, edge_attr.edge_type
        if key not in view.schema.edges or edge_attr.layout != pyg.EdgeLayout.COO:
            return None
        edges = view.graph.all_edges(key)
        sources, targets = (
            view.schema.own_ids(view.graph, key and key[2 * end], edges[:, end].copy()) for end in (0, 1)
        )
        order = np.lexsort((sources, targets))
        return tensor_of(sources[order]), tensor_of(targets[order])

    def get_all_edge_attrs(self) -> list[Any]:
        size = self._graph.size
        return [
            pyg.EdgeAttr(key, "coo", is_sorted=True, size=(size(key and key[0]), size(key and key[2])))
            for key in self._graph.schema.edges
        ]
