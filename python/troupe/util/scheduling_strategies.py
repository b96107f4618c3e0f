"""Values for the option `scheduling_strategy`, besides "DEFAULT" and "SPREAD"."""

from troupe._options import refuse
from troupe.util.placement_group import PlacementGroup


class PlacementGroupSchedulingStrategy:
    def __init__(
        self,
        placement_group: PlacementGroup | None,
        placement_group_bundle_index: int = -1,
        placement_group_capture_child_tasks: bool | None = None,
    ) -> None:
        refuse(
            "a strategy", {"placement_group_capture_child_tasks": placement_group_capture_child_tasks or None}
        )
        self.placement_group = placement_group
        self.placement_group_bundle_index = placement_group_bundle_index


class NodeAffinitySchedulingStrategy:
    def __init__(self, node_id: str, soft: bool) -> None:
        self.node_id = node_id
        self.soft = soft
