"""Placement groups, pools, queues, collectives, metrics, and a meeting point for distributed training."""

import importlib
from typing import Any

from troupe._missing import explanation
from troupe.util import collective, metrics, scheduling_strategies
from troupe.util.actor_group import ActorGroup
from troupe.util.actor_pool import ActorPool
from troupe.util.helpers import as_completed, list_named_actors, log_once, map_unordered
from troupe.util.placement_group import (
    PlacementGroup,
    get_current_placement_group,
    get_placement_group,
    placement_group,
    placement_group_table,
    remove_placement_group,
)
from troupe.util.rendezvous import Rendezvous, get_node_ip_address
from troupe.util.serialization import deregister_serializer, inspect_serializability, register_serializer

__all__ = [
    "ActorGroup",
    "ActorPool",
    "PlacementGroup",
    "Rendezvous",
    "as_completed",
    "collective",
    "deregister_serializer",
    "get_current_placement_group",
    "get_node_ip_address",
    "get_placement_group",
    "inspect_serializability",
    "list_named_actors",
    "log_once",
    "map_unordered",
    "metrics",
    "placement_group",
    "placement_group_table",
    "register_serializer",
    "remove_placement_group",
    "scheduling_strategies",
]


def __getattr__(name: str) -> Any:
    if name in ("annotations", "joblib", "multiprocessing", "queue", "state"):
        return importlib.import_module(f"{__name__}.{name}")
    raise AttributeError(explanation(f"{__name__}.{name}"), name=name)
