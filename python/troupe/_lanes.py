"""Concurrency groups. The actor's event loop only hands each call to the threads of its group."""

import asyncio
import contextvars
import functools
import threading
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from types import CoroutineType
from typing import Any

from troupe import _workers
from troupe.exceptions import InputError

DEFAULT = ""


class Threads:
    def __init__(self, name: str, size: int) -> None:
        self.pool = ThreadPoolExecutor(size, f"troupe-{name or 'default'}")

    async def run(self, work: Callable[[], Any]) -> Any:
        return await asyncio.wrap_future(self.pool.submit(contextvars.copy_context().run, work))


class Coroutines:
    """A loop of its own, so that a coroutine which blocks holds up only its group."""

    def __init__(self, name: str, size: int) -> None:
        self.room = asyncio.Semaphore(size)
        self.loop = asyncio.get_running_loop() if name == DEFAULT else asyncio.new_event_loop()
        if name != DEFAULT:
            threading.Thread(target=self.loop.run_forever, name=f"troupe-{name}", daemon=True).start()

    async def run(self, work: Callable[[], Any]) -> Any:
        async def limited() -> Any:
            async with self.room:
                result = work()
                return await result if type(result) is CoroutineType else result

        return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(limited(), self.loop))


lanes: dict[str, Threads | Coroutines] = {}


class Constructor:
    _troupe_is_async = True

    def __init__(self, kind: type, sizes: dict[str, int]) -> None:
        self.kind, self.sizes = kind, sizes

    async def __call__(self, *args: Any, **kwargs: Any) -> Any:
        from troupe._event_loop import construct

        lane = Coroutines if _workers.is_async(self.kind) else Threads
        lanes.update({name: lane(name, size) for name, size in self.sizes.items()})
        if lane is Coroutines:
            return await construct(self.kind, *args, **kwargs)
        return await lanes[DEFAULT].run(functools.partial(self.kind, *args, **kwargs))


def call(name: str, within: Callable[..., Any], method: object, /, *args: Any, **kwargs: Any) -> Any:
    if name not in lanes:
        raise InputError(f"the actor has no concurrency group {name!r}; it has {sorted(filter(None, lanes))}")
    work = functools.partial(within, *args, **kwargs)
    return items_of(lanes[name], work()) if _workers.is_generator(method) else lanes[name].run(work)


async def items_of(lane: Threads | Coroutines, items: Any) -> AsyncIterator[Any]:
    end = object()

    async def next_async() -> Any:
        return await anext(items, end)

    step = next_async if hasattr(items, "__anext__") else functools.partial(next, items, end)
    while (item := await lane.run(step)) is not end:
        yield item
