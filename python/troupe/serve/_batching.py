"""Gathers the calls of a coroutine inside one replica, as Ray's `serve.batch` does."""

import asyncio
import contextlib
import functools
import inspect
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple, overload

from troupe._options import refuse
from troupe.exceptions import InputError

Batched = Callable[..., Awaitable[Any]]


class Waiting(NamedTuple):
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    result: asyncio.Future[Any]


class Batcher:
    """Its queue is bounded by the deployment's `max_ongoing_requests`."""

    def __init__(self, function: Batched, size: int, wait_s: float) -> None:
        self.function = function
        self.size = size
        self.wait_s = wait_s
        self.queue: list[Waiting] = []
        self.is_full = asyncio.Event()
        self.worker: asyncio.Task[None] | None = None

    async def call(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        waiting = Waiting(args, kwargs, asyncio.get_running_loop().create_future())
        self.queue.append(waiting)
        if len(self.queue) >= self.size:
            self.is_full.set()
        if self.worker is None or self.worker.done():
            self.worker = asyncio.create_task(self.work())
        return await waiting.result

    async def work(self) -> None:
        while self.queue:
            if len(self.queue) < self.size:
                self.is_full.clear()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self.is_full.wait(), self.wait_s)
            calls = [each for each in self.queue[: self.size] if not each.result.done()]
            del self.queue[: self.size]
            if calls:
                await self.run(calls)

    async def run(self, calls: list[Waiting]) -> None:
        try:
            if any(call.kwargs.keys() != calls[0].kwargs.keys() for call in calls):
                raise TypeError("the calls of one batch must all give the same keyword arguments")
            args = [list(each) for each in zip(*(call.args for call in calls), strict=True)]
            kwargs = {name: [call.kwargs[name] for call in calls] for name in calls[0].kwargs}
            results = await self.function(*args, **kwargs)
            if len(results) != len(calls):
                raise ValueError(f"a batch of {len(calls)} calls gave {len(results)} results")
        except Exception as raised:
            for call in calls:
                if not call.result.done():
                    call.result.set_exception(raised)
            return
        for call, result in zip(calls, results, strict=True):
            if not call.result.done():
                call.result.set_result(result)


@overload
def batch(function: Batched, /) -> Batched: ...
@overload
def batch(
    *, max_batch_size: int = 10, batch_wait_timeout_s: float = 0.01
) -> Callable[[Batched], Batched]: ...
def batch(
    function: Any = None, /, *, max_batch_size: int = 10, batch_wait_timeout_s: float = 0.01, **others: Any
) -> Any:
    """For an `async` function or method from lists to a list. Each call gives one element, and gets one."""
    refuse("serve.batch", others)
    if max_batch_size < 1 or batch_wait_timeout_s < 0:
        raise InputError("max_batch_size must be 1 or more, and batch_wait_timeout_s 0 or more")
    if function is None:
        return functools.partial(
            batch, max_batch_size=max_batch_size, batch_wait_timeout_s=batch_wait_timeout_s
        )
    if not inspect.iscoroutinefunction(function):
        raise TypeError(
            f"serve.batch needs an `async def` that returns a list, which {function.__name__} is not"
        )
    is_method = next(iter(inspect.signature(function).parameters), "") == "self"
    slot = f"_batcher_of_{function.__name__}"

    @functools.wraps(function)
    async def gathering(*args: Any, **kwargs: Any) -> Any:
        home = vars(args[0] if is_method else function)
        if slot not in home:
            whole = functools.partial(function, args[0]) if is_method else function
            home[slot] = Batcher(whole, max_batch_size, batch_wait_timeout_s)
        return await home[slot].call(args[1:] if is_method else args, kwargs)

    return gathering
