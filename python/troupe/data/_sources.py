"""Datasets of numbers, of what is in memory, and of what functions give."""

import builtins
import inspect
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from troupe import _cluster, _core, _objects, _options
from troupe._options import whole
from troupe.data._batches import from_rows, from_table
from troupe.data._cells import cells_of
from troupe.data._dataset import Dataset, MaterializedDataset, on_this_node, united
from troupe.data._origins import Origin
from troupe.data.datasource import Datasource

BLOCKS: _options.Table = {
    "override_num_blocks": ("blocks", whole),
    "parallelism": ("blocks", whole),
    **_options.noticed("concurrency", "a source runs only as far ahead as its reader allows"),
}


def started(plan: _core.Dataset, **about: Any) -> Dataset:
    """Under a copy of the current `DataContext`."""
    origin = Origin(**about)
    options = origin.context._run_options()
    return Dataset(plan.with_options(options) if options else plan, options, origin)


def in_blocks(rows: Dataset, blocks: int) -> Dataset:
    return rows if blocks == -1 else rows.repartition(blocks)


def blocks_wanted(what: str, options: dict[str, Any]) -> int:
    return int(_options.translated(what, options, BLOCKS).get("blocks", -1))


def held(plan: _core.Dataset, blocks: int = -1) -> MaterializedDataset:
    rows = in_blocks(started(plan, holds_rows=True), blocks)
    return rows._stored(rows._plan)


def range(n: int, **options: Any) -> Dataset:
    """The numbers below `n`, in the column `id`."""
    blocks = blocks_wanted("range", options)
    return in_blocks(started(_core.range(n)), blocks)


def range_tensor(n: int, *, shape: tuple[int, ...] = (1,), **options: Any) -> Dataset:
    """For each number below `n` an array full of it, in the column `data`."""

    def fill(batch: dict[str, Any]) -> dict[str, Any]:
        return {"data": np.multiply.outer(batch["id"], np.ones(shape, np.int64))}

    # A block must fit in a store, however few were asked for.
    needed = min(n, -(-n * int(np.prod(shape)) * 8 // (32 << 20)))
    rows = range(n, **options)
    return (rows.repartition(needed) if needed > rows.num_blocks() else rows).map_batches(fill)


def from_items(items: Iterable[Any], **options: Any) -> MaterializedDataset:
    """A dict is a row. Anything else is a row with the one column `item`."""
    blocks = blocks_wanted("from_items", options)
    return held(_core.from_batch(from_rows(list(items))), blocks)


def as_list(given: Any) -> list[Any]:
    return given if isinstance(given, list) else [given]


def from_tables(what: str, tables: Any, options: dict[str, Any]) -> MaterializedDataset:
    blocks = blocks_wanted(what, options)
    batches = [from_table(each, copies=True) for each in as_list(tables)]
    return held(_core.from_batch(_core.Batch.joined(batches)), blocks)


def from_numpy(ndarrays: Any, **options: Any) -> MaterializedDataset:
    """A row for each index of the first dimension, in the column `data`. A dict names the columns."""
    tables = [each if isinstance(each, dict) else {"data": each} for each in as_list(ndarrays)]
    return from_tables("from_numpy", tables, options)


def from_pandas(dfs: Any, **options: Any) -> MaterializedDataset:
    return from_tables("from_pandas", dfs, options)


def from_arrow(tables: Any, **options: Any) -> MaterializedDataset:
    return from_tables("from_arrow", tables, options)


def from_blocks(blocks: Sequence[Any]) -> MaterializedDataset:
    """A block for each Arrow table or data frame."""
    plans = [_core.from_batch(from_table(each, copies=True)).repartition(1) for each in blocks]
    return held(united(plans)) if plans else from_items([])


def from_torch(dataset: Any, local_read: bool = False) -> MaterializedDataset:
    """Reads all of a dataset of PyTorch in this process, into the column `item`."""
    is_indexed = hasattr(dataset, "__len__") and not hasattr(dataset, "__iter__")
    items = (dataset[i] for i in builtins.range(len(dataset))) if is_indexed else dataset
    return from_items({"item": each} for each in items)


def from_calls(calls: Sequence[Callable[[], Iterable[Any]]], options: dict[str, Any]) -> Dataset:
    """A block for each function, of the tables that it gives in a worker."""

    def read(numbers: _core.Batch) -> _core.Batch:
        tables = (table for number in cells_of(numbers.columns()["id"]) for table in calls[number]())
        return _core.Batch.joined([from_table(each, copies=True) for each in tables])

    return range(len(calls), override_num_blocks=max(1, len(calls)))._map_whole(read, options)


def from_refs(refs: Any) -> MaterializedDataset:
    def reading(ref: Any) -> Callable[[], list[Any]]:
        if not isinstance(ref, _core.ObjectRef):
            raise TypeError(f"give a ref or a list of refs, not {ref!r:.60}")
        return lambda: [_objects.get(ref)]

    return from_calls([reading(each) for each in as_list(refs)], {}).materialize()


def from_numpy_refs(ndarrays: Any) -> MaterializedDataset:
    """A block for each ref to an array, in the column `data`."""
    return from_refs(ndarrays)


def from_pandas_refs(dfs: Any) -> MaterializedDataset:
    """A block for each ref to a data frame."""
    return from_refs(dfs)


def from_arrow_refs(tables: Any) -> MaterializedDataset:
    """A block for each ref to an Arrow table."""
    return from_refs(tables)


RESERVATIONS = (
    "num_cpus",
    "num_gpus",
    "memory",
    "resources",
    "accelerator_type",
    "label_selector",
    "fallback_strategy",
    "runtime_env",
    "ray_remote_args",
)
FOR_MAP = (*RESERVATIONS, "max_calls", "concurrency", "compute")


def read_datasource(
    datasource: Datasource, *, parallelism: int = -1, override_num_blocks: int | None = None, **options: Any
) -> Dataset:
    """A block for each of its tasks. Options that are not a map's go to `prepare_read`."""
    for_map = {name: options.pop(name) for name in FOR_MAP if name in options}
    count = override_num_blocks or parallelism
    count = count if count > 0 else max(8, 2 * int(_cluster.cluster_resources().get("CPU", 1)))
    if hasattr(datasource, "prepare_read"):
        tasks = datasource.prepare_read(count, **options)
    else:
        _options.refuse("read_datasource", options, FOR_MAP)
        offered = {"per_task_row_limit": None, "data_context": Origin().context}
        taken = inspect.signature(datasource.get_read_tasks).parameters
        tasks = datasource.get_read_tasks(count, **{name: offered[name] for name in offered if name in taken})
    return from_calls(tasks, for_map | ({} if datasource.supports_distributed_reads else on_this_node()))
