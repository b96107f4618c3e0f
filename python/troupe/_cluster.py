"""Joining a cluster, and what it consists of."""

import atexit
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

from troupe import _core, _workers
from troupe._options import refuse
from troupe.exceptions import InputError

# Ray options that troupe already satisfies, or that concern only logs that it does not write.
SATISFIED: dict[str, Callable[[Any], bool]] = {
    "include_dashboard": lambda wanted: not wanted,
    "log_to_driver": bool,
    "logging_level": lambda _: True,
    "configure_logging": lambda _: True,
    "local_mode": lambda wanted: not wanted,
    "_node_ip_address": lambda address: address == "127.0.0.1",
}

lock = threading.RLock()
program_pid = 0
has_exited = False


class InitializedError(InputError, RuntimeError):
    """Also a `RuntimeError`, which is what Ray raises for a second `init`."""


class Context:
    """What `init` returns. As a `with` block, it ends the job."""

    def __enter__(self) -> "Context":
        return self

    def __exit__(self, *raised: object) -> None:
        shutdown()

    def disconnect(self) -> None:
        shutdown()


def init(
    address: str | None = None,
    *,
    num_cpus: float | None = None,
    num_gpus: int | None = None,
    resources: dict[str, float] | None = None,
    object_store_memory: float | None = None,
    namespace: str | None = None,
    runtime_env: dict[str, Any] | None = None,
    ignore_reinit_error: bool = False,
    object_spilling_directory: str | None = None,
    **others: Any,
) -> Context:
    """Joins the cluster at `address` or `TROUPE_ADDRESS`, or else starts a private node."""
    global program_pid
    refuse(
        "init",
        {name: value for name, value in others.items() if not SATISFIED.get(name, lambda _: False)(value)},
        init.__kwdefaults__,
    )
    environment = dict(runtime_env or {})
    given = environment.pop("env_vars", {})
    variables = [f"{name}={text}" for name, text in given.items()]
    refuse("runtime_env", environment)
    options = {
        "address": address or "",
        "cpus": num_cpus or 0,
        "gpus": num_gpus,
        "resources": resources or {},
        "store_bytes": int(object_store_memory or 0),
        "spill_dir": os.fspath(object_spilling_directory or ""),
    }
    if num_cpus == 0:
        raise InputError("num_cpus must be more than 0")
    with lock:
        if not is_initialized():
            if "TROUPE_JOB" in os.environ:
                _core.report_crashes()
            _workers.namespace = namespace or ""
            command = _workers.command(given.get("PYTHONPATH", ""))
            _core.init(options, {"arguments": sys.argv, "worker_command": command, "environment": variables})
            program_pid = os.getpid()
        elif not ignore_reinit_error:
            raise InitializedError(
                "troupe.init has been called already, perhaps by the first use of troupe: call it first, or "
                "give ignore_reinit_error=True"
            )
    return Context()


def init_implicitly() -> None:
    if has_exited:
        if type(thread := threading.current_thread()) is threading.Thread and thread.daemon:
            threading.Event().wait()  # Python must not end this thread inside the core.
        raise InputError("the program is exiting, and its job has ended")
    init(ignore_reinit_error=True)


def shutdown() -> None:
    """Ends the job, with its tasks and actors. `init` may then be called again."""
    with lock:
        if os.getpid() == program_pid:
            _core.shutdown()


@atexit.register
def shut_down_for_good() -> None:
    global has_exited
    has_exited = True
    if os.getpid() == program_pid:
        shutdown()


def is_initialized() -> bool:
    return _core.session_id() != 0


def nodes() -> list[dict[str, Any]]:
    """The living nodes, in the order in which they joined."""
    return [
        {
            "NodeID": node["id"],
            "Alive": True,
            "NodeManagerAddress": node["address"].rpartition(":")[0].strip("[]") or "127.0.0.1",
            "Resources": resources_of(node),
        }
        for node in _core.nodes()
    ]


def resources_of(node: dict[str, Any]) -> dict[str, float]:
    amounts = {"CPU": node["cpus"], "GPU": node["gpus"], "memory": node["memory_bytes"]} | node["resources"]
    return {name: float(amount) for name, amount in amounts.items() if amount}


def cluster_resources() -> dict[str, float]:
    total: Counter[str] = Counter()
    for node in nodes():
        total.update(node["Resources"])
    return dict(total)


def get_gpu_ids() -> list[int | str]:
    """The GPUs that the running task or actor has reserved."""
    visible = os.environ.get("CUDA_VISIBLE_DEVICES", "") if _workers.is_worker else ""
    return [int(each) if each.isdigit() else each for each in visible.split(",") if each]


class RuntimeContext:
    def get_node_id(self) -> str:
        return _core.this_node()

    @property
    def namespace(self) -> str:
        return _workers.namespace


def get_runtime_context() -> RuntimeContext:
    return RuntimeContext()
