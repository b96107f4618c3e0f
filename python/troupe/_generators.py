"""The results of remote generators."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, Generic, NoReturn, Self, TypeVar

from troupe import _core
from troupe._code import Shipped
from troupe._core import ObjectRef
from troupe.exceptions import TroupeError

T = TypeVar("T")


class ObjectRefGenerator(Generic[T]):
    """A ref for each item of a remote generator. If that fails, the last ref has the error."""

    def __init__(self, items: _core.ItemStream) -> None:
        self._items = items
        self._taken: deque[ObjectRef[T]] = deque()  # By those who had to look ahead.
        self._failure: ObjectRef[T] | None = None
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
        """Lets the generator run to its end and keeps its items. The ref has its error, if there is one."""
        while self._take():
            pass
        return self._failure or _core.put(None)

    def _upcoming(self) -> ObjectRef[Any]:
        return self._taken[0] if self._taken else self._items.upcoming()

    def _take(self) -> bool:
        if self._has_ended:
            return False
        upcoming = self._items.upcoming()
        try:
            item = self._items.next()
        except TroupeError:
            if not upcoming.done():
                raise
            item = self._failure = upcoming
        self._has_ended = item is None or item is self._failure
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
