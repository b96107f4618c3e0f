"""What a call's options mean inside its worker. They travel with a call only if one is not the default."""

import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextvars import ContextVar
from types import AsyncGeneratorType, CoroutineType, GeneratorType, TracebackType
from typing import Any

from troupe import _shutdown

Context = dict[str, Any]
"""`resources`, `group` and `captures` say where it runs. `retried` are the exceptions to retry for, `model` a
multiplexed model's name, `lane` a concurrency group, and `is_dynamic` asks for a ref to each item."""

of_call: ContextVar[Context | None] = ContextVar("of_call", default=None)
of_actor: Context | None = None
test_clusters = 0
"""While a program has a `cluster_utils.Cluster`, it may yet add the node that a request lacks."""
may_capture = False
"""Some call here has had a placement group that takes in the calls that it makes."""


def current() -> Context:
    return (of_actor or {}) | (of_call.get() or {})


def prepared(context: Context, function: Callable[..., Any]) -> Callable[..., Any]:
    """The core calls the result in place of the function."""
    global of_actor, may_capture
    may_capture |= context.get("captures", False)
    if context.get("is_actor"):
        of_actor = context
        _shutdown.is_shared = context.get("is_shared", False)
        _shutdown.ends_with_actor = not _shutdown.is_shared
        return function
    within = functools.partial(call_within, context, function)
    if "lane" in context:
        from troupe import _lanes

        return functools.partial(_lanes.call, context["lane"], within, function)
    return within


class Scope:
    def __init__(self, context: Context) -> None:
        self.context = context

    def __enter__(self) -> None:
        self.outer = of_call.get()
        of_call.set(self.context)

    def __exit__(self, kind: object, raised: BaseException | None, frames: TracebackType | None) -> None:
        of_call.set(self.outer)
        if raised and "retried" in self.context:
            vars(raised)["_is_final"] = not isinstance(raised, self.context["retried"])


def call_within(context: Context, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    with Scope(context):
        result = function(*args, **kwargs)
        if context.get("is_dynamic"):
            from troupe._generators import DynamicObjectRefGenerator

            return DynamicObjectRefGenerator.of(result, context.get("retried", ()))
    if type(result) is CoroutineType:
        return awaited_within(context, result)
    if type(result) is AsyncGeneratorType:
        return async_items_within(context, result)
    return items_within(context, result) if type(result) is GeneratorType else result


async def awaited_within(context: Context, result: Awaitable[Any]) -> Any:
    with Scope(context):
        return await result


def items_within(context: Context, items: Iterator[Any]) -> Iterator[Any]:
    end = object()
    while True:
        with Scope(context):
            item = next(items, end)
        if item is end:
            return
        yield item


async def async_items_within(context: Context, items: AsyncIterator[Any]) -> AsyncIterator[Any]:
    end = object()
    while (item := await awaited_within(context, anext(items, end))) is not end:
        yield item
