"""Assigns values to whichever actor of a pool is free."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from troupe._actors import ActorHandle
from troupe._core import ObjectRef
from troupe._objects import wait
from troupe.exceptions import GetTimeoutError

Call = Callable[[ActorHandle, Any], ObjectRef[Any]]


class ActorPool:
    def __init__(self, actors: Iterable[ActorHandle]) -> None:
        self._idle = list(actors)
        self._busy: dict[ObjectRef[Any], ActorHandle] = {}  # In the order submitted.
        self._queued: deque[tuple[Call, Any]] = deque()

    def submit(self, fn: Call, value: Any) -> None:
        """Calls `fn(actor, value)`, which returns a ref, as soon as an actor is free."""
        if self._idle:
            self._busy[fn(self._idle[-1], value)] = self._idle[-1]
            self._idle.pop()
        else:
            self._queued.append((fn, value))

    def has_next(self) -> bool:
        return bool(self._busy)

    def has_free(self) -> bool:
        return bool(self._idle)

    def get_next(self, timeout: float | None = None) -> Any:
        return self._first_of(list(self._busy)[:1], timeout)

    def get_next_unordered(self, timeout: float | None = None) -> Any:
        return self._first_of(list(self._busy), timeout)

    def map(self, fn: Call, values: Iterable[Any]) -> Iterator[Any]:
        return self._results(fn, values, self.get_next)

    def map_unordered(self, fn: Call, values: Iterable[Any]) -> Iterator[Any]:
        return self._results(fn, values, self.get_next_unordered)

    def push(self, actor: ActorHandle) -> None:
        self._idle.append(actor)
        if self._queued:
            self.submit(*self._queued.popleft())

    def pop_idle(self) -> ActorHandle | None:
        return self._idle.pop() if self._idle else None

    def _results(self, fn: Call, values: Iterable[Any], get_next: Callable[[], Any]) -> Iterator[Any]:
        while self.has_next():  # Those of an earlier map are not this one's.
            self.push(self._busy.pop(wait(list(self._busy))[0][0]))
        for value in values:
            self.submit(fn, value)
        return (get_next() for _ in iter(self.has_next, False))

    def _first_of(self, refs: list[ObjectRef[Any]], timeout: float | None) -> Any:
        if not refs:
            raise StopIteration("the pool has no call under way")
        ready, _ = wait(refs, timeout=timeout)
        if not ready:
            raise GetTimeoutError(f"no result was ready within {timeout} s")
        self.push(self._busy.pop(ready[0]))
        return ready[0].result()
