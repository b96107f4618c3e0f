"""DeepGNN's decoders. The converter reads these formats itself, so `decode` is for subclasses and writers."""

import abc
import csv
import json
import re
import struct
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import accumulate, islice
from typing import Any, TypeVar

import numpy as np

from troupe.graph._client import Array

# The source, the target or -1 for a node, the type, the weight, the times of creation and removal, and the
# features: each an array, a text, a pair of coordinates and values, or None.
Record = tuple[int, int, int, float, int | None, int | None, list[Any]]
NO_TARGET = -1


class Decoder(abc.ABC):
    @abc.abstractmethod
    def decode(self, line: Any) -> Iterator[Record]:
        """A node's record comes before those of its edges, which ascend by type."""


DecoderType = TypeVar("DecoderType", bound=Decoder)


@dataclass
class EdgeListDecoder(Decoder):
    """A line for each node and each edge, without the fields that have defaults."""

    default_node_type: int | None = None
    default_edge_type: int | None = None
    default_node_weight: float | None = None
    default_edge_weight: float | None = None
    default_node_feature_types: list[str | None] | None = None
    default_edge_feature_types: list[str | None] | None = None
    default_node_feature_lens: list[list[int] | None] | None = None
    default_edge_feature_lens: list[list[int] | None] | None = None
    delimiter: str = ","
    length_delimiter: str = "/"
    binary_escape: str = "\\"
    default_created_at: int | None = None
    default_removed_at: int | None = None
    is_temporal: bool = False

    def _as_json(self) -> str:
        return json.dumps({name: value for name, value in asdict(self).items() if value is not None})

    def decode(self, line: str) -> Iterator[Record]:
        if not line:
            return
        cells = iter(line.split(self.delimiter))

        def given_or_next(given: Any, parse: Any) -> Any:
            return parse(next(cells, "")) if given is None else given

        source, second = given_or_next(None, int), given_or_next(None, int)
        side = "node" if second == NO_TARGET else "edge"
        kind, weight, types, lengths = (
            getattr(self, f"default_{side}_{each}")
            for each in ("type", "weight", "feature_types", "feature_lens")
        )
        if side == "edge" and kind is None:
            kind, second = second, given_or_next(None, int)
        kind, weight = given_or_next(kind, int), given_or_next(weight, float)
        created, removed = (
            given_or_next(each, int) if self.is_temporal else each
            for each in (self.default_created_at, self.default_removed_at)
        )
        features = []
        types, lengths = iter(types or ()), iter(lengths or ())
        while dtype := given_or_next(next(types, None), str.strip):
            shape = given_or_next(
                next(lengths, None), lambda cell: [*map(int, cell.split(self.length_delimiter))]
            )
            features.append(self._feature(dtype, shape, cells))
        yield source, second, kind, weight, created, removed, features

    def _feature(self, dtype: str, shape: list[int], cells: Iterator[str]) -> Any:
        count = shape[0]
        if count == 0:
            return None
        if dtype == "binary":
            text = next(cells, "")
            while (len(text) - len(text.rstrip(self.binary_escape))) % 2:
                text = text[:-1] + "".join(self.delimiter + each for each in islice(cells, 1))
            return text
        if len(shape) == 1:
            return np.fromiter(cells, dtype, count)
        coordinates = np.fromiter(cells, np.int64, count * max(shape[1], 1))
        return coordinates.reshape(count, -1) if shape[1] else coordinates, np.fromiter(cells, dtype, count)


def _versioned(versions: list[tuple[int, Array]]) -> Array:
    """A feature's values over time, as the binary format holds them. Each holds from its time on."""
    ordered = sorted(versions, key=lambda each: each[0])
    values = [each.tobytes() for _, each in ordered]
    header = struct.Struct(f"=i{2 * len(ordered) + 1}q")
    offsets = accumulate(map(len, values), initial=header.size)
    packed = header.pack(len(ordered), *(time for time, _ in ordered), *offsets)
    return np.frombuffer(packed + b"".join(values) + bytes(8), np.int8)


def _json_feature(kind: str, value: Any) -> Any:
    if kind == "binary":
        return value
    dtype = {"float": "float32", "double": "float64"}.get(name := kind.removeprefix("sparse_"), name)
    if name != kind:
        return np.array(value["coordinates"], np.int64), np.array(value["values"], dtype)
    if isinstance(value, list) and value and isinstance(value[0], dict):
        return _versioned([(each["created_at"], np.array(each["values"], dtype)) for each in value])
    return np.array(value, dtype)


def _json_features(item: dict[str, Any]) -> list[Any]:
    by_id = {
        int(index): _json_feature(key.removesuffix("_feature"), value)
        for key, values in item.items()
        if key.endswith("_feature") and values
        for index, value in values.items()
    }
    return [by_id.get(index) for index in range(max(by_id, default=-1) + 1)]


@dataclass
class JsonDecoder(Decoder):
    """A line for each node, which holds its edges."""

    is_temporal: bool = False

    def decode(self, line: str) -> Iterator[Record]:
        node = json.loads(line)
        created, removed = node.get("created_at", 0), node.get("removed_at", -1)
        yield (
            node["node_id"],
            NO_TARGET,
            node["node_type"],
            node["node_weight"],
            created,
            removed,
            _json_features(node),
        )
        edges: list[Record] = [
            (
                each["src_id"],
                each["dst_id"],
                each["edge_type"],
                each["weight"],
                each.get("created_at", created),
                each.get("removed_at", removed),
                _json_features(each),
            )
            for each in node["edge"]
        ]
        yield from sorted(edges, key=lambda each: (each[2], each[4], each[5] == -1, each[5], each[1]))


def _tsv_feature(text: str) -> Any:
    found = re.fullmatch(r"([iufdb])(\d*):(.+)", text)
    if found is None or found[1] == "b":
        return found and found[3]
    dtype = {"i": "int", "u": "uint", "f": "float", "d": "float"}[found[1]]
    return np.array(found[3].split(" "), dtype + ("64" if found[1] == "d" else found[2] or "32"))


def _tsv_record(source: int, target: int, cells: list[str]) -> Record:
    kind, weight, features, *_ = [*cells, "", "", ""]
    values = [_tsv_feature(each) for each in features.split(";")] if features else []
    return source, target, int(kind or 0), float(weight or 0), None, None, values


@dataclass
class TsvDecoder(Decoder):
    """A line for each node: its id, type, weight, features and edges."""

    def decode(self, line: str) -> Iterator[Record]:
        cells = next(csv.reader([line], delimiter="\t"))
        node = int(cells[0])
        yield _tsv_record(node, NO_TARGET, cells[1:4])
        edges = [each.split(",") for cell in cells[4:5] if cell for each in cell.split("|")]
        records = [_tsv_record(node, int(target), rest) for target, *rest in edges]
        yield from sorted(records, key=lambda each: (each[2], each[1]))
