"""Refs for `concurrent.futures` and `asyncio`."""

import asyncio
from concurrent.futures import Future
from typing import Any

from troupe._core import ObjectRef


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
    if not ref.done():
        await asyncio.wrap_future(future_of(ref, gets_value=False))


async def awaited(ref: ObjectRef[Any]) -> Any:
    await readiness(ref)
    return ref.result()
