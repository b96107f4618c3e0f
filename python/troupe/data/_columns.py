"""Python's data as the core's columns, and back."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from troupe._core import Column

Array = NDArray[Any]


def holds_numbers(array: Array) -> bool:
    return array.dtype.kind in "biuf" and array.dtype.itemsize <= 8


def is_one_array(cells: Any) -> bool:
    return (
        type(cells) is list and len(cells) == 1 and type(cells[0]) is np.ndarray and holds_numbers(cells[0])
    )


def column_of(name: str, given: Any, copies: bool = False) -> Column:
    """From an array, a tensor of PyTorch, or a list of cells. Unless it `copies`, it may share the memory."""
    if isinstance(given, np.ma.MaskedArray):
        return column_of_cells(name, given.tolist())
    if not copies and is_one_array(given):
        given = given[0][np.newaxis]  # Stacking would copy it.
    if not hasattr(given, "__array__"):
        if isinstance(given, str | bytes) or not hasattr(given, "__len__"):
            raise TypeError(f"the column {name!r} must be an array or a list, not {given!r:.60}")
        return column_of_cells(name, list(given))
    array = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)
    if array.ndim == 0:
        raise TypeError(
            f"the column {name!r} must have a row for each item, but is the one value {given!r:.60}"
        )
    if holds_numbers(array):
        return Column.numbers(np.require(array, array.dtype.newbyteorder("="), ["C", "A"]), None, copies)
    return column_of_cells(
        name, array.tolist() if array.dtype.kind in "OUS" and array.ndim == 1 else list(array)
    )


def column_of_cells(name: str, cells: list[Any]) -> Column:
    """`None` is a null. What is neither numbers, text, arrays of one shape nor lists of those stays whole."""
    kinds = set(map(type, cells))
    nulls = [cell is None for cell in cells] if type(None) in kinds else None
    kinds.discard(type(None))
    made = None
    if all(issubclass(kind, bool | np.bool_) for kind in kinds) or all(map(is_number, kinds)):
        made = column_of_numbers(cells, kinds, nulls)
    elif all(kind in (str, np.str_) for kind in kinds):
        made = Column.text([None if cell is None else str(cell) for cell in cells])
    elif kinds == {np.ndarray}:
        made = column_of_arrays(cells, nulls)
    elif kinds == {list}:
        offsets = np.cumsum([0, *(len(cell or ()) for cell in cells)], dtype=np.int64)
        made = Column.lists(
            offsets, column_of_cells(name, [each for cell in cells for each in cell or ()]), nulls
        )
    return Column.values(cells, name) if made is None else made


def is_number(kind: type) -> bool:
    return kind in (int, float) or (
        issubclass(kind, np.integer | np.floating) and not issubclass(kind, np.timedelta64)
    )


def column_of_numbers(cells: list[Any], kinds: set[type], nulls: list[bool] | None) -> Column | None:
    zero = next(iter(kinds), float)(0)
    array = np.array([zero if cell is None else cell for cell in cells] if nulls else cells)
    # NumPy turns integers that need both a sign and 64 bits into rounded reals.
    is_rounded = array.dtype.kind == "f" and kinds == {int}
    return Column.numbers(array, nulls) if holds_numbers(array) and not is_rounded else None


def column_of_arrays(cells: list[Any], nulls: list[bool] | None) -> Column | None:
    model = next(cell for cell in cells if cell is not None)
    if any(cell is not None and (cell.shape, cell.dtype) != (model.shape, model.dtype) for cell in cells):
        return None
    stacked = np.stack([model if cell is None else cell for cell in cells])
    return Column.numbers(np.ascontiguousarray(stacked), nulls) if holds_numbers(stacked) else None


def nulls_of(column: Column) -> NDArray[np.bool_] | None:
    validity = column.validity()
    if validity is None:
        return None
    nulls = np.unpackbits(np.frombuffer(validity, np.uint8), count=len(column), bitorder="little") == 0
    return nulls if nulls.any() else None


def cells_of(column: Column, lists_as_arrays: bool = False) -> list[Any]:
    contents = column.contents(False)
    cells: list[Any]
    if isinstance(contents, np.ndarray):
        cells = contents.tolist() if contents.ndim == 1 else list(contents)
    elif isinstance(contents, tuple):
        cells = lists_of(contents[0], contents[1], lists_as_arrays)
    else:
        cells = contents
    if (nulls := nulls_of(column)) is not None:
        for row in np.flatnonzero(nulls):
            cells[row] = None
    return cells


def lists_of(offsets: Array, items: Column, as_arrays: bool) -> list[Any]:
    flat: Sequence[Any] | Array
    if items.type == "uint8":  # As files are read.
        flat = array_of(items).tobytes()
    else:
        flat = array_of(items) if as_arrays else cells_of(items)
    return [flat[first:last] for first, last in itertools.pairwise((offsets - offsets[0]).tolist())]


def array_of(column: Column, is_writable: bool = False) -> Array:
    """As in Ray, a null among numbers is NaN, so such integers become reals. All else is objects."""
    nulls = nulls_of(column)
    if column.holds_numbers:
        numbers: Array = column.contents(is_writable)
        if nulls is None:
            return numbers
        if numbers.ndim == 1 and numbers.dtype.kind != "b":
            return np.where(nulls, np.nan, numbers)
    cells = cells_of(column, lists_as_arrays=True)
    return np.fromiter(cells, dtype=object, count=len(cells))
