"""Exceptions on their way between processes. The core calls them failures."""

import contextlib
import functools
import pickle
import sys
from collections.abc import Callable
from typing import Any

from troupe import _shutdown, exceptions
from troupe.exceptions import GetTimeoutError, TaskError, TroupeError

# In the order of the core's `failure_kind`.
KINDS: list[type[TroupeError]] = [
    TroupeError,
    TaskError,
    exceptions.WorkerCrashedError,
    exceptions.ActorDiedError,
    exceptions.ObjectLostError,
    GetTimeoutError,
    exceptions.TaskCancelledError,
    exceptions.DeadlockError,
    exceptions.UnschedulableError,
    exceptions.OverloadedError,
    exceptions.InputError,
]
TEXT_MAX = 1 << 16
PICKLE_BYTES_MAX = 1 << 20
NO_ACTOR = (0, 0)


def failure_for(raised: BaseException, function: str, node: str) -> dict[str, Any]:
    """Describes what escaped from a call. A nested call's error keeps its cause, and gains these frames."""
    import traceback

    is_final = vars(raised).pop("_is_final", False)
    frames = "".join(traceback.format_tb(raised.__traceback__))
    if isinstance(raised, TaskError) and raised.cause is not None:
        cause, source = raised.cause, raised.function_name or "a call that it made"
        trace = f"Traceback (most recent call last):\n{frames}which got from {source}:\n"
        trace += raised.traceback_str
    else:
        cause, trace = raised, "".join(traceback.format_exception(raised)).rstrip()
    trace = trace[-TEXT_MAX:]
    message = "".join(traceback.format_exception_only(cause)).partition(": ")[2].rstrip()[:TEXT_MAX]
    # A timeout inside a call must not pass for the caller's own.
    keeps_kind = type(cause) in KINDS and type(cause) not in (TroupeError, GetTimeoutError)
    return {
        "kind": KINDS.index(type(cause) if keeps_kind else TaskError),  # type: ignore[arg-type]
        "message": encodable(message),
        "function": function,
        "node": node,
        "type": type(cause).__name__,
        "original": pickle.dumps(pickles_of(cause)),
        "trace": encodable(trace),
        "actor": vars(raised).get("_actor", NO_ACTOR),
        "is_final": is_final,
    }


def exit_request_for(raised: SystemExit) -> dict[str, Any]:
    """Prints what Python would on exit, and describes how the worker should exit."""
    import traceback

    _shutdown.before_exit(raised)
    status = raised.code or 0
    if not isinstance(status, int):
        print(status, file=sys.stderr)
        status = 1
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
    frames = reversed(traceback.extract_tb(raised.__traceback__))
    trace = "".join(f'  File "{each.filename}", line {each.lineno} in {each.name}\n' for each in frames)
    return {
        "status": status & 0xFF,
        "trace": encodable(trace),
        "spares_worker": _shutdown.is_shared and not status,
    }


def encodable(text: str) -> bytes:
    return text.encode(errors="backslashreplace")


def pickles_of(cause: BaseException) -> list[bytes]:
    """Several pickles, the most faithful first: many exceptions cannot be rebuilt by calling their class."""
    import cloudpickle

    attempts = [cause, Rebuilt(type(cause), cause.args, vars(cause)), Rebuilt(type(cause), (), {})]
    found = []
    for each in attempts:
        try:
            found.append(cloudpickle.dumps(each))
        except Exception:
            continue
    return [each for each in found if len(each) <= PICKLE_BYTES_MAX]


class Rebuilt:
    def __init__(self, kind: type[BaseException], args: tuple[Any, ...], attributes: dict[str, Any]) -> None:
        self.parts = (kind, args, attributes)

    def __reduce__(self) -> tuple[Callable[..., BaseException], tuple[Any, ...]]:
        return rebuild, self.parts


def rebuild(kind: type[BaseException], args: tuple[Any, ...], attributes: dict[str, Any]) -> BaseException:
    made = kind.__new__(kind, *args)
    made.args = args
    vars(made).update(attributes)
    return made


def first_that_loads(pickles: list[bytes]) -> BaseException | None:
    for each in pickles:
        try:
            cause: BaseException = pickle.loads(each)
        except Exception:
            continue
        return cause
    return None


def exception_for(failure: dict[str, Any], text: str) -> BaseException:
    kind = KINDS[failure["kind"]]
    if failure["type"].endswith("::missing_column_error"):
        kind = exceptions.MissingColumnError
    trace = failure["trace"]
    if failure["original"]:
        pickles = pickle.loads(failure["original"].encode(errors="surrogateescape"))
        made = task_error(f"{text}\n\n{trace}", failure["function"], trace, first_that_loads(pickles))
    else:
        made = task_error(text, failure["function"], "", None) if kind is TaskError else kind(text)
    vars(made)["_actor"] = failure["actor"]
    return made


@functools.lru_cache(maxsize=256)
def task_error_class(kind: type[BaseException] | None) -> type[TaskError]:
    def reduce(self: Any) -> tuple[Any, ...]:
        return task_error, (self._text, self.function_name, self.traceback_str, self.cause)

    members = {"__str__": lambda self: self._text, "__reduce__": reduce, "__module__": TaskError.__module__}
    if kind is None:
        return type("TaskError", (TaskError,), members)
    bases = (kind,) if issubclass(kind, TaskError) else (TaskError, kind)
    return type(f"TaskError({kind.__name__})", bases, members)


def task_error(text: str, function: str, trace: str, cause: BaseException | None) -> BaseException:
    made = as_instance_of(cause) or task_error_class(None)(text)
    vars(made).update(_text=text, function_name=function, traceback_str=trace, cause=cause)
    return made


def as_instance_of(cause: BaseException | None) -> BaseException | None:
    # A remote `SystemExit` must not end the program, nor a `StopIteration` its loop.
    if not isinstance(cause, Exception) or isinstance(cause, StopIteration | StopAsyncIteration):
        return None
    try:
        kind: Any = type(cause)
        made = rebuild(task_error_class(kind), cause.args, vars(cause))
    except TypeError:
        return None
    # Some attributes, such as `errno`, are not in `__dict__`.
    for base in type(cause).__mro__:
        for name, member in vars(base).items():
            if type(member).__name__ == "member_descriptor" and getattr(cause, name, None) is not None:
                try:
                    setattr(made, name, getattr(cause, name))
                except AttributeError:
                    continue
    return made
