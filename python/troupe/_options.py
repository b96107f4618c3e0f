"""Ray's keywords as the core's options. Whatever has no counterpart is refused."""

import os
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
    return made


def real(given: Any) -> float:
    if isinstance(given, str | bool):
        raise TypeError("it must be a number")
    return float(given)


def whole(given: Any) -> int:
    if real(given) != int(given):
        raise ValueError("it must be a whole number")
    return int(given)


def limit(given: Any) -> int:
    return UNLIMITED if given == -1 else whole(given)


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
    if given != "streaming" and (isinstance(given, str) or whole(given) < 0):
        raise ValueError("it must be 0 or more, or 'streaming'")
    return "streaming" if given == "streaming" else whole(given)


def is_detached(lifetime: Any) -> bool:
    if lifetime not in ("detached", "non_detached"):
        raise ValueError("it must be 'detached' or 'non_detached'")
    return bool(lifetime == "detached")


RESOURCES: Table = {
    "num_cpus": ("cpus", real),
    "num_gpus": ("gpus", real),
    "memory": ("memory_bytes", lambda size: int(real(size))),
    "resources": (
        "resources",
        lambda amounts: {text(name): real(each) for name, each in dict(amounts).items()},
    ),
}
PLACEMENT: Table = {
    "scheduling_strategy": ("strategy", same),
    "placement_group": ("group", same),
    "placement_group_bundle_index": ("bundle_index", whole),
    "wait_for_nodes": ("wait_for_nodes", flag),
}
CALL: Table = {
    "num_returns": ("returns", returns),
    "deadline": ("deadline", real),
    "stream_buffer": ("stream_buffer", whole),
    "_generator_backpressure_num_objects": ("stream_buffer", whole),
}
TASK: Table = {
    **RESOURCES,
    **PLACEMENT,
    **CALL,
    "name": ("name", text),
    "max_retries": ("max_retries", limit),
    "retry_exceptions": ("retry_exceptions", flag),
    "pure": ("pure", flag),
    "cache": ("cache", version),
}
METHOD: Table = {**CALL, "max_task_retries": ("max_retries", limit), "batched": ("batched", flag)}
ACTOR: Table = {
    **RESOURCES,
    **PLACEMENT,
    "name": ("name", text),
    "namespace": ("name_space", text),
    "lifetime": ("detached", is_detached),
    "get_if_exists": ("get_if_exists", flag),
    "max_restarts": ("max_restarts", whole),
    "max_task_retries": ("max_retries", limit),
    "max_concurrency": ("max_concurrency", whole),
    "shared": ("shared", flag),
    "durable": ("durable", flag),
}


def without(options: Options, *names: str) -> Options:
    return {name: each for name, each in options.items() if name not in names}


def is_placed(options: Options) -> bool:
    """Whether the call is in a placement group, whose bundle is then chosen anew for each call."""
    return "group" in options or hasattr(options.get("strategy"), "placement_group")


def placed(options: Options, default_cpus: float) -> Options:
    """Turns the strategy into a node or a bundle. That waits until a placement group has been reserved."""
    made = without(options, "strategy", "group", "bundle_index")
    strategy = options.get("strategy", "DEFAULT")
    if is_placed(options):
        group = getattr(strategy, "placement_group", options.get("group"))
        index = getattr(strategy, "placement_group_bundle_index", options.get("bundle_index", -1))
        needs = {"CPU": made.get("cpus", default_cpus), "GPU": made.get("gpus", 0)} | made.get(
            "resources", {}
        )
        return made | ({"bundle": group._bundle(index, needs)} if group else {})
    if hasattr(strategy, "node_id"):
        return made | {"prefer_node" if strategy.soft else "node": strategy.node_id}
    if strategy not in ("DEFAULT", "SPREAD"):
        raise InputError(f"troupe does not support the scheduling_strategy {strategy!r}")
    # Actors, which reserve no CPU unless asked, always take turns over the nodes.
    return made | ({"spread": True} if strategy == "SPREAD" and default_cpus else {})


def for_method(options: Options) -> Options:
    return without(options, "returns", "batched")
