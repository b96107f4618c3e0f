"""Writes one partition of DeepGNN's binary format, which both DeepGNN and `load` read."""

import struct
from array import array
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from troupe.exceptions import InputError
from troupe.graph._client import Array
from troupe.graph._loading import Place
from troupe.graph.snark.decoders import NO_TARGET, Record

OFFSET = struct.Struct("=Q")
NODE = struct.Struct("=qQi")  # Its id, row and type.
EDGE = struct.Struct("=qQif")  # Its target, first feature, type and weight.
NO_TYPE = NEVER = -1


def _bytes_of(feature: Any) -> bytes:
    if feature is None or isinstance(feature, str):
        return (feature or "").encode()
    if isinstance(feature, np.ndarray | bytes):
        return feature if isinstance(feature, bytes) else feature.tobytes()
    if not isinstance(feature, tuple):
        raise InputError(f"a feature is an array, a text, None or (coordinates, values), not {feature!r:.60}")
    if any(each is None or len(each) == 0 for each in feature):
        return b""
    coordinates, values = np.asarray(feature[0], np.int64), np.asarray(feature[1])
    if coordinates.size % len(values) or (len(values) > 1 and len(coordinates) != len(values)):
        raise InputError(
            f"a sparse feature has {len(values)} values, but coordinates of shape {coordinates.shape}"
        )
    dimensions = coordinates.shape[-1] if coordinates.ndim > 1 else 1
    return struct.pack("=II", coordinates.size, dimensions) + coordinates.tobytes() + values.tobytes()


def _alias_table(weights: Array) -> tuple[Array, list[int]]:
    """By Vose's method: for each item, the chance of keeping it, and the item to take otherwise."""
    shares = (weights * (len(weights) / weights.sum()) if weights.any() else np.ones(len(weights))).tolist()
    aliases = list(range(len(shares)))
    light = [at for at, share in enumerate(shares) if share < 1]
    heavy = [at for at, share in enumerate(shares) if share >= 1]
    while light and heavy:
        aliases[taker := light.pop()] = heavy[-1]
        shares[heavy[-1]] -= 1 - shares[taker]
        if shares[heavy[-1]] < 1:
            light.append(heavy.pop())
    chances = np.array(shares)
    chances[light + heavy] = 1
    return chances, aliases


class _Items:
    """The nodes or the edges: their features, their counts by type, and what their alias tables need."""

    def __init__(self, index: BinaryIO, data: BinaryIO, keeps_ids: bool) -> None:
        self._index, self._data, self._keeps_ids = index, data, keeps_ids
        self.slots = self.feature_count = 0
        self.counts: list[int] = []
        self.weights: list[float] = []
        self._kept: dict[int, tuple[array[int], array[float]]] = {}

    def add(self, ids: Sequence[int], kind: int, weight: float, features: list[bytes]) -> None:
        for feature in features:
            self._index.write(OFFSET.pack(self._data.tell()))
            self._data.write(feature)
        self.slots += len(features)
        self.feature_count = max(self.feature_count, len(features))
        missing = kind + 1 - len(self.counts)
        self.counts += [0] * missing
        self.weights += [0.0] * missing
        self.counts[kind] += 1
        self.weights[kind] += weight
        if self._keeps_ids:
            kept = self._kept.setdefault(kind, (array("q"), array("d")))
            kept[0].extend(ids)
            kept[1].append(weight)

    def finish(self, prefix: Path, suffix: Any) -> None:
        self._index.write(OFFSET.pack(self._data.tell()))
        for kind in range(len(self.counts) if self._keeps_ids else 0):
            with Path(f"{prefix}_{kind}_{suffix}.alias").open("wb") as file:
                if kind in self._kept:
                    ids, weights = map(np.array, self._kept.pop(kind))
                    ids = ids.reshape(len(weights), -1)
                    chances, aliases = _alias_table(weights)
                    table = np.empty(
                        len(ids), [("ids", np.int64, (2 * ids.shape[1],)), ("chance", np.float32)]
                    )
                    table["ids"], table["chance"] = np.hstack([ids, ids[aliases]]), chances
                    file.write(table.tobytes())


class BinaryWriter:
    """Takes each node's record and then those of its edges, by ascending type. A `watermark` keeps times."""

    def __init__(
        self,
        folder: Place,
        suffix: int | str,
        skip_node_sampler: bool = False,
        skip_edge_sampler: bool = False,
        watermark: int | None = None,
    ) -> None:
        self.folder, self.suffix, self.watermark = folder, suffix, watermark
        self._files = ExitStack()

        def create(stem: str, extension: str) -> BinaryIO:
            return self._files.enter_context(Path(folder, f"{stem}_{suffix}_0.{extension}").open("wb"))

        self._map, self._node_slots = create("node", "map"), create("node", "index")
        self._first_edges, self._edge_rows = create("neighbors", "index"), create("edge", "index")
        self._nodes, self._edges = (
            _Items(create(f"{side}_features", "index"), create(f"{side}_features", "data"), not skip)
            for side, skip in (("node", skip_node_sampler), ("edge", skip_edge_sampler))
        )
        self._times = None if watermark is None else create("edge", "timestamp")
        if self._times:
            self._times.write(struct.pack("=q", watermark))
        self.node_count = self.edge_count = self._rows = 0
        self.node_weight, self.node_type_count = self._nodes.weights, self._nodes.counts
        self.edge_weight, self.edge_type_count = self._edges.weights, self._edges.counts
        self._source: int | None = None
        self._last_type = 0
        self._lifetime = 0, NEVER

    node_type_num = property(lambda self: len(self.node_type_count))
    edge_type_num = property(lambda self: len(self.edge_type_count))
    node_feature_count = property(lambda self: self._nodes.feature_count)
    edge_feature_count = property(lambda self: self._edges.feature_count)

    def add(self, data: Iterable[Record]) -> None:
        for source, target, kind, weight, created, removed, features in data:
            if min(source, target + 1, kind) < 0 or not weight >= 0:
                raise InputError(
                    f"the record {source, target, kind, weight} has a negative id, type or weight"
                )
            values = [_bytes_of(each) for each in features]
            if target == NO_TARGET:
                self._start_row(source, kind)
                self._lifetime = created or 0, removed or NEVER
                self._nodes.add([source], kind, float(weight), values)
                self.node_count += 1
                continue
            if source != self._source:
                self._start_row(source, NO_TYPE)
            if kind < self._last_type:
                raise InputError(
                    f"the edges of node {source} must ascend by type, but {kind} follows {self._last_type}"
                )
            self._last_type = kind
            self._edge_rows.write(EDGE.pack(target, self._edges.slots, kind, weight))
            if self._times:
                self._times.write(
                    struct.pack("=qq", created or self._lifetime[0], removed or self._lifetime[1])
                )
            self._edges.add([source, target], kind, float(weight), values)
            self.edge_count += 1

    def _start_row(self, node: int, kind: int) -> None:
        self._map.write(NODE.pack(node, self._rows, kind))
        self._write_offsets()
        self._rows += 1
        self._source, self._last_type, self._lifetime = node, 0, (0, NEVER)

    def _write_offsets(self) -> None:
        self._node_slots.write(OFFSET.pack(self._nodes.slots))
        self._first_edges.write(OFFSET.pack(self.edge_count))

    def close(self) -> None:
        with self._files:
            self._write_offsets()
            self._edge_rows.write(EDGE.pack(0, self._edges.slots, 0, -1))
            self._nodes.finish(Path(self.folder, "node"), self.suffix)
            self._edges.finish(Path(self.folder, "edge"), self.suffix)

    def meta(self) -> dict[str, Any]:
        """What `meta.json` holds for a graph of this partition alone."""
        return {
            "binary_data_version": "v2",
            "node_count": self.node_count,
            "edge_count": self.edge_count,
            "node_type_count": self.node_type_num,
            "edge_type_count": self.edge_type_num,
            "node_feature_count": self.node_feature_count,
            "edge_feature_count": self.edge_feature_count,
            "partitions": {
                str(self.suffix): {"node_weight": self.node_weight, "edge_weight": self.edge_weight}
            },
            "node_count_per_type": self.node_type_count,
            "edge_count_per_type": self.edge_type_count,
            "watermark": -1 if self.watermark is None else self.watermark,
        }
