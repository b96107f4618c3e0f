"""Converting, loading and serving graphs."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from troupe import _core, _options
from troupe._options import flag, real, text, whole
from troupe.graph._client import Graph, connected
from troupe.graph._info import described

Place = str | os.PathLike[str]

LOAD: _options.Table = {
    "shards": ("shards", whole),
    "replicas": ("replicas", whole),
    "timeout": ("timeout", real),
    "nodes": ("nodes", list),
    "direct": ("direct", flag),
    "ship": ("ship", flag),
    "cache_bytes": ("cache_bytes", whole),
}
CONVERSION: _options.Table = {
    **{name: (name, whole) for name in ("shards", "memory_bytes")},
    **{name: (name, flag) for name in ("undirected", "progress", "append")},
}
CONVERT: _options.Table = {
    **{name: (name, text) for name in ("format", "edgelist_options", "date_format")},
    "separator": ("separator", ord),
    **CONVERSION,
    "skip_lines": ("skip_lines", whole),
    **{name: (name, flag) for name in ("header", "text_ids", "shared_ids")},
    **{name: (name, dict) for name in ("node_features", "edge_features")},
    **{name: (name, list) for name in ("edge_columns", "node_columns")},
    "nodes": ("nodes", os.fspath),
}


def convert(input: Place, output: Place, **options: Any) -> dict[str, Any]:
    """Turns a file, a folder or a pattern into a folder that `load` takes, and says what that holds."""
    chosen = _options.translated("convert", options, CONVERT)
    return described(_core.convert_graph(os.fspath(input), os.fspath(output), chosen))


def convert_into(input: Place, folder: Place, **options: Any) -> None:
    """As `convert`, for a folder that holds other files too."""
    Path(folder).mkdir(parents=True, exist_ok=True)
    # Hidden, since the input may be that same folder.
    with tempfile.TemporaryDirectory(prefix=".", dir=folder) as scratch:
        convert(input, Path(scratch, "graph"), **options)
        for file in sorted(Path(scratch, "graph").iterdir()):
            file.replace(Path(folder, file.name))
    # `load` would prefer an earlier conversion by DeepGNN.
    Path(folder, "meta.json").unlink(missing_ok=True)


def info(folder: Place, *, check: bool = False) -> dict[str, Any]:
    """Says what a converted folder holds. With `check`, it reads every byte of the files."""
    return described(_core.graph_info(os.fspath(folder), {"check": check}))


def load(folder: Place, **options: Any) -> Graph:
    """Serves a folder that `convert` wrote, or one in DeepGNN's binary format, from shard actors."""
    return connected(_core.load_graph(os.fspath(folder), _options.translated("load", options, LOAD)))


def serve(name: str, folder: Place, **options: Any) -> Graph:
    """As `load`, for a graph that outlives this job until `stop`. Clients of a name in use switch over."""
    return connected(_core.serve_graph(name, os.fspath(folder), _options.translated("serve", options, LOAD)))


def find(name: str) -> Graph:
    """A graph that any program, or `troupe graph serve`, serves under that name."""
    return connected(_core.find_graph(name))


def stop(name: str) -> None:
    _core.stop_graph(name)


def refuse_storage(what: str, options: dict[str, Any]) -> None:
    """Refuses DeepGNN's storage options unless they have their defaults: false, empty or 0."""
    _options.refuse(what, {name: given or None for name, given in options.items()})


class Client(Graph):
    """Loads the whole graph in `path`, with as many shards as there are `partitions`."""

    def __init__(
        self, path: Place, partitions: int | Sequence[Any] = 1, *, delayed_start: bool = False, **options: Any
    ) -> None:
        refuse_storage("Client", options)
        self.path = os.fspath(path)
        shards = max(partitions if isinstance(partitions, int) else len(partitions), 1)
        folder = self.path
        super().__init__(lambda: _core.load_graph(folder, {"shards": shards}))
        if not delayed_start:
            self._connected = self._shards
