"""Pickles what has no plain encoding. Buffers stay outside the stream, and refs go in a list beside it."""

import functools
import io
import marshal
import pickle
import threading
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping
from types import CodeType, FunctionType, MethodType
from typing import Any

SEARCH_MAX = 10_000


class Progress(threading.local):
    held: list[object] | None = None
    """The refs and handles of the value that this thread is pickling or unpickling."""


progress = Progress()
serializers: dict[type, Callable[[Any], Any]] = {}
"""The reducers that the user has registered."""


def dumps(
    item: object, role: str, pickler: type[pickle.Pickler] | None = None, *, keeps_buffers_apart: bool = True
) -> tuple[bytes, list[memoryview], list[object]]:
    try:
        return parts_of(item, pickler, keeps_buffers_apart)
    except (TypeError, AttributeError, ValueError, RuntimeError, pickle.PicklingError) as cause:
        path, culprit = find_culprit(item)
        kind = f"{type(culprit).__module__}.{type(culprit).__qualname__}".removeprefix("builtins.")
        where = f"it holds a {kind}, in {' → '.join(path)}" if path else f"it is a {kind}"
        raise TypeError(f"{role} cannot be pickled: {where} ({cause})") from None


@functools.cache
def pickler_class() -> type[pickle.Pickler]:
    import cloudpickle

    from troupe import _classes

    # cloudpickle's own way drops the file's name, and with it the source lines of a traceback.
    def reduce_code(code: CodeType) -> tuple[Callable[[bytes], Any], tuple[bytes]]:
        return marshal.loads, (marshal.dumps(code),)

    def reducer_override(self: pickle.Pickler, item: object) -> Any:
        if type(item).__module__.startswith(("fastapi.", "starlette.")):
            from troupe.serve._ingress import reduction_of

            return reduction_of(item)
        reduced = cloudpickle.CloudPickler.reducer_override(self, item)
        if isinstance(item, type) and isinstance(reduced, tuple) and len(reduced) == 6:
            return _classes.reduction_of(item, reduced)
        return reduced

    table: ChainMap[Any, Any] = ChainMap(
        serializers, {CodeType: reduce_code}, cloudpickle.CloudPickler.dispatch_table
    )
    return type(
        "Pickler",
        (cloudpickle.CloudPickler,),
        {"dispatch_table": table, "reducer_override": reducer_override},
    )


def parts_of(
    item: object, pickler: type[pickle.Pickler] | None = None, keeps_buffers_apart: bool = True
) -> tuple[bytes, list[memoryview], list[object]]:
    stream = io.BytesIO()

    buffers: list[pickle.PickleBuffer] = []
    held: list[object] = []
    outer, progress.held = progress.held, held
    try:
        set_apart = buffers.append if keeps_buffers_apart else None
        (pickler or pickler_class())(stream, protocol=5, buffer_callback=set_apart).dump(item)
    finally:
        progress.held = outer
    return stream.getvalue(), [each.raw() for each in buffers], held


def loads(stream: memoryview, buffers: list[memoryview], held: list[object]) -> Any:
    outer, progress.held = progress.held, held
    try:
        return pickle.loads(stream, buffers=[memoryview(each) for each in buffers])
    finally:
        progress.held = outer


def reduce_reference(reference: object) -> tuple[Callable[[int], object], tuple[int]]:
    if progress.held is None:
        raise TypeError("a ref or a handle can be an argument, a result or part of one, but cannot be saved")
    progress.held.append(reference)
    return held_at, (len(progress.held) - 1,)


def held_at(position: int) -> object:
    assert progress.held is not None
    return progress.held[position]


def find_culprit(item: object) -> tuple[list[str], object]:
    """Descends into the first part that cannot be pickled, for as long as there is one."""
    path: list[str] = []
    seen = {id(item)}
    while len(seen) < SEARCH_MAX and len(path) < 20:
        for name, part in members_of(item):
            if id(part) not in seen and len(seen) < SEARCH_MAX:
                seen.add(id(part))
                if not can_pickle(part):
                    path.append(name)
                    item = part
                    break
        else:
            break
    return path, item


def can_pickle(item: object) -> bool:
    try:
        parts_of(item)
    except Exception:
        return False
    return True


def members_of(item: object) -> Iterator[tuple[str, object]]:
    if isinstance(item, FunctionType):
        yield from variables_of(item)
    elif isinstance(item, MethodType):
        yield "its self", item.__self__
    elif isinstance(item, Mapping):
        yield from ((f"the entry {key!r}", each) for key, each in item.items())
    elif isinstance(item, list | tuple | set | frozenset):
        yield from ((f"item {index}", each) for index, each in enumerate(item))
    else:
        for name, each in getattr(item, "__dict__", {}).items():
            if name not in ("__dict__", "__weakref__"):
                yield f"the attribute {name!r}", each


def variables_of(function: FunctionType) -> Iterator[tuple[str, object]]:
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            yield f"the variable {name!r}", cell.cell_contents
        except ValueError:  # It has yet to be assigned.
            continue
    for name in names_in(function.__code__):
        if name in function.__globals__:
            yield f"the global {name!r}", function.__globals__[name]
    yield "its defaults", function.__defaults__


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)
