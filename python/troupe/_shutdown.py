"""Runs an actor's hooks when it ends in order."""

import atexit
import sys
import weakref
from collections.abc import Callable
from typing import Any

from troupe import _core

living: dict[int, tuple[object, Callable[..., Any] | None]] = {}
"""The actors here. An async one comes with what runs a function on its event loop."""
hooks: list[Callable[[Any], object]] = []
"""Each is called with an actor that ends."""
is_exiting = False
"""`exit_actor` has been called, and holds even if its exception is caught."""
exiting_tasks: "weakref.WeakSet[object]" = weakref.WeakSet()
"""The same for each coroutine, where actors share the process."""
ends_with_actor = False
"""This process has one actor, and serves nothing after it."""
is_shared = False
"""This process has several actors, and outlives each."""


def note_actor(actor: object, run_on_loop: Callable[..., Any] | None) -> None:
    living[id(actor)] = actor, run_on_loop


def shut_down(actor: Any) -> None:
    """Does nothing the second time."""
    if not (found := living.pop(id(actor), None)):
        return
    for hook in filter(None, [*hooks, getattr(type(actor), "__ray_shutdown__", None)]):
        if run_on_loop := found[1]:
            run_on_loop(hook, [actor], None)
        else:
            hook(actor)
    # A worker's process does not end as Python's own would.
    if ends_with_actor:
        atexit._run_exitfuncs()


def before_exit(raised: SystemExit) -> None:
    if raised.code or is_shared:
        return
    try:
        for actor, _ in list(living.values()):
            shut_down(actor)
        atexit._run_exitfuncs()  # A constructor may have been under way.
    except Exception as failure:
        sys.excepthook(type(failure), failure, failure.__traceback__)


def end_actor() -> None:
    """For an exit that no call would carry to the core."""
    if is_shared:
        raise TypeError(
            "a shared actor can exit only in one of its calls, since nothing else tells which it is"
        )
    before_exit(SystemExit(0))
    _core.own_actor().kill()
