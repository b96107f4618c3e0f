"""Values for the option `scheduling_strategy`, besides "DEFAULT" and "SPREAD"."""

from collections.abc import Callable

from troupe.util.placement_group import PlacementGroup

Condition = Callable[[str | None], bool]


class PlacementGroupSchedulingStrategy:
    def __init__(
        self,
        placement_group: PlacementGroup | None,
        placement_group_bundle_index: int = -1,
        placement_group_capture_child_tasks: bool | None = None,
    ) -> None:
        self.placement_group = placement_group
        self.placement_group_bundle_index = placement_group_bundle_index
        self.placement_group_capture_child_tasks = placement_group_capture_child_tasks


class NodeAffinitySchedulingStrategy:
    def __init__(self, node_id: str, soft: bool, _spill_on_unavailable: bool = False) -> None:
        self.node_id = node_id
        self.soft = soft


class NodeLabelSchedulingStrategy:
    """A node must meet the `hard` conditions on its labels, and if one does, the `soft` ones too."""

    def __init__(self, hard: dict[str, Condition], *, soft: dict[str, Condition] | None = None) -> None:
        self.hard = hard or {}
        self.soft = soft or {}


def In(*values: str) -> Condition:
    return lambda label: label in values


def NotIn(*values: str) -> Condition:
    return lambda label: label not in values


def Exists() -> Condition:
    return lambda label: label is not None


def DoesNotExist() -> Condition:
    return lambda label: label is None


SchedulingStrategyT = (
    str
    | PlacementGroupSchedulingStrategy
    | NodeAffinitySchedulingStrategy
    | NodeLabelSchedulingStrategy
    | None
)
