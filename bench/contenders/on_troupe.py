"""troupe's side of the benchmarks, in Python. Usage: on_troupe.py WORKLOAD [--quick]."""

import functools
import itertools
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

import on_either
import reducing
import training
import troupe
from first_task import after_first_task, proportional_mib
from http_load import measure_url
from meter import Meter, require, timed
from troupe import serve
from troupe.dag import InputNode

ROWS = 10_000_000


@troupe.remote
def nothing() -> None:
    pass


@troupe.remote
def total(a: int, b: int, kwargs_output: int = 0) -> int:
    return a + b + kwargs_output


@troupe.remote
class Stage:
    def __init__(self, weight: int = 0) -> None:
        self.weight = weight

    def nothing(self) -> None:
        pass

    def last_of(self, array: Any) -> float:
        return float(array[-1])

    def forward(self, x: int) -> int:
        return x + self.weight

    def total(self, a: int, b: int, c: int) -> int:
        return a + b + c


@serve.deployment(max_ongoing_requests=100)
class Echo:
    async def echo(self, text: str) -> str:
        return text

    async def __call__(self, request: serve.Request) -> str:
        return request.query_params["text"]


def startup(meter: Meter) -> None:
    def seconds() -> float:
        began = time.perf_counter()
        with after_first_task():
            return time.perf_counter() - began

    meter.sample(seconds, "s")


def idle_memory(meter: Meter) -> None:
    def mib() -> float:
        with after_first_task() as pid:
            time.sleep(0.5 if meter.quick else 5)
            return proportional_mib(pid)

    meter.sample(mib, "MiB", 3)


def task_sync(meter: Meter) -> None:
    meter.loop(lambda: troupe.get(nothing.remote()), "tasks/s")


def task_async(meter: Meter) -> None:
    count = meter.size(10_000)
    meter.rate(lambda: troupe.get([nothing.remote() for _ in range(count)]), count, "tasks/s")


def actor_sync(meter: Meter) -> None:
    stage = Stage.remote()
    meter.loop(lambda: troupe.get(stage.nothing.remote()), "calls/s")


def actor_async(meter: Meter) -> None:
    stage, count = Stage.remote(), meter.size(10_000)
    meter.rate(lambda: troupe.get([stage.nothing.remote() for _ in range(count)]), count, "calls/s")


def put_get_small(meter: Meter) -> None:
    small = bytes(100)
    meter.loop(lambda: require(troupe.get(troupe.put(small)), small), "pairs/s")


def put_large(meter: Meter) -> None:
    large = np.ones(meter.size(256 << 20), np.uint8)
    meter.rate(lambda: troupe.put(large), large.nbytes / 1e9, "GB/s", 15)


def pass_large(meter: Meter) -> None:
    stage, large = Stage.remote(), np.ones(meter.size(100 << 20), np.uint8)
    meter.variant("by_value").latency(lambda: require(troupe.get(stage.last_of.remote(large)), 1), 15)
    stored = troupe.put(large)
    meter.variant("by_ref").latency(lambda: require(troupe.get(stage.last_of.remote(stored)), 1), 15)


def dag_models(meter: Meter) -> None:
    first, second, third = Stage.remote(1), Stage.remote(2), Stage.remote()
    with InputNode() as given:
        outputs = first.forward.bind(given[0]), second.forward.bind(given[1])
        plain = total.bind(*outputs, kwargs_output=given[2])
    meter.variant("plain").loop(lambda: require(troupe.get(plain.execute(1, 2, 3)), 9), "executions/s")
    compiled = third.total.bind(*outputs, given[2]).compile()
    meter.variant("compiled").loop(lambda: require(troupe.get(compiled.execute(1, 2, 3)), 9), "executions/s")


def dag_chain(meter: Meter) -> None:
    length = meter.size(1000)

    def run() -> None:
        last: Any = 0
        for _ in range(length):
            last = total.remote(last, 1)
        require(troupe.get(last), length)

    meter.rate(run, length, "tasks/s")


@troupe.remote
def count_to(number: int, end: int) -> Any:
    return number if number == end else troupe.dag.continuation(count_to.bind(number + 1, end))


def continuation_loop(meter: Meter) -> None:
    turns = meter.size(100_000)
    meter.rate(lambda: require(troupe.get(count_to.remote(0, turns)), turns), turns, "turns/s")


def fan_in(meter: Meter) -> None:
    sum_of = troupe.remote(lambda *numbers: sum(numbers))
    for full in (10_000, 100_000):

        def run(leaves: int = meter.size(full)) -> None:
            root = sum_of.bind(*(total.bind(leaf, 1) for leaf in range(leaves)))
            require(troupe.get(root.execute()), leaves * (leaves + 1) // 2)

        meter.variant(str(full)).rate(run, meter.size(full), "leaves/s", 3)


def cache_hit(meter: Meter) -> None:
    cached = total.options(cache="bench")
    meter.variant("plain").loop(lambda: require(troupe.get(total.remote(1, 1)), 2), "tasks/s")
    meter.variant("cached").loop(lambda: require(troupe.get(cached.remote(1, 1)), 2), "tasks/s")


class Counter:
    count = 0

    def bump(self) -> int:
        self.count += 1
        return self.count


def durable_counter(meter: Meter) -> None:
    count = meter.size(10_000)
    for prefix, durable in ("plain_", False), ("", True):
        bump = troupe.remote(durable=durable)(Counter).remote().bump.remote

        def burst(bump: Any = bump) -> None:
            counts = troupe.get([bump() for _ in range(count)])
            require(counts[-1] - counts[0], count - 1)

        meter.variant(prefix + "sync").loop(lambda bump=bump: troupe.get(bump()), "calls/s")  # type: ignore[misc]
        meter.variant(prefix + "async").rate(burst, count, "calls/s")


def dag_fan(meter: Meter) -> None:
    leaves = meter.size(10_000)

    def run() -> None:
        sums = [total.remote(leaf, 0) for leaf in range(leaves)]
        while len(sums) > 1:
            pairs = len(sums) // 2
            sums = [total.remote(sums[2 * pair], sums[2 * pair + 1]) for pair in range(pairs)] + sums[
                2 * pairs :
            ]
        require(troupe.get(sums[0]), leaves * (leaves - 1) // 2)

    meter.rate(run, 2 * leaves - 1, "tasks/s", 3)


def ids(rows: int) -> troupe.data.Dataset:
    return troupe.data.range(rows, override_num_blocks=20)


def doubled_ids(rows: int) -> troupe.data.Dataset:
    return ids(rows).map_batches(lambda batch: {"id": batch["id"] * 2})


def sum_of(rows: troupe.data.Dataset) -> int:
    return sum(int(batch["id"].sum()) for batch in rows.iter_batches(batch_size=4096))


def data_map(meter: Meter) -> None:
    rows = meter.size(ROWS)
    meter.rate(lambda: require(sum_of(doubled_ids(rows)), rows * (rows - 1)), rows, "rows/s")


def data_shuffle(meter: Meter) -> None:
    rows = meter.size(ROWS)
    meter.rate(
        lambda: require(sum_of(ids(rows).random_shuffle(seed=0)), rows * (rows - 1) // 2), rows, "rows/s"
    )


def data_first_batch(meter: Meter) -> None:
    def milliseconds() -> float:
        began = time.perf_counter()
        batches = doubled_ids(meter.size(ROWS)).iter_batches(batch_size=4096)
        next(batches)
        taken = time.perf_counter() - began
        timed(lambda: sum(1 for _ in batches))
        return 1000 * taken

    meter.variant("cold").report([milliseconds()], "ms")
    meter.variant("warm").sample(milliseconds, "ms")


def rate_of_sums(meter: Meter, key: str, sales: Callable[[], troupe.data.Dataset]) -> None:
    cents = int(Path("cents").read_text())

    def run() -> None:
        require(sum(row["sum(cents)"] for row in sales().groupby(key).sum("cents").take_all()), cents)

    meter.rate(run, meter.size(ROWS), "rows/s", 3)


def table_group(meter: Meter) -> None:
    rate_of_sums(meter, "item", lambda: troupe.data.read_parquet("sales"))


def table_join(meter: Meter) -> None:
    read = troupe.data.read_parquet
    rate_of_sums(meter, "region", lambda: read("sales").join(read("shops.parquet"), on="shop"))


def table_rewrite(meter: Meter) -> None:
    with tempfile.TemporaryDirectory(dir=".") as copies:
        meter.rate(
            lambda: troupe.data.read_parquet("sales").write_parquet(tempfile.mkdtemp(dir=copies)),
            meter.size(ROWS),
            "rows/s",
            3,
        )


STRATEGIES = {"uniform": "randomwithoutreplacement", "weighted": "byweightwithoutreplacement"}


def graph_and_seeds(share_cached: float) -> tuple[troupe.graph.Graph, Iterator[Any]]:
    """Reads the graph that the C++ workload has left in the working folder, as `epoch` does."""
    far = [node["NodeID"] for node in troupe.nodes()[1:]]
    cache_bytes = int(share_cached * troupe.graph.info("graph")["nodes"] * 128 * 4)
    graph = troupe.graph.load("graph", shards=len(far), nodes=far, cache_bytes=cache_bytes)
    order = np.random.default_rng(0).permutation(graph.node_count())
    return graph, itertools.cycle(order[: len(order) // 1024 * 1024].reshape(-1, 1024))


def uncached_features(meter: Meter) -> None:
    graph, seeds = graph_and_seeds(0)

    def gigabytes_per_second(strategy: str) -> float:
        began, size = time.perf_counter(), 0
        for _ in range(10):
            size += graph.sample_subgraph(next(seeds), [15, 10], strategy=strategy, features=[[0, 128]])[
                "features"
            ].nbytes
        return size / 1e9 / (time.perf_counter() - began)

    for name, strategy in STRATEGIES.items():
        gigabytes_per_second(strategy)
        meter.variant(name).sample(functools.partial(gigabytes_per_second, strategy), "GB/s")


def sample_2hop(meter: Meter) -> None:
    graph, seeds = graph_and_seeds(0.25)

    def measure(name: str, **options: Any) -> None:
        def sample() -> dict[str, Any]:
            found = graph.sample_subgraph(next(seeds), [15, 10], **options)
            if "features" in options:
                require(found["features"][-1, -1], found["nodes"][-1])
            return found

        sizes = [
            (len(each["nodes"]), sum(len(hop["targets"]) for hop in each["hops"]))
            for each in (sample() for _ in range(32))
        ]
        nodes, edges = np.mean(sizes, axis=0)
        meter.variant(name, nodes_per_batch=nodes, edges_per_batch=edges).loop(sample, "batches/s")

    for name, strategy in STRATEGIES.items():
        measure(name, strategy=strategy)
        measure(f"{name}_features", strategy=strategy, features=[[0, 128]])


def sample_block(seeds: dict[str, Any], graph: troupe.graph.Graph) -> dict[str, Any]:
    found = graph.sample_subgraph(seeds["id"], training.FANOUTS, features=[[0, training.FEATURES]])
    hops = [(hop["sources"], hop["targets"]) for hop in found["hops"]]
    return training.as_one_row(found["nodes"], found["features"], hops)


def epoch(meter: Meter) -> None:
    for variant in ("default", "by_messages"):
        graph = troupe.graph.load("graph", shards=2, direct=variant == "default")
        count = training.seeds_in(graph.node_count())
        seeds = troupe.data.range(count).random_shuffle(seed=0).repartition(count // training.SEEDS)
        rows = seeds.map_batches(sample_block, batch_size=None, fn_args=[graph])
        training.train(meter.variant(variant), rows.iter_batches(batch_size=None), graph.node_count())


def all_reduce(meter: Meter) -> None:
    class Reducer:
        def run(self, group: troupe.util.ActorGroup) -> list[float]:
            return reducing.milliseconds(
                meter, group.rank, group.barrier, lambda array: group.all_reduce(array, in_place=True)
            )

    on_node = troupe.util.scheduling_strategies.NodeAffinitySchedulingStrategy
    hosts = itertools.cycle(each["NodeID"] for each in troupe.nodes() if each["Resources"].get("CPU"))
    pool = troupe.util.ActorPool(
        troupe.remote(scheduling_strategy=on_node(next(hosts), False))(Reducer).remote()
        for _ in range(reducing.MEMBERS)
    )
    meter.report(troupe.get(pool.call_all(lambda actor, group: actor.run.remote(group)))[0], "ms")


def serve_handle(meter: Meter) -> None:
    echo = serve.run(Echo.bind(), port=0).echo
    meter.variant("sync").loop(lambda: echo.remote("hello").result(), "calls/s")

    def round_of_100() -> None:
        for response in [echo.remote("hello") for _ in range(100)]:
            response.result()

    meter.variant("100_in_flight").rate(round_of_100, 100, "calls/s", 25)


def serve_http(meter: Meter) -> None:
    serve.run(Echo.bind(), port=0)
    for connections in (1, 32):
        measure_url(meter, serve.url(), connections)


if __name__ == "__main__":
    workload = sys.argv[1]
    if workload not in ("startup", "idle_memory"):
        troupe.init()
    meter = Meter(workload, "troupe", troupe.__version__)
    if workload in on_either.WORKLOADS:
        on_either.WORKLOADS[workload](meter, troupe)
    else:
        globals()[workload](meter)
