"""Python's data as the core's columns.

`like` is the column of that name which a map was given. Cells do not say how wide a number is, or how text is
encoded, so the new column takes that from it, as long as no value changes.
"""

import datetime
import decimal
import itertools
import uuid
from typing import Any

import numpy as np

from troupe._core import Batch, Column
from troupe.data._cells import (
    Array,
    array_of,
    arrow_array_of,
    fit_reals,
    has_numpy_type,
    is_marked_null,
    pyarrow,
)

NONE = type(None)
DEPTH_MAX = 32


class IrregularError(Exception):
    """No Arrow type holds these cells as they are."""


def holds_numbers(array: Array) -> bool:
    return array.dtype.kind in "biuf" and array.dtype.itemsize <= 8


def is_one_array(cells: Any) -> bool:
    return (
        type(cells) is list and len(cells) == 1 and type(cells[0]) is np.ndarray and holds_numbers(cells[0])
    )


def is_of_kind(like: Column | None, *kinds: str) -> bool:
    return like is not None and like.kind in kinds


def retyped(made: Column, like: Column | None) -> Column:
    return made if like is None else made.retyped(like)


def column_of_arrow(array: Any) -> Column:
    chunks = getattr(array, "chunks", [array]) or [pyarrow().array([], array.type)]
    parts = [
        Batch.from_capsules(*pyarrow().record_batch([each], ["cells"]).__arrow_c_array__()) for each in chunks
    ]
    return Batch.joined(parts).columns()["cells"]


def column_of(name: str, given: Any, like: Column | None = None, copies: bool = False) -> Column:
    """From an array, a tensor of PyTorch, or a list of cells. Unless it `copies`, it may share the memory."""
    if type(given).__module__.startswith("pyarrow") and hasattr(given, "null_count"):
        return column_of_arrow(given)
    if isinstance(given, np.ma.MaskedArray):
        if given.ndim == 1 and holds_numbers(given):
            return column_of_array(given.data, None, True).masked(np.ma.getmaskarray(given).copy())
        return column_of_cells(name, given.tolist(), like)
    if not copies and is_one_array(given) and not is_of_kind(like, "list", "tensors"):
        given = given[0][np.newaxis]  # Stacking would copy it.
    if not hasattr(given, "__array__"):
        if isinstance(given, str | bytes) or not hasattr(given, "__len__"):
            raise TypeError(f"the column {name!r} must be an array or a list, not {given!r:.60}")
        return column_of_cells(name, list(given), like)
    array = np.asarray(given.detach().cpu() if hasattr(given, "detach") else given)
    if array.ndim == 0:
        raise TypeError(
            f"the column {name!r} must have a row for each item, but is the one value {given!r:.60}"
        )
    try:
        return column_of_array(array, like, copies)
    except IrregularError:
        return Column.values(
            array.tolist() if array.dtype.kind in "OUS" and array.ndim == 1 else list(array), name
        )


def native(array: Array) -> Array:
    return np.asarray(np.require(array, array.dtype.newbyteorder("="), ["C", "A"]))


def column_of_array(array: Array, like: Column | None, copies: bool, depth: int = 0) -> Column:
    if holds_numbers(array):
        if array.dtype.kind == "f" and array.ndim == 1:
            return column_of_reals(native(array), like, copies)
        made = Column.numbers(native(array), copies)
        return (
            retyped(made, like)
            if array.ndim > 1 or (like is not None and like.plain().type == made.type)
            else made
        )
    if array.ndim == 1 and array.dtype.kind in "mM":
        return column_of_times(array, like)
    if array.ndim == 1 and array.dtype.kind in "OUST":
        return typed_cells(array.tolist(), like, depth)
    raise IrregularError


def column_of_reals(reals: Array, like: Column | None, copies: bool, nan_is_null: bool = False) -> Column:
    """Restores nulls, and restores integers that became floats only to hold NaN."""
    gaps = np.isnan(reals)
    given_nulls = like.is_null() if like is not None and like.kind == "numbers" else None
    if gaps.any():
        given = like.contents(False) if like is not None and like.kind == "numbers" else np.zeros(0)
        had_nan = (
            given.dtype.kind == "f" and np.isnan(given if given_nulls is None else given[~given_nulls]).any()
        )
        if had_nan or not (nan_is_null or given_nulls is not None):
            gaps = is_marked_null(reals)
    made = Column.numbers(reals, copies)
    if (
        like is not None
        and given_nulls is not None
        and like.plain().type.startswith(("int", "uint"))
        and reals.itemsize == 8
    ):
        known = np.where(gaps, 0, reals)
        if np.isfinite(known).all() and fit_reals(known) and (known == np.floor(known)).all():
            return Column.numbers(known.astype(np.int64)).masked(gaps).retyped(like)
    made = made.masked(gaps) if gaps.any() else made
    return made.retyped(like) if like is not None and like.plain().type == made.type else made


def column_of_times(times: Array, like: Column | None) -> Column:
    unit = np.datetime_data(times.dtype)[0]
    if unit not in ("s", "ms", "us", "ns"):
        is_date = times.dtype.kind == "M" and unit in "YMWD"
        if unit not in ("W", "D", "h", "m") and not is_date:
            raise IrregularError
        times = times.astype(f"{times.dtype.kind}8[{'D' if is_date else 's'}]")
    made = pyarrow().array(times.copy(), from_pandas=True)
    # NumPy's times are in UTC, and have no zone.
    if like is not None and has_numpy_type(like):
        empty = Batch({"cells": like.plain()}).slice(0, 0).columns()["cells"]
        if array_of(empty).dtype == times.dtype:
            return column_of_arrow(made.view(arrow_array_of(empty).type)).retyped(like)
    return column_of_arrow(made)


def column_of_cells(name: str, cells: list[Any], like: Column | None = None) -> Column:
    """`None` is a null. Cells that fit no Arrow type are kept as whole values."""
    try:
        return typed_cells(cells, like, 0)
    except IrregularError:
        return Column.values(cells, name)


def is_number(kind: type) -> bool:
    return kind in (int, float) or (
        issubclass(kind, np.integer | np.floating) and not issubclass(kind, np.timedelta64)
    )


def typed_cells(cells: list[Any], like: Column | None, depth: int) -> Column:
    kinds = set(map(type, cells))
    if scalars := {
        kind for kind in kinds if kind.__module__.startswith("pyarrow") and hasattr(kind, "as_py")
    }:
        cells = [cell.as_py() if type(cell) in scalars else cell for cell in cells]
        kinds = set(map(type, cells))
    has_nulls = NONE in kinds
    kinds.discard(NONE)
    if depth > DEPTH_MAX:
        raise IrregularError
    if not kinds:
        return retyped(Column.nulls(len(cells)), like)
    if kinds <= {bool, np.bool_} or all(map(is_number, kinds)):
        return column_of_numbers(cells, kinds, has_nulls, like)
    if kinds <= {str, np.str_} or kinds <= {bytes, np.bytes_}:
        plain = [None if cell is None else str(cell) for cell in cells] if np.str_ in kinds else cells
        return retyped(Column.text(plain, kinds <= {bytes, np.bytes_}), like)
    made = column_of_objects(
        [cell for cell in cells if cell is not None] if has_nulls else cells, kinds, like, depth + 1
    )
    return made.spread_out([cell is None for cell in cells]) if has_nulls else made


def column_of_numbers(cells: list[Any], kinds: set[type], has_nulls: bool, like: Column | None) -> Column:
    zero = next(iter(kinds))(0)
    filled = [zero if cell is None else cell for cell in cells] if has_nulls else cells
    array = np.array(filled)
    # NumPy rounds integers that stand beside reals, or that need both a sign and 64 bits.
    if array.dtype.kind == "f" and not all(issubclass(kind, float | np.floating) for kind in kinds):
        if kinds == {int} and min(filled) >= 0:
            array = np.array(filled, np.uint64)
        elif any(
            isinstance(cell, int | np.integer) and int(cell) != real
            for cell, real in zip(filled, array.tolist(), strict=True)
        ):
            raise IrregularError
    if not holds_numbers(array):
        raise IrregularError
    made = Column.numbers(array)
    nulls = np.array([cell is None for cell in cells]) if has_nulls else np.zeros(len(cells), bool)
    nulls = nulls | is_marked_null(array) if array.dtype.kind == "f" else nulls
    made = made.masked(nulls) if nulls.any() else made
    return retyped(made, like) if kinds <= {int, float, bool} else made


def column_of_objects(cells: list[Any], kinds: set[type], like: Column | None, depth: int) -> Column:
    if like is not None and like.kind == "map" and kinds <= {dict, list}:
        entries = [list(cell.items()) if type(cell) is dict else cell for cell in cells]
        if all(
            type(pair) is tuple and len(pair) == 2 and pair[0] is not None
            for pairs in entries
            for pair in pairs
        ):
            pairs = [{"key": key, "value": value} for each in entries for key, value in each]
            items = typed_cells(pairs, like.contents(False)[1], depth)
            return Column.lists(starts_of(entries), items, True).retyped(like)
    if kinds == {list} or (
        kinds <= {list, np.ndarray}
        and is_of_kind(like, "list")
        and all(getattr(cell, "ndim", 1) for cell in cells)
    ):
        return column_of_lists(cells, kinds, like if is_of_kind(like, "list") else None, depth)
    if kinds == {np.ndarray}:
        return column_of_tensors(cells, like)
    if kinds == {dict}:
        return column_of_dicts(cells, like if is_of_kind(like, "struct") else None, depth)
    if kinds <= {np.datetime64} or kinds <= {np.timedelta64}:
        return column_of_times(np.array(cells), like)
    return retyped(column_by_pyarrow(cells, kinds, like), like)


def starts_of(lists: list[Any]) -> list[int]:
    return [0, *itertools.accumulate(map(len, lists))]


def column_of_lists(cells: list[Any], kinds: set[type], like: Column | None, depth: int) -> Column:
    like_items = None if like is None else like.contents(False)[1]
    if kinds == {np.ndarray} and len({(cell.dtype, cell.shape[1:]) for cell in cells}) == 1:
        items = column_of_array(np.concatenate(cells), like_items, False, depth)
    else:
        items = typed_cells([each for cell in cells for each in cell], like_items, depth)
    return retyped(Column.lists(starts_of(cells), items, False), like)


def column_of_tensors(cells: list[Any], like: Column | None) -> Column:
    if len({(cell.dtype, cell.ndim) for cell in cells}) > 1 or not holds_numbers(cells[0]):
        raise IrregularError
    made = Column.tensors([native(cell) for cell in cells], is_of_kind(like, "tensors") and cells[0].ndim > 0)
    return retyped(made, like) if is_of_kind(like, "numbers") and cells[0].ndim > 0 else made


def column_of_dicts(cells: list[Any], like: Column | None, depth: int) -> Column:
    names = dict.fromkeys(name for cell in cells for name in cell)
    # Counts by word, say, would be nearly all null as a struct.
    is_sparse = len(names) > 64 and len(names) * len(cells) > 4 * sum(map(len, cells))
    if is_sparse or not names or not all(type(name) is str for name in names):
        raise IrregularError
    given = {} if like is None else like.contents(False).columns()
    fields = {name: typed_cells([cell.get(name) for cell in cells], given.get(name), depth) for name in names}
    return retyped(Column.structs(Batch(fields)), like)


def column_by_pyarrow(cells: list[Any], kinds: set[type], like: Column | None) -> Column:
    """pyarrow would take the first cell's zone for all, and cut pandas' times to microseconds."""
    arrow = pyarrow()
    is_from_pandas = any(kind.__module__.startswith("pandas") for kind in kinds)
    if kinds == {uuid.UUID} and like is not None and "arrow.uuid" in like.type:
        return column_of_arrow(arrow.array([cell.bytes for cell in cells], arrow.binary(16)))
    if all(kind is datetime.datetime or kind.__name__ == "Timestamp" for kind in kinds):
        is_regular = len({str(cell.tzinfo) for cell in cells}) == 1
    elif kinds == {datetime.time}:
        is_regular = not any(cell.tzinfo for cell in cells)
    else:
        is_regular = kinds in ({datetime.date}, {decimal.Decimal}) or all(
            kind is datetime.timedelta or kind.__name__ == "Timedelta" for kind in kinds
        )
    if not is_regular:
        raise IrregularError
    try:
        array = arrow.array(cells)
        if is_from_pandas and any(
            getattr(cell, "nanosecond", 0) or getattr(cell, "nanoseconds", 0) for cell in cells
        ):
            array = arrow.array(
                cells,
                arrow.timestamp("ns", array.type.tz) if hasattr(array.type, "tz") else arrow.duration("ns"),
            )
    except (ValueError, TypeError, OverflowError, arrow.ArrowException):
        raise IrregularError from None
    return column_of_arrow(array)
