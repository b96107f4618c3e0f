"""The state of a durable actor. Stored states name `the_actor` and `view_of`, so those keep their names."""

import functools
import pickle
import sys
from typing import Any

from troupe import _pickling

State = tuple[bytes, list[object]]
"""A pickle, and its refs and handles."""

PLAIN = int, float, str, bytes, bool, type(None)

actor_here: Any = None


def saves_itself(kind: type) -> bool:
    return callable(getattr(kind, "save", None)) and callable(getattr(kind, "restore", None))


@functools.cache
def require_attributes_only(kind: Any) -> None:
    is_ordinary = kind.__new__ is object.__new__ and kind.__reduce__ is object.__reduce__
    if not is_ordinary and not hasattr(kind, "__setstate__"):
        raise TypeError(f"a {kind.__name__} is more than its attributes: give it save() and restore(state)")


def the_actor() -> Any:
    return actor_here


def view_of(base: Any, offset: int, shape: tuple[int, ...], strides: tuple[int, ...], dtype: Any) -> Any:
    return type(base)(shape, dtype, base.ravel("K"), offset, strides)


@functools.cache
def pickler_class() -> type[pickle.Pickler]:
    usual: Any = _pickling.pickler_class()

    # A copy of the actor, or a view without its array, would take writes that nothing else sees.
    def reducer_override(self: pickle.Pickler, item: Any) -> Any:
        if item is actor_here:
            return the_actor, ()
        array = getattr(sys.modules.get("numpy"), "ndarray", None)
        if type(item) is array and type(item.base) is array and is_plain_memory(item.base):
            offset = item.ctypes.data - item.base.ctypes.data
            return view_of, (item.base, offset, item.shape, item.strides, item.dtype)
        return usual.reducer_override(self, item)

    return type("Pickler", (usual,), {"reducer_override": reducer_override})


def is_plain_memory(array: Any) -> bool:
    return bool(array.flags.writeable and array.flags.forc and array.size and not array.dtype.hasobject)


def state_of(actor: Any) -> State:
    """Without its class, which the next worker gets with the constructor."""
    global actor_here
    actor_here = actor
    kind: Any = type(actor)
    if saves_itself(kind):
        state = actor.save()
    else:
        require_attributes_only(kind)
        state = actor.__getstate__()
    if type(state) is dict and all(type(each) in PLAIN for pair in state.items() for each in pair):
        return pickle.dumps(state, 5), []  # Several times faster.
    # Arrays go inside the pickle, from where they come back writable.
    stream, _, held = _pickling.dumps(state, "the actor", pickler_class(), keeps_buffers_apart=False)
    return stream, held


def restore(actor: Any, saved: State) -> None:
    global actor_here
    actor_here = actor
    state = _pickling.loads(memoryview(saved[0]), [], saved[1])
    if saves_itself(type(actor)):
        actor.restore(state)
    elif hasattr(actor, "__setstate__"):
        actor.__setstate__(state)
    else:
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        getattr(actor, "__dict__", {}).clear()
        for name, each in {**(attributes or {}), **slots}.items():
            object.__setattr__(actor, name, each)
