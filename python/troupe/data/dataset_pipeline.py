"""A dataset that is run a window of blocks at a time, for one epoch or many."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from troupe import _core
from troupe.data._dataset import Dataset
from troupe.data._iteration import DataIterator
from troupe.data._planned import Planned, sort_keys


class DatasetPipeline(Planned[_core.Pipeline]):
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
