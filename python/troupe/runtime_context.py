"""What a program, a task or an actor can ask about itself."""

import os
import sys
from typing import Any

from troupe import _context, _core, _environments, _workers
from troupe._actors import ActorHandle
from troupe._cluster import nodes
from troupe.runtime_env import RuntimeEnv


def get_gpu_ids() -> list[int | str]:
    """The GPUs that the running task or actor has reserved."""
    reserved = os.environ.get("TROUPE_GPUS", "") if _workers.is_worker else ""
    return [int(each) if each.isdigit() else each for each in reserved.split(",") if each]


def own_reply() -> _core.Reply | None:
    """That of the call which this coroutine is part of."""
    futures = sys.modules.get("troupe._futures")
    return futures.current_reply.get() if futures else None


def is_cancelled() -> bool:
    """Whether the call that is running here has been cancelled. A long one should ask now and then."""
    return reply.is_cancelled() if (reply := own_reply()) else _core.is_cancelled()


class RuntimeContext:
    """What does not apply, such as a program's task, is `None`."""

    def get_job_id(self) -> str:
        _core.require_cluster()
        return _workers.run[:8]

    def get_node_id(self) -> str:
        return _core.this_node()

    def get_worker_id(self) -> str:
        return str(_core.own_call()["worker"])

    def get_task_id(self) -> str | None:
        return reply.id() if (reply := own_reply()) else _core.own_call()["call"] or None

    def get_task_name(self) -> str | None:
        return reply.name if (reply := own_reply()) else _core.own_call()["function"] or None

    get_task_function_name = get_task_name

    def get_actor_id(self) -> str | None:
        return _core.own_call()["actor"] or None

    def get_actor_name(self) -> str | None:
        return (self._actor()["name"] or None) if self.get_actor_id() else None

    @property
    def was_current_actor_reconstructed(self) -> bool:
        return bool(self._actor()["restarts"])

    @property
    def current_actor(self) -> ActorHandle:
        self._require_actor()
        own = _context.of_actor or {}
        return ActorHandle(_core.own_actor(), own.get("label", "actor"), own.get("methods"))

    def get_placement_group_id(self) -> str | None:
        group = _context.current().get("group")
        return group.id.hex() if group else None

    @property
    def should_capture_child_tasks_in_placement_group(self) -> bool:
        return bool(_context.current().get("captures"))

    def get_assigned_resources(self) -> dict[str, float]:
        if not _workers.is_worker:
            raise RuntimeError("only a task or an actor has resources")
        return dict(_context.current().get("resources", {"CPU": 1.0}))

    def get_accelerator_ids(self) -> dict[str, list[str]]:
        return {"GPU": [str(each) for each in get_gpu_ids()]}

    def get_node_labels(self) -> dict[str, str]:
        return dict(next(node["Labels"] for node in nodes() if node["NodeID"] == _core.this_node()))

    def is_canceled(self) -> bool:
        return is_cancelled()

    @property
    def namespace(self) -> str:
        return _workers.namespace

    @property
    def runtime_env(self) -> RuntimeEnv:
        return RuntimeEnv(**_environments.merged(_environments.of_job, _environments.of_worker()))

    def _require_actor(self) -> None:
        if not self.get_actor_id():
            raise RuntimeError("only an actor can ask that")

    def _actor(self) -> dict[str, Any]:
        self._require_actor()
        return next(each for each in _core.list_actors() if each["id"] == self.get_actor_id())


def get_runtime_context() -> RuntimeContext:
    return RuntimeContext()
