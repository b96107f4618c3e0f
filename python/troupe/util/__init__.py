"""Placement groups, pools of actors, collectives, metrics, and a meeting point for distributed training."""

from troupe.util import collective, metrics, scheduling_strategies
from troupe.util.actor_group import ActorGroup
from troupe.util.actor_pool import ActorPool
from troupe.util.placement_group import PlacementGroup, placement_group, remove_placement_group
from troupe.util.rendezvous import Rendezvous, get_node_ip_address

__all__ = [
    "ActorGroup",
    "ActorPool",
    "PlacementGroup",
    "Rendezvous",
    "collective",
    "get_node_ip_address",
    "metrics",
    "placement_group",
    "remove_placement_group",
    "scheduling_strategies",
]
