"""Times the workloads of any contender in Python, and prints their figures as the C++ ones do."""

import json
import statistics
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

Step = Callable[[], object]


def require(found: object, expected: object) -> None:
    if found != expected:
        raise RuntimeError(f"the result is {found}, not {expected}")


def timed(step: Step) -> float:
    began = time.perf_counter()
    step()
    return time.perf_counter() - began


def percentiles(seconds: list[float]) -> dict[str, float]:
    ordered = sorted(seconds)
    return {f"p{p}_ms": 1000 * ordered[len(ordered) * p // 100] for p in (50, 99) if len(ordered) >= 100}


@dataclass(frozen=True)
class Meter:
    workload: str
    peer: str
    version: str
    quick: bool = "--quick" in sys.argv
    notes: dict[str, object] = field(default_factory=dict)

    def variant(self, name: str, **notes: object) -> "Meter":
        return replace(self, notes={"variant": name, **notes})

    def size(self, full: int) -> int:
        return full // 10 if self.quick else full

    def repeats(self, full: int) -> range:
        return range(1 if self.quick else full)

    def report(self, samples: list[float], unit: str, step_seconds: list[float] | None = None) -> None:
        figure = {"workload": self.workload, "peer": self.peer, "version": self.version, "unit": unit}
        spread = {"value": statistics.median(samples), "min": min(samples), "max": max(samples)}
        method = {"repeats": len(samples), "quick": self.quick}
        print(json.dumps(figure | spread | method | percentiles(step_seconds or []) | self.notes), flush=True)

    def sample(self, measure: Callable[[], float], unit: str, repeats: int = 5) -> None:
        """Has no warm-up, unlike those below."""
        self.report([measure() for _ in self.repeats(repeats)], unit)

    def times(self, step: Step, repeats: int) -> list[float]:
        step()
        return [timed(step) for _ in self.repeats(repeats)]

    def rate(self, step: Step, work: float, unit: str, repeats: int = 5) -> None:
        seconds = self.times(step, repeats)
        self.report([work / each for each in seconds], unit, seconds)

    def latency(self, step: Step, repeats: int) -> None:
        seconds = self.times(step, repeats)
        self.report([1000 * each for each in seconds], "ms", seconds)

    def loop(self, step: Step, unit: str) -> None:
        def stretch() -> list[float]:
            seconds, before = [], time.perf_counter()
            end = before + (0.1 if self.quick else 1)
            while before < end:
                step()
                now = time.perf_counter()
                seconds.append(now - before)
                before = now
            return seconds

        stretch()
        stretches = [stretch() for _ in self.repeats(5)]
        every_step = [each for steps in stretches for each in steps]
        self.report([len(steps) / sum(steps) for steps in stretches], unit, every_step)
