"""Batches as TensorFlow's tensors."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from troupe.data._cells import optional
from troupe.data.exceptions import MissingColumnError
from troupe.exceptions import InputError

Names = str | Sequence[str]
Arrays = dict[str, Any]


def tensorflow() -> Any:
    return optional("tensorflow", "a TensorFlow batch")


def tensor_of(array: Any, dtype: Any) -> Any:
    if array.dtype == object and isinstance(array[0], np.ndarray):
        is_ragged = len({cell.shape for cell in array}) > 1
        if is_ragged:
            return tensorflow().ragged.constant(list(array), dtype)
        array = np.stack(array)
    tensor = tensorflow().convert_to_tensor(array)
    return tensor if dtype is None else tensorflow().cast(tensor, dtype)


def tensors_of(arrays: Arrays, dtypes: Any = None) -> Arrays:
    return {
        name: tensor_of(array, dtypes.get(name) if isinstance(dtypes, Mapping) else dtypes)
        for name, array in arrays.items()
    }


def part_of(arrays: Arrays, names: Names, spec: Any) -> Any:
    if not isinstance(names, str):
        return {name: part_of(arrays, name, spec and spec[name]) for name in names}
    if names not in arrays:
        raise MissingColumnError(f"there is no column {names!r}, only {list(arrays)}")
    return tensor_of(arrays[names], spec and spec.dtype)


def spec_of(tensor: Any) -> Any:
    """For any number of rows."""
    if isinstance(tensor, tensorflow().RaggedTensor):
        return tensorflow().RaggedTensorSpec([None] * tensor.shape.rank, tensor.dtype)
    return tensorflow().TensorSpec([None, *tensor.shape[1:]], tensor.dtype)


def dataset_of(batches: Iterable[Arrays], parts: Sequence[tuple[Names, Any]]) -> Any:
    """A part without a spec has that of the first batch."""
    tf = tensorflow()
    begun = iter(batches)
    if (first := next(begun, None)) is None:
        raise InputError("to_tf needs at least one row")
    specs = tuple(
        spec or tf.nest.map_structure(spec_of, part_of(first, names, None)) for names, spec in parts
    )
    # A shard's rows come only once, so the first pass goes on with the same reading.
    unread = [itertools.chain([first], begun)]

    def read() -> Iterator[tuple[Any, ...]]:
        for arrays in unread.pop() if unread else batches:
            yield tuple(part_of(arrays, names, spec) for (names, _), spec in zip(parts, specs, strict=True))

    return tf.data.Dataset.from_generator(read, output_signature=specs)
