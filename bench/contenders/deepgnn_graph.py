"""The graph of `sample_2hop` for DeepGNN, and two hops through its client."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from training import FANOUTS, FEATURES

NODE = np.dtype([("id", "<i8"), ("row", "<u8"), ("type", "<i4")])
EDGE = np.dtype([("target", "<i8"), ("slot", "<u8"), ("type", "<i4"), ("weight", "<f4")])


def write_binary(folder: Path, partitions: int) -> int:
    """From the arrays that troupe's side left, since DeepGNN's converter would take an hour. Counts nodes."""
    ends, weights = np.load("arrays/edges.npy"), np.load("arrays/edge_weights.npy").reshape(-1)
    features = np.load("arrays/node_features.npy", mmap_mode="r")
    order = np.lexsort((ends[:, 1], ends[:, 0]))
    degrees = np.bincount(ends[:, 0], minlength=len(features))
    folder.mkdir(exist_ok=True)
    totals = {}
    for part in range(partitions):
        ids, own = np.arange(part, len(features), partitions), order[ends[order, 0] % partitions == part]
        nodes, edges = np.zeros(len(ids), NODE), np.zeros(len(own) + 1, EDGE)
        nodes["id"], nodes["row"] = ids, np.arange(len(ids))
        edges["target"][:-1], edges["weight"] = ends[own, 1], np.append(weights[own], -1)
        files = {
            "node_{}.map": nodes,
            "node_{}.index": np.arange(len(ids) + 1),
            "node_features_{}.index": np.arange(len(ids) + 1) * 4 * FEATURES,
            "node_features_{}.data": np.ascontiguousarray(features[part::partitions]),
            "neighbors_{}.index": np.append(0, np.cumsum(degrees[ids])),
            "edge_{}.index": edges,
        }
        for name, array in files.items():
            array.tofile(folder / name.format(f"{part}_0"))
        totals[str(part)] = {"node_weight": [float(len(ids))], "edge_weight": [float(weights[own].sum())]}

    meta: dict[str, object] = {"binary_data_version": "v2", "partitions": totals, "watermark": -1}
    for kind, count, feature_count in (("node", len(features), 1), ("edge", len(ends), 0)):
        meta |= {f"{kind}_count": count, f"{kind}_count_per_type": [count], f"{kind}_type_count": 1}
        meta[f"{kind}_feature_count"] = feature_count
    (folder / "meta.json").write_text(json.dumps(meta))
    return len(features)


class TwoHops:
    """DeepGNN draws neighbours but does not renumber them, so that is done here, through a flat array."""

    def __init__(self, graph: Any, node_count: int) -> None:
        self.graph = graph
        self.positions = np.full(node_count, -1)

    def sample(self, nodes: Any, strategy: str = "randomwithoutreplacement") -> tuple[Any, list[Any]]:
        positions, hops = self.positions, []
        positions[nodes] = np.arange(len(nodes))
        for fanout in FANOUTS:
            drawn = self.graph.sample_neighbors(nodes, 0, fanout, strategy)[0]
            is_edge = drawn >= 0
            targets = drawn[is_edge]
            new = targets[positions[targets] < 0]
            # Of a node's repeats, only the last keeps its mark.
            positions[new] = marks = np.arange(len(new))
            new = new[positions[new] == marks]
            positions[new] = np.arange(len(nodes), len(nodes) + len(new))
            hops.append((np.nonzero(is_edge)[0], positions[targets]))
            nodes = np.concatenate([nodes, new])
        positions[nodes] = -1
        return nodes, hops

    def features_of(self, nodes: Any) -> Any:
        return self.graph.node_features(nodes, np.array([[0, FEATURES]]), np.float32)
