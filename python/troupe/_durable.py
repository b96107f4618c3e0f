"""The state of a durable actor."""

import copy
from typing import Any


def saves_itself(actor: Any) -> bool:
    return callable(getattr(type(actor), "save", None)) and callable(getattr(type(actor), "restore", None))


def state_of(actor: Any) -> Any:
    """Without its class, which the next worker gets with the constructor."""
    return actor.save() if saves_itself(actor) else actor.__getstate__()


def restore(actor: Any, state: Any) -> None:
    # Arrays arrive read-only, and the actor may go on changing its own.
    state = copy.deepcopy(state, {id(actor): actor})
    if saves_itself(actor):
        actor.restore(state)
    elif hasattr(actor, "__setstate__"):
        actor.__setstate__(state)
    else:
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        getattr(actor, "__dict__", {}).clear()
        for name, each in {**(attributes or {}), **slots}.items():
            object.__setattr__(actor, name, each)
