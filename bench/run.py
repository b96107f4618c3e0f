"""Measures troupe and Ray on the same workloads, one after the other, and compares them."""

from __future__ import annotations

import argparse
import json
import os
import platform
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

# How many times better than Ray troupe aims to be, by workload and variant.
TARGETS: dict[str, dict[str, float]] = {
    "startup": {"": 40},
    "task_sync": {"": 25},
    "task_async": {"": 200},
    "actor_sync": {"": 12},
    "actor_async": {"": 200},
    "put_get_small": {"": 500},
    "put_large": {"": 1},
    "pass_large": {"by_value": 3, "by_ref": 20},
    "dag_models": {"plain": 50, "compiled": 10},
    "dag_chain": {"": 30},
    "dag_fan": {"": 100},
    "idle_memory": {"": 20},
}
RAY_PACKAGES = ["ray[data,serve]", "psutil"]
WORKLOAD_SECONDS_MAX = 900

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
RAY_ENVIRONMENT = CACHE / "troupe/peers/ray"
PEERS = Path(os.environ.get("TROUPE_PEERS") or Path(__file__).resolve().parents[2] / "shared/peers")

Command = Sequence[str | Path]


@dataclass(frozen=True)
class Figure:
    """One line of a contender's output: the median of its repeats, with the least and the greatest."""

    workload: str
    peer: str
    version: str
    value: float
    unit: str
    min: float
    max: float
    repeats: int
    quick: bool
    variant: str = ""

    def __str__(self) -> str:
        number = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"{number} {self.unit}"


@dataclass(frozen=True)
class Row:
    name: str
    troupe: Figure | None
    ray: Figure | None
    target: float

    @property
    def ratio(self) -> float | None:
        """How many times better troupe is: more of a rate, less of a time or a size."""
        if not self.troupe or not self.ray:
            return None
        more = self.troupe.value / self.ray.value
        return more if self.troupe.unit.endswith("/s") else 1 / more

    def cells(self) -> list[str]:
        ratio = "-" if self.ratio is None else f"{self.ratio:,.{1 if self.ratio >= 10 else 2}f}x"
        verdict = "" if self.ratio is None else "met" if self.ratio >= self.target else "missed"
        return [
            self.name,
            str(self.troupe or "failed"),
            str(self.ray or "-"),
            ratio,
            f"{self.target}x",
            verdict,
        ]


def say(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


def measure(label: str, command: Command, failures: list[str]) -> dict[str, Figure]:
    """The figures that `command` prints, by variant. Its other output is shown only if it fails."""
    say(label)
    try:
        result = subprocess.run(command, capture_output=True, text=True, timeout=WORKLOAD_SECONDS_MAX)
    except subprocess.TimeoutExpired:
        failures.append(f"{label} did not finish in {WORKLOAD_SECONDS_MAX} s")
        return {}
    figures = [
        Figure(**json.loads(line)) for line in result.stdout.splitlines() if line.startswith('{"workload"')
    ]
    if result.returncode != 0 or not figures:
        print(result.stderr, file=sys.stderr)
        failures.append(f"{label} ended with status {result.returncode} after {len(figures)} figures")
    return {figure.variant: figure for figure in figures}


def install_ray() -> None:
    say(f"installing {' '.join(RAY_PACKAGES)} in {RAY_ENVIRONMENT}")
    for command in (
        [sys.executable, "-m", "venv", "--clear", str(RAY_ENVIRONMENT)],
        [str(RAY_ENVIRONMENT / "bin/python"), "-m", "pip", "install", "--quiet", *RAY_PACKAGES],
    ):
        if subprocess.run(command).returncode != 0:
            sys.exit("bench: Ray could not be installed")


def why_no_ray() -> str | None:
    if not (PEERS / "run").is_file():
        return f"the peers' scripts are not in {PEERS}; TROUPE_PEERS names their folder"
    if not any(RAY_ENVIRONMENT.glob("lib/*/site-packages/ray")):
        return f"it is not installed in {RAY_ENVIRONMENT}; add --install-peers"
    return None


def print_table(rows: list[Row]) -> None:
    lines = [["workload", "troupe", "Ray", "ratio", "target", ""], *(row.cells() for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *others in lines:
        print("  ".join([name.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip())


def write_report(path: Path, rows: list[Row], left_out: list[str], failures: list[str]) -> None:
    report = {
        "version": 1,
        "machine": {"system": platform.platform(), "cpus": len(os.sched_getaffinity(0))},
        "rows": [asdict(row) | {"ratio": row.ratio} for row in rows],
        "left_out": left_out,
        "failures": failures,
    }
    path.write_text(json.dumps(report, indent=2) + "\n")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--program", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--only", action="append", choices=TARGETS, metavar="NAME", help="one of %(choices)s; repeatable"
    )
    parser.add_argument("--quick", action="store_true", help="a smoke test: one repeat, a tenth of the size")
    parser.add_argument("--no-peers", action="store_true", help="measure only troupe")
    parser.add_argument(
        "--install-peers", action="store_true", help=f"install Ray in {RAY_ENVIRONMENT} first"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="default: build/PRESET/bench/results.json")
    args = parser.parse_args()
    args.json = args.json or args.program.with_name("results.json")
    if args.json.is_dir() or not args.json.parent.is_dir():
        parser.error(f"--json: {args.json} is not a file in an existing folder")
    return args


def main() -> int:
    args = parse_arguments()
    if args.install_peers:
        install_ray()
    no_ray = "--no-peers was given" if args.no_peers else why_no_ray()
    ray_command: Command = [PEERS / "run", RAY_ENVIRONMENT, PEERS / "ray_bench.py", "--only"]

    rows: list[Row] = []
    failures: list[str] = []
    for workload in dict.fromkeys(args.only or TARGETS):
        arguments = [workload, "--quick"] if args.quick else [workload]
        ours = measure(f"{workload} on troupe", [args.program, *arguments], failures)
        theirs = {} if no_ray else measure(f"{workload} on Ray", [*ray_command, *arguments], failures)
        for variant, target in TARGETS[workload].items():
            rows.append(Row(f"{workload} {variant}".strip(), ours.get(variant), theirs.get(variant), target))

    left_out = [f"Ray was left out: {no_ray}"] if no_ray else []
    print_table(rows)
    write_report(args.json, rows, left_out, failures)
    caveats = ["These are the figures of a smoke test, not measurements"] if args.quick else []
    print("", *left_out, *failures, *caveats, f"Wrote {args.json}", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        sys.exit(130)
