"""Rows in order, divided into blocks that workers compute."""

import functools
import inspect
import itertools
import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from troupe import _core, _objects, _options
from troupe._missing import explanation
from troupe.data import _maps
from troupe.data._batches import size_of, to_arrow
from troupe.data._columns import column_of_cells
from troupe.data._groups import GroupedData, On
from troupe.data._iteration import DataIterator, WholeIterator
from troupe.data._planned import Planned, names_in, sort_keys
from troupe.data.aggregate import AggregateFn, is_null
from troupe.data.block import BlockAccessor, RefBundle
from troupe.data.datasource.datasink import Datasink, TaskContext, WriteResult
from troupe.data.expressions import col
from troupe.exceptions import InputError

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
    **_options.ignored("partition_size_hint", "aggregator_ray_remote_args", "validate_schemas"),
}
SHUFFLE: _options.Table = {
    name: entry
    for name in _maps.REMOTE
    for entry in _options.noticed(f"a shuffle's {name}", "its tasks reserve 1 CPU, on any node").values()
}


def united(plans: Sequence[_core.Dataset]) -> _core.Dataset:
    """In halves, so that the plan stays shallow."""
    half = len(plans) // 2
    return united(plans[:half]).union(united(plans[half:])) if half else plans[0]


def on_this_node() -> dict[str, Any]:
    from troupe.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    return {"scheduling_strategy": NodeAffinitySchedulingStrategy(_core.this_node(), soft=False)}


class Dataset(Planned[_core.Dataset]):
    """Nothing runs until the rows are read."""

    def repartition(
        self,
        num_blocks: int | None = None,
        target_num_rows_per_block: int | None = None,
        *,
        strict: bool = False,
        shuffle: bool = False,
        keys: Sequence[str] | None = None,
        sort: bool = False,
    ) -> "Dataset":
        """Rows with equal `keys` share a block, and are sorted. A target for the rows runs the plan now."""
        if num_blocks is not None and target_num_rows_per_block is None:
            even = (self.random_shuffle() if shuffle else self)._plan.repartition(num_blocks)
            if keys:
                even = even.map_groups(names_in(keys), *_maps.map_for(keep_group, _maps.BATCHES, {}))
            return self._then(even)
        most = target_num_rows_per_block
        if num_blocks is not None or most is None or most < 1 or shuffle or keys:
            raise InputError(
                "repartition takes either num_blocks, or alone a target_num_rows_per_block above 0"
            )
        whole = self.materialize()
        full, rest = divmod(whole.count(), most)
        if not (strict and full and rest):
            return whole.repartition(max(1, full + bool(rest)))
        first, last = whole._cut([0, full * most, full * most + rest])
        return first.repartition(full).union(last.repartition(1))

    def random_shuffle(
        self, *, seed: int | None = None, num_blocks: int | None = None, **options: Any
    ) -> "Dataset":
        _options.translated("random_shuffle", options, SHUFFLE, ("seed", "num_blocks"))
        rows = self if num_blocks is None else self.repartition(num_blocks)
        return self._then(rows._plan.random_shuffle({"seed": seed}))

    def randomize_block_order(self, *, seed: int | None = None) -> "Dataset":
        """Runs the plan now, and draws one order for all readings."""
        whole = self.materialize()
        blocks = whole._cut([0, *itertools.accumulate(whole._of_each_block(len))])
        order = np.random.default_rng(seed).permutation(len(blocks))
        return whole._then(united([blocks[index]._plan for index in order])) if blocks else whole

    def sort(
        self,
        key: str | Sequence[str],
        descending: bool | Sequence[bool] = False,
        boundaries: Sequence[float] | None = None,
    ) -> "Dataset":
        """Rows with equal keys keep their order, and nulls come last.

        With `boundaries` it runs now, and gives a block for each range of the first key.
        """
        keys = sort_keys(key, descending)
        ordered = self._then(self._plan.sort(keys))
        if not boundaries:
            return ordered
        whole, first = ordered.materialize(), col(keys[0][0])
        cuts = [
            whole.filter(expr=first >= each if keys[0][1] else first < each).count() for each in boundaries
        ]
        parts = whole._cut([0, *sorted(cuts), whole.count()])
        return whole._then(united([each._plan.repartition(1) for each in parts]))

    def groupby(self, key: str | Sequence[str] | None, num_partitions: int | None = None) -> GroupedData:
        if not isinstance(key, str | Sequence | None):
            raise InputError(f"groupby takes the names of columns, not {key!r:.60}")
        return GroupedData(self, [] if key is None else names_in(key))

    def aggregate(self, *aggs: AggregateFn) -> dict[str, Any] | None:
        """Over all rows. An empty dataset gives `None`."""
        return next(iter(self.groupby(None).aggregate(*aggs).take(1)), None)

    def sum(self, on: On = None, ignore_nulls: bool = True) -> Any:
        return total_in(self.groupby(None).sum(on, ignore_nulls))

    def min(self, on: On = None, ignore_nulls: bool = True) -> Any:
        return total_in(self.groupby(None).min(on, ignore_nulls))

    def max(self, on: On = None, ignore_nulls: bool = True) -> Any:
        return total_in(self.groupby(None).max(on, ignore_nulls))

    def mean(self, on: On = None, ignore_nulls: bool = True) -> Any:
        return total_in(self.groupby(None).mean(on, ignore_nulls))

    def std(self, on: On = None, ddof: int = 1, ignore_nulls: bool = True) -> Any:
        return total_in(self.groupby(None).std(on, ddof, ignore_nulls))

    def unique(self, column: str, ignore_nulls: bool = False) -> list[Any]:
        values = [row[column] for row in self.groupby(column).count().iter_rows()]
        return [each for each in values if not (ignore_nulls and is_null(each))]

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
        return self._with(
            self._plan.join(ds._plan, names_in(on), _options.translated("join", options, JOIN)), [ds]
        )

    def union(self, *other: "Dataset") -> "Dataset":
        return self._with(
            functools.reduce(_core.Dataset.union, (each._plan for each in other), self._plan), other
        )

    def zip(self, *other: "Dataset") -> "Dataset":
        """A name that is taken gets `_1`."""
        return self._with(
            functools.reduce(_core.Dataset.zip, (each._plan for each in other), self._plan), other
        )

    def materialize(self) -> "MaterializedDataset":
        """Runs the plan now, and keeps its blocks in the object stores while the result lives."""
        return self._stored(self._to_run().materialize())

    def num_blocks(self) -> int:
        """Runs the plan if only that can tell."""
        known = self._plan.blocks()
        return self.materialize()._plan.blocks() or 0 if known is None else known

    def size_bytes(self) -> int:
        """In memory. It runs the plan."""
        return sum(self._of_each_block(size_of))

    def input_files(self) -> list[str]:
        return list(dict.fromkeys(file for listing in self._origin.listings for file in listing()))

    @property
    def name(self) -> str | None:
        return self._origin.name

    def set_name(self, name: str | None) -> None:
        self._origin = self._origin.but(name=name)

    def iterator(self) -> DataIterator:
        return WholeIterator(self)

    def to_arrow_refs(self) -> list[Any]:
        """A ref to each block that has rows. The blocks pass through this process, one at a time."""
        return self._refs("pyarrow")

    def to_pandas_refs(self) -> list[Any]:
        return self._refs("pandas")

    def to_numpy_refs(self, *, column: str | None = None) -> list[Any]:
        """Refs to dicts of arrays, or to one column's arrays."""
        if column is None:
            return self._refs("numpy")
        return [
            _objects.put(each[column]) for each in self.select_columns(column).iter_batches(batch_size=None)
        ]

    def iter_internal_ref_bundles(self) -> Iterator[RefBundle]:
        for table in self.iter_batches(batch_size=None, batch_format="pyarrow"):
            yield RefBundle([(_objects.put(table), BlockAccessor(table).get_metadata())])

    def write_datasink(self, datasink: Datasink[Any], **options: Any) -> None:
        """Workers give each block to the sink, as an Arrow table. The options are those of a map."""

        def write(batch: _core.Batch) -> _core.Batch:
            # The seed differs for each block, and is the same if one is written again.
            result = datasink.write(iter([to_arrow(batch)]), TaskContext(_maps.get_map_context().seed >> 1))
            return _core.Batch(
                {"written": _core.Column.values([(len(batch), size_of(batch), result)], "written")}
            )

        rows = self._for_files({"min_rows_per_file": datasink.min_rows_per_write})
        writing = rows._map_whole(
            write, options | ({} if datasink.supports_distributed_writes else on_this_node())
        )
        known = self.schema(fetch_if_missing=False)
        takes_schema = bool(inspect.signature(datasink.on_write_start).parameters)
        datasink.on_write_start(*([known and known.base_schema] if takes_schema else []))
        try:
            done = [row["written"] for row in writing.iter_rows()]
            counts, sizes, results = ([each[place] for each in done] for place in range(3))
            datasink.on_write_complete(WriteResult(sum(counts), sum(sizes), results))
        except Exception as cause:
            datasink.on_write_failed(cause)
            raise

    def has_serializable_lineage(self) -> bool:
        return not self._origin.holds_rows and not self._origin.error_counters

    def serialize_lineage(self) -> bytes:
        """The plan without any rows."""
        if not self.has_serializable_lineage():
            raise InputError("this dataset needs rows or actors that end with the job: write it to files")
        import cloudpickle

        return bytes(cloudpickle.dumps(self))

    @staticmethod
    def deserialize_lineage(serialized_ds: bytes) -> "Dataset":
        """It unpickles, so give it only bytes that you trust."""
        _core.require_cluster()
        rows: Dataset = pickle.loads(serialized_ds)
        return rows

    def split(self, n: int, *, equal: bool = False, locality_hints: Any = None) -> list["Dataset"]:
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

    def split_proportionately(self, proportions: Sequence[float]) -> list["Dataset"]:
        """A part for each share and one for the rest, none of them empty."""
        if not proportions or min(proportions) <= 0 or sum(proportions) >= 1:
            raise InputError(f"the shares must be above 0 and add up to less than 1, unlike {proportions}")
        whole = self.materialize()
        rows = whole.count()
        bounds = [*(int(rows * share) for share in itertools.accumulate(proportions)), rows]
        for place in reversed(range(len(proportions))):
            bounds[place] = min(bounds[place], bounds[place + 1] - 1)
        if bounds[0] < 1:
            raise InputError(f"{rows} rows are too few for the shares {proportions}")
        return whole._cut([0, *bounds])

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
        return DatasetPipeline(windows, self._options, self._origin)

    def repeat(self, times: int | None = None) -> "DatasetPipeline":
        """A pipeline of that many epochs, or of endless ones, with all blocks in one window."""
        return DatasetPipeline(self._plan.repeat(times), self._options, self._origin)

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            raise AttributeError(explanation(f"troupe.data.Dataset.{name}"), name=name)

    def __bool__(self) -> bool:
        return True

    def __len__(self) -> int:
        raise AttributeError("a dataset has no len(), since counting may run it: call count()")

    def __iter__(self) -> Iterator[Any]:
        raise TypeError("a dataset is read with iter_rows() or iter_batches()")

    def _then(self, plan: _core.Dataset) -> "Dataset":
        return Dataset(plan, self._options, self._origin)

    def _with(self, plan: _core.Dataset, others: Iterable["Dataset"]) -> "Dataset":
        return Dataset(plan, self._options, self._origin.joined(each._origin for each in others))

    def _stored(self, plan: _core.Dataset) -> "MaterializedDataset":
        return MaterializedDataset(plan, self._options, self._origin.but(holds_rows=True, error_counters=()))

    def _cut(self, bounds: list[int]) -> list["Dataset"]:
        return [self._stored(self._plan.slice(first, last)) for first, last in itertools.pairwise(bounds)]

    def _of_each_block(self, measure: Callable[[_core.Batch], int]) -> list[int]:
        def measure_block(batch: _core.Batch) -> _core.Batch:
            return _core.Batch({"amount": column_of_cells("amount", [measure(batch)])})

        return [row["amount"] for row in self._map_whole(measure_block).iter_rows()]

    def _refs(self, form: str) -> list[Any]:
        return [_objects.put(each) for each in self.iter_batches(batch_size=None, batch_format=form)]

    def _for_files(self, options: dict[str, Any]) -> "Dataset":
        super()._for_files(options)
        least, older, most = (options.pop(f"{each}_rows_per_file", None) for each in ("min", "num", "max"))
        least = least or older
        if not (least or most):
            return self
        if least and most and least > most:
            raise InputError(f"a file cannot have from {least} to {most} rows")
        if most:
            return self.repartition(target_num_rows_per_block=most, strict=True)
        whole = self.materialize()
        return whole.repartition(max(1, min(whole.num_blocks(), whole.count() // least)))


class MaterializedDataset(Dataset):
    """Its rows are in memory, so reading it again computes nothing."""


def keep_group(rows: _core.Batch) -> _core.Batch:
    return rows


def total_in(totals: Dataset) -> Any:
    """One column's total is given bare."""
    row = next(iter(totals.take(1)), None)
    return next(iter(row.values())) if row and len(row) == 1 else row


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

    def split(self, n: int, *, equal: bool = False, locality_hints: Any = None) -> list[DataIterator]:
        """The same as `streaming_split`."""
        return self.streaming_split(n, equal=equal)

    def iter_datasets(self) -> Iterator[Dataset]:
        """The windows of one epoch after another, each materialised."""
        windows = _core.WindowIterator(self._to_run())
        while (window := next(windows, None)) is not None:
            yield MaterializedDataset(window, None, self._origin.but(holds_rows=True, error_counters=()))


def window_from(function: Callable[[], Dataset]) -> _core.Dataset:
    window = function() if callable(function) else None
    if not isinstance(window, Dataset):
        raise TypeError(f"from_iterable takes functions that return a Dataset, unlike {function!r:.60}")
    return window._plan
