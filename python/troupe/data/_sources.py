"""Where datasets come from. Workers open the files, so every node must see them under the same path."""

import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from troupe import _core, _options
from troupe._options import flag, text, whole
from troupe.data._batches import from_rows, from_table
from troupe.data._dataset import Dataset
from troupe.data._planned import Place, names_in
from troupe.data._types import type_name

Paths = Place | Sequence[Place]

BLOCKS: _options.Table = {
    "override_num_blocks": ("blocks", whole),
    "parallelism": ("blocks", whole),
}
FOLDERS: _options.Table = {**BLOCKS, "file_extensions": ("extensions", names_in)}
FILES: _options.Table = {**FOLDERS, "block_bytes": ("block_bytes", whole)}
COLUMNS: _options.Table = {
    "columns": ("columns", names_in),
    "types": ("types", lambda types: {column: type_name(kind) for column, kind in dict(types).items()}),
}
TABLES: _options.Table = {**FILES, **COLUMNS}


def source(
    what: str,
    make: Callable[[_options.Options], _core.Dataset],
    given: dict[str, Any],
    table: _options.Table = BLOCKS,
) -> Dataset:
    # As in Ray, `None` means all files.
    if given.get("file_extensions", []) is None:
        given["file_extensions"] = []
    options = _options.translated(what, given, table)
    blocks = options.pop("blocks", -1)
    rows = Dataset(make(options))
    return rows if blocks == -1 else rows.repartition(blocks)


def range(n: int, **options: Any) -> Dataset:
    """The numbers below `n`, in the column `id`."""
    return source("range", lambda _: _core.range(n), options)


def range_tensor(n: int, *, shape: tuple[int, ...] = (1,), **options: Any) -> Dataset:
    """For each number below `n` an array full of it, in the column `data`."""

    def fill(batch: dict[str, Any]) -> dict[str, Any]:
        return {"data": np.multiply.outer(batch["id"], np.ones(shape, np.int64))}

    return range(n, **options).map_batches(fill)


def from_items(items: Iterable[Any], **options: Any) -> Dataset:
    """A dict is a row. Anything else is a row with the one column `item`."""
    return source("from_items", lambda _: _core.from_batch(from_rows(list(items))), options)


def from_tables(what: str, tables: Any, options: dict[str, Any]) -> Dataset:
    batches = [from_table(each, copies=True) for each in (tables if isinstance(tables, list) else [tables])]
    return source(what, lambda _: _core.from_batch(_core.Batch.joined(batches)), options)


def from_numpy(ndarrays: Any, **options: Any) -> Dataset:
    """A row for each index of the first dimension, in the column `data`. A dict names the columns."""
    given = ndarrays if isinstance(ndarrays, list) else [ndarrays]
    return from_tables(
        "from_numpy", [each if isinstance(each, dict) else {"data": each} for each in given], options
    )


def from_pandas(dfs: Any, **options: Any) -> Dataset:
    return from_tables("from_pandas", dfs, options)


def from_arrow(tables: Any, **options: Any) -> Dataset:
    return from_tables("from_arrow", tables, options)


def listed(paths: Paths) -> list[str]:
    return [os.fspath(paths)] if isinstance(paths, str | os.PathLike) else [os.fspath(each) for each in paths]


def read_text(paths: Paths, **options: Any) -> Dataset:
    """The lines, in the column `text`."""
    table = {**FILES, "drop_empty_lines": ("keep_blank_lines", lambda drops: not flag(drops))}
    return source("read_text", lambda chosen: _core.read_text(listed(paths), chosen), options, table)


def read_csv(paths: Paths, **options: Any) -> Dataset:
    """The layout and the types are worked out, as far as no option gives them."""
    table: _options.Table = {
        **TABLES,
        "separator": ("separator", ord),
        "decimal": ("decimal", ord),
        "header": ("header", flag),
        "skip_lines": ("skip_lines", whole),
        "date_format": ("date_format", text),
        "guard_formulas": ("guard_formulas", flag),
        "pad_short_rows": ("pad_short_rows", flag),
        "keep_empty_rows": ("keep_empty_rows", flag),
    }
    if options.get("header", True) is None:  # pandas' way to say that there is no header.
        options["header"] = False
    return source("read_csv", lambda chosen: _core.read_csv(listed(paths), chosen), options, table)


def read_json(paths: Paths, **options: Any) -> Dataset:
    """Objects, one on each line or in one array, whose keys are the columns."""
    options.pop("lines", None)  # The layout is detected from the text.
    return source("read_json", lambda chosen: _core.read_jsonl(listed(paths), chosen), options, TABLES)


def read_parquet(paths: Paths, *, columns: Sequence[str] | None = None, **options: Any) -> Dataset:
    """A block for each row group. Reads the files' footers at once."""
    options["columns"] = columns
    return source(
        "read_parquet",
        lambda chosen: _core.read_parquet(listed(paths), chosen),
        options,
        {**FOLDERS, **COLUMNS},
    )


def read_arrow(paths: Paths, **options: Any) -> Dataset:
    """Arrow's own files, which are also known as Feather, and its streams."""
    return source(
        "read_arrow", lambda chosen: _core.read_arrow(listed(paths), chosen), options, {**FOLDERS, **COLUMNS}
    )


def read_numpy(paths: Paths, **options: Any) -> Dataset:
    table = {**FILES, "column": ("column", text)}
    return source("read_numpy", lambda chosen: _core.read_npy(listed(paths), chosen), options, table)


def read_binary_files(paths: Paths, *, include_paths: bool = False, **options: Any) -> Dataset:
    """A row for each file, with the column `bytes` and on request `path`."""
    table = {**FILES, "decompress": ("decompress", flag)}
    rows = source(
        "read_binary_files", lambda chosen: _core.read_binary_files(listed(paths), chosen), options, table
    )
    return rows.select_columns(["bytes", "path"] if include_paths else "bytes")
