"""The results of remote generators."""

import weakref
from collections import deque
from collections.abc import Iterable, Iterator
from types import GeneratorType
from typing import TYPE_CHECKING, Any, Generic, NoReturn, Self, TypeVar

from troupe import _core
from troupe._code import Shipped
from troupe._core import ObjectRef
from troupe.exceptions import InputError, TroupeError

if TYPE_CHECKING:
    from concurrent.futures import Future
    from queue import SimpleQueue

    Slot = tuple[ObjectRef[Any], Future[ObjectRef[Any] | None]]

T = TypeVar("T")


def read_ahead(items: _core.ItemStream, slots: "weakref.ref[SimpleQueue[Slot]]") -> None:
    """Takes each item when it is ready, and keeps it only while somebody can read it."""
    from concurrent.futures import Future

    upcoming, outcome = items.upcoming(), Future[ObjectRef[Any] | None]()
    if (kept := slots()) is not None:
        kept.put((upcoming, outcome))

    def take() -> None:
        try:
            outcome.set_result(item := items.next())
        except Exception as raised:
            outcome.set_exception(raised)
        else:
            if item:
                read_ahead(items, slots)

    upcoming._on_ready(take)


class ReadAhead:
    """A stream whose generator does not wait for its reader."""

    def __init__(self, items: _core.ItemStream) -> None:
        from queue import SimpleQueue

        self.cancel, self.completion = items.cancel, items.completion
        self.slots: SimpleQueue[Slot] = SimpleQueue()
        self.front: Slot | None = None
        read_ahead(items, weakref.ref(self.slots))

    def first(self) -> "Slot":
        self.front = self.front or self.slots.get()
        return self.front

    def upcoming(self) -> ObjectRef[Any]:
        return self.first()[0]

    def next(self) -> ObjectRef[Any] | None:
        _core.wait([self.upcoming()], 1, None)  # Unlike the future's wait, this lends out a task's CPU.
        if item := self.first()[1].result():
            self.front = None
        return item


class ObjectRefGenerator(Generic[T]):
    """A ref for each item of a remote generator. If that fails, the last ref has the error."""

    def __init__(self, items: _core.ItemStream) -> None:
        self._items: _core.ItemStream | ReadAhead = items
        self._taken: deque[ObjectRef[T]] = deque()  # By those who had to look ahead.
        self._has_ended = False

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> ObjectRef[T]:
        if not self._taken and not self._take():
            raise StopIteration
        return self._taken.popleft()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> ObjectRef[T]:
        from troupe._futures import readiness

        await readiness(self._upcoming())
        if not self._taken and not self._take():
            raise StopAsyncIteration
        return self._taken.popleft()

    def next_ready(self) -> bool:
        """Whether `next` would give a ref at once."""
        return bool(self._taken or (_core.wait([self._upcoming()], 1, 0) and self._take()))

    def is_finished(self) -> bool:
        return not self.next_ready() and self._has_ended

    def completed(self) -> ObjectRef[Any]:
        """Lets the generator run to its end and keeps its items. The ref is ready then, with any error."""
        if not isinstance(self._items, ReadAhead):
            self._items = ReadAhead(self._items)
        return self._items.completion()

    def _upcoming(self) -> ObjectRef[Any]:
        return self._taken[0] if self._taken else self._items.upcoming()

    def _take(self) -> bool:
        if self._has_ended:
            return False
        upcoming = self._items.upcoming()
        try:
            item = self._items.next()
            self._has_ended = item is None
        except TroupeError:
            if not upcoming.done():
                raise
            item, self._has_ended = upcoming, True
        if item is not None:
            self._taken.append(item)
        return item is not None

    def __reduce__(self) -> NoReturn:
        raise TypeError("a generator's items can be passed on one by one, but not the generator")


def raise_again(raised: Exception) -> NoReturn:
    raise raised


RAISE = Shipped(raise_again, "generator")


class DynamicObjectRefGenerator:
    """The value of a call with `num_returns="dynamic"`: a ref for each item, and one for an error."""

    def __init__(self, refs: list[ObjectRef[Any]]) -> None:
        self._refs = refs

    @classmethod
    def of(cls, items: Iterable[Any], retried: tuple[type, ...]) -> Self:
        if not isinstance(items, GeneratorType):
            raise InputError(
                f"a call with num_returns='dynamic' must yield, not return a {type(items).__name__}"
            )
        refs = []
        try:
            for item in items:
                refs.append(_core.put(item))
        except Exception as raised:
            if not refs or isinstance(raised, retried):
                raise
            refs.append(_core.CallPattern.task(RAISE.code(), {"cpus": 0}).remote(raised))
        return cls(refs)

    def __iter__(self) -> Iterator[ObjectRef[Any]]:
        return iter(self._refs)

    def __len__(self) -> int:
        return len(self._refs)
