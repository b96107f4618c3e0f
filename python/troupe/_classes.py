"""Which live class a pickled class becomes.

cloudpickle knows a class by a random id, so one from a cached result of an earlier run would be a stranger to
the same class in this run. Stored pickles name `make_class` and `fill_class`, so those keep their names.
"""

import hashlib
import threading
import weakref
from collections.abc import Callable
from types import FunctionType
from typing import Any

from troupe import _workers

Origin = tuple[str, bytes]
"""The run that defined a class, and a hash of that definition."""

origins: "weakref.WeakKeyDictionary[type, Origin]" = weakref.WeakKeyDictionary()
by_definition: "weakref.WeakValueDictionary[bytes, type]" = weakref.WeakValueDictionary()


class Progress(threading.local):
    is_isolated = False
    """Classes are unpickled as copies. Otherwise cloudpickle would set the live classes' attributes."""

    def __init__(self) -> None:
        self.whole: list[type] = []
        """The classes that `make_class` has found, and that need no filling."""


progress = Progress()


def definition_of(kind: type) -> bytes:
    methods = {name: each for name, each in vars(kind).items() if isinstance(each, FunctionType)}
    code = [(name, each.__code__.co_code, each.__code__.co_names) for name, each in sorted(methods.items())]
    members = list(getattr(kind, "_member_map_", {}).values())
    names = sorted(set(vars(kind)) - {"__slotnames__", "__annotations__"})
    return hashlib.sha256(repr((kind.__module__, kind.__qualname__, names, code, members)).encode()).digest()


def note(kind: type, origin: Origin) -> None:
    run, definition = origins.setdefault(kind, origin)
    if run == _workers.run or definition not in by_definition:
        by_definition[definition] = kind


def reduction_of(kind: type, by_cloudpickle: tuple[Any, ...]) -> tuple[Any, ...]:
    make, arguments, state, _, _, fill = by_cloudpickle
    if kind not in origins:
        note(kind, (_workers.run, definition_of(kind)))
    return make_class, (origins[kind], make, arguments), (fill, state), None, None, fill_class


def make_class(origin: Origin, make: Callable[..., type], arguments: tuple[Any, ...]) -> type:
    if progress.is_isolated:
        return make(*arguments[:-2], None, arguments[-1])  # Without its id.
    run, definition = origin
    if run != _workers.run and (same := by_definition.get(definition)) and origins[same][0] == _workers.run:
        progress.whole.append(same)
        return same
    kind = make(*arguments)
    note(kind, origin)
    return kind


def fill_class(kind: type, filling: tuple[Callable[[type, Any], object], Any]) -> None:
    if progress.whole and progress.whole[-1] is kind:
        progress.whole.pop()
    else:
        filling[0](kind, filling[1])
