"""The core's batches as pandas' data frames, and back."""

from typing import Any

import numpy as np

from troupe._core import Batch, Column
from troupe.data._cells import (
    array_of,
    arrow_array_of,
    cells_of,
    is_of_pandas,
    optional,
    pandas_series_of,
    pyarrow,
)
from troupe.data._columns import column_of, column_of_arrow, column_of_cells, column_of_reals, native, retyped
from troupe.exceptions import InputError


def is_categorical(column: Column) -> bool:
    return column.type.startswith("dictionary")


def series_of(column: Column, pandas: Any) -> Any:
    if is_of_pandas(column):
        return pandas_series_of(column)
    if is_categorical(column) or column.type.startswith(("timestamp", "duration")):
        try:
            return arrow_array_of(column).to_pandas()
        except (ValueError, pyarrow().ArrowException):
            pass  # Such as the year 9999 before pandas 2, or a category that comes twice.
    if column.kind == "other":
        return pandas.Series(cells_of(column), dtype=object)
    array = array_of(column, True)
    if array.dtype == object and column.kind == "numbers" and column.type in ("int64", "uint64"):
        return pandas.arrays.IntegerArray(column.contents(True), np.array(column.is_null()))
    return pandas.Series(list(array), dtype=object) if array.ndim > 1 else array


def to_pandas(batch: Batch, is_writable: bool = True) -> Any:
    pandas = optional("pandas", "a data frame")
    return pandas.DataFrame({name: series_of(column, pandas) for name, column in batch.columns().items()})


def column_of_series(name: str, series: Any, like: Column | None, copies: bool) -> Column:
    kind = series.dtype.kind if isinstance(series.dtype, np.dtype) else ""
    if kind == "f" and series.dtype.itemsize <= 8:
        return column_of_reals(native(series.to_numpy()), like, copies, nan_is_null=True)
    if kind in ("b", "i", "u", "c", "f"):
        return column_of(name, series.to_numpy(), like, copies)
    made = None if kind == "O" else column_of_own_dtype(series, like)
    if made is not None:
        return made
    cells = [None if gap else cell for cell, gap in zip(series, series.isna(), strict=True)]
    return column_of_cells(name, cells, like.plain() if like is not None and is_categorical(like) else like)


def column_of_own_dtype(series: Any, like: Column | None) -> Column | None:
    try:
        array = pyarrow().array(series.copy())
    except (ValueError, TypeError, pyarrow().ArrowException):
        return None
    if "extension<pandas" in str(array.type):
        # Unless they came as Arrow's, periods and intervals stay whole objects.
        return column_of_arrow(array) if like is not None and is_of_pandas(like) else None
    made = column_of_arrow(array)
    if is_categorical(made):
        is_same_sort = (
            like is not None
            and is_categorical(like)
            and arrow_array_of(like).type.ordered == array.type.ordered
        )
        return retyped(made, like if is_same_sort else None)
    if made.kind == "text":
        return made.retyped(
            like.plain() if like is not None and is_categorical(like) else like or Column.text([], False)
        )
    # Before version 2, pandas has only nanoseconds.
    return retyped(made, like) if made.kind == "other" and not hasattr(series.array, "as_unit") else made


def aligned(cells: Any, rows: int) -> Any:
    """Sorts a series whose index is a permutation of the batch's rows, as pandas does on assignment."""
    index = getattr(cells, "index", None) if hasattr(cells, "iloc") else None
    return (
        cells.sort_index() if index is not None and list(index.sort_values()) == list(range(rows)) else cells
    )


def from_pandas(frame: Any, given: dict[str, Column], copies: bool) -> Batch:
    # An index with a name holds data, such as the keys of groups.
    if named := [name for name in frame.index.names if name is not None and name not in frame.columns]:
        frame = frame.reset_index(named)
    if not frame.columns.is_unique:
        raise InputError(f"the columns of a data frame need different names, unlike {list(frame.columns)}")
    return Batch(
        {
            str(name): column_of_series(str(name), each, given.get(str(name)), copies)
            for name, each in frame.items()
        }
    )
