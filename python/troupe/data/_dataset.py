"""Rows in order, divided into blocks that workers compute."""

import functools
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from troupe import _core, _options
from troupe.data import _maps
from troupe.data._batches import format_named
from troupe.data._iteration import DataIterator
from troupe.data._planned import Function, Planned, names_in, sort_keys
from troupe.data.aggregate import AggregateFn, BuiltIn, Count, Max, Mean, Min, Std, Sum
from troupe.exceptions import InputError

On = str | Sequence[str] | None
JOINS = (
    "inner",
    "left_outer",
    "right_outer",
    "full_outer",
    "left_semi",
    "right_semi",
    "left_anti",
    "right_anti",
)
JOIN: _options.Table = {
    "join_type": ("kind", _options.one_of(*JOINS)),
    "num_partitions": ("partitions", _options.whole),
    "right_on": ("right_keys", names_in),
    "left_suffix": ("left_suffix", _options.text),
    "right_suffix": ("right_suffix", _options.text),
    "broadcast_bytes": ("broadcast_bytes", _options.whole),
}


class Dataset(Planned[_core.Dataset]):
    """Nothing runs until the rows are read."""

    def repartition(self, num_blocks: int, *, shuffle: bool = False) -> "Dataset":
        return self._then((self.random_shuffle() if shuffle else self)._plan.repartition(num_blocks))

    def random_shuffle(self, *, seed: int | None = None) -> "Dataset":
        return self._then(self._plan.random_shuffle({"seed": seed}))

    def sort(self, key: str | Sequence[str], descending: bool | Sequence[bool] = False) -> "Dataset":
        """Rows with equal keys keep their order, and nulls come last."""
        return self._then(self._plan.sort(sort_keys(key, descending)))

    def groupby(self, key: str | Sequence[str] | None) -> "GroupedData":
        return GroupedData(self, [] if key is None else names_in(key))

    def aggregate(self, *aggs: AggregateFn) -> dict[str, Any] | None:
        """Over all rows. An empty dataset gives `None`."""
        return next(iter(self.groupby(None).aggregate(*aggs).take(1)), None)

    def sum(self, on: On = None) -> Any:
        return self._total(Sum, on)

    def min(self, on: On = None) -> Any:
        return self._total(Min, on)

    def max(self, on: On = None) -> Any:
        return self._total(Max, on)

    def mean(self, on: On = None) -> Any:
        return self._total(Mean, on)

    def std(self, on: On = None) -> Any:
        return self._total(Std, on)

    def unique(self, column: str) -> list[Any]:
        return [row[column] for row in self.groupby(column).count().iter_rows()]

    def join(
        self,
        ds: "Dataset",
        join_type: str = "inner",
        num_partitions: int | None = None,
        on: str | Sequence[str] = ("id",),
        right_on: On = None,
        left_suffix: str | None = None,
        right_suffix: str | None = None,
        **options: Any,
    ) -> "Dataset":
        """A side that is small is sent to each block of the other. Otherwise both are shuffled."""
        if not isinstance(ds, Dataset):
            raise TypeError(f"join takes a Dataset, not {ds!r:.60}")
        options |= {"join_type": join_type, "num_partitions": num_partitions, "right_on": right_on}
        options |= {"left_suffix": left_suffix, "right_suffix": right_suffix}
        return self._then(self._plan.join(ds._plan, names_in(on), _options.translated("join", options, JOIN)))

    def union(self, *other: "Dataset") -> "Dataset":
        return self._then(functools.reduce(_core.Dataset.union, (each._plan for each in other), self._plan))

    def zip(self, *other: "Dataset") -> "Dataset":
        """A name that is taken gets `_1`."""
        return self._then(functools.reduce(_core.Dataset.zip, (each._plan for each in other), self._plan))

    def materialize(self) -> "Dataset":
        """Runs the plan now, and keeps its blocks in the object stores while the result lives."""
        return self._then(self._plan.materialize())

    def num_blocks(self) -> int:
        """Runs the plan if only that can tell."""
        known = self._plan.blocks()
        return self.materialize()._plan.blocks() or 0 if known is None else known

    def split(self, n: int, *, equal: bool = False) -> list["Dataset"]:
        """Materialises it, and cuts it into `n` datasets. With `equal`, the last few rows may be left out."""
        if n < 1:
            raise InputError(f"split needs 1 or more parts, not {n}")
        whole = self.materialize()
        size, extra = divmod(whole.count(), n)
        return whole._cut([part * size + (0 if equal else min(part, extra)) for part in range(n + 1)])

    def split_at_indices(self, indices: Sequence[int]) -> list["Dataset"]:
        if list(indices) != sorted(indices) or any(each < 0 for each in indices):
            raise InputError(f"the indices must be ascending and not negative, unlike {list(indices)}")
        whole = self.materialize()
        return whole._cut([0, *indices, max([whole.count(), *indices])])

    def train_test_split(
        self, test_size: float, *, shuffle: bool = False, seed: int | None = None
    ) -> tuple["Dataset", "Dataset"]:
        """`test_size` is a number of rows, or a share of them."""
        whole = (self.random_shuffle(seed=seed) if shuffle else self).materialize()
        rows = whole.count()
        if not 0 < test_size < (rows if isinstance(test_size, int) else 1):
            raise InputError(
                f"test_size must be between 0 and 1, or fewer than the {rows} rows, not {test_size}"
            )
        train, test = whole._cut(
            [0, rows - test_size if isinstance(test_size, int) else int(rows * (1 - test_size)), rows]
        )
        return train, test

    def window(
        self, *, blocks_per_window: int | None = None, bytes_per_window: int | None = None
    ) -> "DatasetPipeline":
        """A pipeline that runs this a window at a time. The default is 10 blocks."""
        windows = self._plan.window({"blocks": blocks_per_window, "bytes": bytes_per_window})
        return DatasetPipeline(windows, self._options)

    def repeat(self, times: int | None = None) -> "DatasetPipeline":
        """A pipeline of that many epochs, or of endless ones, with all blocks in one window."""
        return DatasetPipeline(self._plan.repeat(times), self._options)

    def _total(self, kind: type[BuiltIn], on: On) -> Any:
        results = self.aggregate(*self.groupby(None)._of_each(kind, on))
        is_lone = results is not None and len(results) == 1 and (on is None or isinstance(on, str))
        return next(iter(results.values())) if results and is_lone else results

    def _cut(self, bounds: list[int]) -> list["Dataset"]:
        return [self._then(self._plan.slice(first, last)) for first, last in itertools.pairwise(bounds)]


class GroupedData:
    """Each result has a row for each group, in the order of the keys."""

    def __init__(self, rows: Dataset, keys: list[str]) -> None:
        self._rows = rows
        self._keys = keys

    def aggregate(self, *aggs: AggregateFn) -> Dataset:
        for each in aggs:
            if not isinstance(each, AggregateFn):
                raise InputError(f"an aggregate is an AggregateFn, such as Sum('price'), unlike {each!r:.60}")
        return self._rows._then(
            self._rows._plan.aggregate(self._keys, [each._for_core(self._keys) for each in aggs])
        )

    def map_groups(
        self,
        fn: Function,
        *,
        batch_format: str | None = "default",
        zero_copy_batch: bool = False,
        **options: Any,
    ) -> Dataset:
        """Replaces the rows of each group, which come as one batch, with `fn`'s."""
        work = _maps.map_for(
            fn, _maps.BATCHES, options, (format_named(batch_format), not zero_copy_batch), None, True
        )
        rows = self._rows
        return rows._then(
            rows._plan.map_groups(self._keys, *work) if self._keys else rows._plan.repartition(1).map(*work)
        )

    def count(self) -> Dataset:
        return self.aggregate(Count())

    def sum(self, on: On = None) -> Dataset:
        return self.aggregate(*self._of_each(Sum, on))

    def min(self, on: On = None) -> Dataset:
        return self.aggregate(*self._of_each(Min, on))

    def max(self, on: On = None) -> Dataset:
        return self.aggregate(*self._of_each(Max, on))

    def mean(self, on: On = None) -> Dataset:
        return self.aggregate(*self._of_each(Mean, on))

    def std(self, on: On = None) -> Dataset:
        return self.aggregate(*self._of_each(Std, on))

    def _of_each(self, kind: type[BuiltIn], on: On) -> list[AggregateFn]:
        others = (
            names_in(on)
            if on is not None
            else [name for name in self._rows.columns() if name not in self._keys]
        )
        return [kind(name) for name in others]


class DatasetPipeline(Planned[_core.Pipeline]):
    """A dataset that is run a window of blocks at a time, for one epoch or many."""

    @staticmethod
    def from_iterable(iterable: Iterable[Callable[[], Dataset]]) -> "DatasetPipeline":
        """A window for each function, which this process calls when the window is at most two ahead."""

        def begin() -> Callable[[], _core.Dataset | None]:
            windows = map(window_from, iterable)
            return lambda: next(windows, None)

        return DatasetPipeline(_core.from_windows(begin, not isinstance(iterable, Iterator)))

    def repeat(self, times: int | None = None) -> "DatasetPipeline":
        """The stages so far run once and their blocks are kept. Later stages run in every epoch."""
        return self._then(self._plan.repeat(times))

    def random_shuffle_each_window(
        self, *, seed: int | None = None, same_each_epoch: bool = False
    ) -> "DatasetPipeline":
        return self._then(
            self._plan.random_shuffle_each_window({"seed": seed, "same_each_epoch": same_each_epoch})
        )

    def repartition_each_window(self, num_blocks: int) -> "DatasetPipeline":
        return self._then(self._plan.repartition_each_window(num_blocks))

    def sort_each_window(
        self, key: str | Sequence[str], descending: bool | Sequence[bool] = False
    ) -> "DatasetPipeline":
        return self._then(self._plan.sort_each_window(sort_keys(key, descending)))

    def split(self, n: int, *, equal: bool = False) -> list[DataIterator]:
        """The same as `streaming_split`."""
        return self.streaming_split(n, equal=equal)

    def iter_datasets(self) -> Iterator[Dataset]:
        """The windows of one epoch after another, each materialised."""
        windows = _core.WindowIterator(self._plan)
        while (window := next(windows, None)) is not None:
            yield Dataset(window)


def window_from(function: Callable[[], Dataset]) -> _core.Dataset:
    window = function() if callable(function) else None
    if not isinstance(window, Dataset):
        raise TypeError(f"from_iterable takes functions that return a Dataset, unlike {function!r:.60}")
    return window._plan
