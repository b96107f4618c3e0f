"""What datasets and pipelines share: an immutable plan, which runs anew each time it is read."""

import enum
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, Self, TypeVar, cast

from troupe import _core, _options
from troupe._drawing import Drawable, Report
from troupe._options import Options, flag, text, whole
from troupe.data import _maps
from troupe.data._batches import Row, column_from, format_named, without_whole_values
from troupe.data._cells import rows_of
from troupe.data._frames import aligned, to_pandas
from troupe.data._iteration import DataIterator, Epoch, Readable, epochs_of
from troupe.data.expressions import Expr, parsed
from troupe.exceptions import InputError

Plan = TypeVar("Plan", _core.Dataset, _core.Pipeline)
Function = Callable[..., Any]
Place = str | os.PathLike[str]

ALL_ROWS = 2**63 - 1
RUN: _options.Table = {
    "seed": ("seed", whole),
    "budget_bytes": ("budget_bytes", whole),
    "disable": ("disable", lambda names: names_in(names)),
    "progress": ("progress", flag),
}


class SaveMode(enum.StrEnum):
    """What a writer does if its folder exists."""

    APPEND = "append"
    OVERWRITE = "overwrite"
    IGNORE = "ignore"
    ERROR = "error"


OUTPUT: _options.Table = {
    "mode": ("mode", _options.one_of(*SaveMode)),
    "partition_cols": ("partition_cols", lambda names: names_in(names)),
    "compression": ("compression", lambda name: text(name).lower()),
}
CSV_OUTPUT: _options.Table = {
    **OUTPUT,
    "separator": ("separator", ord),
    "guard_formulas": ("guard_formulas", flag),
}
COLUMNAR_OUTPUT: _options.Table = {
    **OUTPUT,
    "compression_level": ("compression_level", whole),
    "row_group_size": ("row_group_rows", whole),
}


class Schema(NamedTuple):
    names: list[str]
    types: list[str]


def names_in(given: str | Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else [text(each) for each in given]


class Planned(Readable, Drawable, Generic[Plan]):
    def __init__(self, plan: Plan, options: Options | None = None) -> None:
        self._plan: Plan = plan
        self._options = options or {}

    def map(self, fn: Function, **options: Any) -> Self:
        """Replaces each row with `fn(row)`. A class is constructed once in each actor of a pool."""
        return self._then(self._plan.map(*_maps.map_for(fn, _maps.ROWS, options)))

    def filter(
        self, fn: Function | Expr | None = None, *, expr: Expr | str | None = None, **options: Any
    ) -> Self:
        """Keeps the rows for which it is true. Readers skip what an expression cannot match."""
        if (fn is None) == (expr is None):
            raise InputError("filter takes either a function of a row or an expression")
        condition = parsed(expr) if isinstance(expr, str) else fn if expr is None else expr
        if not isinstance(condition, Expr):
            return self._then(
                self._plan.map(*_maps.map_for(cast(Function, condition), _maps.FILTER, options))
            )
        _options.refuse("a filter with an expression", options)
        return self._then(self._plan.filter(condition._core))

    def with_column(self, column_name: str, expr: Expr) -> Self:
        """With one more column, or with that one replaced."""
        if not isinstance(expr, Expr):
            raise TypeError(f"with_column takes an expression, such as col('a') + 1, not {expr!r:.60}")
        return self._then(self._plan.with_column(column_name, expr._core))

    def random_sample(self, fraction: float, *, seed: int | None = None) -> Self:
        """Keeps each row with that probability."""
        return self._then(self._plan.random_sample(fraction, {"seed": seed}))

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
            columns = batch.columns()
            cells = aligned(fn(convert(batch, True)), len(batch))
            return _core.Batch(columns | {col: column_from(col, cells, columns.get(col), False)})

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
        return rows_of(self._plan.take(limit))

    def take_all(self) -> list[Row]:
        return list(self.iter_rows())

    def take_batch(self, batch_size: int = 20, *, batch_format: str | None = "default") -> Any:
        return format_named(batch_format)(self._plan.take(batch_size), True)

    def show(self, limit: int = 20) -> None:
        for row in self.take(limit):
            print(row)

    def schema(self) -> Schema:
        """Runs the plan as far as its first row, unless the columns are known."""
        known = self._plan.no_rows()
        columns = (self._plan.take(1) if known is None else known).columns()
        return Schema(list(columns), [each.type for each in columns.values()])

    def columns(self) -> list[str]:
        return self.schema().names

    def to_pandas(self) -> Any:
        return to_pandas(self._plan.take(ALL_ROWS))

    def iter_epochs(self, max_epoch: int = -1, *, position: str | None = None) -> Iterator[Epoch]:
        """Without `repeat` there is one. From a `position`, the first is the rest of its epoch."""
        return epochs_of(self._plan, max_epoch, position)

    def streaming_split(self, n: int, *, equal: bool = False) -> list[DataIterator]:
        """Splits each epoch's rows among `n` readers, which share one run and must all read."""
        return [DataIterator(each) for each in self._plan.split(n, equal)]

    def write_csv(self, path: Place, **options: Any) -> None:
        """A path with the format's extension is one file. Any other is a folder, which gets new files."""
        self._typed().write_csv(os.fspath(path), _options.translated("write_csv", options, CSV_OUTPUT))

    def write_json(self, path: Place, **options: Any) -> None:
        """As JSON Lines."""
        self._typed().write_jsonl(os.fspath(path), _options.translated("write_json", options, OUTPUT))

    def write_numpy(self, path: Place, *, column: str = "", **options: Any) -> None:
        self._plan.write_npy(os.fspath(path), column, _options.translated("write_numpy", options, OUTPUT))

    def write_parquet(self, path: Place, **options: Any) -> None:
        self._typed().write_parquet(os.fspath(path), columnar_options("write_parquet", options))

    def write_arrow(self, path: Place, **options: Any) -> None:
        """In Arrow's own file format, which is also known as Feather."""
        self._typed().write_arrow(os.fspath(path), columnar_options("write_arrow", options))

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

    def _typed(self) -> Plan:
        """The plan for a writer, which takes no whole values."""
        known = self._plan.no_rows()
        if known is not None and all(each.type != "value" for each in known.columns().values()):
            return self._plan
        return self._plan.before_writing(_maps.map_for(without_whole_values, _maps.BATCHES, {})[0])

    def _subject(self) -> Plan:
        return self._plan

    def _open(self, options: Options, seed: int | None) -> _core.BatchIterator:
        return (self if seed is None else self.with_options(seed=seed))._plan.iter_batches(options)


def columnar_options(what: str, given: dict[str, Any]) -> Options:
    # As in pyarrow, `None` means no compression.
    if given.get("compression", "") is None:
        given["compression"] = "none"
    return _options.translated(what, given, COLUMNAR_OUTPUT)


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
