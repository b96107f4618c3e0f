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


def tensor_of(name: str, array: Any, dtype: Any, is_ragged: bool | None = None) -> Any:
    """Unless `is_ragged` says, arrays of several shapes give a ragged tensor."""
    tf = tensorflow()
    has_arrays = array.dtype == object and isinstance(array[0], np.ndarray)
    is_uneven = has_arrays and len({cell.shape for cell in array}) > 1
    if is_ragged or (is_uneven and is_ragged is None):
        return tf.ragged.constant(list(array), dtype or array[0].dtype)
    if is_uneven:
        raise uneven(name)
    array = np.stack(array) if has_arrays else array
    if (
        dtype is not None
        and not tf.as_dtype(dtype).is_floating
        and array.dtype.kind == "f"
        and np.isnan(array).any()
    ):
        raise InputError(f"the column {name!r} has a null, which only a tensor of reals can hold")
    return tf.convert_to_tensor(array) if dtype is None else tf.cast(tf.convert_to_tensor(array), dtype)


def uneven(name: str) -> InputError:
    return InputError(
        f"the cells of the column {name!r} differ in shape: give a RaggedTensorSpec as its type spec"
    )


def tensors_of(arrays: Arrays, dtypes: Any = None) -> Arrays:
    return {
        name: tensor_of(name, array, dtypes.get(name) if isinstance(dtypes, Mapping) else dtypes)
        for name, array in arrays.items()
    }


def part_of(arrays: Arrays, names: Names, spec: Any) -> Any:
    if not isinstance(names, str):
        return {name: part_of(arrays, name, spec and spec[name]) for name in names}
    if names not in arrays:
        raise MissingColumnError(f"there is no column {names!r}, only {list(arrays)}")
    if spec is None:
        return tensor_of(names, arrays[names], None)
    tensor = tensor_of(names, arrays[names], spec.dtype, isinstance(spec, tensorflow().RaggedTensorSpec))
    if not spec.shape.is_compatible_with(tensor.shape):
        raise uneven(names)
    return tensor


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
