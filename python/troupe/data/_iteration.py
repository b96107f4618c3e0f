"""Reading rows, batches and epochs."""

import functools
import itertools
import warnings
from collections.abc import Callable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np

from troupe import _core, _options
from troupe._options import flag, text, whole
from troupe.data import _tensorflow
from troupe.data._batches import Row, format_named, to_numpy
from troupe.data._cells import optional, rows_of
from troupe.exceptions import InputError

if TYPE_CHECKING:
    from troupe.data._dataset import Dataset

T = TypeVar("T")

OPTIONS: _options.Table = {
    "batch_size": ("batch_size", whole),
    "drop_last": ("drop_last", flag),
    "prefetch_batches": ("prefetch", whole),
    "prefetch_blocks": ("prefetch", whole),
    "local_shuffle_buffer_size": ("shuffle_buffer", whole),
    "position": ("from", text),
}


class BatchIterator(Generic[T]):
    """Is read once. The work behind it stops when it is dropped."""

    def __init__(self, batches: _core.BatchIterator, convert: Callable[[_core.Batch], T]) -> None:
        self._batches = batches
        self._convert = convert

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        batch = next(self._batches, None)
        if batch is None:
            raise StopIteration
        return self._convert(batch)

    def position(self) -> str:
        """The place after the last batch given. Any process with the same plan can go on from there."""
        return self._batches.position()


Begin = Callable[[], _core.BatchIterator]


class Batches(Generic[T]):
    """Each loop over it reads from the start, as in Ray. `next` and `position` are of the latest reading."""

    def __init__(
        self, first: _core.BatchIterator, again: Begin | None, convert: Callable[[_core.Batch], T]
    ) -> None:
        self._again, self._convert = again, convert
        self._current = BatchIterator(first, convert)
        self._has_looped = False

    def __iter__(self) -> BatchIterator[T]:
        if self._has_looped and self._again:
            self._current = BatchIterator(self._again(), self._convert)
        self._has_looped = True
        return self._current

    def __next__(self) -> T:
        return next(self._current)

    def position(self) -> str:
        return self._current.position()


class Rows:
    """Each loop over it reads from the start."""

    def __init__(self, batches: Batches[list[Row]]) -> None:
        self._batches = batches
        self._by_next: Iterator[Row] | None = None

    def __iter__(self) -> Iterator[Row]:
        begun, self._by_next = self._by_next, None
        return begun or itertools.chain.from_iterable(self._batches)

    def __next__(self) -> Row:
        self._by_next = iter(self)
        return next(self._by_next)


class Readable:
    _can_begin_again = True

    def _open(self, options: _options.Options, seed: int | None) -> _core.BatchIterator:
        raise NotImplementedError

    def _batches(
        self, batch_size: int | None, options: dict[str, Any], convert: Callable[[_core.Batch], T]
    ) -> Batches[T]:
        if batch_size is None and options.get("local_shuffle_buffer_size"):
            raise InputError("local_shuffle_buffer_size needs a batch_size")
        seed = options.pop("local_shuffle_seed", None)
        chosen = _options.translated(
            "an iterator", options | {"batch_size": batch_size}, OPTIONS, ["batch_format"]
        )
        # Only the first iteration resumes from the position. Later ones start from the beginning.
        again = functools.partial(self._open, chosen | {"from": ""}, seed)
        return Batches(self._open(chosen, seed), again if self._can_begin_again else None, convert)

    def iter_batches(
        self, *, batch_size: int | None = 256, batch_format: str | None = "default", **options: Any
    ) -> Batches[Any]:
        """Arrays are read-only. Batches span windows but not epochs, and without a size each block is one."""
        convert = format_named(batch_format)
        return self._batches(batch_size, options, lambda batch: convert(batch, False))

    def iter_torch_batches(
        self,
        *,
        batch_size: int | None = 256,
        dtypes: Any = None,
        device: Any = "auto",
        collate_fn: Callable[[dict[str, Any]], Any] | None = None,
        pin_memory: bool = False,
        **options: Any,
    ) -> Batches[Any]:
        """Dicts of tensors, or what `collate_fn` makes of the arrays. `dtypes` is one or a dict."""
        if collate_fn:
            _options.refuse(
                "iter_torch_batches with a collate_fn", {"dtypes": dtypes, "pin_memory": pin_memory or None}
            )
            return self._batches(batch_size, options, lambda batch: collate_fn(to_numpy(batch, True)))
        torch = optional("torch", "iter_torch_batches")

        def tensor_of(name: str, array: Any) -> Any:
            if array.dtype == object:
                if not all(isinstance(cell, np.ndarray) for cell in array):
                    raise TypeError(
                        f"the column {name!r} holds no numbers: map it first, or give a collate_fn"
                    )
                array = np.stack(array)
            tensor = torch.from_numpy(array).to(
                device=None if device == "auto" else device,
                dtype=dtypes.get(name) if isinstance(dtypes, Mapping) else dtypes,
            )
            return tensor.pin_memory() if pin_memory and tensor.device.type == "cpu" else tensor

        return self._batches(
            batch_size,
            options,
            lambda batch: {name: tensor_of(name, array) for name, array in to_numpy(batch, True).items()},
        )

    def iter_tf_batches(
        self, *, batch_size: int | None = 256, dtypes: Any = None, **options: Any
    ) -> Batches[Any]:
        """Dicts of TensorFlow's tensors. `dtypes` is one or a dict."""
        warnings.warn("iter_tf_batches is deprecated, as in Ray: use to_tf", DeprecationWarning, stacklevel=2)
        return self._batches(
            batch_size, options, lambda batch: _tensorflow.tensors_of(to_numpy(batch), dtypes)
        )

    def to_tf(
        self,
        feature_columns: _tensorflow.Names,
        label_columns: _tensorflow.Names,
        *,
        additional_columns: _tensorflow.Names | None = None,
        batch_size: int = 1,
        feature_type_spec: Any = None,
        label_type_spec: Any = None,
        additional_type_spec: Any = None,
        **options: Any,
    ) -> Any:
        """A `tf.data.Dataset` of tuples, with a tensor for each name and a dict for each list of names."""
        parts = [(feature_columns, feature_type_spec), (label_columns, label_type_spec)]
        parts += [(additional_columns, additional_type_spec)] if additional_columns else []
        return _tensorflow.dataset_of(self.iter_batches(batch_size=batch_size, **options), parts)

    def iter_rows(self, **options: Any) -> Rows:
        return Rows(self._batches(1024, options, rows_of))


class Epoch(Readable):
    """One pass over a pipeline. Epochs are read once each, in order. Leaving one cancels its rest."""

    _can_begin_again = False

    def __init__(self, epoch: _core.Epoch) -> None:
        self._epoch = epoch
        self.index = epoch.index

    def _open(self, options: _options.Options, seed: int | None) -> _core.BatchIterator:
        _options.refuse("an epoch, which follows its pipeline's seed", {"local_shuffle_seed": seed})
        return self._epoch.iter_batches(options)


def epochs_of(source: "_core._Readable", max_epoch: int, position: str | None) -> Iterator[Epoch]:
    epochs = source.iter_epochs({"from": position or ""})
    count = 0
    while count != max_epoch and (epoch := next(epochs, None)):
        yield Epoch(epoch)
        count += 1


class DataIterator(Readable):
    """One reader's part of a dataset or a pipeline. It is small, and can be passed to tasks and actors."""

    def __init__(self, shard: _core.Shard) -> None:
        self._shard = shard

    def iter_epochs(self, max_epoch: int = -1, *, position: str | None = None) -> Iterator[Epoch]:
        return epochs_of(self._shard, max_epoch, position)

    def _open(self, options: _options.Options, seed: int | None) -> _core.BatchIterator:
        _options.refuse("a shard, which follows its pipeline's seed", {"local_shuffle_seed": seed})
        return self._shard.iter_batches(options)


class WholeIterator(DataIterator):
    """Reads all of a dataset."""

    def __init__(self, rows: "Dataset") -> None:
        self._rows = rows

    def iter_epochs(self, max_epoch: int = -1, *, position: str | None = None) -> Iterator[Epoch]:
        return self._rows.iter_epochs(max_epoch, position=position)

    def schema(self) -> Any:
        return self._rows.schema()

    def stats(self) -> Any:
        return self._rows.stats()

    def materialize(self) -> "Dataset":
        return self._rows.materialize()

    def _open(self, options: _options.Options, seed: int | None) -> _core.BatchIterator:
        return self._rows._open(options, seed)
