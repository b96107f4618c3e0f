"""Ray's figures for the workloads of catalog.py. Start it with ./run."""

from __future__ import annotations

import logging
import os
import re
import subprocess
import time
from typing import Any

import numpy as np
import ray
from ray.dag import InputNode

import harness
from harness import MIB, Bench

CPUS = len(os.sched_getaffinity(0))
INIT = {
    "address": "local",
    "num_cpus": CPUS,
    "include_dashboard": False,
    "log_to_driver": False,
    "_node_ip_address": "127.0.0.1",
    "logging_level": logging.ERROR,
}
FIRST_TASK = f"import ray; ray.init(**{INIT}); ray.get(ray.remote(lambda: 0).remote())"
BLOCKS = 20


@ray.remote
def noop() -> None:
    pass


@ray.remote
def add(a: int, b: int, kwargs_output: int = 0) -> int:
    return a + b + kwargs_output


@ray.remote
class Model:
    def __init__(self, weight: int = 0) -> None:
        self.weight = weight

    def noop(self) -> None:
        pass

    def last(self, array: np.ndarray) -> float:
        return float(array[-1])

    def forward(self, x: int) -> int:
        return x + self.weight

    def combine(self, a: int, b: int, kwargs_output: int = 0) -> int:
        return a + b + kwargs_output


def expect(ref: Any, value: object) -> None:
    assert ray.get(ref) == value


def startup(b: Bench) -> None:
    b.emit([harness.startup_seconds(FIRST_TASK) for _ in range(b.repeats())], "s")


def task_sync(b: Bench) -> None:
    b.loop(lambda: ray.get(noop.remote()), "tasks/s")


def task_async(b: Bench) -> None:
    n = b.size(10_000)
    b.rate(lambda: ray.get([noop.remote() for _ in range(n)]), n, "tasks/s")


def actor_sync(b: Bench) -> None:
    actor = Model.remote()
    b.loop(lambda: ray.get(actor.noop.remote()), "calls/s")


def actor_async(b: Bench) -> None:
    actor, n = Model.remote(), b.size(10_000)
    b.rate(lambda: ray.get([actor.noop.remote() for _ in range(n)]), n, "calls/s")


def put_get_small(b: Bench) -> None:
    payload = bytes(100)
    b.loop(lambda: expect(ray.put(payload), payload), "pairs/s")


def put_large(b: Bench) -> None:
    array = np.ones(b.size(256 * MIB), np.uint8)
    b.rate(lambda: ray.put(array), array.nbytes / 1e9, "GB/s", repeats=15)


def pass_large(b: Bench) -> None:
    actor, array = Model.remote(), np.ones(b.size(100 * MIB), np.uint8)
    b.latency(lambda: expect(actor.last.remote(array), 1), repeats=15, variant="by_value")
    ref = ray.put(array)
    b.latency(lambda: expect(actor.last.remote(ref), 1), repeats=15, variant="by_ref")


def dag_models(b: Bench) -> None:
    m1, m2, m3 = Model.remote(1), Model.remote(2), Model.remote()

    with InputNode() as x:
        plain = add.bind(m1.forward.bind(x[0]), m2.forward.bind(x[1]), kwargs_output=x[2])
    b.loop(lambda: expect(plain.execute(1, 2, 3), 9), "executions/s", variant="plain")

    with InputNode() as x:  # compiled graphs take only actor methods and positional nodes
        dag = m3.combine.bind(m1.forward.bind(x[0]), m2.forward.bind(x[1]), x[2])
    compiled = dag.experimental_compile()
    b.loop(lambda: expect(compiled.execute(1, 2, 3), 9), "executions/s", variant="compiled")
    compiled.teardown()


def dag_chain(b: Bench) -> None:
    n = b.size(1_000)

    def chain() -> None:
        ref = 0
        for _ in range(n):
            ref = add.remote(ref, 1)
        expect(ref, n)

    b.rate(chain, n, "tasks/s")


def dag_fan(b: Bench) -> None:
    n = b.size(10_000)

    def tree() -> None:
        level = [add.remote(i, 0) for i in range(n)]
        while len(level) > 1:
            odd = level[-1:] if len(level) % 2 else []
            level = [add.remote(x, y) for x, y in zip(level[::2], level[1::2], strict=False)] + odd
        expect(level[0], n * (n - 1) // 2)

    b.rate(tree, 2 * n - 1, "tasks/s", repeats=3)


def numbers(n: int) -> Any:
    import ray.data

    ray.data.DataContext.get_current().enable_progress_bars = False
    logging.getLogger("ray.data").setLevel(logging.ERROR)
    return ray.data.range(n, override_num_blocks=BLOCKS)


def doubled(n: int) -> Any:
    return numbers(n).map_batches(lambda batch: {"id": batch["id"] * 2})


def drain(dataset: Any, total: int) -> None:
    assert sum(int(batch["id"].sum()) for batch in dataset.iter_batches(batch_size=4096)) == total


def data_map(b: Bench) -> None:
    n = b.size(10_000_000)
    b.rate(lambda: drain(doubled(n), n * (n - 1)), n, "rows/s")


def data_shuffle(b: Bench) -> None:
    n = b.size(10_000_000)
    b.rate(lambda: drain(numbers(n).random_shuffle(seed=0), n * (n - 1) // 2), n, "rows/s")


def data_first_batch(b: Bench) -> None:
    def first_batch_ms() -> float:
        start = time.perf_counter()
        batches = iter(doubled(b.size(10_000_000)).iter_batches(batch_size=4096))
        next(batches)
        elapsed = time.perf_counter() - start
        for _ in batches:  # leave nothing running under the next repeat
            pass
        return elapsed * 1e3

    b.emit([first_batch_ms()], "ms", variant="cold")
    b.emit([first_batch_ms() for _ in range(b.repeats())], "ms", variant="warm")


def serve_echo() -> Any:
    from ray import serve

    quiet = {"enable_access_log": False, "log_level": "WARNING"}

    @serve.deployment(max_ongoing_requests=100, logging_config=quiet)
    class Echo:
        async def echo(self, text: str) -> str:
            return text

        async def __call__(self, request: Any) -> str:
            return request.query_params["text"]

    serve.start(http_options={"host": "127.0.0.1", "port": 8000}, logging_config=quiet)
    return serve.run(Echo.bind())


def serve_handle(b: Bench) -> None:
    echo = serve_echo().echo
    b.loop(lambda: echo.remote("hello").result(), "calls/s", variant="sync")
    b.rate(
        lambda: [r.result() for r in [echo.remote("hello") for _ in range(100)]],
        100,
        "calls/s",
        repeats=25,
        variant="100_in_flight",
    )


def wrk(connections: int, duration_s: int) -> dict[str, float]:
    out = subprocess.run(
        [
            "wrk",
            "-t1",
            f"-c{connections}",
            f"-d{duration_s}s",
            "--latency",
            "http://127.0.0.1:8000/?text=hello",
        ],
        check=True,
        capture_output=True,
        text=True,
    ).stdout
    assert not any(each in out for each in ("Non-2xx", "Socket errors")), out
    to_ms = {"us": 1e-3, "ms": 1.0, "s": 1e3}
    result = {
        f"p{p}": float(value) * to_ms[unit]
        for p, value, unit in re.findall(r"^ +(50|99)% +([\d.]+)(\w+)", out, re.M)
    }
    return {"rate": float(re.findall(r"Requests/sec: +([\d.]+)", out)[0]), **result}


def serve_http(b: Bench) -> None:
    serve_echo()
    for connections in (1, 32):
        wrk(connections, 1)
        runs = [wrk(connections, 1 if b.quick else 3) for _ in range(b.repeats())]
        for key, unit in (("rate", "requests/s"), ("p50", "ms"), ("p99", "ms")):
            b.emit([run[key] for run in runs], unit, variant=f"c{connections}_{key}")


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
        serve_handle,
        serve_http,
        idle_memory,
    )
}


def main() -> None:
    args = harness.parser(__doc__, WORKLOADS).parse_args()
    for name in args.only or WORKLOADS:
        if name not in ("startup", "idle_memory"):  # these start their own driver
            ray.init(**INIT)
        try:
            WORKLOADS[name](Bench(name, "ray", ray.__version__, args.quick))
        finally:
            if name.startswith("serve_"):
                ray.serve.shutdown()
            ray.shutdown()


if __name__ == "__main__":
    main()
