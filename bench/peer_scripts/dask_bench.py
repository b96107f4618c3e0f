"""Dask's figures for the workloads of catalog.py. Start it with ./run."""

from __future__ import annotations

import logging
import os
import time
from collections.abc import Iterator
from contextlib import nullcontext
from typing import Any

import distributed
import numpy as np
from distributed import Client, get_client

import harness
from harness import MIB, Bench

CLUSTER = {
    "n_workers": len(os.sched_getaffinity(0)),
    "threads_per_worker": 1,
    "processes": True,
    "host": "127.0.0.1",
    "dashboard_address": None,
    "silence_logs": logging.ERROR,
}
FIRST_TASK = f"import distributed; c = distributed.Client(**{CLUSTER}); c.submit(int).result()"
BLOCKS = 20


def noop() -> None:
    pass


def add(a: int, b: int, kwargs_output: int = 0) -> int:
    return a + b + kwargs_output


def last(array: np.ndarray) -> float:
    return float(array[-1])


class Model:
    def __init__(self, weight: int = 0) -> None:
        self.weight = weight

    def noop(self) -> None:
        pass

    def last(self, array: np.ndarray) -> float:
        return float(array[-1])

    def forward(self, x: int) -> int:
        return x + self.weight


def submit(fn: Any, *args: object, **kwargs: object) -> Any:
    return get_client().submit(fn, *args, pure=False, **kwargs)  # pure=True would memoise


def expect(future: Any, value: object) -> None:
    assert future.result() == value


def startup(b: Bench) -> None:
    b.emit([harness.startup_seconds(FIRST_TASK) for _ in range(b.repeats())], "s")


def task_sync(b: Bench) -> None:
    b.loop(lambda: submit(noop).result(), "tasks/s")


def task_async(b: Bench) -> None:
    client, n = get_client(), b.size(10_000)
    b.rate(lambda: client.gather(client.map(lambda _: None, range(n), pure=False)), n, "tasks/s", repeats=3)


def actor_sync(b: Bench) -> None:
    actor = submit(Model, actor=True).result()
    b.loop(lambda: actor.noop().result(), "calls/s")


def actor_async(b: Bench) -> None:
    actor, n = submit(Model, actor=True).result(), b.size(10_000)
    b.rate(lambda: [f.result() for f in [actor.noop() for _ in range(n)]], n, "calls/s", repeats=3)


def put_get_small(b: Bench) -> None:
    client, payload = get_client(), bytes(100)
    b.loop(lambda: expect(client.scatter(payload, hash=False), payload), "pairs/s")


def put_large(b: Bench) -> None:
    client, array = get_client(), np.ones(b.size(256 * MIB), np.uint8)
    b.rate(lambda: client.scatter(array, hash=False, direct=True), array.nbytes / 1e9, "GB/s", repeats=15)


def pass_large(b: Bench) -> None:
    actor, array = submit(Model, actor=True).result(), np.ones(b.size(100 * MIB), np.uint8)
    b.latency(lambda: expect(actor.last(array), 1), repeats=15, variant="by_value")
    # Actor methods do not resolve futures, so a task reads the stored array instead.
    stored = get_client().scatter(array, hash=False)
    b.latency(lambda: expect(submit(last, stored), 1), repeats=15, variant="by_ref")


def dag_models(b: Bench) -> None:
    m1, m2 = (submit(Model, weight, actor=True).result() for weight in (1, 2))

    def execute() -> None:  # actor results cannot be task inputs: the driver relays them
        x, y = m1.forward(1), m2.forward(2)
        expect(submit(add, x.result(), y.result(), kwargs_output=3), 9)

    b.loop(execute, "executions/s", variant="plain")


def dag_chain(b: Bench) -> None:
    n = b.size(1_000)
    graph = {"t0": 0, **{f"t{i + 1}": (add, f"t{i}", 1) for i in range(n)}}
    b.rate(lambda: run_graph(graph, f"t{n}", n), n, "tasks/s")


def dag_fan(b: Bench) -> None:
    n = b.size(10_000)
    graph: dict[str, Any] = {f"t-{i}": (add, i, 0) for i in range(n)}
    level = list(graph)
    while len(level) > 1:
        odd = level[-1:] if len(level) % 2 else []
        sums = {
            f"t-{len(graph) + i}": (add, x, y)
            for i, (x, y) in enumerate(zip(level[::2], level[1::2], strict=False))
        }
        graph.update(sums)
        level = [*sums, *odd]
    b.rate(lambda: run_graph(graph, level[0], n * (n - 1) // 2), 2 * n - 1, "tasks/s", repeats=3)


def run_graph(graph: dict[str, Any], root: str, value: int) -> None:
    client = get_client()
    assert client.get(graph, root) == value
    await_release(client)


def await_release(client: Client) -> None:
    """Waits until the scheduler has forgotten every result, so that none is reused."""
    while client.cluster.scheduler.tasks:
        time.sleep(0.001)


def numbers(n: int) -> Any:
    import dask.array

    return dask.array.arange(n, chunks=n // BLOCKS)


def batches(collection: Any) -> Iterator[np.ndarray]:
    """Dask has no batch iterator: fetch the blocks in order and slice them in the driver."""
    for future in get_client().compute(list(np.ravel(collection.to_delayed()))):
        block = np.asarray(future.result())
        yield from (block[i : i + 4096] for i in range(0, len(block), 4096))


def drain(collection: Any, total: int) -> None:
    assert sum(int(batch.sum()) for batch in batches(collection)) == total
    await_release(get_client())


def data_map(b: Bench) -> None:
    n = b.size(10_000_000)
    b.rate(lambda: drain(numbers(n).map_blocks(lambda x: x * 2), n * (n - 1)), n, "rows/s")


def data_shuffle(b: Bench) -> None:
    import dask.array

    n = b.size(10_000_000)
    b.rate(
        lambda: drain(dask.array.random.default_rng(0).permutation(numbers(n)), n * (n - 1) // 2),
        n,
        "rows/s",
        repeats=3,
    )


def data_first_batch(b: Bench) -> None:
    def first_batch_ms() -> float:
        start = time.perf_counter()
        stream = batches(numbers(b.size(10_000_000)).map_blocks(lambda x: x * 2))
        next(stream)
        elapsed = time.perf_counter() - start
        for _ in stream:
            pass
        await_release(get_client())
        return elapsed * 1e3

    b.emit([first_batch_ms()], "ms", variant="cold")
    b.emit([first_batch_ms() for _ in range(b.repeats())], "ms", variant="warm")


def idle_memory(b: Bench) -> None:
    b.emit([harness.idle_pss_mib(FIRST_TASK) for _ in range(b.repeats(3))], "MiB")


WORKLOADS = {
    f.__name__: f
    for f in (
        startup,
        task_sync,
        task_async,
        actor_sync,
        actor_async,
        put_get_small,
        put_large,
        pass_large,
        dag_models,
        dag_chain,
        dag_fan,
        data_map,
        data_shuffle,
        data_first_batch,
        idle_memory,
    )
}


def main() -> None:
    args = harness.parser(__doc__, WORKLOADS).parse_args()
    for name in args.only or WORKLOADS:
        own_driver = name in ("startup", "idle_memory")
        with nullcontext() if own_driver else Client(**CLUSTER):
            WORKLOADS[name](Bench(name, "dask", distributed.__version__, args.quick))


if __name__ == "__main__":
    main()
