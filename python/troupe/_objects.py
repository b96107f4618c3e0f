"""Putting, getting and waiting."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar, overload

from troupe import _core
from troupe._core import ObjectRef
from troupe._generators import ObjectRefGenerator
from troupe._options import InputTypeError
from troupe.exceptions import InputError

T = TypeVar("T")


def put(value: T) -> ObjectRef[T]:
    """Stores a copy, so that many calls can share it."""
    if isinstance(value, ObjectRef):
        raise TypeError("put takes a value, not a ref: to store the ref itself, wrap it in a list")
    return _core.put(value)


@overload
def get(object_refs: ObjectRef[T], *, timeout: float | None = None) -> T: ...
@overload
def get(object_refs: Iterable[ObjectRef[T]], *, timeout: float | None = None) -> list[T]: ...
def get(object_refs: Any, *, timeout: float | None = None) -> Any:
    """Waits for a value, or for a list of them. Arrays are read-only, since they are read in place.

    The first error among a list is raised at once, without waiting for the other calls.
    """
    if isinstance(object_refs, ObjectRef):
        return object_refs.result(timeout)
    if isinstance(object_refs, ObjectRefGenerator):
        return object_refs
    return _core.get_all(listed("get", object_refs), timeout)


def listed(what: str, given: Any) -> list[ObjectRef[Any]]:
    refs = list(given) if isinstance(given, list | tuple) else [given]
    for each in refs:
        if not isinstance(each, ObjectRef):
            if isinstance(each, ObjectRefGenerator):
                raise InputError(f"{what} takes refs, but was given a generator of them: loop over it")
            if hasattr(type(each), "execute"):
                raise InputError(f"{what} takes refs, but was given a DAG: call its execute()")
            raise InputTypeError(f"{what} takes refs, but was given {each!r:.60}")
    return refs


def wait(
    ray_waitables: list[T], *, num_returns: int = 1, timeout: float | None = None, fetch_local: bool = True
) -> tuple[list[T], list[T]]:
    """Returns at most `num_returns` refs that have a value or an error, and the others, each in order.

    A generator is ready when its next item is. Values are fetched by `get`, whatever `fetch_local` says.
    """
    if not isinstance(ray_waitables, list | tuple):
        raise TypeError(f"wait takes a list of refs, but was given {ray_waitables!r:.60}")
    if not ray_waitables:
        return [], []
    if num_returns < 1:
        raise InputError(f"num_returns must be 1 or more, not {num_returns}")
    pending = list(ray_waitables)
    positions = _core.wait(pending, num_returns, timeout)
    if positions is None:
        refs = [each._upcoming() if isinstance(each, ObjectRefGenerator) else each for each in pending]
        positions = _core.wait(listed("wait", refs), num_returns, timeout) or []
    ready = [pending.pop(position) for position in reversed(positions)]
    return ready[::-1], pending


def cancel(
    ray_waitable: "ObjectRef[Any] | ObjectRefGenerator[Any]", *, force: bool = False, recursive: bool = True
) -> None:
    """Gives up on a call, and if `recursive` on those that it has made.

    A running task gets a `KeyboardInterrupt`, or with `force` loses its worker. A coroutine is cancelled.
    """
    if isinstance(ray_waitable, ObjectRefGenerator):
        ray_waitable._items.cancel()
    elif isinstance(ray_waitable, ObjectRef):
        ray_waitable.cancel(force, recursive)
    else:
        raise TypeError(f"cancel takes a ref or a generator of them, but was given {ray_waitable!r:.60}")


Submit = Callable[[tuple[Any, ...], dict[str, Any]], Any]


def decorator_of(function: object) -> Callable[[Submit], Submit] | None:
    """What wraps each `remote` of a function or a method, in the caller's process."""
    return getattr(function, "__ray_invocation_decorator__", None)


def decorated(submit: Submit, decorator: Callable[[Submit], Submit]) -> Submit:
    return decorator(lambda args, kwargs: submit(tuple(args), dict(kwargs)))


def submitter(pattern: _core.CallPattern, returns: int | str) -> Submit:
    if returns in (1, "dynamic"):
        return pattern.submit
    if isinstance(returns, str):
        return lambda args, kwargs: ObjectRefGenerator(pattern.stream(args, kwargs))
    if returns > 1:
        return lambda args, kwargs: pattern.submit_parts(args, kwargs, returns)

    def submit_for_effect(args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        pattern.submit(args, kwargs)

    return submit_for_effect
