"""Joining a cluster, and what it consists of."""

import atexit
import contextlib
import os
import sys
import threading
from collections import Counter
from collections.abc import Iterable
from typing import Any

from troupe import _core, _environments, _options, _workers
from troupe._debugger import Console
from troupe.exceptions import InputError, ObjectLostError

LABEL = "label:"
"""A node's label is a resource with this prefix, of which it has plenty."""
HEAD = "node:__internal_head__"
# To the core, 0 means all of the machine's.
NO_CPUS = 1e-9

OTHERS: _options.Table = {
    "labels": ("labels", _options.labels),
    "job_config": ("job", _options.same),
    **_options.ignored("configure_logging", "logging_config", "logging_format", "logging_level"),
    **_options.ignored("dashboard_host", "dashboard_port", "storage", "enable_resource_isolation"),
    **_options.noticed("include_dashboard", "`troupe dashboard` shows a cluster's jobs", False),
    **_options.noticed("local_mode", "tasks run in workers", False),
    **_options.noticed("log_to_driver", "what workers print is always shown", True),
}

lock = threading.RLock()
program_pid = 0
console: Console | None = None
has_exited = False


class InitializedError(InputError, RuntimeError):
    """Also a `RuntimeError`, which is what Ray raises for a second `init`."""


class Context:
    """What `init` returns. As a `with` block, it ends the job."""

    dashboard_url = None

    def __init__(self, address: str | None) -> None:
        self.address_info = {"address": address or os.environ.get("TROUPE_ADDRESS", "local")}

    def __getitem__(self, key: str) -> str:
        return self.address_info[key]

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
    # Ray's options that begin with an underscore tune its insides.
    public = {name: each for name, each in others.items() if not name.startswith("_")}
    chosen = _options.translated("init", public, OTHERS, init.__kwdefaults__ or ())
    if job := chosen.get("job"):
        runtime_env, namespace = runtime_env or job.runtime_env, namespace or job.ray_namespace
    environment = _environments.checked(runtime_env or {})
    labels = {f"{LABEL}{key}={text}": 1000 for key, text in chosen.get("labels", {}).items()}
    options = {
        "address": "" if address in (None, "local") else str(address).removeprefix("ray://"),
        "cpus": NO_CPUS if num_cpus == 0 else num_cpus or 0,
        "gpus": num_gpus,
        "resources": (resources or {}) | labels,
        "store_bytes": int(object_store_memory or 0),
        "spill_dir": os.fspath(object_spilling_directory or ""),
    }
    with lock:
        if not is_initialized():
            if "TROUPE_JOB" in os.environ:
                _core.report_crashes()
            if address == "local":
                os.environ.pop("TROUPE_ADDRESS", None)
            _workers.namespace = namespace or ""
            start_job(options, _environments.of_command | environment)
        elif not ignore_reinit_error:
            raise InitializedError(
                "troupe.init has been called already, perhaps by the first use of troupe: call it first, or "
                "give ignore_reinit_error=True"
            )
    return Context(address)


def start_job(options: _options.Options, environment: _environments.Environment) -> None:
    global program_pid, console
    is_far = _core.attaches_from_afar(options["address"] or os.environ.get("TROUPE_ADDRESS", ""))
    environment, _environments.is_far = _environments.resolved(environment), is_far
    _environments.of_job = _environments.with_own_sources(environment) if is_far else environment
    if is_far and os.access(beside := os.path.join(os.path.dirname(_workers.INTERPRETER), "troupe"), os.X_OK):  # noqa: PTH118, PTH120
        os.environ.setdefault("TROUPE_COMMAND", beside)
    given = environment.get("env_vars", {})
    program = {
        "arguments": sys.argv,
        "worker_command": _workers.command(given.get("PYTHONPATH", ""), is_far),
        "environment": [f"{name}={_environments.expanded(text)}" for name, text in given.items()],
    }
    _core.init(options, program)
    program_pid, console = os.getpid(), Console()
    _environments.publish()


def init_implicitly() -> None:
    if has_exited:
        if type(thread := threading.current_thread()) is threading.Thread and thread.daemon:
            threading.Event().wait()  # Python must not end this thread inside the core.
        raise InputError("the program is exiting, and its job has ended")
    init(ignore_reinit_error=True)


def shutdown(_exiting_interpreter: bool = False) -> None:
    """Ends the job, with its tasks and actors. `init` may then be called again."""
    global console
    with lock:
        if os.getpid() == program_pid:
            ending, console = console, None  # A signal's handler may come here again.
            if ending:
                ending.stop()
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
    return [described(node) for node in _core.nodes()]


def described(node: dict[str, Any]) -> dict[str, Any]:
    host = node["address"].rpartition(":")[0].strip("[]") or "127.0.0.1"
    labels = [name.removeprefix(LABEL).partition("=") for name in node["resources"] if name.startswith(LABEL)]
    amounts = {"CPU": node["cpus"], "GPU": node["gpus"], "memory": node["memory_bytes"]} | node["resources"]
    amounts |= {f"node:{host}": 1, HEAD: node["head"] or not node["address"]}
    return {
        "NodeID": node["id"],
        "Alive": True,
        "alive": True,
        "NodeManagerAddress": host,
        "NodeManagerHostname": os.uname().nodename if host == "127.0.0.1" else host,
        "NodeName": host,
        "Resources": summed([amounts]),
        "Labels": {"ray.io/node-id": node["id"]} | {key: text for key, _, text in labels},
    }


def summed(parts: Iterable[dict[str, float]]) -> dict[str, float]:
    total: Counter[str] = Counter()
    for each in parts:
        total.update({name: amount for name, amount in each.items() if not name.startswith(LABEL)})
    if total["CPU"] < 1e-3:
        del total["CPU"]
    return {name: round(float(amount), 4) for name, amount in total.items() if amount > 0}


def stores() -> list[dict[str, int]]:
    found = []
    for node in _core.nodes():
        with contextlib.suppress(InputError, ObjectLostError):  # It has gone meanwhile.
            found.append(_core.store_of(node["id"]))
    return found


def cluster_resources() -> dict[str, float]:
    room = sum(each["capacity_bytes"] for each in stores())
    return summed([*(node["Resources"] for node in nodes()), {"object_store_memory": room}])


def available_resources() -> dict[str, float]:
    """What nothing has reserved now. It leaves out what is used up."""
    named = {
        name: amount
        for name, amount in summed(node["Resources"] for node in nodes()).items()
        if name.startswith("node:")
    }
    room = sum(each["capacity_bytes"] - each["used_bytes"] for each in stores())
    return summed([*_core.free_resources(), named, {"object_store_memory": room}])
