"""Times the Python workloads, and prints their figures as the C++ ones do."""

import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path

import troupe

Step = Callable[[], object]

FIRST_TASK = (
    "import sys, troupe; troupe.get(troupe.remote(lambda: 0).remote()); print(flush=True); sys.stdin.read()"
)


def timed(step: Step) -> float:
    began = time.perf_counter()
    step()
    return time.perf_counter() - began


@dataclass(frozen=True)
class Meter:
    workload: str
    quick: bool
    notes: dict[str, object] = field(default_factory=dict)

    def variant(self, name: str, **notes: object) -> "Meter":
        return replace(self, notes={"variant": name, **notes})

    def size(self, full: int) -> int:
        return full // 10 if self.quick else full

    def report(self, samples: list[float], unit: str) -> None:
        figure = {"workload": self.workload, "peer": "troupe", "version": troupe.__version__, "unit": unit}
        spread = {"value": statistics.median(samples), "min": min(samples), "max": max(samples)}
        print(
            json.dumps(figure | spread | {"repeats": len(samples), "quick": self.quick} | self.notes),
            flush=True,
        )

    def sample(
        self, measure: Callable[[], float], unit: str, repeats: int = 5, warms_up: bool = True
    ) -> None:
        if warms_up:
            measure()
        self.report([measure() for _ in range(1 if self.quick else repeats)], unit)

    def rate(self, step: Step, work: float, unit: str, repeats: int = 5) -> None:
        self.sample(lambda: work / timed(step), unit, repeats)

    def latency(self, step: Step, repeats: int) -> None:
        self.sample(lambda: 1000 * timed(step), "ms", repeats)

    def loop(self, step: Step, unit: str) -> None:
        def steps_per_second() -> float:
            began, steps = time.perf_counter(), 0
            while time.perf_counter() < began + (0.1 if self.quick else 1):
                step()
                steps += 1
            return steps / (time.perf_counter() - began)

        self.sample(steps_per_second, unit)


@contextmanager
def after_first_task() -> Iterator[int]:
    """The pid of a new program that has just got its first result."""
    with subprocess.Popen(
        [sys.executable, "-c", FIRST_TASK], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as program:
        if not program.stdout or not program.stdout.readline():
            raise RuntimeError("the program ended before its first result")
        yield program.pid


def proportional_mib(pid: int) -> float:
    """Of a process and its descendants."""
    totals = dict(line.split()[:2] for line in Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines())
    children = [
        child for each in Path(f"/proc/{pid}/task").glob("*/children") for child in each.read_text().split()
    ]
    return int(totals["Pss:"]) / 1024 + sum(proportional_mib(int(child)) for child in children)
