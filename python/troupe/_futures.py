"""Refs for `concurrent.futures` and `asyncio`."""

import asyncio
from concurrent.futures import Future
from contextvars import ContextVar
from typing import Any

from troupe._core import ObjectRef, Reply

# That of the call which this coroutine is part of.
current_reply: ContextVar[Reply | None] = ContextVar("current_reply", default=None)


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
