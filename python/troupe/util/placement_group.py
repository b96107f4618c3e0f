"""Resources that are reserved together, or not at all."""

import contextlib
import json
import os
import time
from collections import OrderedDict
from typing import Any

from troupe import _call_options, _cluster, _context, _core, _options, _workers
from troupe._actors import get_actor, kill
from troupe._cluster import LABEL
from troupe._core import ObjectRef
from troupe._tasks import remote
from troupe.exceptions import GetTimeoutError, InputError, UnschedulableError

# In the order of the core's `placement`.
STRATEGIES = ["PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD"]
ANY_MARK = "*"
BUNDLES_MAX = 1000
REMEMBERED_MAX = 1000
OTHERS: _options.Table = {
    "lifetime": ("is_detached", _call_options.is_detached),
    "bundle_label_selector": ("labels", lambda given: [_options.labels(each) for each in given]),
    "wait_for_nodes": ("wait_for_nodes", _options.flag),
    **_options.ignored("_max_cpu_fraction_per_node", "_soft_target_node_id"),
}
VALID_PLACEMENT_GROUP_STRATEGIES = set(STRATEGIES)

Amounts = dict[str, float]

removed: OrderedDict[str, dict[str, Any]] = OrderedDict()
"""The last rows of the groups that this process has removed."""


class PlacementGroupID(str):
    def hex(self) -> str:
        return str(self)


class PlacementGroup:
    """Stays reserved while this, a copy, or a task or actor inside it lives, or with a name until removed."""

    def __init__(self, bundles: list[Amounts], reserved: ObjectRef[Any] | None, key: str = "") -> None:
        self.id = PlacementGroupID(key)
        self.bundle_specs = bundles
        self.bundle_count = len(bundles)
        self._reserved = reserved
        self._places: list[Any] = []
        self._uses = [0] * len(bundles)

    def ready(self) -> ObjectRef[Any]:
        """Has a value once all the bundles have room."""
        if self._reserved is None or self.id in removed:
            self._reserved = AWAIT.remote(self.id)
        return self._reserved

    def wait(self, timeout_seconds: float | None = 30) -> bool:
        until = time.monotonic() + (timeout_seconds or 0)
        try:
            self.ready().result(timeout_seconds)
        except (GetTimeoutError, UnschedulableError):
            time.sleep(max(until - time.monotonic(), 0))  # Or a loop around this would spin.
            return False
        return True

    def _bundle(self, index: int, needs: Amounts) -> Any:
        """With an index of -1, it is the one given out least often, marked so that any other will do too."""
        if not -1 <= index < self.bundle_count:
            raise InputError(
                f"the placement group has {self.bundle_count} bundles, so none has index {index}"
            )
        fitting = [
            position
            for position, size in enumerate(self.bundle_specs)
            if index in (-1, position) and all(amount <= size.get(name, 0) for name, amount in needs.items())
        ]
        if not fitting:
            asked = self.bundle_specs if index == -1 else [self.bundle_specs[index]]
            raise InputError(f"no bundle of {asked} has room for {needs}")
        index = min(fitting, key=self._uses.__getitem__)
        self._uses[index] += 1
        if not self._places and not self.ready().done():
            self._places = next((each["bundles"] for each in _core.list_groups(self.id)), [])
        place = (self._places or self.ready().result())[index]
        return place | {"name": place["name"] + ANY_MARK} if len(fitting) > 1 else place

    def __eq__(self, other: object) -> bool:
        return isinstance(other, PlacementGroup) and self.id == other.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"PlacementGroup({self.id})"


def await_group(key: str) -> list[Any]:
    while found := _core.list_groups(key):
        if all(found[0]["nodes"]):
            return list(found[0]["bundles"])
        time.sleep(0.05)
    raise UnschedulableError("the placement group has been removed")


AWAIT = remote(await_group).options(num_cpus=0, scheduling_strategy="DEFAULT")


def size_of(bundle: Amounts, labels: dict[str, str]) -> dict[str, Any]:
    others = dict(bundle)
    cpus, gpus, memory = (others.pop(name, 0) for name in ("CPU", "GPU", "memory"))
    others.pop("object_store_memory", None)
    if any(each.startswith(("!", "in(")) for each in labels.values()):
        raise InputError("a bundle's label selector takes only plain values")
    others |= {f"{LABEL}{key}={text}": 0.001 for key, text in labels.items()}
    return {"cpus": cpus, "gpus": gpus, "memory_bytes": int(memory), "resources": others}


def checked(bundles: Any, strategy: str) -> list[Amounts]:
    if strategy not in STRATEGIES:
        raise InputError(f"the strategy must be one of {', '.join(STRATEGIES)}, not {strategy!r}")
    if not isinstance(bundles, list) or not 1 <= len(bundles) <= BUNDLES_MAX:
        raise InputError(f"a placement group takes a list of 1 to {BUNDLES_MAX} bundles, not {bundles!r:.60}")
    try:
        sizes = [
            {_options.text(name): _options.amount(each) for name, each in size.items()} for size in bundles
        ]
    except (AttributeError, TypeError, ValueError) as cause:
        raise InputError(f"a bundle is a dict of names and amounts, unlike one of {bundles!r:.60}") from cause
    if not all(any(size.values()) for size in sizes):
        raise InputError("each bundle must reserve something")
    return [{name: amount for name, amount in size.items() if amount} for size in sizes]


class Keeper:
    """A detached group belongs to the job of this detached actor."""

    def __init__(self, key: str, about: dict[str, Any], chosen: _options.Options) -> None:
        self.group = reserve(key, about, chosen)

    def get(self) -> None:
        pass


def reserve(key: str, about: dict[str, Any], chosen: _options.Options) -> PlacementGroup:
    labels = chosen.get("labels") or [{}] * len(about["bundles"])
    if len(labels) != len(about["bundles"]):
        raise InputError("bundle_label_selector must have a selector for each bundle")
    sizes = list(map(size_of, about["bundles"], labels))
    options = {
        "strategy": STRATEGIES.index(about["strategy"]),
        "wait_for_nodes": chosen.get("wait_for_nodes", _context.test_clusters > 0),
    }
    is_kept = bool(about["name"] or about["is_detached"])
    return PlacementGroup(
        about["bundles"], _core.reserve(sizes, options, key, json.dumps(about), is_kept), key
    )


def validate_placement_group(bundles: list[Amounts], strategy: str = "PACK", **others: Any) -> bool:
    _options.translated("placement_group", others, OTHERS, ("strategy",))
    return bool(checked(bundles, strategy))


def placement_group(
    bundles: list[Amounts], strategy: str = "PACK", name: str = "", **others: Any
) -> PlacementGroup:
    """Returns at once. Its `ready()` is pending until there is room for all the bundles."""
    chosen = _options.translated("placement_group", others, OTHERS, ("name", "strategy"))
    key, is_detached = os.urandom(16).hex(), bool(chosen.get("is_detached") and _core.has_head())
    about = {
        "name": name or "",
        "strategy": strategy,
        "bundles": checked(bundles, strategy),
        "is_detached": is_detached,
    }
    if name and named(name):
        raise InputError(f"there is a placement group named {name!r} already")
    about["namespace"] = _workers.namespace
    if not is_detached:
        return reserve(key, about, chosen)
    keeper = remote(Keeper).options(
        name=key, namespace="troupe", lifetime="detached", max_restarts=-1, scheduling_strategy="DEFAULT"
    )
    keeper.remote(key, about, chosen).get.remote().result()
    return found(_core.list_groups(key)[0])


def named(name: str) -> list[dict[str, Any]]:
    return [
        each
        for each in _core.list_groups(None)
        if (about := json.loads(each["note"]))["name"] == name and about["namespace"] == _workers.namespace
    ]


def found(listed: dict[str, Any]) -> PlacementGroup:
    group = PlacementGroup(json.loads(listed["note"])["bundles"], None, listed["key"])
    group._places = listed["bundles"]
    return group


def get_placement_group(placement_group_name: str) -> PlacementGroup:
    if not placement_group_name or not (listed := named(placement_group_name)):
        raise InputError(f"there is no placement group named {placement_group_name!r}")
    return found(listed[0])


def get_current_placement_group() -> PlacementGroup | None:
    """That of the running task or actor."""
    return _context.current().get("group")


def remove_placement_group(placement_group: PlacementGroup) -> None:
    """Kills the tasks and actors inside it, and frees its resources."""
    for listed in _core.list_groups(placement_group.id):
        row = removed[placement_group.id] = row_of(listed, [])
        row["state"] = row["stats"]["scheduling_state"] = "REMOVED"
        if len(removed) > REMEMBERED_MAX:
            removed.popitem(last=False)
        # Later calls then fail as those of other copies do.
        with contextlib.suppress(UnschedulableError):
            placement_group._places = (
                placement_group._places or listed["bundles"] or placement_group.ready().result()
            )
        _core.remove_group(placement_group.id)
        if json.loads(listed["note"])["is_detached"]:
            kill(get_actor(placement_group.id, "troupe"))


def why_pending(bundles: list[Amounts], totals: list[Amounts]) -> str:
    fits = (
        any(all(amount <= total.get(name, 0) for name, amount in size.items()) for total in totals)
        for size in bundles
    )
    return "NO_RESOURCES" if all(fits) else "INFEASIBLE"


def row_of(listed: dict[str, Any], totals: list[Amounts]) -> dict[str, Any]:
    about, nodes = json.loads(listed["note"]), listed["nodes"]
    return {
        "placement_group_id": listed["key"],
        "name": about["name"],
        "bundles": dict(enumerate(about["bundles"])),
        "bundles_to_node_id": dict(enumerate(nodes)),
        "strategy": about["strategy"],
        "state": "CREATED" if all(nodes) else "RESCHEDULING" if any(nodes) else "PENDING",
        "stats": {
            "scheduling_state": "FINISHED" if all(nodes) else why_pending(about["bundles"], totals),
            "scheduling_attempt": listed["attempts"],
            "end_to_end_creation_latency_ms": listed["waited_ns"] / 1e6,
        },
    }


def placement_group_table(placement_group: PlacementGroup | None = None) -> dict[str, Any]:
    """A row for each of the cluster's groups by its id, or the row of one."""
    totals = [each["Resources"] for each in _cluster.nodes()]
    listed = _core.list_groups(placement_group.id if placement_group else None)
    rows = dict(removed) | {each["key"]: row_of(each, totals) for each in listed}
    if placement_group is None:
        return rows
    return rows.get(placement_group.id, {"placement_group_id": placement_group.id, "state": "REMOVED"})
