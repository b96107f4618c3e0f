"""What datasets and pipelines share: an immutable plan, which runs anew each time it is read."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Generic, NamedTuple, Self, TypeVar

from troupe import _core, _options
from troupe._drawing import Drawable, Report
from troupe._options import Options, flag, text, whole
from troupe.data import _maps
from troupe.data._batches import Row, format_named, to_pandas, to_rows
from troupe.data._columns import column_of
from troupe.data._iteration import DataIterator, Epoch, Readable, epochs_of
from troupe.exceptions import InputError

Plan = TypeVar("Plan", _core.Dataset, _core.Pipeline)
Function = Callable[..., Any]
Place = str | os.PathLike[str]

ALL_ROWS = 2**62
RUN: _options.Table = {
    "seed": ("seed", whole),
    "budget_bytes": ("budget_bytes", whole),
    "disable": ("disable", lambda names: names_in(names)),
    "progress": ("progress", flag),
}
CSV_OUTPUT: _options.Table = {"separator": ("separator", ord), "guard_formulas": ("guard_formulas", flag)}


class Schema(NamedTuple):
    names: list[str]
    types: list[str]


def names_in(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else [text(each) for each in given]


def file_at(path: Place) -> str:
    """A path without an extension is a folder, as it is for Ray."""
    if not Path(path).suffix:
        Path(path).mkdir(parents=True, exist_ok=True)
    return os.fspath(path)


class Planned(Readable, Drawable, Generic[Plan]):
    def __init__(self, plan: Plan, options: Options | None = None) -> None:
        self._plan: Plan = plan
        self._options = options or {}

    def map(self, fn: Function, **options: Any) -> Self:
        """Replaces each row with `fn(row)`. A class is constructed once in each actor of a pool."""
        return self._then(self._plan.map(*_maps.map_for(fn, _maps.ROWS, options)))

    def filter(self, fn: Function | None = None, *, expr: str | None = None, **options: Any) -> Self:
        _options.refuse("filter", {"expr": expr})
        if fn is None:
            raise TypeError("filter takes a function of a row")
        return self._then(self._plan.map(*_maps.map_for(fn, _maps.FILTER, options)))

    def flat_map(self, fn: Function, **options: Any) -> Self:
        return self._then(self._plan.map(*_maps.map_for(fn, _maps.FLAT, options)))

    def map_batches(
        self,
        fn: Function,
        *,
        batch_size: int | None = None,
        batch_format: str | None = "default",
        zero_copy_batch: bool = False,
        **options: Any,
    ) -> Self:
        """Replaces each batch with `fn`'s. A result that is no table is one row of the column `value`."""
        form = format_named(batch_format), not zero_copy_batch
        return self._then(self._plan.map(*_maps.map_for(fn, _maps.BATCHES, options, form, batch_size)))

    def select_columns(self, cols: str | Sequence[str]) -> Self:
        return self._then(self._plan.select(names_in(cols)))

    def drop_columns(self, cols: str | Sequence[str]) -> Self:
        names = names_in(cols)

        def drop_columns(batch: _core.Batch) -> _core.Batch:
            return _core.Batch(
                {name: each for name, each in having(batch, names).items() if name not in names}
            )

        return self._map_whole(drop_columns)

    def rename_columns(self, names: Mapping[str, str]) -> Self:
        def rename_columns(batch: _core.Batch) -> _core.Batch:
            columns = having(batch, list(names))
            renamed = {names.get(name, name): each for name, each in columns.items()}
            if len(renamed) < len(columns):
                raise InputError(f"renaming {list(columns)} by {dict(names)} gives two columns one name")
            return _core.Batch(renamed)

        return self._map_whole(rename_columns)

    def add_column(self, col: str, fn: Function, *, batch_format: str | None = "pandas") -> Self:
        convert = format_named(batch_format)

        def add_column(batch: _core.Batch) -> _core.Batch:
            return _core.Batch(batch.columns() | {col: column_of(col, fn(convert(batch, True)))})

        return self._map_whole(add_column)

    def limit(self, limit: int) -> Self:
        """The first rows. After `repeat`, of each epoch."""
        return self._then(self._plan.limit(limit))

    def with_options(self, **options: Any) -> Self:
        """Sets `seed`, `budget_bytes`, `disable` or `progress` for the whole plan, and those built on it."""
        chosen = self._options | _options.translated("a plan", options, RUN)
        return type(self)(self._plan.with_options(chosen), chosen)

    def count(self) -> int:
        return self._plan.count()

    def take(self, limit: int = 20) -> list[Row]:
        return to_rows(self._plan.take(limit))

    def take_all(self) -> list[Row]:
        return list(self.iter_rows())

    def take_batch(self, batch_size: int = 20, *, batch_format: str | None = "default") -> Any:
        return format_named(batch_format)(self._plan.take(batch_size), True)

    def show(self, limit: int = 20) -> None:
        for row in self.take(limit):
            print(row)

    def schema(self) -> Schema:
        """Runs the plan as far as its first row."""
        columns = self._plan.take(1).columns()
        return Schema(list(columns), [each.type for each in columns.values()])

    def columns(self) -> list[str]:
        return self.schema().names

    def to_pandas(self) -> Any:
        return to_pandas(self._plan.take(ALL_ROWS))

    def iter_epochs(self, max_epoch: int = -1, *, position: str | None = None) -> Iterator[Epoch]:
        """Without `repeat` there is one. From a `position`, the first is the rest of its epoch."""
        return epochs_of(self._plan, max_epoch, position)

    def streaming_split(self, n: int, *, equal: bool = False) -> list[DataIterator]:
        """Deals the rows of each epoch out among `n` readers, which share one run and must all read."""
        return [DataIterator(each) for each in self._plan.split(n, equal)]

    def write_csv(self, path: Place, **options: Any) -> None:
        checked = _options.translated("write_csv", options, CSV_OUTPUT)
        self._plan.write_csv(file_at(path), checked)

    def write_json(self, path: Place) -> None:
        """As JSON Lines."""
        self._plan.write_jsonl(file_at(path))

    def write_numpy(self, path: Place, *, column: str = "") -> None:
        self._plan.write_npy(file_at(path), column)

    def write_parquet(self, path: Place, **options: Any) -> None:
        """The options are those of pyarrow's `ParquetWriter`."""
        from troupe.data._parquet import write_parquet

        _options.refuse("write_parquet", {"partition_cols": options.pop("partition_cols", None)})

        write_parquet(
            self.iter_batches(batch_size=1 << 17, batch_format="pyarrow"), Path(file_at(path)), options
        )

    def stats(self) -> Report:
        """Of the latest run, so far."""
        return Report(*self._plan.stats())

    def report(self) -> Report:
        """What the passes do to the plan."""
        return Report(*self._plan.report())

    def __repr__(self) -> str:
        return str(self._plan)

    def _then(self, plan: Plan) -> Self:
        return type(self)(plan, self._options)

    def _map_whole(self, function: Callable[[_core.Batch], _core.Batch]) -> Self:
        return self._then(self._plan.map(*_maps.map_for(function, _maps.BATCHES, {})))

    def _subject(self) -> Plan:
        return self._plan

    def _open(self, options: Options, seed: int | None) -> _core.BatchIterator:
        return (self if seed is None else self.with_options(seed=seed))._plan.iter_batches(options)


def having(batch: _core.Batch, names: list[str]) -> dict[str, _core.Column]:
    columns = batch.columns()
    if missing := [name for name in names if name not in columns]:
        raise InputError(f"there is no column {missing[0]!r}, only {list(columns)}")
    return columns


def sort_keys(key: str | Sequence[str], descending: bool | Sequence[bool]) -> list[tuple[str, bool]]:
    names = names_in(key)
    orders = [descending] * len(names) if isinstance(descending, bool) else list(descending)
    if len(orders) != len(names):
        raise InputError(f"sort has {len(names)} keys, but {len(orders)} values of descending")
    return list(zip(names, orders, strict=True))
