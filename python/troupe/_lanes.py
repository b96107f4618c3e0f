"""Concurrency groups. The actor's event loop only hands each call to the threads of its group."""

import asyncio
import contextlib
import functools
import threading
from collections.abc import AsyncIterator, Callable
from typing import Any

from troupe import _core, _workers
from troupe._futures import current_reply, in_thread, threads
from troupe.exceptions import InputError

DEFAULT = ""


class Threads:
    def __init__(self, name: str, size: int) -> None:
        self.pool = threads(size, name or "default")
        self.turn = asyncio.Semaphore(size)  # A generator keeps its turn between its items.

    async def run(self, work: Callable[[], Any]) -> Any:
        async with self.turn:
            return await self.step(work)

    async def step(self, work: Callable[[], Any]) -> Any:
        return await in_thread(work, self.pool)


class Coroutines:
    """A loop of its own, so that a coroutine which blocks holds up only its group."""

    turn = contextlib.nullcontext()

    def __init__(self, name: str, size: int) -> None:
        self.room = asyncio.Semaphore(size)
        self.loop = asyncio.new_event_loop()
        threading.Thread(target=self.run_for_good, name=f"troupe-{name or 'default'}", daemon=True).start()

    def run_for_good(self) -> None:
        _core.use_replies_in(current_reply)
        self.loop.run_forever()

    async def run(self, work: Callable[[], Any]) -> Any:
        from troupe._event_loop import outcome_of, unwrapped

        async def limited() -> list[Any]:
            async with self.room:
                return await outcome_of((work, [], None))

        return unwrapped(await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(limited(), self.loop)))

    step = run


lanes: dict[str, Threads | Coroutines] = {}


class Constructor:
    _troupe_is_async = True

    def __init__(self, kind: type, sizes: dict[str, int]) -> None:
        self.kind, self.sizes = kind, sizes

    async def __call__(self, *args: Any, **kwargs: Any) -> Any:
        from troupe._event_loop import construct

        lane = Coroutines if _workers.is_async(self.kind) else Threads
        lanes.update({name: lane(name, size) for name, size in self.sizes.items()})
        make = functools.partial(construct, self.kind) if lane is Coroutines else self.kind
        return await lanes[DEFAULT].run(functools.partial(make, *args, **kwargs))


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
    async with lane.turn:
        while (item := await lane.step(step)) is not end:
            yield item
