"""A user's function as the core's map, which takes a batch and gives one."""

import contextvars
import copy
import gc
import inspect
import sys
from collections.abc import Awaitable, Callable, Mapping
from types import AsyncGeneratorType, GeneratorType
from typing import Any, NamedTuple

from troupe import _call_options, _core, _objects, _options, _placement, _workers
from troupe._code import Shipped, name_of
from troupe._core import Batch, MapFrame
from troupe.data._batches import Format, from_rows, from_table, is_table
from troupe.data._cells import cells_of, zipped
from troupe.data._origins import Origin
from troupe.data._pools import pool_bounds
from troupe.data._recovery import Recovery
from troupe.data._relays import Relay
from troupe.data.context import DataContext
from troupe.exceptions import InputError, TaskCancelledError

# In the order of the core's `map_kind`.
BATCHES, ROWS, FILTER, FLAT = range(4)
SKIPPED = object()


class MapContext(NamedTuple):
    seed: int
    """Follows from the run's seed, the map, the epoch and the batch."""
    epoch: int


context: contextvars.ContextVar[MapContext] = contextvars.ContextVar("context")


def get_map_context() -> MapContext:
    """Inside a map, what makes its random draws repeatable."""
    found = context.get(None)
    if found is None:
        raise InputError("get_map_context works only inside a map")
    return found


def resolved(args: tuple[Any, ...], kwargs: dict[str, Any]) -> tuple[list[Any], dict[str, Any]]:
    """As for a task, a ref that is itself an argument stands for its value."""

    def value_of(given: Any) -> Any:
        return _objects.get(given) if isinstance(given, _core.ObjectRef) else given

    return [value_of(each) for each in args], {name: value_of(each) for name, each in kwargs.items()}


class Map:
    def __init__(
        self,
        function: Any,
        kind: int,
        form: tuple[Format, bool] | None,
        extra: dict[str, Any],
        recovery: Recovery,
    ) -> None:
        self.function = function
        self.kind = kind
        self.form = form
        self.extra = extra
        self.recovery = recovery
        self.arguments: tuple[list[Any], dict[str, Any]] | None = None
        self.owns_instance = False

    def construct(self) -> "Map":
        """Runs once in each actor of a pool. The worker keeps this map, so the instance gets a copy."""
        own = copy.copy(self)
        if isinstance(self.function, type):
            args, kwargs = resolved(self.extra.get("init_args", ()), self.extra.get("init_kwargs", {}))
            with DataContext.current(self.recovery.context):
                own.function, own.owns_instance = own.instance_of(args, kwargs), True
        return own

    def instance_of(self, args: list[Any], kwargs: dict[str, Any]) -> Any:
        return self.function(*args, **kwargs)

    def __del__(self) -> None:
        # Collect now, so that an instance in a reference cycle is finalised too.
        if self.owns_instance and sys.getrefcount(self.function) > 2:
            del self.function
            gc.collect()

    def call(self, given: Any) -> Any:
        if self.arguments is None:
            self.arguments = resolved(self.extra.get("args", ()), self.extra.get("kwargs", {}))
        return self.function(given, *self.arguments[0], **self.arguments[1])

    def __call__(self, batch: Batch, frame: MapFrame) -> Batch:
        with DataContext.current(self.recovery.context):
            return self.recovery.run(self.apply, batch, frame)

    def apply(self, batch: Batch, frame: MapFrame) -> Batch:
        context.set(MapContext(*frame.context))
        if self.kind == BATCHES:
            return self.function(batch) if self.form is None else self.map_batch(batch, frame, self.form)
        cells = {name: cells_of(column, False, True) for name, column in batch.columns().items()}
        results = self.map_rows(zipped(cells), frame)
        if self.kind == FILTER:
            return batch.where([each is not SKIPPED and bool(each) for each in results])
        results = [each for each in results if each is not SKIPPED]
        return from_rows(
            [row for rows in results for row in rows] if self.kind == FLAT else results, batch, cells
        )

    def map_batch(self, batch: Batch, frame: MapFrame, form: tuple[Format, bool]) -> Batch:
        result = self.call(form[0](batch, form[1]))
        # The function may fill the same arrays again for the next batch.
        if isinstance(result, GeneratorType):
            return Batch.joined([from_yielded(each, batch) for each in result])
        return from_table(result, batch, copies=self.extra["is_split"] or frame.skips_errors)

    def map_rows(self, rows: list[Any], frame: MapFrame) -> list[Any]:
        results = []
        for index, row in enumerate(rows):
            try:
                results.append(list(self.call(row)) if self.kind == FLAT else self.call(row))
            except Exception as cause:
                results.append(skipped(frame, index, cause))
        return results


def from_yielded(table: Any, given: Batch) -> Batch:
    if not is_table(table):
        raise InputError(f"a map must yield dicts of arrays, data frames or Arrow tables, not {table!r:.60}")
    return from_table(table, given, copies=True)


def skipped(frame: MapFrame, row: int, cause: Exception) -> object:
    if not frame.skips_errors or isinstance(cause, TaskCancelledError | MemoryError):
        frame.row = row if frame.row < 0 else frame.row
        raise cause
    frame.skip(row, f"{type(cause).__name__}: {cause}".encode(errors="replace").decode())
    return SKIPPED


class AsyncMap(Map):
    """Awaits several rows or batches at once, on one event loop that lives as long as the instance."""

    loop: Any = None

    def run(self, work: Any) -> Any:
        import asyncio

        self.loop = self.loop or asyncio.new_event_loop()
        return self.loop.run_until_complete(work)

    def instance_of(self, args: list[Any], kwargs: dict[str, Any]) -> Any:
        # A constructor may make a client that needs the running loop.
        async def construct() -> Any:
            return self.function(*args, **kwargs)

        return self.run(construct())

    def each(self, count: int, work: Callable[[int], Awaitable[Any]], usual_limit: int) -> list[Any]:
        import asyncio

        results: list[Any] = [None] * count
        indices = iter(range(count))

        async def take_turns() -> None:
            for index in indices:
                results[index] = await work(index)

        async def run_all() -> None:
            turns = [
                asyncio.create_task(take_turns())
                for _ in range(max(1, min(count, self.extra.get("at_once", usual_limit))))
            ]
            try:
                await asyncio.gather(*turns)
            finally:
                for each in turns:
                    each.cancel()
                await asyncio.wait(turns)

        self.run(run_all())
        return results

    def map_batch(self, batch: Batch, frame: MapFrame, form: tuple[Format, bool]) -> Batch:
        size, (seed, epoch) = frame.batch_size or len(batch), frame.context

        async def map_one(index: int) -> Batch:
            context.set(MapContext((seed + index) % 2**64, epoch))
            part = batch.slice(index * size, min(len(batch), (index + 1) * size))
            try:
                result = self.call(form[0](part, form[1]))
                if isinstance(result, AsyncGeneratorType):
                    return Batch.joined([from_yielded(each, part) async for each in result])
                return from_table(await result, part, copies=True)
            except Exception:
                frame.row = index * size if frame.row < 0 else frame.row
                raise

        return Batch.joined(self.each(-(-len(batch) // size), map_one, 4))

    def map_rows(self, rows: list[Any], frame: MapFrame) -> list[Any]:
        async def map_one(index: int) -> Any:
            try:
                result = self.call(rows[index])
                if not isinstance(result, AsyncGeneratorType):
                    return list(await result) if self.kind == FLAT else await result
                made = [each async for each in result]
                if self.kind != FLAT and len(made) != 1:
                    raise TypeError(f"a map of rows must give one result, not {len(made)}: use flat_map")
                return made if self.kind == FLAT else made[0]
            except Exception as cause:
                return skipped(frame, index, cause)

        return self.each(len(rows), map_one, 16)


OPTIONS: _options.Table = {
    **_call_options.RESOURCES,
    **_call_options.PLACEMENT,
    **_options.ignored("udf_modifying_row_count", "max_restarts", "name"),
    "max_calls": ("calls_max", _options.at_least(0)),
    "ray_remote_args_fn": ("more", _options.same),
    "retry_exceptions": ("retried", _call_options.retried),
    "max_retries": ("max_retries", _options.limit),
    "max_task_retries": ("max_retries", _options.limit),
    "concurrency": ("pool", pool_bounds),
    "compute": ("pool", pool_bounds),
    "max_concurrency": ("at_once", _options.whole),
    "fn_args": ("args", tuple),
    "fn_kwargs": ("kwargs", dict),
    "fn_constructor_args": ("init_args", tuple),
    "fn_constructor_kwargs": ("init_kwargs", dict),
    "on_error": ("on_error", _options.one_of("raise", "skip")),
    "errors_to": ("errors_to", _options.location),
}
EXTRA = ("args", "kwargs", "init_args", "init_kwargs", "at_once", "retried", "max_retries")
RESERVED = ("cpus", "gpus", "memory_bytes", "resources")
REMOTE = {*_call_options.RESOURCES, *_call_options.PLACEMENT, "max_calls"}


def with_defaults(given: Mapping[str, Any], settings: DataContext) -> dict[str, Any]:
    usual = {"label_selector": settings.execution_options.label_selector}
    if not isinstance(settings.scheduling_strategy, str):
        usual["scheduling_strategy"] = settings.scheduling_strategy
    layers = usual, given.get("ray_remote_args") or {}, _options.without(dict(given), "ray_remote_args")
    return {name: each for layer in layers for name, each in layer.items() if each is not None}


def as_reservation(options: _options.Options) -> _options.Options | None:
    """The placement as amounts of resources, which is all that the core's maps take, if it can be put so."""
    if options.get("more") or options.get("calls_max") or options.get("group", "default") != "default":
        return None
    if not isinstance(options.get("strategy", ""), str):
        return None
    wanted = {
        name: options[name]
        for name in (*RESERVED, "selector", "fallbacks", "environment", "wait_for_nodes")
        if name in options
    }
    # A dataset that is read inside a placement group runs outside it.
    made = _placement.placed(wanted | {"group": None}, 1)[0]
    return made if set(made) <= set(RESERVED) else None


def map_for(
    function: Callable[..., Any],
    kind: int,
    given: Mapping[str, Any],
    form: tuple[Format, bool] | None = None,
    batch_size: int | None = None,
    is_grouped: bool = False,
    origin: Origin | None = None,
) -> tuple[_core.Code, int, bool, bool, _options.Options]:
    """Builds the arguments of the core's `map`. Without a `form`, the function gets raw core batches.

    Without an `origin` it is troupe's own, to which no setting applies.
    """
    if not callable(function):
        raise TypeError(f"a map takes a function or a class, not {function!r:.60}")
    settings = origin.context.copy() if origin else DataContext()
    given = with_defaults(given, settings)
    besides = ("ray_remote_args", *(("batch_size", "batch_format", "zero_copy_batch") if form else ()))
    options = _options.translated("a map", given, OPTIONS, besides)
    extra = {name: options.pop(name) for name in EXTRA if name in options}
    extra["is_split"] = batch_size is not None or is_grouped
    is_class = isinstance(function, type)
    is_async = _workers.is_async(inspect.getattr_static(function, "__call__", None) if is_class else function)
    if not is_class and ("init_args" in extra or "init_kwargs" in extra):
        raise InputError("fn_constructor_args are for a class")
    recovery = Recovery(
        settings, extra, is_class, origin.error_counters[0] if origin and origin.error_counters else None
    )
    whole: Map | Relay = (AsyncMap if is_async else Map)(function, kind, form, extra, recovery)

    # The core counts on a map of rows to keep their number.
    kind = FLAT if kind == ROWS and settings.max_errored_blocks else kind
    # A function with a limit on its concurrency runs on a pool too.
    pool = options.get("pool") or (pool_bounds("actors") if is_class else {})
    reserved = as_reservation(options)
    if reserved is None:
        whole = Relay(whole, {name: given[name] for name in given if name in REMOTE}, options.get("more"))
        # Only the scheduler knows whether more actors would find room.
        reserved, pool = {"cpus": 0}, _options.without(pool, "max_actors")
    chosen: _options.Options = {name: options[name] for name in ("on_error", "errors_to") if name in options}
    chosen |= reserved | pool | {"batch_size": batch_size}
    if pool:
        return (
            Shipped(whole.construct, name_of(function), _core.Role.CONSTRUCTOR).code(),
            kind,
            True,
            is_async,
            chosen,
        )
    return Shipped(whole, name_of(function)).code(), kind, False, is_async, chosen
