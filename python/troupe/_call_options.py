"""The options of tasks, methods and actors."""

from typing import Any

from troupe import _environments
from troupe._options import (
    UNLIMITED,
    Options,
    Table,
    amount,
    amounts,
    at_least,
    flag,
    ignored,
    labels,
    limit,
    noticed,
    real,
    returns,
    same,
    text,
    version,
    whole,
    without,
)


def retried(given: Any) -> bool | tuple[type, ...]:
    if isinstance(given, bool):
        return given
    if not isinstance(given, list | tuple) or not all(
        isinstance(each, type) and issubclass(each, BaseException) for each in given
    ):
        raise TypeError("it must be True, False or a list of exception classes")
    return tuple(given)


def strategy(given: Any) -> Any:
    if given not in ("DEFAULT", "SPREAD") and not {"placement_group", "node_id", "hard"} & set(dir(given)):
        raise ValueError("it must be 'DEFAULT', 'SPREAD' or one of troupe.util.scheduling_strategies")
    return given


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
    "runtime_env": ("environment", _environments.checked),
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


def for_call(options: Options) -> Options:
    """Without what Python deals with."""
    return without(
        options, "returns", "batched", "retried", "lane", "model", "signature", "calls_max", "around"
    )


def context_of(options: Options) -> Options:
    """What the worker needs to know of a call's options."""
    context: Options = {name: options[name] for name in ("lane", "model") if name in options}
    if isinstance(options.get("retried"), tuple):
        context["retried"] = options["retried"]
    if options.get("returns") == "dynamic":
        return {"is_dynamic": True, "retried": (Exception,) if options.get("retried") else ()} | context
    return context
