"""The core's columns as Python's cells and NumPy's arrays."""

import itertools
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from troupe._core import Batch, Column, import_module

Array = NDArray[Any]
EXACT_REAL_MAX = 2**53
# In an array of reals a null is a NaN with these bits, which slicing and arithmetic keep. So it can be told
# from a NaN that is a value.
NULL_BITS = {2: 0x7F55, 4: 0x7FEAA000, 8: 0x7FFD540000000000}


def optional(module: str, purpose: str) -> ModuleType:
    try:
        return import_module(module)
    except ModuleNotFoundError as cause:
        package = module.partition(".")[0]
        package = "Pillow" if package == "PIL" else package
        raise ModuleNotFoundError(f"{purpose} needs {package}: pip install {package}") from cause


def pyarrow() -> ModuleType:
    """Imported lazily because it is slow. Numbers, text, lists and structs do not need it."""
    return optional("pyarrow", "this type of column")


def arrow_array_of(column: Column) -> Any:
    return pyarrow().record_batch(Batch({"cells": column})).column(0)


def is_of_pandas(column: Column) -> bool:
    return column.type.startswith("extension<pandas")


def pandas_series_of(column: Column) -> Any:
    """Converts periods and intervals. The import registers their types with pyarrow."""
    optional("pandas.core.arrays.arrow.extension_types", "this type of column")
    return pyarrow().table(pyarrow().record_batch(Batch({"cells": column}))).to_pandas()["cells"]


def cells_of(column: Column, lists_as_arrays: bool = False, is_writable: bool = False) -> list[Any]:
    kind, nulls = column.kind, column.is_null()
    if is_of_pandas(column):
        return with_none(list(pandas_series_of(column)), np.zeros(0) if nulls is None else nulls)
    if kind == "other":
        return list(arrow_array_of(column.plain()).to_pylist())
    contents = column.contents(is_writable)
    cells: list[Any]
    if kind == "numbers":
        cells = contents.tolist() if contents.ndim == 1 else list(contents)
    elif kind in ("list", "map"):
        cells = lists_of(contents[0], contents[1], kind, lists_as_arrays, is_writable)
    elif kind == "struct":
        cells = rows_of(contents) or [{} for _ in range(len(column))]
    elif kind in ("tensors", "null"):
        present = iter(contents)
        return list(present) if nulls is None else [None if gap else next(present) for gap in nulls]
    else:
        cells = contents
    return cells if nulls is None else with_none(cells, nulls)


def with_none(cells: list[Any], nulls: Array) -> list[Any]:
    for row in np.flatnonzero(nulls):
        cells[row] = None
    return cells


def zipped(columns: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def rows_of(batch: Batch) -> list[dict[str, Any]]:
    return zipped({name: cells_of(column) for name, column in batch.columns().items()})


def lists_of(starts: list[int], items: Column, kind: str, as_arrays: bool, is_writable: bool) -> list[Any]:
    flat: Any
    if kind == "map":
        flat = list(zip(*map(cells_of, items.contents(False).columns().values()), strict=True))
    else:
        flat = array_of(items, is_writable) if as_arrays else cells_of(items)
    return [flat[first:last] for first, last in itertools.pairwise(starts)]


def fit_reals(numbers: Array) -> bool:
    return not numbers.size or -EXACT_REAL_MAX <= int(numbers.min()) <= int(numbers.max()) <= EXACT_REAL_MAX


def is_marked_null(reals: Array) -> Array:
    bits = reals.view(f"u{reals.itemsize}")
    sign = bits.dtype.type(1 << (8 * reals.itemsize - 1))
    return np.asarray(bits & ~sign == bits.dtype.type(NULL_BITS[reals.itemsize]))


def has_numpy_type(column: Column) -> bool:
    return column.kind == "other" and column.plain().type.startswith(("timestamp", "date", "duration"))


def array_of(column: Column, is_writable: bool = False) -> Array:
    """As in Ray, a null among numbers is NaN. So integers become reals, or objects if that would round."""
    if column.kind == "numbers" and not is_of_pandas(column):
        nulls = column.is_null()
        numbers: Array = column.contents(is_writable and nulls is None)
        if nulls is None:
            return numbers
        if numbers.ndim == 1 and (
            numbers.dtype.kind == "f" or (numbers.dtype.kind != "b" and fit_reals(numbers[~nulls]))
        ):
            reals = numbers.astype(numbers.dtype if numbers.dtype.kind == "f" else np.float64)
            reals.view(f"u{reals.itemsize}")[nulls] = NULL_BITS[reals.itemsize]
            return reals
    elif has_numpy_type(column):
        return np.asarray(arrow_array_of(column.plain()).to_numpy(zero_copy_only=False, writable=is_writable))
    cells = cells_of(column, True, is_writable)
    return np.fromiter(cells, dtype=object, count=len(cells))
