"""Parquet, through pyarrow."""

import json
import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from troupe import _core
from troupe.data._batches import from_rows, from_table, optional, to_rows
from troupe.data._columns import column_of_cells
from troupe.data._dataset import Dataset
from troupe.data._sources import Paths, listed, source
from troupe.exceptions import InputError

HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


def metadata_of(file: str) -> Any:
    try:
        return optional("pyarrow.parquet", "Parquet").read_metadata(file)
    except (OSError, ValueError) as cause:
        raise InputError(f"{file}: {cause}") from None


def partition_of(file: str, roots: list[str]) -> dict[str, str]:
    """What the folders named KEY=VALUE say, below the one that was given."""
    below = next((Path(file).relative_to(each) for each in roots if Path(file).is_relative_to(each)), Path())
    pairs = (unquote(folder).partition("=") for folder in below.parent.parts)
    return {key: text for key, equals, text in pairs if equals}


def typed(partitions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """As in pyarrow, a key whose values are all whole numbers gives those."""
    for key in {key for each in partitions for key in each}:
        given = [each for each in partitions if each.get(key, HIVE_NULL) != HIVE_NULL]
        are_whole = all(re.fullmatch(r"0|-?[1-9]\d{0,17}", each[key]) for each in given)
        for each in partitions:
            text = each.get(key, HIVE_NULL)
            each[key] = None if text == HIVE_NULL else int(text) if are_whole else text
    return partitions


def read_parquet(paths: Paths, *, columns: Sequence[str] | None = None, **options: Any) -> Dataset:
    """A block for each row group. Looks at the files at once."""
    files, roots = _core.files_at(listed(paths)), [os.fspath(Path(each).absolute()) for each in listed(paths)]
    groups = []
    first: set[str] = set()
    for file, partition in zip(files, typed([partition_of(each, roots) for each in files]), strict=True):
        metadata = metadata_of(file)
        stored = metadata.schema.to_arrow_schema().names
        first = first or set(columns or [*stored, *partition])
        if odd := first - {*stored, *partition} if columns else first ^ {*stored, *partition}:
            raise InputError(
                f"{file} has no column {min(odd)!r}"
                if columns
                else f"{file} and {files[0]} differ in the column {min(odd)!r}"
            )
        added = [(key, cell) for key, cell in partition.items() if key in first and key not in stored]
        piece = {"file": file, "added": json.dumps(added)}
        groups += [piece | {"group": index} for index in range(metadata.num_row_groups)]

    def read_piece(piece: dict[str, Any]) -> _core.Batch:
        added = dict(json.loads(piece["added"]))
        stored = None if columns is None else [each for each in columns if each not in added]
        table = (
            optional("pyarrow.parquet", "Parquet")
            .ParquetFile(piece["file"])
            .read_row_group(piece["group"], stored, use_threads=False)
        )
        made = from_table(table).columns() | {
            key: column_of_cells(key, [cell] * table.num_rows) for key, cell in added.items()
        }
        return _core.Batch({name: made[name] for name in columns or made})

    def read_parquet(pieces: _core.Batch) -> _core.Batch:
        return _core.Batch.joined([read_piece(each) for each in to_rows(pieces)])

    pieces = Dataset(_core.from_batch(from_rows(groups))).repartition(max(len(groups), 1))
    return source("read_parquet", lambda _: pieces._map_whole(read_parquet)._plan, options)


def write_parquet(tables: Iterator[Any], path: Path, options: dict[str, Any]) -> None:
    """One file, which appears whole or not at all. A folder gets one named `data.parquet`."""
    parquet = optional("pyarrow.parquet", "Parquet")
    file = path / "data.parquet" if path.is_dir() else path
    partial = file.with_name(f".{file.name}.{os.getpid()}")
    first = next(tables, optional("pyarrow", "Parquet").table({}))
    try:
        with parquet.ParquetWriter(partial, first.schema, **options) as writer:
            writer.write_table(first)
            for table in tables:
                writer.write_table(table.cast(first.schema))
        partial.replace(file)
    finally:
        partial.unlink(missing_ok=True)
