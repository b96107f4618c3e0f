"""The core's batches as dicts of arrays, rows, data frames and Arrow tables, and back."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from troupe._core import Batch, Column
from troupe.data._cells import array_of, arrow_array_of, cells_of, optional, pyarrow
from troupe.data._columns import column_of, column_of_arrow, column_of_cells
from troupe.data._frames import column_of_series, from_pandas, to_pandas
from troupe.exceptions import InputError

Row = dict[str, Any]


def package_of(item: object) -> str:
    return type(item).__module__.partition(".")[0]


def to_numpy(batch: Batch, is_writable: bool = False) -> dict[str, Any]:
    return {name: array_of(column, is_writable) for name, column in batch.columns().items()}


def typed_column(name: str, cells: list[Any]) -> Column:
    if any(package_of(cell) == "torch" for cell in cells):
        arrays = [cell.detach().cpu().numpy() if hasattr(cell, "detach") else cell for cell in cells]
        if (made := column_of_cells(name, arrays)).type != "value":
            return made
    return column_of_arrow(pyarrow().array(cells))


def without_whole_values(batch: Batch) -> Batch:
    """Converts columns of whole values, such as tuples, to Arrow types with pyarrow."""
    columns = batch.columns()
    for name, column in columns.items():
        if column.type == "value":
            try:
                columns[name] = typed_column(name, cells_of(column))
            except (ValueError, TypeError, OverflowError, pyarrow().ArrowException) as cause:
                raise InputError(f"the column {name!r} holds objects of no one Arrow type: {cause}") from None
    return Batch(columns)


def to_arrow(batch: Batch, is_writable: bool = False) -> Any:
    arrow = optional("pyarrow", "an Arrow table")
    return arrow.Table.from_batches([arrow.record_batch(without_whole_values(batch))])


def packed(batch: Batch) -> dict[str, Any]:
    """In a form that can be pickled."""
    return {
        name: cells_of(each) if each.type == "value" else pyarrow().record_batch(Batch({name: each}))
        for name, each in batch.columns().items()
    }


def unpacked(columns: dict[str, Any]) -> Batch:
    return Batch(
        {
            name: Column.values(each, name) if isinstance(each, list) else from_arrow(each).columns()[name]
            for name, each in columns.items()
        }
    )


def size_of(batch: Batch) -> int:
    """In bytes. Whole values count as their pickles."""
    import cloudpickle

    return sum(
        len(cloudpickle.dumps(cells_of(each))) if each.type == "value" else arrow_array_of(each).nbytes
        for each in batch.columns().values()
    )


Format = Callable[[Batch, bool], Any]
FORMATS: dict[str | None, Format] = {
    None: to_arrow,
    "default": to_numpy,
    "numpy": to_numpy,
    "pandas": to_pandas,
    "pyarrow": to_arrow,
}


def format_named(name: str | None) -> Format:
    if name not in FORMATS:
        raise InputError(f"batch_format must be 'numpy', 'pandas' or 'pyarrow', not {name!r}")
    return FORMATS[name]


def checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a column's name must be a string, not {name!r:.60}")
    return name


def from_rows(
    rows: list[Any], given: Batch | None = None, given_cells: dict[str, list[Any]] | None = None
) -> Batch:
    """A key that a row lacks is null there. A row that is no dict is one with the key `item`."""
    rows = [row if isinstance(row, Mapping) else {"item": row} for row in rows]
    like = {} if given is None else given.columns()
    columns = {}
    for name in dict.fromkeys(name for row in rows for name in row):
        cells, before = [row.get(name) for row in rows], (given_cells or {}).get(name, [])
        # Cells of these kinds are immutable, so the function cannot have changed them in place.
        is_plain = (
            name in like
            and like[name].kind in ("text", "bytes", "other")
            and "<" not in like[name].plain().type
        )
        is_untouched = is_plain and len(cells) == len(before) and all(map(operator.is_, cells, before))
        columns[checked_name(name)] = (
            like[name] if is_untouched else column_of_cells(name, cells, like.get(name))
        )
    return Batch(columns)


def column_from(name: str, cells: Any, like: Column | None, copies: bool) -> Column:
    if package_of(cells) == "pandas" and hasattr(cells, "iloc") and cells.ndim == 1:
        return column_of_series(name, cells, like, copies)
    return column_of(name, cells, like, copies)


def column_of_one(name: str, cell: Any, copies: bool) -> Column:
    if isinstance(cell, np.ndarray) and cell.size:
        return column_of(name, [cell], None, copies)
    return Column.values([cell], name)


def from_arrow(table: Any) -> Batch:
    parts = table.to_batches() if hasattr(table, "to_batches") else [table]
    parts = parts or [pyarrow().RecordBatch.from_pylist([], table.schema)]
    return Batch.joined([Batch.from_capsules(*each.__arrow_c_array__()) for each in parts])


def is_table(given: Any) -> bool:
    return isinstance(given, Mapping | np.ndarray) or package_of(given) in ("pandas", "pyarrow")


def from_table(table: Any, given: Batch | None = None, copies: bool = False) -> Batch:
    """From any of the formats. Anything else becomes one row of the column `value`."""
    like = {} if given is None else given.columns()
    if getattr(table, "is_one_row", False) is True:
        return Batch({name: column_of_one(name, cell, copies) for name, cell in table.items()})
    if isinstance(table, Mapping):
        return Batch(
            {
                checked_name(name): column_from(name, each, like.get(name), copies)
                for name, each in table.items()
            }
        )
    if isinstance(table, np.ndarray):
        return from_table({"data": table}, given, copies)
    if package_of(table) == "pandas" and hasattr(table, "columns"):
        return from_pandas(table, like, copies)
    if package_of(table) == "pyarrow" and hasattr(table, "column_names"):
        return from_arrow(table)
    if table is None:
        raise TypeError("a map must return its batch, but returned None")
    return Batch({"value": Column.values([table], "value")})
