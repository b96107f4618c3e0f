"""The one event loop of a worker, on which its async actors and functions run."""

import asyncio
import contextlib
import functools
import inspect
import os
import threading
from collections import deque
from collections.abc import AsyncGenerator, Callable, Iterator
from concurrent.futures import Future, wait
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any

from troupe import _core, _shutdown, _workers
from troupe._futures import current_reply, in_thread
from troupe.exceptions import AsyncioActorExit, TaskCancelledError

# The function, all its arguments, and the names of the last of them.
Work = tuple[Callable[..., Any], list[Any], tuple[str, ...] | None]
# A result, or none and an exception.
Outcome = list[Any]

CANCELLATION_POLL_S = 0.05

blocking: set[int] = set()
"""The ids of the instances whose plain methods may block, and so run on threads."""


class Loop:
    def __init__(self) -> None:
        self.loop = asyncio.new_event_loop()
        self.arrivals: deque[tuple[Work, _core.Reply]] = deque()
        self.is_roused = False
        self.alarm = os.eventfd(0, os.EFD_CLOEXEC)
        self.loop.add_reader(self.alarm, self.admit)
        self.running: dict[_core.Reply, asyncio.Task[None]] = {}
        self.cancelled: set[_core.Reply] = set()
        self.is_watching = False
        threading.Thread(target=self.run_for_good, name="troupe-loop", daemon=True).start()

    def run_for_good(self) -> None:
        _core.use_replies_in(current_reply)
        while True:
            # These escape any task and stop the loop, so restart it. The task's awaiter still gets them.
            try:
                self.loop.run_forever()
            except AsyncioActorExit:
                threading.Thread(target=_shutdown.end_actor, daemon=True).start()
            except (SystemExit, KeyboardInterrupt):
                continue

    def start(self, work: Work, reply: _core.Reply) -> bool:
        """Returns whether to write to `alarm`. That costs more than a short call, so a burst does it once."""
        self.arrivals.append((work, reply))
        if self.is_roused:
            return False
        self.is_roused = True
        return True

    def admit(self) -> None:
        os.eventfd_read(self.alarm)
        self.is_roused = False
        while self.arrivals:
            work, reply = self.arrivals.popleft()
            self.running[reply] = self.loop.create_task(self.answer(work, reply))
        self.keep_watch()

    async def answer(self, work: Work, reply: _core.Reply) -> None:
        current_reply.set(reply)
        try:
            result = on_thread(work) if blocking and is_blocking(work[0]) else call(*work)
            if type(result) is CoroutineType:
                result = await result
            if _shutdown.is_exiting or (
                _shutdown.is_shared and self.running[reply] in _shutdown.exiting_tasks
            ):
                raise AsyncioActorExit(0)
        except BaseException as raised:
            if isinstance(raised, SystemExit):  # Its hooks need the loop.
                await asyncio.to_thread(_shutdown.before_exit, raised)
            reply.fail(raised.with_traceback(raised.__traceback__ and raised.__traceback__.tb_next))
        else:
            reply.finish(result)
        finally:
            del self.running[reply]

    def keep_watch(self) -> None:
        if self.running and not self.is_watching:
            self.is_watching = True
            self.loop.call_later(CANCELLATION_POLL_S, self.pass_on_cancellations)

    def pass_on_cancellations(self) -> None:
        now = {reply for reply in self.running if reply.is_cancelled()}
        for reply in now - self.cancelled:
            # Queued behind the task's first step, since a task cancelled before that never replies.
            self.loop.call_soon(self.running[reply].cancel)
        self.cancelled, self.is_watching = now, False
        self.keep_watch()

    def run(self, *work: Any) -> Any:
        """Waits for the result. A generator comes back as a plain one that steps on the loop."""
        future = asyncio.run_coroutine_threadsafe(outcome_of(work), self.loop)
        try:
            result = result_of(future)
        finally:
            future.cancel()
        if type(result) is AsyncGeneratorType:
            return self.items_of(result)
        return self.items_of(stepping(result)) if type(result) is GeneratorType else result

    def items_of(self, generator: AsyncGenerator[Any, None]) -> Iterator[Any]:
        """One task makes all the items, since timeouts and context variables may span a `yield`."""
        end = object()
        asked: asyncio.Queue[Future[Outcome]] = asyncio.Queue()

        async def next_item() -> Any:
            return await anext(generator, end)

        async def answer_each() -> None:
            async with contextlib.aclosing(generator):
                while not asyncio.current_task().cancelling():  # type: ignore[union-attr]
                    (await asked.get()).set_result(await outcome_of((next_item, [], None)))

        def ask() -> Future[Outcome]:
            self.loop.call_soon_threadsafe(asked.put_nowait, answer := Future[Outcome]())
            return answer

        answering = asyncio.run_coroutine_threadsafe(answer_each(), self.loop)
        try:
            while (item := result_of(ask())) is not end:
                yield item
        finally:
            answering.cancel()


def result_of(future: Future[Outcome]) -> Any:
    while not wait([future], CANCELLATION_POLL_S).done:
        if _core.is_cancelled():
            raise TaskCancelledError("the call was cancelled")
    return unwrapped(future.result())


def unwrapped(outcome: Outcome) -> Any:
    # Taken out, so that an exception's traceback does not lead back to it.
    if len(outcome) > 1:
        raise outcome.pop()
    return outcome[0]


async def stepping(items: Iterator[Any]) -> AsyncGenerator[Any, None]:
    for item in items:
        yield item


def call(function: Callable[..., Any], arguments: list[Any], keywords: tuple[str, ...] | None) -> Any:
    if isinstance(function, type):
        function = functools.partial(construct, function)
    if keywords is None:
        return function(*arguments)
    first = len(arguments) - len(keywords)
    return function(*arguments[:first], **dict(zip(keywords, arguments[first:], strict=True)))


def is_blocking(function: Callable[..., Any]) -> bool:
    if isinstance(function, functools.partial):  # It has a context.
        function = function.args[-1]
    return id(getattr(function, "__self__", None)) in blocking and not _workers.is_async(function)


async def on_thread(work: Work) -> Any:
    result = await in_thread(functools.partial(call, *work))
    return await result if type(result) is CoroutineType else result


async def construct(kind: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Calls a class, whose `__init__` may be `async`."""
    if not inspect.iscoroutinefunction(kind.__init__):
        return kind(*args, **kwargs)
    instance = kind.__new__(kind) if kind.__new__ is object.__new__ else kind.__new__(kind, *args, **kwargs)
    await instance.__init__(*args, **kwargs)
    return instance


async def outcome_of(work: Work) -> Outcome:
    """Returns an exception instead of raising it, since `SystemExit` would stop the loop."""
    try:
        result = call(*work)
        return [await result if type(result) is CoroutineType else result]
    except BaseException as raised:
        return [None, raised]


only = Loop()
start = only.start
run = only.run


def alarm() -> int:
    return only.alarm


def running_tasks() -> list[asyncio.Task[None]]:
    return list(only.running.values())
