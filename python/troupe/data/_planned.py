"""What datasets and pipelines share: an immutable plan, which runs anew each time it is read."""

import enum
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Generic, Literal, Self, TypeVar

import numpy as np

from troupe import _core, _objects, _options
from troupe._drawing import Drawable, Report
from troupe._options import Options, flag, text, whole
from troupe.data import _maps
from troupe.data._batches import Format, Row, column_from, format_named, without_whole_values
from troupe.data._cells import rows_of
from troupe.data._frames import aligned, to_pandas
from troupe.data._iteration import DataIterator, Epoch, Readable, epochs_of
from troupe.data._listing import local_only, located
from troupe.data._origins import Origin
from troupe.data._recovery import new_error_counter
from troupe.data._schemas import Schema
from troupe.data.context import DataContext
from troupe.data.exceptions import MissingColumnError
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
    "filesystem": ("", local_only),
    **_options.ignored("try_create_dir"),
    **_options.noticed("concurrency", "each block is written by the task that makes it"),
    **_options.noticed("ray_remote_args", "each block is written by the task that makes it", {}),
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


class Stats(Report):
    """Can be searched like its text."""

    def __contains__(self, part: str) -> bool:
        return part in repr(self)


def names_in(given: str | Sequence[str]) -> list[str]:
    if not isinstance(given, Iterable):
        raise _options.InputTypeError(f"columns are a name or a list of names, unlike {given!r:.60}")
    names = [given] if isinstance(given, str) else list(given)
    if not all(isinstance(each, str) for each in names):
        raise InputError(f"columns are named by strings, unlike {given!r:.60}")
    return names


class Planned(Readable, Drawable, Generic[Plan]):
    def __init__(self, plan: Plan, options: Options | None = None, origin: Origin | None = None) -> None:
        self._plan: Plan = plan
        self._options = options or {}
        self._origin = origin or Origin()

    @property
    def context(self) -> DataContext:
        """Its source's copy. A change applies to the maps that are added afterwards."""
        return self._origin.context

    def map(self, fn: Function, **options: Any) -> Self:
        """Replaces each row with `fn(row)`. A class is constructed once in each actor of a pool."""
        return self._mapped(fn, _maps.ROWS, options)

    def filter(
        self, fn: Function | Expr | None = None, *, expr: Expr | str | None = None, **options: Any
    ) -> Self:
        """Keeps the rows for which it is true. Readers skip what an expression cannot match."""
        if (fn is None) == (expr is None):
            raise InputError("filter takes either a function of a row or an expression")
        condition = parsed(expr) if isinstance(expr, str) else fn if expr is None else expr
        if not isinstance(condition, Expr):
            if not callable(condition):
                raise InputError(f"filter takes a function, or text as expr=, not {condition!r:.60}")
            return self._mapped(condition, _maps.FILTER, options)
        check_unused("a filter with an expression", options)
        return self._then(self._plan.filter(condition._core))

    def with_column(self, column_name: str, expr: Expr, **options: Any) -> Self:
        """With one more column, or with that one replaced."""
        if not isinstance(expr, Expr):
            raise TypeError(f"with_column takes an expression, such as col('a') + 1, not {expr!r:.60}")
        check_unused("with_column", options)
        return self._then(self._plan.with_column(column_name, expr._core))

    def random_sample(self, fraction: float, *, seed: int | None = None) -> Self:
        """Keeps each row with that probability."""
        return self._then(self._plan.random_sample(fraction, {"seed": seed}))

    def flat_map(self, fn: Function, **options: Any) -> Self:
        return self._mapped(fn, _maps.FLAT, options)

    def map_batches(
        self,
        fn: Function,
        *,
        batch_size: int | Literal["auto", "default"] | None = None,
        batch_format: str | None = "default",
        zero_copy_batch: bool = False,
        **options: Any,
    ) -> Self:
        """Replaces each batch with `fn`'s. A result that is no table is one row of the column `value`."""
        if batch_size == "default":
            warnings.warn(
                "batch_size='default' is deprecated: it means 1024", DeprecationWarning, stacklevel=2
            )
        size = 1024 if batch_size == "default" else None if batch_size == "auto" else batch_size
        return self._mapped(
            fn, _maps.BATCHES, options, (format_named(batch_format), not zero_copy_batch), size
        )

    def select_columns(self, cols: str | Sequence[str], **options: Any) -> Self:
        check_unused("select_columns", options)
        return self._then(self._having(names_in(cols))._plan.select(names_in(cols)))

    def drop_columns(self, cols: str | Sequence[str], **options: Any) -> Self:
        names = names_in(cols)
        if len(set(names)) < len(names):
            raise InputError(f"drop_columns has a column twice in {names}")

        def drop_columns(batch: _core.Batch) -> _core.Batch:
            return _core.Batch(
                {name: each for name, each in having(batch, names).items() if name not in names}
            )

        return self._having(names)._map_whole(drop_columns, options)

    def rename_columns(self, names: Mapping[str, str] | Sequence[str], **options: Any) -> Self:
        """By a dict from old names to new ones, or a list with a name for each column."""
        new = names_in(list(names.values()) if isinstance(names, Mapping) else names)
        old = names_in(list(names)) if isinstance(names, Mapping) else self.columns() or []
        if not new or len(new) != len(old) or len(set(new)) < len(new):
            raise InputError(f"rename_columns needs a different name for each of {old}, unlike {new}")
        changes = dict(zip(old, new, strict=True))

        def rename_columns(batch: _core.Batch) -> _core.Batch:
            columns = having(batch, old)
            renamed = {changes.get(name, name): each for name, each in columns.items()}
            if len(renamed) < len(columns):
                raise InputError(f"renaming {list(columns)} by {changes} gives two columns one name")
            return _core.Batch(renamed)

        return self._having(old)._map_whole(rename_columns, options)

    def add_column(
        self, col: str, fn: Function, *, batch_format: str | None = "pandas", **options: Any
    ) -> Self:
        """`fn` gives the cells for a batch, or one value for all its rows."""
        if not callable(fn):
            raise InputError(f"add_column takes a function of a batch, not {fn!r:.60}")
        convert = format_named(batch_format)

        def add_column(batch: _core.Batch) -> _core.Batch:
            columns = batch.columns()
            cells = aligned(fn(convert(batch, True)), len(batch))
            cells = [cells] * len(batch) if np.isscalar(cells) else cells
            made = _core.Batch(columns | {col: column_from(col, cells, columns.get(col), False)})
            # No other column is left to disagree if this one replaces the only one.
            if len(made) != len(batch):
                raise InputError(f"add_column got {len(made)} cells for {len(batch)} rows")
            return made

        return self._mapped(add_column, _maps.BATCHES, options)

    def limit(self, limit: int) -> Self:
        """The first rows. After `repeat`, of each epoch."""
        return self._then(self._plan.limit(limit))

    def with_options(self, **options: Any) -> Self:
        """Sets `seed`, `budget_bytes`, `disable` or `progress` for the whole plan, and those built on it."""
        chosen = self._options | _options.translated("a plan", options, RUN)
        return type(self)(self._plan.with_options(chosen), chosen, self._origin)

    def count(self) -> int:
        return self._to_run().count()

    def take(self, limit: int = 20) -> list[Row]:
        return rows_of(self._to_run().take(limit))

    def take_all(self, limit: int | None = None) -> list[Row]:
        """More rows than `limit` are an error."""
        return list(self.iter_rows()) if limit is None else rows_of(self._at_most(limit))

    def take_batch(self, batch_size: int = 20, *, batch_format: str | None = "default") -> Any:
        convert, rows = format_named(batch_format), self._to_run().take(batch_size)
        if batch_size and not len(rows):
            raise InputError("there are no rows to take a batch of")
        return convert(rows, True)

    def show(self, limit: int = 20) -> None:
        for row in self.take(limit):
            print(row)

    def schema(self, fetch_if_missing: bool = True) -> Schema | None:
        """Runs the plan as far as its first row, unless the columns are known. `None` if there are none."""
        rows = self._plan.no_rows()
        rows = self._to_run().take(1) if rows is None and fetch_if_missing else rows
        return Schema(rows) if rows is not None and rows.columns() else None

    def columns(self, fetch_if_missing: bool = True) -> list[str] | None:
        schema = self.schema(fetch_if_missing)
        return schema.names if schema else None

    def to_pandas(self, limit: int | None = None) -> Any:
        """More rows than `limit` are an error."""
        return to_pandas(self._to_run().take(ALL_ROWS) if limit is None else self._at_most(limit))

    def iter_epochs(self, max_epoch: int = -1, *, position: str | None = None) -> Iterator[Epoch]:
        """Without `repeat` there is one. From a `position`, the first is the rest of its epoch."""
        return epochs_of(self._to_run(), max_epoch, position)

    def streaming_split(
        self, n: int, *, equal: bool = False, locality_hints: Any = None
    ) -> list[DataIterator]:
        """Splits each epoch's rows among `n` readers, which share one run and must all read."""
        return [DataIterator(each) for each in self._to_run().split(n, equal)]

    def write_csv(self, path: Place, **options: Any) -> None:
        """A path with the format's extension is one file. Any other is a folder, which gets new files."""
        self._for_files(options)._typed().write_csv(
            located(path), _options.translated("write_csv", options, CSV_OUTPUT)
        )

    def write_json(self, path: Place, **options: Any) -> None:
        """As JSON Lines."""
        self._for_files(options)._typed().write_jsonl(
            located(path), _options.translated("write_json", options, OUTPUT)
        )

    def write_numpy(self, path: Place, *, column: str = "", **options: Any) -> None:
        rows = self._for_files(options)
        plan = (rows.select_columns(column) if column else rows)._typed()
        plan.write_npy(located(path), column, _options.translated("write_numpy", options, OUTPUT))

    def write_parquet(self, path: Place, **options: Any) -> None:
        options |= (options.pop("arrow_parquet_args_fn", None) or dict)()
        self._for_files(options)._typed().write_parquet(
            located(path), columnar_options("write_parquet", options)
        )

    def write_arrow(self, path: Place, **options: Any) -> None:
        """In Arrow's own file format, which is also known as Feather."""
        self._for_files(options)._typed().write_arrow(located(path), columnar_options("write_arrow", options))

    def stats(self) -> Stats:
        """Of the latest run, so far."""
        return Stats(*self._plan.stats())

    def explain(self) -> None:
        print(self.report())

    def report(self) -> Report:
        """What the passes do to the plan."""
        return Report(*self._plan.report())

    def __repr__(self) -> str:
        return str(self._plan)

    def _then(self, plan: Plan) -> Self:
        return type(self)(plan, self._options, self._origin)

    def _to_run(self) -> Plan:
        """Each run may leave out `max_errored_blocks` anew."""
        for counter in self._origin.error_counters:
            _objects.get(counter.reset.remote())
        return self._plan

    def _with_error_counter(self) -> Self:
        if self.context.max_errored_blocks <= 0 or self._origin.error_counters:
            return self
        return type(self)(self._plan, self._options, self._origin.but(error_counters=(new_error_counter(),)))

    def _mapped(
        self,
        fn: Function,
        kind: int,
        options: dict[str, Any],
        form: tuple[Format, bool] | None = None,
        batch_size: int | None = None,
    ) -> Self:
        rows = self._with_error_counter()
        return rows._then(
            rows._plan.map(*_maps.map_for(fn, kind, options, form, batch_size, False, rows._origin))
        )

    def _map_whole(
        self, function: Callable[[_core.Batch], _core.Batch], options: dict[str, Any] | None = None
    ) -> Self:
        return self._then(self._plan.map(*_maps.map_for(function, _maps.BATCHES, options or {})))

    def _having(self, names: list[str]) -> Self:
        """Raises at once if a column is known to be missing."""
        if (known := self._plan.no_rows()) is not None and known.columns():
            having(known, names)
        return self

    def _at_most(self, limit: int) -> _core.Batch:
        rows = self._to_run().take(limit + 1)
        if len(rows) > limit:
            raise InputError(f"there are more rows than the limit of {limit}")
        return rows

    def _for_files(self, options: dict[str, Any]) -> Self:
        """With a block for each file. Takes the options that decide this out of `options`."""
        options |= options.pop("arrow_open_stream_args", None) or {}
        return self

    def _typed(self) -> Plan:
        """The plan for a writer, which takes no whole values."""
        known = self._plan.no_rows()
        if known is not None and all(each.type != "value" for each in known.columns().values()):
            return self._to_run()
        return self._to_run().before_writing(_maps.map_for(without_whole_values, _maps.BATCHES, {})[0])

    def _subject(self) -> Plan:
        return self._plan

    def _open(self, options: Options, seed: int | None) -> _core.BatchIterator:
        return (self if seed is None else self.with_options(seed=seed))._to_run().iter_batches(options)


def check_unused(what: str, options: dict[str, Any]) -> None:
    """Expressions run no code of the user's, so they need none of what a map reserves."""
    _options.translated(
        what, options, _options.ignored(*_maps.REMOTE, "compute", "concurrency", "ray_remote_args")
    )


def columnar_options(what: str, given: dict[str, Any]) -> Options:
    # As in pyarrow, `None` means no compression.
    if given.get("compression", "") is None:
        given["compression"] = "none"
    return _options.translated(what, given, COLUMNAR_OUTPUT)


def having(batch: _core.Batch, names: list[str]) -> dict[str, _core.Column]:
    columns = batch.columns()
    if missing := [name for name in names if name not in columns]:
        raise MissingColumnError(f"there is no column {missing[0]!r}, only {list(columns)}")
    return columns


def sort_keys(key: str | Sequence[str], descending: bool | Sequence[bool]) -> list[tuple[str, bool]]:
    names = names_in(key)
    orders = [descending] * len(names) if isinstance(descending, bool) else list(descending)
    if len(orders) != len(names):
        raise InputError(f"sort has {len(names)} keys, but {len(orders)} values of descending")
    return list(zip(names, orders, strict=True))
