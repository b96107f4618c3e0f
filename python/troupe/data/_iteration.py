"""Reading rows, batches and epochs."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, Self, TypeVar

import numpy as np

from troupe import _core, _options
from troupe._options import flag, text, whole
from troupe.data._batches import Row, format_named, optional, to_numpy, to_rows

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
        self._has_ended = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> T:
        batch = next(self._batches, None)
        self._has_ended = batch is None
        if batch is None:
            raise StopIteration
        return self._convert(batch)

    def position(self) -> str:
        """The place after the last batch given. Any process with the same plan can go on from there."""
        return self._batches.position()


class Batches(Generic[T]):
    """Works as an iterator. But a loop that finds it at its end reads it anew, as in Ray."""

    def __init__(self, begin: Callable[[], _core.BatchIterator], convert: Callable[[_core.Batch], T]) -> None:
        self._begin: Callable[[], BatchIterator[T]] = lambda: BatchIterator(begin(), convert)
        self._current = self._begin()

    def __iter__(self) -> BatchIterator[T]:
        if self._current._has_ended:
            self._current = self._begin()
        return self._current

    def __next__(self) -> T:
        return next(self._current)

    def position(self) -> str:
        return self._current.position()


class Readable:
    def _open(self, options: _options.Options, seed: int | None) -> _core.BatchIterator:
        raise NotImplementedError

    def _batches(self, batch_size: int | None, options: dict[str, Any]) -> Callable[[], _core.BatchIterator]:
        seed = options.pop("local_shuffle_seed", None)
        chosen = _options.translated(
            "an iterator", options | {"batch_size": batch_size}, OPTIONS, ["batch_format"]
        )
        return lambda: self._open(chosen, seed)

    def iter_batches(
        self, *, batch_size: int | None = 256, batch_format: str | None = "default", **options: Any
    ) -> Batches[Any]:
        """Arrays are read-only. Batches span windows but not epochs, and without a size each block is one."""
        convert = format_named(batch_format)
        return Batches(self._batches(batch_size, options), lambda batch: convert(batch, False))

    def iter_torch_batches(
        self,
        *,
        batch_size: int | None = 256,
        dtypes: Any = None,
        device: Any = "auto",
        collate_fn: Callable[[dict[str, Any]], Any] | None = None,
        **options: Any,
    ) -> Batches[Any]:
        """Dicts of tensors, or what `collate_fn` makes of the arrays. `dtypes` is one or a dict."""
        if collate_fn:
            _options.refuse("iter_torch_batches with a collate_fn", {"dtypes": dtypes})
            return Batches(
                self._batches(batch_size, options), lambda batch: collate_fn(to_numpy(batch, True))
            )
        torch = optional("torch", "iter_torch_batches")

        def tensor_of(name: str, array: Any) -> Any:
            if array.dtype == object:
                if not all(isinstance(cell, np.ndarray) for cell in array):
                    raise TypeError(
                        f"the column {name!r} holds no numbers: map it first, or give a collate_fn"
                    )
                array = np.stack(array)
            return torch.from_numpy(array).to(
                device=None if device == "auto" else device,
                dtype=dtypes.get(name) if isinstance(dtypes, Mapping) else dtypes,
            )

        return Batches(
            self._batches(batch_size, options),
            lambda batch: {name: tensor_of(name, array) for name, array in to_numpy(batch, True).items()},
        )

    def iter_rows(self, **options: Any) -> Iterator[Row]:
        return (row for rows in Batches(self._batches(1024, options), to_rows) for row in rows)


class Epoch(Readable):
    """One pass over a pipeline. Epochs are read once each, in order. Leaving one cancels its rest."""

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
