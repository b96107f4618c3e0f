"""Workloads that are the same program on troupe and on Ray. `runtime` is either module."""

import importlib
import time
import zlib
from typing import Any

import numpy as np

from http_load import echo_application, measure_url
from meter import Meter, require, timed

CALLERS = 8
TASK_MICROSECONDS = (1, 10, 50, 100, 1000, 10_000)
RESULT_KIB = (128, 512, 1024, 4096, 16_384)
RESULTS_AT_ONCE = 16
GIB = 1 << 30


def many_to_many(meter: Meter, runtime: Any) -> None:
    class Peer:
        def one(self) -> int:
            return 1

        def call_in_turn(self, others: list[Any], calls: int) -> int:
            return sum(runtime.get(others[i % len(others)].one.remote()) for i in range(calls))

        def call_at_once(self, others: list[Any], calls: int) -> int:
            return sum(runtime.get([others[i % len(others)].one.remote() for i in range(calls)]))

    peer = runtime.remote(num_cpus=0)(Peer)
    callers, callees = ([peer.remote() for _ in range(CALLERS)] for _ in range(2))

    def measure(variant: str, method: str, calls: int) -> None:
        def run() -> None:
            counts = runtime.get([getattr(each, method).remote(callees, calls) for each in callers])
            require(counts, [calls] * CALLERS)

        meter.variant(variant).rate(run, CALLERS * calls, "calls/s")

    measure("sync", "call_in_turn", meter.size(1000))
    measure("async", "call_at_once", meter.size(2500))


def task_length(meter: Meter, runtime: Any) -> None:
    def work(microseconds: int) -> int:
        end = time.thread_time_ns() + 1000 * microseconds
        while time.thread_time_ns() < end:
            pass
        return microseconds

    task, cpus = runtime.remote(work), runtime.cluster_resources()["CPU"]

    def measure(microseconds: int) -> None:
        count = meter.size(min(10_000, 1_000_000 // microseconds))

        def run() -> None:
            require(sum(runtime.get([task.remote(microseconds) for _ in range(count)])), count * microseconds)

        meter.variant(f"{microseconds}us").rate(run, 100 * count * microseconds / 1e6 / cpus, "%", 3)

    for each in TASK_MICROSECONDS:
        measure(each)


def result_sizes(meter: Meter, runtime: Any) -> None:
    class Source:
        def __init__(self, size: int) -> None:
            self.array = np.zeros(size, np.uint8)

        def numbered(self, number: int) -> Any:
            self.array[-1] = number
            return self.array

    def measure(kib: int) -> None:
        far = runtime.remote(num_cpus=1)(Source).remote(kib << 10)
        rounds, numbers = max(meter.size((512 << 10) // kib // RESULTS_AT_ONCE), 1), range(RESULTS_AT_ONCE)

        def run() -> None:
            for _ in range(rounds):
                arrays = runtime.get([far.numbered.remote(each) for each in numbers])
                require([int(each[-1]) for each in arrays], list(numbers))

        meter.variant(f"{kib}KiB").rate(run, rounds * RESULTS_AT_ONCE * kib * 1024 / 1e9, "GB/s", 3)

    for each in RESULT_KIB:
        measure(each)


def to_other_nodes(meter: Meter, runtime: Any) -> None:
    """Each repeat stores a new array, which is not timed."""

    class Reader:
        def size_of(self, array: Any) -> int:
            return len(array)

        def checksum_of(self, array: Any) -> int:
            return zlib.crc32(array.data)

    strategies = importlib.import_module(f"{runtime.__name__}.util.scheduling_strategies")
    readers = [
        runtime.remote(scheduling_strategy=strategies.NodeAffinitySchedulingStrategy(node["NodeID"], False))(
            Reader
        ).remote()
        for node in runtime.nodes()
        if node["Resources"].get("CPU")
    ]
    array = np.frombuffer(np.random.default_rng(0).bytes(meter.size(GIB)), np.uint8).copy()

    def seconds() -> float:
        stored = runtime.put(np.add(array, 1, out=array))
        taken = timed(lambda: runtime.get([each.size_of.remote(stored) for each in readers]))
        checksums = runtime.get([each.checksum_of.remote(stored) for each in readers])
        require(set(checksums), {zlib.crc32(array.data)})
        return taken

    seconds()
    times = [seconds() for _ in meter.repeats(3)]
    meter.report([len(readers) * array.nbytes / 1e9 / each for each in times], "GB/s", times)


def serve_fastapi(meter: Meter, runtime: Any) -> None:
    serve = importlib.import_module(f"{runtime.__name__}.serve")
    quiet = {"enable_access_log": False, "log_level": "WARNING"}
    serve.start(http_options={"host": "127.0.0.1", "port": 8000}, logging_config=quiet)
    replica = serve.ingress(echo_application())(type("Echo", (), {}))
    serve.run(serve.deployment(replica, max_ongoing_requests=100, logging_config=quiet).bind())
    measure_url(meter, "http://127.0.0.1:8000/", 32)


WORKLOADS = {
    "serve_fastapi": serve_fastapi,
    "many_to_many": many_to_many,
    "task_length": task_length,
    "result_sizes": result_sizes,
    "transfer": to_other_nodes,
    "broadcast": to_other_nodes,
}
