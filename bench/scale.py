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

CASE_SECONDS_MAX = 600
IDLE_SECONDS = 10
RECORDING_PAIRS = 11
WATCHED_JOBS = 5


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
    "shared_actors": Case("100,000 shared actors start and answer", "s"),
    "large_transfer": Case(
        "p99 of calls beside a 5 GiB transfer", "ms", 20, ("--nodes=2", "--store-bytes=6GB")
    ),
    "long_chain": Case("A DAG chain of 100,000 against one of 25,000", "times as long", 6),
    "slow_reader": Case("Peak memory of 20 GB through a 256 MB store", "times that of the first 2 GB", 1.2),
    "overload": Case("Throughput lost at 10 times a deployment's capacity", "%", 10),
    "slow_clients": Case("Latency beside 1,000 idle or trickling clients", "times that without", 1.5),
    "batching": Case("Time for calls with a fixed cost, when batched", "of that without", 0.1),
    "huge_graph": Case("Peak memory while 100M edges are converted", "GB", 2),
    "shared_graph": Case("8 workers that read a whole graph hold", "copies of it", 1.1),
    "remote_2_shards": Case("sample_2hop with 2 shards on other nodes", "batches/s", None, ("--nodes=3",)),
    "remote_4_shards": Case("sample_2hop with 4 shards on other nodes", "batches/s", None, ("--nodes=5",)),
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


def measure_watching(troupe: Path, command: list[str | Path]) -> str:
    address = output_of(troupe, "dashboard").strip()
    head = Path("/proc") / str(json.loads(output_of(troupe, "status", "--json"))["nodes"][0]["pid"])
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
        megabytes.append(int((head / "statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6)
    return f"{slowest} with the head at {', '.join(f'{each:.0f}' for each in megabytes)} MB after each"


def measure(build: Path, name: str) -> str:
    troupe, flags = build / "bin/troupe", CASES[name].cluster
    command: list[str | Path] = [build / "bench/troupe_scale", name]
    with running_cluster(troupe, flags) if flags else contextlib.nullcontext():
        if flags:
            command = [troupe, "submit", *command]
        if name == "idle":
            return measure_idling(command)
        if name == "watched_tasks":
            return measure_watching(troupe, command)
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
