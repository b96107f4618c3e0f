"""Takes the runtime to its limits, and compares each figure with the most that it may be."""

from __future__ import annotations

import argparse
import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
CASE_SECONDS_MAX = 600
IDLE_SECONDS = 10
RECORDING_PAIRS = 11
WATCHED_JOBS = 5
GROWING = {
    "tasks": 100_000,
    "actors": 10_000,
    "nodes": 10_000,
    "rows": 10_000_000,
    "joined_rows": 8_000_000,
    "edges": 2_000_000,
}
STANDARD_HEADERS = ("iostream", "vector", "string", "functional")


@dataclass(frozen=True)
class Case:
    what: str
    unit: str
    most: float | None = None
    cluster: tuple[str, ...] = ()  # The flags of `troupe start`. Without any, it runs on a private node.


CASES = {
    "nested_tasks": Case("Tasks nested 50 deep on 1 CPU", "s"),
    "recursion_workers": Case("Workers ever used by fib(20) on 2 CPUs", "workers", 64),
    "short_behind_long": Case("100 short tasks behind one of 10 s", "s", 1),
    "deadlock": Case("Two actors in a deadlock, until the error", "s", 5),
    "queued_tasks": Case("Each of 1,000,000 queued tasks", "bytes", 1000),
    "recorded_tasks": Case("Throughput of tasks lost to recording", "%", 10, ("--nodes=1",)),
    "recorded_methods": Case("Throughput of an actor lost to recording", "%", 10, ("--nodes=1",)),
    "watched_tasks": Case(
        "The dashboard's slowest answer during jobs of 1,000,000 tasks", "s", 1, ("--nodes=3",)
    ),
    "fan_in": Case("Dumping the graph of 1,000,000 calls", "s", 2, ("--nodes=2",)),
    "forecasts": Case(
        "The worst error of three forecasts for a second CPU", "%", 20, ("--nodes=1", "--cpus=2")
    ),
    "shared_actors": Case("100,000 shared actors start and answer", "s"),
    "large_transfer": Case(
        "p99 of calls beside a 5 GiB transfer", "ms", 20, ("--nodes=2", "--store-bytes=6GB")
    ),
    "many_connections": Case(
        "200 callers of 200 actors each, on 4 nodes", "direct connections on a node", 512, ("--nodes=4",)
    ),
    "long_chain": Case("A DAG chain of 100,000 against one of 25,000", "times as long", 6),
    "slow_reader": Case("Peak memory of 20 GB through a 256 MB store", "times that of the first 2 GB", 1.2),
    "overload": Case("Throughput lost at 10 times a deployment's capacity", "%", 10),
    "slow_clients": Case("Latency beside 1,000 idle or trickling clients", "times that without", 1.5),
    "batching": Case("Time for calls with a fixed cost, when batched", "of that without", 0.1),
    "huge_graph": Case("Peak memory while 100M edges are converted", "GB", 2),
    "shared_graph": Case("8 workers that read a whole graph hold", "copies of it", 1.1),
    **{
        f"more_{what}": Case(
            f"Each of {10 * count:,} {what.replace('_', ' ')} against each of {count:,}", "times as long", 1.5
        )
        for what, count in GROWING.items()
    },
    "compile_debug": Case("Compiling two_models.cpp with -O0", "times as long as four standard headers", 5),
    "compile_release": Case("The same with -O2", "times as long as four standard headers", 5),
    "idle": Case("3 idle nodes with an idle job", "% of a core", 0.5, ("--nodes=3",)),
}


@contextlib.contextmanager
def running_cluster(troupe: Path, flags: tuple[str, ...]) -> Iterator[None]:
    with tempfile.TemporaryDirectory(prefix="troupe-scale-") as home:
        os.environ["TROUPE_HOME"] = home
        try:
            subprocess.run([troupe, "start", *flags], check=True, stdout=subprocess.DEVNULL)
            yield
        finally:
            subprocess.run([troupe, "stop"], check=False, stdout=subprocess.DEVNULL)


def cluster_cpu_seconds() -> float:
    """Of every process that was started with this TROUPE_HOME."""
    mark = f"TROUPE_HOME={os.environ['TROUPE_HOME']}\0".encode()
    nanoseconds = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if mark in (process / "environ").read_bytes():
                nanoseconds += sum(
                    int(each.read_text().split()[0]) for each in process.glob("task/*/schedstat")
                )
    return nanoseconds / 1e9


def measure_idling(command: list[str | Path]) -> str:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as job:
        try:
            if not job.stdout or not job.stdout.readline():
                raise subprocess.CalledProcessError(job.wait(), command)
            time.sleep(3)
            before = cluster_cpu_seconds()
            time.sleep(IDLE_SECONDS)
            return str(100 * (cluster_cpu_seconds() - before) / IDLE_SECONDS)
        finally:
            job.terminate()


def output_of(*command: str | Path, **variables: str) -> str:
    return subprocess.run(
        command,
        check=True,
        capture_output=True,
        text=True,
        timeout=CASE_SECONDS_MAX,
        env=os.environ | variables,
    ).stdout


def measure_recording(command: list[str | Path]) -> str:
    pairs = [
        [float(output_of(*command, TROUPE_RECORD=each)) for each in "10"] for _ in range(RECORDING_PAIRS)
    ]
    loss = statistics.median(1 - recorded / plain for recorded, plain in pairs)
    return f"{100 * loss} of {statistics.median(plain for _, plain in pairs):,.0f} calls/s"


def head_megabytes(troupe: Path) -> float:
    head = Path("/proc") / str(json.loads(output_of(troupe, "status", "--json"))["nodes"][0]["pid"])
    return int((head / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6


def measure_dumping(troupe: Path, command: list[str | Path]) -> str:
    megabytes = [head_megabytes(troupe)]
    for _ in range(3):
        output_of(*command)
        megabytes.append(head_megabytes(troupe))
    began = time.monotonic()
    output_of(troupe, "dump", "last", "--format", "svg")
    seconds = time.monotonic() - began
    graph = json.loads(output_of(troupe, "dump", "last", "--json"))
    names = [each["name"].rpartition(":")[2] for each in graph["nodes"]]
    edges = {(names[each["from"]], names[each["to"]]): each["count"] for each in graph["edges"]}
    if edges != {("extract", "score"): 10**6, ("score", "total"): 10**6, ("total", "publish"): 1}:
        raise subprocess.CalledProcessError(1, command, stderr=f"its edges are {edges}")
    sizes = ", ".join(f"{each:.0f}" for each in megabytes)
    return f"{seconds} with the head at {sizes} MB before and after each job"


def measure_forecasts(build: Path) -> str:
    troupe, scale = build / "bin/troupe", build / "bench/troupe_scale"

    def profile(cpus: int, *command: str | Path) -> Any:
        output_of(troupe, "submit", f"--max-cpus={cpus}", *command)
        return json.loads(output_of(troupe, "dump", "last", "--profile", "--json"))

    def error(*command: str | Path) -> float:
        errors: list[float] = [
            100.0 * profile(1, *command)["forecasts"][0]["elapsed_ns"] / profile(2, *command)["elapsed_ns"]
            - 100
            for _ in range(3)
        ]
        return statistics.median(errors)

    errors = {name: error(scale, name) for name in ("rounds_of_three", "divide_and_join")}
    errors["cholesky"] = error(build / "examples/cholesky")
    return f"{max(map(abs, errors.values()))} " + ", ".join(
        f"{name} {each:+.0f}%" for name, each in errors.items()
    )


def measure_watching(troupe: Path, command: list[str | Path]) -> str:
    address = output_of(troupe, "dashboard").strip()
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    slowest, megabytes = 0.0, []
    output_of(*command)
    for _ in range(WATCHED_JOBS):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as job:
            while job.poll() is None:
                for view in ("nodes", "jobs/last", "jobs/last/graphs", "jobs/last/timeline"):
                    began = time.monotonic()
                    direct.open(address.replace("/?", f"/api/{view}?")).read()
                    slowest = max(slowest, time.monotonic() - began)
        if job.returncode != 0:
            raise subprocess.CalledProcessError(job.returncode, command)
        megabytes.append(head_megabytes(troupe))
    return f"{slowest} with the head at {', '.join(f'{each:.0f}' for each in megabytes)} MB after each"


def seconds_and_bytes(*command: str | Path) -> tuple[float, int]:
    """What the command prints, and the peak memory of the largest of its processes."""
    limited: list[str | Path] = ["timeout", str(CASE_SECONDS_MAX), *command]
    with subprocess.Popen(limited, stdout=subprocess.PIPE, text=True) as program:
        output = program.stdout.read() if program.stdout else ""
        _, status, usage = os.wait4(program.pid, 0)
    if status != 0:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    return float(output), 1024 * usage.ru_maxrss


def measure_growth(program: Path, what: str) -> str:
    pairs = [
        [seconds_and_bytes(program, what, str(each * GROWING[what])) for each in (1, 10)] for _ in range(3)
    ]
    slowing = statistics.median(large[0] / small[0] / 10 for small, large in pairs)
    (_, small_bytes), (seconds, large_bytes) = pairs[-1]
    return f"{slowing} in {seconds:.2f} s, with {large_bytes / small_bytes:.1f} times the memory"


def measure_compiling(build: Path, level: str) -> str:
    def seconds(source: Path) -> float:
        began = time.perf_counter()
        output_of("c++", "-std=c++20", level, f"-I{prefix}/include", "-c", source, "-o", os.devnull)
        return time.perf_counter() - began

    with tempfile.TemporaryDirectory(prefix="troupe-scale-") as prefix:
        output_of("cmake", "--install", build, "--prefix", prefix)
        plain = Path(prefix, "plain.cpp")
        plain.write_text("".join(f"#include <{each}>\n" for each in STANDARD_HEADERS))
        pairs = [(seconds(HERE.parent / "examples/two_models.cpp"), seconds(plain)) for _ in range(5)]
    return f"{statistics.median(ours / theirs for ours, theirs in pairs)} in {pairs[-1][0]:.2f} s"


def measure(build: Path, name: str) -> str:
    if name.startswith("more_"):
        return measure_growth(build / "bench/troupe_scale", name.removeprefix("more_"))
    if name.startswith("compile_"):
        return measure_compiling(build, "-O0" if name == "compile_debug" else "-O2")
    troupe, flags = build / "bin/troupe", CASES[name].cluster
    command: list[str | Path] = [build / "bench/troupe_scale", name]
    with running_cluster(troupe, flags) if flags else contextlib.nullcontext():
        if flags:
            command = [troupe, "submit", *command]
        if name == "idle":
            return measure_idling(command)
        if name == "watched_tasks":
            return measure_watching(troupe, command)
        if name == "fan_in":
            return measure_dumping(troupe, command)
        if name == "forecasts":
            return measure_forecasts(build)
        return measure_recording(command) if name.startswith("recorded_") else output_of(*command)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev scale", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--only", action="append", choices=CASES, metavar="NAME", help="one of %(choices)s; repeatable"
    )
    args = parser.parse_args()

    status = 0
    for name in args.only or CASES:
        case = CASES[name]
        try:
            number, _, remark = measure(args.build, name).strip().partition(" ")
        except (subprocess.CalledProcessError, subprocess.TimeoutExpired) as failure:
            print(f"{case.what}: failed:", failure.stderr or failure)
            status = 1
            continue
        figure = float(number)
        verdict = (
            "" if case.most is None else f" ({'within' if figure <= case.most else 'OVER'} {case.most:g})"
        )
        print(f"{case.what}: {figure:.3g} {case.unit}{verdict} {remark}".rstrip(), flush=True)
    return status


if __name__ == "__main__":
    sys.exit(main())
