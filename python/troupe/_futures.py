"""Refs for `concurrent.futures` and `asyncio`."""

import asyncio
import functools
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from typing import Any

from troupe._core import ObjectRef, Reply, use_replies_in

# That of the call which this coroutine is part of.
current_reply: ContextVar[Reply | None] = ContextVar("current_reply", default=None)


def threads(size: int, name: str) -> ThreadPoolExecutor:
    """Calls that they make are children of the call that they work for."""
    return ThreadPoolExecutor(size, f"troupe-{name}", use_replies_in, (current_reply,))


@functools.cache
def shared_threads() -> ThreadPoolExecutor:
    """They start on demand, and an actor's concurrency bounds that."""
    return threads(100_000, "method")


async def in_thread(work: Callable[[], Any], pool: ThreadPoolExecutor | None = None) -> Any:
    """Work that has begun outlasts a cancellation, and so keeps its call's place among those that run."""
    running = (pool or shared_threads()).submit(copy_context().run, work)
    result = asyncio.wrap_future(running)
    try:
        return await asyncio.shield(result)
    except asyncio.CancelledError:
        if not running.cancel():
            await asyncio.wait([result])
        raise


def future_of(ref: ObjectRef[Any], gets_value: bool = True) -> Future[Any]:
    future: Future[Any] = Future()

    def settle() -> None:
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(ref.result() if gets_value else None)
            except Exception as raised:
                future.set_exception(raised)

    ref._on_ready(settle)
    return future


async def readiness(ref: ObjectRef[Any]) -> None:
    if ref.done():
        return
    if reply := current_reply.get():
        reply.set_waiting(True)
    try:
        await asyncio.wrap_future(future_of(ref, gets_value=False))
    finally:
        if reply:
            reply.set_waiting(False)


async def awaited(ref: ObjectRef[Any]) -> Any:
    await readiness(ref)
    return ref.result()
