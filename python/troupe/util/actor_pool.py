"""Assigns values to whichever actor of a pool is free, or calls them all at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from troupe import _core
from troupe._actors import ActorHandle
from troupe._core import ObjectRef
from troupe._objects import get, wait
from troupe.exceptions import GetTimeoutError, InputError
from troupe.util.actor_group import ActorGroup

Call = Callable[[ActorHandle, Any], ObjectRef[Any]]


class ActorPool:
    def __init__(self, actors: Iterable[ActorHandle]) -> None:
        self._idle = list(actors)
        self._members = list(self._idle)  # In the order of their ranks.
        self._busy: dict[ObjectRef[Any], tuple[ActorHandle, Any]] = {}  # In the order submitted.
        self._queued: deque[tuple[Call, Any]] = deque()

    def submit(self, fn: Call, value: Any) -> None:
        """Calls `fn(actor, value)`, which returns a ref or a list of them, as soon as an actor is free."""
        if self._idle:
            started = fn(self._idle[-1], value)
            refs = started if isinstance(started, list) else [started]
            self._busy[refs[-1]] = self._idle.pop(), started
        else:
            self._queued.append((fn, value))

    def call_all(self, fn: Callable[[ActorHandle, ActorGroup], ObjectRef[Any]]) -> list[ObjectRef[Any]]:
        """Calls `fn(actor, group)` for every actor, and returns the refs that it returns.

        The calls that are given their `group` can make collectives, until one of them ends.
        """

        def start(ticket: dict[str, Any]) -> ObjectRef[Any]:
            result = fn(self._members[ticket["rank"]], ActorGroup(ticket))
            if not isinstance(result, ObjectRef):
                raise InputError(f"the function given to call_all must return one ref, not {result!r:.60}")
            return result

        return _core.call_group([each._reference for each in self._members], start)

    def has_next(self) -> bool:
        return bool(self._busy)

    def has_free(self) -> bool:
        return bool(self._idle)

    def get_next(self, timeout: float | None = None, ignore_if_timedout: bool = False) -> Any:
        return self._first_of(list(self._busy)[:1], timeout, ignore_if_timedout)

    def get_next_unordered(self, timeout: float | None = None, ignore_if_timedout: bool = False) -> Any:
        return self._first_of(list(self._busy), timeout, ignore_if_timedout)

    def map(self, fn: Call, values: Iterable[Any]) -> Iterator[Any]:
        return self._results(fn, values, self.get_next)

    def map_unordered(self, fn: Call, values: Iterable[Any]) -> Iterator[Any]:
        return self._results(fn, values, self.get_next_unordered)

    def push(self, actor: ActorHandle) -> None:
        self._members.append(actor)
        self._free(actor)

    def pop_idle(self) -> ActorHandle | None:
        if not self._idle:
            return None
        self._members.remove(self._idle[-1])
        return self._idle.pop()

    def _free(self, actor: ActorHandle) -> None:
        self._idle.append(actor)
        if self._queued:
            self.submit(*self._queued.popleft())

    def _results(self, fn: Call, values: Iterable[Any], get_next: Callable[[], Any]) -> Iterator[Any]:
        while self.has_next():  # Those of an earlier map are not this one's.
            self._free(self._busy.pop(next(iter(self._busy)))[0])
        for value in values:
            self.submit(fn, value)
        return (get_next() for _ in iter(self.has_next, False))

    def _first_of(self, refs: list[ObjectRef[Any]], timeout: float | None, gives_up: bool) -> Any:
        if not refs:
            raise StopIteration("the pool has no call under way")
        ready, _ = wait(refs, timeout=timeout)
        if ready or gives_up:
            actor, started = self._busy.pop((ready or refs)[0])
            self._free(actor)
        if not ready:
            raise GetTimeoutError(f"no result was ready within {timeout} s")
        return get(started)
