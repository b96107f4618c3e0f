"""A program against release 0.1. With `batches`, it reads on from a position, or prints one."""

import sys
import urllib.request
from pathlib import Path

import numpy as np

import troupe
from troupe import serve
from troupe.dag import InputNode, MultiOutputNode
from troupe.data.aggregate import Sum
from troupe.util import ActorPool, placement_group
from troupe.util.scheduling_strategies import PlacementGroupSchedulingStrategy


@troupe.remote(
    num_cpus=1, num_gpus=0, memory=1000, resources={}, max_retries=1, retry_exceptions=False, pure=True
)
def add(a, b):
    return a + b


@troupe.remote(max_restarts=1, max_task_retries=0, max_concurrency=1)
class Counter:
    def __init__(self, start):
        self.count = start

    def bump(self, by=1):
        self.count += by
        return self.count

    def upwards(self):
        yield from range(3)


@serve.deployment(
    num_replicas=1, max_ongoing_requests=4, max_queued_requests=10, ray_actor_options={"num_cpus": 0}
)
class Scale:
    def __init__(self, factor):
        self.factor = factor

    @serve.batch(max_batch_size=4, batch_wait_timeout_s=0)
    async def times(self, numbers):
        return [self.factor * each for each in numbers]

    async def __call__(self, request):
        return {"y": await self.times(await request.json())}


def use_tasks_and_actors():
    total = add.options(name="sum", deadline=300).remote(add.remote(1, 2), b=troupe.put(4))
    assert troupe.wait([total], num_returns=1, timeout=60) == ([total], [])
    assert troupe.get(total, timeout=60) == 7
    failure = add.remote(1, "2").future().exception()
    assert isinstance(failure, troupe.exceptions.TaskError)
    assert isinstance(failure, TypeError)

    group = placement_group([{"CPU": 1, "memory": 1000}], strategy="PACK")
    inside = PlacementGroupSchedulingStrategy(placement_group=group, placement_group_bundle_index=0)
    assert troupe.get(add.options(scheduling_strategy=inside).remote(1, 1)) == 2
    troupe.util.remove_placement_group(group)

    counter = Counter.options(name="hits", namespace="shop", get_if_exists=True).remote(10)
    assert troupe.get(troupe.get_actor("hits", namespace="shop").bump.remote()) == 11
    assert [troupe.get(each) for each in counter.upwards.remote()] == [0, 1, 2]
    assert list(ActorPool([counter]).map(lambda actor, by: actor.bump.remote(by), [1, 2])) == [12, 14]
    troupe.kill(counter)


def use_dags_and_serving():
    with InputNode() as given:
        left = add.bind(given[0], add.bind(1, 2))
        both = MultiOutputNode([left, Counter.bind(0).bump.bind(given[1])])
    assert troupe.get(left.optimize(disable=["fuse"]).execute(4, 0)) == 7
    assert troupe.get(both.compile(max_in_flight=2).execute(1, 5)) == [4, 5]
    assert left.to_dot().startswith("digraph")

    handle = serve.run(Scale.bind(3), name="scale", route_prefix="/", port=0)
    assert handle.times.remote(2).result() == 6
    assert urllib.request.urlopen(serve.url("scale"), b"5").read() == b'{"y":15}'
    serve.delete("scale")


def use_datasets_and_graphs():
    rows = troupe.data.range(10, override_num_blocks=2).map_batches(
        lambda batch: batch | {"odd": batch["id"] % 2}
    )
    assert rows.groupby("odd").aggregate(Sum("id", alias_name="sum")).take_all() == [
        {"odd": 0, "sum": 20},
        {"odd": 1, "sum": 25},
    ]
    pipe = rows.window(blocks_per_window=1).repeat(2)
    assert [len(list(epoch.iter_batches(batch_size=4, drop_last=True))) for epoch in pipe.iter_epochs()] == [
        2,
        2,
    ]

    Path("edges.txt").write_text("0 1\n1 2\n")
    assert troupe.graph.convert("edges.txt", "path", format="plain") == troupe.graph.info("path", check=True)
    graph = troupe.graph.load("path", shards=2, timeout=60)
    assert graph.sample_neighbors(np.array([0, 1]), 0, count=1, strategy="byweight")[0].tolist() == [[1], [2]]


def read_batches(position=None):
    pipe = (
        troupe.data.range(24, override_num_blocks=4)
        .window(blocks_per_window=2)
        .repeat(2)
        .random_shuffle_each_window()
    )
    batches = iter(
        pipe.map(lambda row: {"id": row["id"] + 100}).iter_batches(batch_size=5, position=position)
    )
    for read, batch in enumerate(batches, 1):
        if position:
            print(*batch["id"])
        elif read == 3:
            print(batches.position())
            break


with troupe.init(num_cpus=2):
    if sys.argv[1:2] == ["batches"]:
        read_batches(*sys.argv[2:])
    else:
        use_tasks_and_actors()
        use_dags_and_serving()
        use_datasets_and_graphs()
