"""Lists of what the cluster runs. Tasks are those of this job."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

from troupe import _cluster, _core, _options
from troupe.exceptions import InputError
from troupe.runtime_context import get_runtime_context
from troupe.util.placement_group import placement_group_table

Filter = tuple[str, str, Any]

OTHERS = _options.ignored("address", "detail", "raise_on_missing_output", "timeout", "_explain")
ACTOR_STATES = {"starting": "PENDING_CREATION", "alive": "ALIVE", "dead": "DEAD"}
TASK_STATES = {"waiting": "PENDING_NODE_ASSIGNMENT", "running": "RUNNING", "succeeded": "FINISHED"}
ERRORS = {"failed": "TASK_EXECUTION_EXCEPTION", "cancelled": "TASK_CANCELLED"}


class Row(dict[str, Any]):
    """Its fields are attributes too."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(f"the row has no {name!r}, only {', '.join(self)}")
        return self[name]


def node_of(worker: str) -> str | None:
    return worker.partition(".")[0] or None


def known_actors() -> list[dict[str, Any]]:
    """The nodes forget an actor with its last handle, and the job's record does not."""
    listed = _core.list_actors()
    if len(listed) >= _core.listed_per_node_max:  # An actor that is not listed may then be alive.
        return listed
    made = [
        each for each in _core.list_calls() if each["kind"] == "actor" and each["started_ns"] and each["id"]
    ]
    forgotten = {"state": "dead", "is_of_this_job": True, "name": "", "name_space": "", "detached": False}
    ended = {
        each["id"]: forgotten
        | {"id": each["id"], "label": each["name"], "workers": [], "restarts": max(each["attempts"] - 1, 0)}
        for each in made
    }
    return list((ended | {each["id"]: each for each in listed}).values())


def actors() -> Iterable[dict[str, Any]]:
    for each in known_actors():
        is_restarting = each["state"] == "starting" and each["restarts"]
        yield {
            "actor_id": each["id"],
            "class_name": each["label"],
            "state": "RESTARTING" if is_restarting else ACTOR_STATES[each["state"]],
            "job_id": get_runtime_context().get_job_id() if each["is_of_this_job"] else None,
            "name": each["name"],
            "ray_namespace": each["name_space"],
            "node_id": node_of(each["workers"][0]) if each["workers"] else None,
            "is_detached": each["detached"],
            "num_restarts": each["restarts"],
        }


def tasks() -> Iterable[dict[str, Any]]:
    job = get_runtime_context().get_job_id()
    for each in _core.list_calls():
        started, has_ended = each["started_ns"], each["state"] not in ("waiting", "running")
        yield {
            "task_id": each["id"],
            "name": each["name"],
            "func_or_class_name": each["name"],
            "state": TASK_STATES.get(each["state"], "FAILED"),
            "type": {"method": "ACTOR_TASK", "actor": "ACTOR_CREATION_TASK"}.get(each["kind"], "NORMAL_TASK"),
            "attempt_number": max(each["attempts"] - 1, 0),
            "job_id": job,
            "error_type": ERRORS.get(each["state"]),
            "parent_task_id": each["parent"] or None,
            "node_id": node_of(each["worker"]),
            "worker_id": each["worker"] or None,
            "start_time_ms": started // 10**6 if started else None,
            "end_time_ms": (started + each["duration_ns"]) // 10**6 if started and has_ended else None,
        }


def nodes() -> Iterable[dict[str, Any]]:
    for each in _cluster.nodes():
        yield {
            "node_id": each["NodeID"],
            "node_ip": each["NodeManagerAddress"],
            "node_name": each["NodeName"],
            "is_head_node": _cluster.HEAD in each["Resources"],
            "state": "ALIVE",
            "resources_total": each["Resources"],
            "labels": each["Labels"],
        }


def objects() -> Iterable[dict[str, Any]]:
    """Those in the stores. Small values travel with their refs."""
    for ref, size, node, origin in _core.list_objects():
        yield {"object_id": ref, "object_size": size, "node_id": node, "call_site": origin}


def placement_groups() -> Iterable[dict[str, Any]]:
    for each in placement_group_table().values():
        places = each["bundles_to_node_id"]
        bundles = [
            {"unit_resources": size, "node_id": places[index]} for index, size in each["bundles"].items()
        ]
        yield {key: each[key] for key in ("placement_group_id", "name", "state")} | {"bundles": bundles}


def meets(row: dict[str, Any], condition: Filter) -> bool:
    key, operator, wanted = condition[0].lower(), *condition[1:]
    if key not in row or operator not in ("=", "!="):
        raise InputError(
            f"a filter is such as ('state', '=', 'ALIVE'), on one of {', '.join(row)}, not {condition}"
        )
    return (str(row[key]).lower() == str(wanted).lower()) == (operator == "=")


def lister(rows: Callable[[], Iterable[dict[str, Any]]]) -> Callable[..., list[Row]]:
    def listed(*, filters: Iterable[Filter] | None = None, limit: int = 100, **others: Any) -> list[Row]:
        _options.translated(f"list_{rows.__name__}", others, OTHERS, ("filters", "limit"))
        conditions = list(filters or ())
        found = [Row(row) for row in rows() if all(meets(row, each) for each in conditions)]
        if len(found) > limit:
            _options.notice(f"what is beyond the limit of list_{rows.__name__}", "give a higher limit")
        return found[:limit]

    return listed


def getter(rows: Callable[[], Iterable[dict[str, Any]]], key: str) -> Callable[..., Row | None]:
    def found(id: Any, **others: Any) -> Row | None:
        _options.translated(f"get_{key.removesuffix('_id')}", others, OTHERS)
        wanted = id if isinstance(id, str) else id.hex()
        return next((Row(row) for row in rows() if row[key] == wanted), None)

    return found


list_actors, get_actor = lister(actors), getter(actors, "actor_id")
list_tasks, get_task = lister(tasks), getter(tasks, "task_id")
list_nodes, get_node = lister(nodes), getter(nodes, "node_id")
list_objects = lister(objects)
list_placement_groups = lister(placement_groups)
get_placement_group = getter(placement_groups, "placement_group_id")


def summary_of(rows: list[dict[str, Any]], key: str, total: str) -> dict[str, Any]:
    counts: dict[str, Counter[str]] = {}
    for row in rows:
        counts.setdefault(row[key], Counter())[row["state"]] += 1
    summary = {name: {key: name, "state_counts": dict(each)} for name, each in counts.items()}
    return {"cluster": {"summary": summary, total: len(rows)}}


def summarize_actors(**others: Any) -> dict[str, Any]:
    _options.translated("summarize_actors", others, OTHERS)
    return summary_of(list(actors()), "class_name", "total_actors")


def summarize_tasks(**others: Any) -> dict[str, Any]:
    _options.translated("summarize_tasks", others, OTHERS)
    return summary_of(list(tasks()), "func_or_class_name", "total_tasks")
