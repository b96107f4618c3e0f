"""Runs one of the peers' own scripts, adding percentiles to its figures and, for Ray, more nodes.

Usage: peer_script.py SCRIPT [--far-nodes N] ITS_ARGUMENTS...
"""

import argparse
import functools
import importlib
import runpy
import sys
import time
from pathlib import Path
from typing import Any

from meter import Step, percentiles


def add_percentiles(bench: Any) -> None:
    """Every timed step of the scripts passes through `times` or `loop`."""
    times, loop, emit = bench.times, bench.loop, bench.emit
    steps: list[float] = []

    def recording_times(self: Any, step: Step, repeats: int = 5) -> list[float]:
        steps[:] = times(self, step, repeats)
        return list(steps)

    def recording_loop(self: Any, step: Step, unit: str, **extra: object) -> None:
        warm_at = time.perf_counter() + (0.1 if self.quick else 1)

        def recorded() -> None:
            began = time.perf_counter()
            step()
            if began > warm_at:
                steps.append(time.perf_counter() - began)

        loop(self, recorded, unit, **extra)

    def emit_with_percentiles(self: Any, samples: list[float], unit: str, **extra: object) -> None:
        emit(self, samples, unit, **extra, **percentiles(steps))
        steps.clear()

    bench.times, bench.loop, bench.emit = recording_times, recording_loop, emit_with_percentiles


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("script", type=Path)
    parser.add_argument("--far-nodes", type=int, default=0)
    args, sys.argv[1:] = parser.parse_known_args()
    sys.path.insert(0, str(args.script.parent))
    add_percentiles(importlib.import_module("harness").Bench)

    if args.far_nodes:
        ray, on_ray = map(importlib.import_module, ("ray", "on_ray"))
        init, arguments = ray.init, on_ray.start_nodes(args.far_nodes, None)

        def init_on_head(**_: object) -> None:
            init(**arguments)
            on_ray.require_program_on_head()

        vars(ray)["init"] = init_on_head
        if any(each.startswith("serve_") for each in sys.argv):
            # A proxy on each node would share the port, and take some requests without a crossing.
            serve = importlib.import_module("ray.serve")
            vars(serve)["start"] = functools.partial(serve.start, proxy_location="HeadOnly")
    runpy.run_path(str(args.script), run_name="__main__")


if __name__ == "__main__":
    main()
