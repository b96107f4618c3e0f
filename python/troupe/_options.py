"""Ray's keywords as the core's options. One without a counterpart is ignored, noticed or refused."""

import functools
import os
import sys
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from troupe.exceptions import InputError

Options = dict[str, Any]
# For each keyword, the core's name for it and what its value becomes.
Table = Mapping[str, tuple[str, Callable[[Any], Any]]]

UNLIMITED = 2**31 - 1


def refuse(what: str, unknown: Mapping[str, Any], known: Collection[str] | None = None) -> None:
    """Raises for any unknown option, unless its value is `None`."""
    for name, given in unknown.items():
        if given is not None:
            choices = f". It has: {', '.join(sorted(known))}" if known else ""
            raise InputError(f"troupe does not support the option {name}={given!r:.60} of {what}{choices}")


def translated(what: str, given: Mapping[str, Any], table: Table, besides: Iterable[str] = ()) -> Options:
    """`besides` are the caller's named parameters, for the message."""
    refuse(what, {name: each for name, each in given.items() if name not in table}, {*table, *besides})
    made = {}
    for name, each in given.items():
        if each is not None:
            try:
                made[table[name][0]] = table[name][1](each)
            except (TypeError, ValueError) as cause:
                raise InputError(f"{name}={each!r:.60} is wrong for {what}: {cause}") from None
    made.pop("", None)
    return made


def layered(earlier: Options, what: str, given: Mapping[str, Any], table: Table) -> Options:
    """The earlier options with these on top. `None` takes one back."""
    dropped = [table[name][0] for name, each in given.items() if each is None and name in table]
    return without(earlier, *dropped) | translated(what, given, table)


@functools.cache
def notice(name: str, reason: str) -> None:
    print(f"troupe: {name} is ignored: {reason}", file=sys.stderr)


def ignored(*names: str) -> Table:
    """Options that make no difference to a program here."""
    return dict.fromkeys(names, ("", same))


def noticed(name: str, reason: str, *harmless: Any) -> Table:
    """An option that would have made a difference on Ray, unless its value is one of `harmless`."""
    return {name: ("", lambda given: given in harmless or notice(name, reason))}


def real(given: Any) -> float:
    if isinstance(given, str | bool):
        raise TypeError("it must be a number")
    return float(given)


def whole(given: Any) -> int:
    if real(given) != int(given):
        raise ValueError("it must be a whole number")
    return int(given)


def limit(given: Any) -> int:
    return UNLIMITED if given == -1 else min(at_least(0)(given), UNLIMITED)


def flag(given: Any) -> bool:
    if not isinstance(given, bool):
        raise TypeError("troupe takes only True or False")
    return given


def text(given: Any) -> str:
    if not isinstance(given, str):
        raise TypeError("it must be a string")
    return given


def version(given: Any) -> str:
    if not isinstance(given, str) or not given:
        raise TypeError("it must be a version, such as 'v1'")
    return given


def location(given: Any) -> str:
    return text(os.fspath(given))


def one_of(*names: str) -> Callable[[Any], int]:
    """For an enumeration of the core's, whose values have that order."""

    def index_of(given: Any) -> int:
        if given not in names:
            raise ValueError(f"it must be one of {', '.join(names)}")
        return names.index(given)

    return index_of


def same(given: Any) -> Any:
    return given


def returns(given: Any) -> int | str:
    if given not in ("streaming", "dynamic") and (isinstance(given, str) or whole(given) < 0):
        raise ValueError("it must be 0 or more, 'streaming' or 'dynamic'")
    return str(given) if isinstance(given, str) else whole(given)


def at_least(least: int) -> Callable[[Any], int]:
    def checked(given: Any) -> int:
        if whole(given) < least:
            raise ValueError(f"it must be {least} or more")
        return whole(given)

    return checked


def amount(given: Any) -> float:
    if not real(given) >= 0:
        raise ValueError("it must be 0 or more")
    return real(given)


def amounts(given: Any) -> dict[str, float]:
    if not isinstance(given, Mapping):
        raise TypeError("it must be a dict of names and amounts")
    if own := {"CPU", "GPU"} & given.keys():
        raise ValueError(f"give {min(own)} as num_{min(own).lower()}s")
    return {text(name): amount(each) for name, each in given.items()}


def retried(given: Any) -> bool | tuple[type, ...]:
    if isinstance(given, bool):
        return given
    if not isinstance(given, list | tuple) or not all(
        isinstance(each, type) and issubclass(each, BaseException) for each in given
    ):
        raise TypeError("it must be True, False or a list of exception classes")
    return tuple(given)


def labels(given: Any) -> dict[str, str]:
    return {text(key): text(each) for key, each in dict(given).items()}


def strategy(given: Any) -> Any:
    if given not in ("DEFAULT", "SPREAD") and not {"placement_group", "node_id", "hard"} & set(dir(given)):
        raise ValueError("it must be 'DEFAULT', 'SPREAD' or one of troupe.util.scheduling_strategies")
    return given


def environment(given: Any) -> Options:
    from troupe._environments import checked

    return checked(given)


def is_detached(lifetime: Any) -> bool:
    if lifetime not in ("detached", "non_detached"):
        raise ValueError("it must be 'detached' or 'non_detached'")
    return bool(lifetime == "detached")


RESOURCES: Table = {
    "num_cpus": ("cpus", amount),
    "num_gpus": ("gpus", amount),
    "memory": ("memory_bytes", lambda size: int(amount(size))),
    "resources": ("resources", amounts),
    **ignored("object_store_memory"),
    **noticed("accelerator_type", "give those nodes a label, and use label_selector"),
}
PLACEMENT: Table = {
    "scheduling_strategy": ("strategy", strategy),
    "placement_group": ("group", same),
    "placement_group_bundle_index": ("bundle_index", whole),
    "placement_group_capture_child_tasks": ("captures", flag),
    "label_selector": ("selector", labels),
    "fallback_strategy": ("fallbacks", lambda given: [labels(each["label_selector"]) for each in given]),
    "runtime_env": ("environment", environment),
    "wait_for_nodes": ("wait_for_nodes", flag),
    **ignored("enable_task_events", "_labels", "_metadata"),
}
BACKPRESSURE = "_generator_backpressure_num_objects"
CALL: Table = {
    "num_returns": ("returns", returns),
    "retry_exceptions": ("retried", retried),
    "deadline": ("deadline", real),
    "stream_buffer": ("stream_buffer", whole),
    BACKPRESSURE: ("stream_buffer", lambda count: 1024 if count == -1 else at_least(1)(count)),
}
TASK: Table = {
    **RESOURCES,
    **PLACEMENT,
    **CALL,
    "name": ("name", text),
    "max_retries": ("max_retries", limit),
    "max_calls": ("calls_max", at_least(0)),
    "pure": ("pure", flag),
    "cache": ("cache", version),
}
METHOD: Table = {
    **CALL,
    "max_task_retries": ("max_retries", limit),
    "concurrency_group": ("lane", text),
    "batched": ("batched", flag),
    **ignored("name", "enable_task_events", "_labels"),
    **noticed("tensor_transport", "tensors go through the object store", "object_store"),
}
ACTOR: Table = {
    **RESOURCES,
    **PLACEMENT,
    "name": ("name", text),
    "namespace": ("name_space", text),
    "lifetime": ("detached", is_detached),
    "get_if_exists": ("get_if_exists", flag),
    "max_restarts": ("max_restarts", lambda count: min(at_least(-1)(count), UNLIMITED)),
    "max_task_retries": ("max_retries", limit),
    "max_concurrency": ("max_concurrency", at_least(1)),
    "concurrency_groups": (
        "lanes",
        lambda sizes: {text(name): at_least(1)(each) for name, each in dict(sizes).items()},
    ),
    "shared": ("shared", flag),
    "durable": ("durable", flag),
    **ignored("allow_out_of_order_execution", "enable_tensor_transport"),
    **noticed("max_pending_calls", "a caller that is far ahead of an actor waits instead", -1),
}


def without(options: Options, *names: str) -> Options:
    return {name: each for name, each in options.items() if name not in names}


def for_call(options: Options) -> Options:
    """Without what Python deals with."""
    return without(options, "returns", "batched", "retried", "lane", "model", "signature", "calls_max")


def context_of(options: Options) -> Options:
    """What the worker needs to know of a call's options."""
    context = {name: options[name] for name in ("lane", "model") if name in options}
    if isinstance(options.get("retried"), tuple):
        context["retried"] = options["retried"]
    if options.get("returns") == "dynamic":
        return {"is_dynamic": True, "retried": (Exception,) if options.get("retried") else ()} | context
    return context
