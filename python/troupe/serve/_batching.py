"""Gathers the calls of a coroutine inside one replica, as Ray's `serve.batch` does."""

import asyncio
import contextlib
import contextvars
import functools
import inspect
from collections.abc import AsyncIterator, Callable, Sized
from typing import Any, NamedTuple

from troupe import _context, _options
from troupe.exceptions import InputError

OTHERS: _options.Table = {
    "max_concurrent_batches": ("at_once", _options.at_least(1)),
    "batch_size_fn": ("size_of", _options.same),
}
ITEMS_AHEAD = 256
STALL_S = 10
END = StopIteration


class Raised(NamedTuple):
    exception: BaseException


class Call:
    def __init__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.args, self.kwargs = args, kwargs
        self.model = _context.current().get("model", "")
        self.results: asyncio.Queue[Any] = asyncio.Queue(ITEMS_AHEAD)
        self.is_wanted = True

    async def give(self, result: Any, holds_up_others: Callable[[], bool] = lambda: True) -> None:
        while self.is_wanted:
            try:
                async with asyncio.timeout(STALL_S if self.results.full() else None):
                    return await self.results.put(result)
            except TimeoutError:
                if holds_up_others():
                    self.abandon()
                    stalled = TimeoutError(f"this call held up its batch: it took no item for {STALL_S} s")
                    self.results.put_nowait(Raised(stalled))
        return None

    async def take(self) -> Any:
        result = await self.results.get()
        if isinstance(result, Raised):
            raise result.exception
        return result

    def abandon(self) -> None:
        self.is_wanted = False
        while not self.results.empty():
            self.results.get_nowait()


class Settings:
    def __init__(
        self, size: int, wait_s: float, at_once: int = 1, size_of: Callable[[list[Any]], float] = len
    ) -> None:
        self.set_size(size)
        self.set_wait(wait_s)
        self.at_once, self.size_of = at_once, size_of

    def set_size(self, size: int) -> None:
        if size < 1:
            raise InputError("max_batch_size must be 1 or more")
        self.size = size

    def set_wait(self, seconds: float) -> None:
        if seconds < 0:
            raise InputError("batch_wait_timeout_s must be 0 or more")
        self.wait_s = seconds


class Batcher:
    """Its queue is bounded by the deployment's `max_ongoing_requests`."""

    def __init__(self, function: Callable[..., Any], settings: Settings) -> None:
        self.function = function
        self.settings = settings
        self.queue: list[Call] = []
        self.is_full = asyncio.Event()
        self.room = asyncio.Semaphore(settings.at_once)
        self.worker: asyncio.Task[None] | None = None
        self.running: set[asyncio.Task[None]] = set()

    def add(self, call: Call) -> None:
        # First, so that a call that `batch_size_fn` fails on never joins the others.
        self.size_of([call])
        self.queue.append(call)
        if self.size_of(self.queue) >= self.settings.size:
            self.is_full.set()
        if self.worker is None or self.worker.done():
            # The batch's own calls must not be cancelled with the first call in it.
            self.worker = asyncio.create_task(self.work(), context=contextvars.Context())

    def size_of(self, calls: list[Call]) -> float:
        if self.settings.size_of is len:
            return len(calls)
        return self.settings.size_of([(*each.args, *each.kwargs.values())[0] for each in calls])

    async def work(self) -> None:
        while self.queue:
            await self.room.acquire()
            if self.size_of(self.queue) < self.settings.size:
                self.is_full.clear()
                with contextlib.suppress(TimeoutError):
                    await asyncio.wait_for(self.is_full.wait(), self.settings.wait_s)
            self.running.add(task := asyncio.create_task(self.run(self.next_batch())))
            task.add_done_callback(self.running.discard)

    def next_batch(self) -> list[Call]:
        """The first calls for one model."""
        calls: list[Call] = []
        rest: list[Call] = []
        for each in filter(lambda call: call.is_wanted, self.queue):
            calls.append(each)
            if len(calls) > 1 and (each.model != calls[0].model or self.size_of(calls) > self.settings.size):
                rest.append(calls.pop())
        self.queue = rest
        return calls

    async def run(self, calls: list[Call]) -> None:
        try:
            if calls:
                await self.answer(calls)
        except (Exception, asyncio.CancelledError) as raised:
            for call in calls:
                await call.give(Raised(raised))
        finally:
            self.room.release()

    async def answer(self, calls: list[Call]) -> None:
        if any(call.kwargs.keys() != calls[0].kwargs.keys() for call in calls):
            raise TypeError("the calls of one batch must all give the same keyword arguments")
        _context.of_call.set({"model": calls[0].model})
        args = [list(each) for each in zip(*(call.args for call in calls), strict=True)]
        started = self.function(
            *args, **{name: [call.kwargs[name] for call in calls] for name in calls[0].kwargs}
        )
        if inspect.isawaitable(started):
            return await self.hand_out(await started, calls)
        async for results in started:
            # A generator ends one call early by giving it one of these.
            await self.hand_out([END if each is StopAsyncIteration else each for each in results], calls)
            if not any(call.is_wanted for call in calls):
                return await started.aclose()  # type: ignore[no-any-return]
        return await self.hand_out([END] * len(calls), calls)

    async def hand_out(self, results: Any, calls: list[Call]) -> None:
        if not isinstance(results, Sized) or len(results) != len(calls):
            given = (
                len(results) if isinstance(results, Sized) else f"a {type(results).__name__}, not a list of"
            )
            raise ValueError(f"a batch of {len(calls)} calls gave {given} results")
        for call, result in zip(calls, results, strict=True):  # type: ignore[call-overload]
            await call.give(result, lambda: sum(each.is_wanted for each in [*calls, *self.queue]) > 1)


def batch(
    function: Any = None, /, *, max_batch_size: int = 10, batch_wait_timeout_s: float = 0.01, **others: Any
) -> Any:
    """For an `async` function or method from lists to a list. Each call gives one element, and gets one.

    If it is a generator of lists, each call gets a generator of its elements.
    """
    chosen = _options.translated("serve.batch", others, OTHERS, ("max_batch_size", "batch_wait_timeout_s"))
    settings = Settings(max_batch_size, batch_wait_timeout_s, **chosen)
    if function is None:
        return functools.partial(
            batch, max_batch_size=max_batch_size, batch_wait_timeout_s=batch_wait_timeout_s, **others
        )
    if not inspect.iscoroutinefunction(function) and not inspect.isasyncgenfunction(function):
        raise TypeError(
            f"serve.batch needs an `async def` that returns a list, which {function.__name__} is not"
        )
    slot = f"_batcher_of_{function.__name__}"
    outer = function.__qualname__.rpartition(".")[0]
    is_method = bool(outer) and not outer.endswith("<locals>")

    def begin(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Call:
        instance = args[:1] if is_method and args and hasattr(type(args[0]), function.__name__) else ()
        home = vars(instance[0] if instance else function)
        if slot not in home:
            home[slot] = Batcher(functools.partial(function, *instance), settings)
        home[slot].add(call := Call(args[len(instance) :], kwargs))
        return call

    async def one(*args: Any, **kwargs: Any) -> Any:
        call = begin(args, kwargs)
        try:
            return await call.take()
        finally:
            call.abandon()

    async def several(*args: Any, **kwargs: Any) -> AsyncIterator[Any]:
        call = begin(args, kwargs)
        try:
            while (item := await call.take()) is not END:
                yield item
        finally:
            call.abandon()

    gathering = functools.wraps(function)(several if inspect.isasyncgenfunction(function) else one)
    vars(gathering).update(
        set_max_batch_size=settings.set_size,
        set_batch_wait_timeout_s=settings.set_wait,
        _get_max_batch_size=lambda: settings.size,
        _get_batch_wait_timeout_s=lambda: settings.wait_s,
    )
    return gathering
