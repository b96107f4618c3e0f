"""A queue that tasks and actors share."""

import asyncio
import contextlib
import os
import queue
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from troupe._actors import ActorHandle, kill
from troupe._tasks import remote
from troupe.exceptions import InputError


class Empty(queue.Empty):
    pass


class Full(queue.Full):
    pass


class Returned(NamedTuple):
    """An item that was taken for a caller who had stopped waiting."""

    item: Any


class ReturnsFirst(asyncio.Queue[Any]):
    _queue: deque[Any]

    def _put(self, item: Any) -> None:
        if isinstance(item, Returned):
            self._queue.appendleft(item.item)
        else:
            self._queue.append(item)


class Items:
    def __init__(self, maxsize: int) -> None:
        self.items = ReturnsFirst(maxsize)
        self.waiting: dict[bytes, asyncio.Timeout] = {}

    def qsize(self) -> int:
        return self.items.qsize()

    def empty(self) -> bool:
        return self.items.empty()

    def full(self) -> bool:
        return self.items.full()

    async def put(self, item: Any, timeout: float | None) -> None:
        try:
            async with asyncio.timeout(timeout):
                await self.items.put(item)
        except TimeoutError:
            raise Full from None

    async def get(self, timeout: float | None, token: bytes) -> Any:
        try:
            async with asyncio.timeout(timeout) as self.waiting[token]:
                return await self.items.get()
        except TimeoutError:
            raise Empty from None
        finally:
            del self.waiting[token]

    async def withdraw(self, token: bytes, results: list[Any]) -> None:
        """Undoes a `get` whose caller has stopped waiting."""
        if (limit := self.waiting.get(token)) and not limit.expired():
            limit.reschedule(0)
        with contextlib.suppress(Empty):
            await self.items.put(Returned(await results[0]))

    def put_all(self, items: list[Any]) -> None:
        if 0 < self.items.maxsize < self.qsize() + len(items):
            raise Full(
                f"{len(items)} more items do not fit in a queue of {self.items.maxsize} "
                f"that holds {self.qsize()}"
            )
        for item in items:
            self.items.put_nowait(item)

    def get_some(self, count: int) -> list[Any]:
        if count > self.qsize():
            raise Empty(f"the queue holds {self.qsize()} items, not {count}")
        return [self.items.get_nowait() for _ in range(count)]


def limit_of(block: bool, timeout: float | None) -> float | None:
    if block and timeout is not None and timeout < 0:
        raise InputError(f"a timeout must be 0 or more, not {timeout}")
    return timeout if block else 0


class Queue:
    """Like the standard library's, in an actor. It can be passed to tasks and actors."""

    def __init__(self, maxsize: int = 0, actor_options: dict[str, Any] | None = None) -> None:
        self.maxsize = maxsize
        self.actor: ActorHandle | None = remote(Items).options(**actor_options or {}).remote(maxsize)

    def _items(self) -> ActorHandle:
        if self.actor is None:
            raise InputError("this queue has been shut down")
        return self.actor

    def qsize(self) -> int:
        return int(self._items().qsize.remote().result())

    size = __len__ = qsize

    def __bool__(self) -> bool:
        return True

    def empty(self) -> bool:
        return self.qsize() == 0

    def full(self) -> bool:
        return 0 < self.maxsize <= self.qsize()

    def put(self, item: Any, block: bool = True, timeout: float | None = None) -> None:
        self._items().put.remote(item, limit_of(block, timeout)).result()

    def get(self, block: bool = True, timeout: float | None = None) -> Any:
        with self._getting(limit_of(block, timeout)) as result:
            return result.result()

    async def put_async(self, item: Any, block: bool = True, timeout: float | None = None) -> None:
        await self._items().put.remote(item, limit_of(block, timeout))

    async def get_async(self, block: bool = True, timeout: float | None = None) -> Any:
        with self._getting(limit_of(block, timeout)) as result:
            return await result

    @contextlib.contextmanager
    def _getting(self, timeout: float | None) -> Iterator[Any]:
        result = self._items().get.remote(timeout, token := os.urandom(8))
        try:
            yield result
        except (asyncio.CancelledError, KeyboardInterrupt):
            self._items().withdraw.remote(token, [result])
            raise

    def put_nowait(self, item: Any) -> None:
        self.put(item, block=False)

    def get_nowait(self) -> Any:
        return self.get(block=False)

    def put_nowait_batch(self, items: Iterable[Any]) -> None:
        """Puts all or none."""
        self._items().put_all.remote(list(items)).result()

    def get_nowait_batch(self, num_items: int) -> list[Any]:
        if num_items < 0:
            raise InputError(f"num_items must be 0 or more, not {num_items}")
        return list(self._items().get_some.remote(num_items).result())

    def shutdown(self, force: bool = False, grace_period_s: float = 5) -> None:
        """Ends its actor, unless by `force` after the calls that were made before."""
        if actor := self.actor:
            if not force:
                actor.qsize.remote().result(grace_period_s)
            kill(actor)
        self.actor = None
