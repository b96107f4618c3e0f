"""A user's function as the core's map, which takes a batch and gives one."""

import threading
from collections.abc import Callable, Mapping
from types import GeneratorType
from typing import Any, NamedTuple

from troupe import _core, _options
from troupe._code import Shipped, name_of
from troupe._core import Batch
from troupe.data._batches import Format, from_rows, from_table, to_rows, with_nulls_of
from troupe.exceptions import InputError

# In the order of the core's `map_kind`.
BATCHES, ROWS, FILTER, FLAT = range(4)


class MapContext(NamedTuple):
    seed: int
    """Follows from the run's seed, the map, the epoch and the batch."""
    epoch: int


running = threading.local()


def get_map_context() -> MapContext:
    """Inside a map, what makes its random draws repeatable."""
    if not hasattr(running, "context"):
        raise InputError("get_map_context works only inside a map")
    return MapContext(*running.context)


class ActorPoolStrategy:
    def __init__(self, *, size: int = 2, **others: Any) -> None:
        _options.refuse("ActorPoolStrategy", others)
        self.size = size


class Map:
    def __init__(
        self, function: Any, kind: int, form: tuple[Format, bool] | None, extra: dict[str, Any]
    ) -> None:
        self.function = function
        self.kind = kind
        self.form = form
        self.extra = extra

    def construct(self) -> "Map":
        """Runs once in each actor of a pool."""
        self.function = self.function(*self.extra.get("init_args", ()), **self.extra.get("init_kwargs", {}))
        return self

    def __call__(self, batch: Batch, seed: int, epoch: int) -> Batch:
        running.context = seed, epoch
        function, args, kwargs = self.function, self.extra.get("args", ()), self.extra.get("kwargs", {})
        if self.kind == BATCHES:
            if self.form is None:
                made: Batch = function(batch)
                return made
            result = function(self.form[0](batch, self.form[1]), *args, **kwargs)
            # The function may fill the same arrays again for the next batch.
            if isinstance(result, GeneratorType):
                return Batch.joined([with_nulls_of(batch, from_table(each, copies=True)) for each in result])
            return with_nulls_of(batch, from_table(result, copies=self.extra["is_split"]))
        results = [function(row, *args, **kwargs) for row in to_rows(batch)]
        if self.kind == FILTER:
            return batch.where(list(map(bool, results)))
        return from_rows([row for rows in results for row in rows] if self.kind == FLAT else results)


def pool_size(given: Any) -> int:
    if isinstance(given, ActorPoolStrategy):
        return given.size
    if isinstance(given, tuple):
        raise TypeError("a pool has a fixed size")
    return _options.whole(given)


OPTIONS: _options.Table = {
    **_options.RESOURCES,
    "concurrency": ("actors", pool_size),
    "compute": ("actors", pool_size),
    "fn_args": ("args", tuple),
    "fn_kwargs": ("kwargs", dict),
    "fn_constructor_args": ("init_args", tuple),
    "fn_constructor_kwargs": ("init_kwargs", dict),
}
EXTRA = ("args", "kwargs", "init_args", "init_kwargs")


def map_for(
    function: Callable[..., Any],
    kind: int,
    given: Mapping[str, Any],
    form: tuple[Format, bool] | None = None,
    batch_size: int | None = None,
) -> tuple[_core.Code, int, bool, _options.Options]:
    """The arguments of the core's `map`. Without a `form`, a function of batches gets the core's own."""
    if not callable(function):
        raise TypeError(f"a map takes a function or a class, not {function!r:.60}")
    besides = ("batch_size", "batch_format", "zero_copy_batch") if form else ()
    options = _options.translated("a map", given, OPTIONS, besides) | {"batch_size": batch_size}
    extra = {name: options.pop(name) for name in EXTRA if name in options} | {
        "is_split": batch_size is not None
    }
    is_class = isinstance(function, type)
    if not is_class and ("init_args" in extra or "init_kwargs" in extra):
        raise InputError("fn_constructor_args are for a class")
    whole = Map(function, kind, form, extra)
    # A function with a limit on its concurrency runs on a pool too.
    if is_class or "actors" in options:
        constructor = whole.construct if is_class else lambda: whole
        return Shipped(constructor, name_of(function), _core.Role.CONSTRUCTOR).code(), kind, True, options
    return Shipped(whole, name_of(function)).code(), kind, False, options
