"""Parquet, through pyarrow."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from troupe import _core
from troupe.data._batches import from_rows, from_table, optional, to_rows
from troupe.data._dataset import Dataset
from troupe.data._sources import Paths, listed, source
from troupe.exceptions import InputError


def metadata_of(file: str) -> Any:
    try:
        return optional("pyarrow.parquet", "Parquet").read_metadata(file)
    except (OSError, ValueError) as cause:
        raise InputError(f"{file}: {cause}") from None


def read_parquet(paths: Paths, *, columns: Sequence[str] | None = None, **options: Any) -> Dataset:
    """A block for each row group. Looks at the files at once."""
    groups = []
    for file in _core.files_at(listed(paths)):
        metadata = metadata_of(file)
        if missing := set(columns or ()) - set(metadata.schema.to_arrow_schema().names):
            raise InputError(f"{file} has no column {min(missing)!r}")
        groups += [{"file": file, "group": index} for index in range(metadata.num_row_groups)]

    def read_parquet(pieces: _core.Batch) -> _core.Batch:
        open_file = optional("pyarrow.parquet", "Parquet").ParquetFile
        tables = [
            open_file(each["file"]).read_row_group(each["group"], columns, use_threads=False)
            for each in to_rows(pieces)
        ]
        return _core.Batch.joined([from_table(each) for each in tables])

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
