import troupe as ray
from troupe.util.placement_group import placement_group
from troupe.util.scheduling_strategies import NodeAffinitySchedulingStrategy, PlacementGroupSchedulingStrategy

ray.init(num_cpus=3)
group = placement_group([{"CPU": 1}, {"CPU": 1}], strategy="PACK")
print("=", group.wait(60), group.bundle_count)
where = ray.remote(lambda: ray.get_runtime_context().get_node_id())
here = ray.nodes()[0]["NodeID"]
strategies = [
    PlacementGroupSchedulingStrategy(group, 1),
    NodeAffinitySchedulingStrategy(here, soft=False),
    "SPREAD",
]
print("=", [ray.get(where.options(scheduling_strategy=each).remote()) == here for each in strategies])
