"""The counts that DeepGNN keeps in `meta.json`."""

from typing import Any

from troupe.graph._loading import Place, load

BINARY_DATA_VERSION = "v2"


def _by_type(types: list[dict[str, Any]]) -> list[int]:
    counts = {each["type"]: each["count"] for each in types}
    return [counts.get(each, 0) for each in range(max(counts, default=-1) + 1)]


class Meta:
    def __init__(self, path: Place | dict[str, Any]) -> None:
        """`path` is a graph's folder, or what its `info` gave."""
        summary = path if isinstance(path, dict) else load(path).info()
        self.version = BINARY_DATA_VERSION
        self.node_count, self.edge_count = summary["nodes"], summary["edges"]
        self.node_count_per_type = _by_type(summary["node_types"])
        self.edge_count_per_type = _by_type(summary["edge_types"])
        self.node_type_count = len(self.node_count_per_type)
        self.edge_type_count = len(self.edge_count_per_type)
        self.partition_count = summary["shards"]
        self.watermark = 0 if summary["temporal"] else -1
