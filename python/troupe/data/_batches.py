"""The core's batches as dicts of arrays, rows, data frames and Arrow tables, and back."""

import importlib
from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

import numpy as np

from troupe._core import Batch, Column
from troupe.data._columns import array_of, cells_of, column_of, column_of_cells, nulls_of
from troupe.exceptions import InputError

Row = dict[str, Any]


def optional(module: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as cause:
        package = module.partition(".")[0]
        raise ModuleNotFoundError(f"{purpose} needs {package}: pip install {package}") from cause


def package_of(item: object) -> str:
    return type(item).__module__.partition(".")[0]


def to_numpy(batch: Batch, is_writable: bool = False) -> dict[str, Any]:
    return {name: array_of(column, is_writable) for name, column in batch.columns().items()}


def to_pandas(batch: Batch, is_writable: bool = True) -> Any:
    arrays = to_numpy(batch)
    columns = {name: list(array) if array.ndim > 1 else array for name, array in arrays.items()}
    return optional("pandas", "a data frame").DataFrame(columns)


def to_arrow(batch: Batch, is_writable: bool = False) -> Any:
    arrow = optional("pyarrow", "an Arrow table")
    columns = {}
    for name, column in batch.columns().items():
        if "value" in column.type:
            cells = cells_of(column)
            array = arrow.array(cells)
            # Arrow would cut a timestamp of pandas to microseconds.
            is_cut = arrow.types.is_timestamp(array.type) and any(
                hasattr(each, "nanosecond") for each in cells
            )
            columns[name] = arrow.array(cells, arrow.timestamp("ns", array.type.tz)) if is_cut else array
        else:
            columns[name] = arrow.record_batch(Batch({name: column})).column(0)
    return arrow.table(columns)


def to_rows(batch: Batch) -> list[Row]:
    columns = batch.columns()
    return [
        dict(zip(columns, cells, strict=True)) for cells in zip(*map(cells_of, columns.values()), strict=True)
    ]


Format = Callable[[Batch, bool], Any]
FORMATS: dict[str | None, Format] = {
    None: to_numpy,
    "default": to_numpy,
    "numpy": to_numpy,
    "pandas": to_pandas,
    "pyarrow": to_arrow,
}


def format_named(name: str | None) -> Format:
    if name not in FORMATS:
        raise InputError(f"batch_format must be 'numpy', 'pandas' or 'pyarrow', not {name!r}")
    return FORMATS[name]


def from_rows(rows: list[Any]) -> Batch:
    """A key that a row lacks is null there. A row that is no dict is one with the key `item`."""
    rows = [row if isinstance(row, Mapping) else {"item": row} for row in rows]
    names = dict.fromkeys(name for row in rows for name in row)
    return Batch(
        {checked_name(name): column_of_cells(name, [row.get(name) for row in rows]) for name in names}
    )


def checked_name(name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"a column's name must be a string, not {name!r:.60}")
    return name


def from_table(table: Any, copies: bool = False) -> Batch:
    """From any of the formats. Anything else becomes one row of the column `value`."""
    if isinstance(table, Mapping):
        return Batch({checked_name(name): column_of(name, each, copies) for name, each in table.items()})
    if isinstance(table, np.ndarray):
        return from_table({"data": table}, copies)
    if package_of(table) == "pandas" and hasattr(table, "columns"):
        if not table.columns.is_unique:
            raise InputError(
                f"the columns of a data frame need different names, unlike {list(table.columns)}"
            )
        return Batch({str(name): from_series(str(name), each, copies) for name, each in table.items()})
    if package_of(table) == "pyarrow" and hasattr(table, "column_names"):
        return Batch({name: from_arrow_array(name, table[name]) for name in table.column_names})
    if table is None:
        raise TypeError("a map must return its batch, but returned None")
    return Batch({"value": Column.values([table], "value")})


def with_nulls_of(given: Batch, made: Batch) -> Batch:
    """A map gets nulls as NaN. In the columns that had any, NaN becomes null again."""
    had_nulls = {
        name: each
        for name, each in given.columns().items()
        if each.holds_numbers and nulls_of(each) is not None
    }
    if not had_nulls:
        return made
    columns = made.columns()
    for name in had_nulls.keys() & columns.keys():
        array = array_of(columns[name])
        if array.dtype.kind == "f" and array.ndim == 1:
            is_untouched = np.array_equal(array, array_of(had_nulls[name]), equal_nan=True)
            columns[name] = had_nulls[name] if is_untouched else with_nan_as_null(array)
    return Batch(columns)


def with_nan_as_null(array: Any) -> Column:
    gaps = np.isnan(array)
    return Column.numbers(np.where(gaps, 0, array), gaps.tolist() if gaps.any() else None)


def from_series(name: str, series: Any, copies: bool) -> Column:
    if isinstance(series.dtype, np.dtype) and series.dtype.kind == "f" and series.hasnans:
        return with_nan_as_null(series.to_numpy())
    if isinstance(series.dtype, np.dtype) and series.dtype.kind in "biuf":
        return column_of(name, series.to_numpy(), copies)
    return column_of_cells(
        name, [None if gap else cell for cell, gap in zip(series, series.isna(), strict=True)]
    )


def from_arrow_array(name: str, array: Any) -> Column:
    types = optional("pyarrow", "an Arrow table").types
    if hasattr(array, "combine_chunks"):
        array = array.combine_chunks()
    if types.is_integer(array.type) or types.is_floating(array.type) or types.is_boolean(array.type):
        nulls = array.is_null().to_pylist() if array.null_count else None
        filled = array.fill_null(False if types.is_boolean(array.type) else 0) if nulls else array
        return Column.numbers(filled.to_numpy(zero_copy_only=False), nulls)
    if types.is_string(array.type) or types.is_large_string(array.type):
        return Column.text(array.to_pylist())
    if types.is_fixed_size_list(array.type) and not array.null_count:
        items = from_arrow_array(name, array.flatten())
        if items.holds_numbers and nulls_of(items) is None:
            flat = array_of(items)
            return Column.numbers(flat.reshape(len(array), array.type.list_size, *flat.shape[1:]))
    return column_of_cells(name, array.to_pylist())
