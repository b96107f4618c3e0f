"""Measures troupe and its peers on the same workloads, one after the other, and compares them."""

from __future__ import annotations

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
from dataclasses import asdict, dataclass, fields
from pathlib import Path

from peers import CACHE, HERE, Command, peers_of

# How many times better than the best peer troupe aims to be, by workload and variant.
TARGETS: dict[str, dict[str, float | None]] = {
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
    "data_map": {"": 30},
    "data_shuffle": {"": 10},
    "data_first_batch": {"cold": 20, "warm": 20},
    "read_csv": {"": None},
    "sample_2hop": {"uniform": 4, "uniform_features": 4, "weighted": 4, "weighted_features": 4},
    "graph_convert": {"": 20},
    "serve_handle": {"sync": 50, "100_in_flight": 300},
    "serve_http": {
        "c1_rate": 40,
        "c1_p50": None,
        "c1_p99": None,
        "c32_rate": 100,
        "c32_p50": None,
        "c32_p99": 100,
    },
    "idle_memory": {"": 20},
}
PYTHON_TARGETS: dict[str, dict[str, float | None]] = {
    "startup": {"": 10},
    "task_sync": {"": 10},
    "task_async": {"": 30},
    "actor_sync": {"": 6},
    "actor_async": {"": 20},
    "put_get_small": {"": 50},
    "put_large": {"": 1},
    "pass_large": {"by_value": 3, "by_ref": 8},
    "dag_models": {"plain": 20, "compiled": 4},
    "dag_chain": {"": 15},
    "dag_fan": {"": 20},
    "data_map": {"": 15},
    "data_shuffle": {"": 8},
    "data_first_batch": {"cold": 8, "warm": 8},
    "sample_2hop": dict.fromkeys(TARGETS["sample_2hop"], 3),
    "serve_handle": {"sync": 20, "100_in_flight": 50},
    "serve_http": {"c1_rate": 20, "c32_rate": 30, "c32_p99": 30},
    "idle_memory": {"": 6},
}
WORKLOAD_SECONDS_MAX = 900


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
    nodes_per_batch: float | None = None
    edges_per_batch: float | None = None

    @property
    def merit(self) -> float:
        """More of a rate is better, and less of a time or a size."""
        return self.value if self.unit.endswith("/s") else 1 / self.value

    def __str__(self) -> str:
        number = f"{self.value:,.0f}" if self.value >= 100 else f"{self.value:.3g}"
        return f"{number} {self.unit}"


@dataclass(frozen=True)
class Row:
    name: str
    troupe: Figure | None
    peers: list[Figure]
    target: float | None

    @property
    def best_peer(self) -> Figure | None:
        return max(self.peers, key=lambda figure: figure.merit, default=None)

    @property
    def ratio(self) -> float | None:
        return self.troupe.merit / self.best_peer.merit if self.troupe and self.best_peer else None

    def does_other_work(self) -> bool:
        """Whether a sampler's batches are over 2% from DGL's in size."""
        sizes = [
            (each.nodes_per_batch or 0, each.edges_per_batch or 0)
            for each in (self.troupe, *(peer for peer in self.peers if peer.peer == "dgl"))
            if each
        ]
        return (
            any(abs(ours - theirs) > 0.02 * theirs for ours, theirs in zip(sizes[0], sizes[-1], strict=True))
            if sizes
            else False
        )

    def cells(self) -> list[str]:
        best, ratio, target = self.best_peer, self.ratio, self.target
        return [
            self.name,
            str(self.troupe or "failed"),
            f"{best.peer} {best}" if best else "-",
            f"{ratio:,.{1 if ratio >= 10 else 2}f}x" if ratio else "-",
            f"{target}x" if target else "-",
            "" if not ratio or not target else "met" if ratio >= target else "missed",
        ]


def say(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


def measure(label: str, command: Command, folder: str, failures: list[str]) -> dict[str, Figure]:
    """The figures that `command` prints, by variant. Its other output is shown only if it fails."""
    say(label)
    try:
        result = subprocess.run(
            command, cwd=folder, capture_output=True, text=True, timeout=WORKLOAD_SECONDS_MAX
        )
    except subprocess.TimeoutExpired:
        failures.append(f"{label} did not finish in {WORKLOAD_SECONDS_MAX} s")
        return {}
    known = {field.name for field in fields(Figure)}
    lines = [json.loads(line) for line in result.stdout.splitlines() if line.startswith('{"workload"')]
    figures = [Figure(**{key: line[key] for key in known & line.keys()}) for line in lines]
    if result.returncode != 0 or not figures:
        print(result.stderr, file=sys.stderr)
        failures.append(f"{label} ended with status {result.returncode} after {len(figures)} figures")
    return {figure.variant: figure for figure in figures}


def print_table(rows: list[Row]) -> None:
    lines = [["workload", "troupe", "best peer", "ratio", "target", ""], *(row.cells() for row in rows)]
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
    parser.add_argument("--python", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--package", type=Path, help=argparse.SUPPRESS)
    parser.add_argument(
        "--only", action="append", choices=TARGETS, metavar="NAME", help="one of %(choices)s; repeatable"
    )
    parser.add_argument("--quick", action="store_true", help="a smoke test: one repeat, a tenth of the size")
    parser.add_argument("--no-peers", action="store_true", help="measure only troupe")
    parser.add_argument(
        "--install-peers", action="store_true", help=f"install those that are missing, in {CACHE}"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="default: build/PRESET/bench/results.json")
    args = parser.parse_args()
    args.json = args.json or args.program.with_name("results.json")
    if args.json.is_dir() or not args.json.parent.is_dir():
        parser.error(f"--json: {args.json} is not a file in an existing folder")
    return args


def main() -> int:
    args = parse_arguments()
    quick = ["--quick"] if args.quick else []
    rows: list[Row] = []
    failures: list[str] = []
    absent: dict[str, str] = {}
    for workload in dict.fromkeys(args.only or TARGETS):
        # A workload that reads files writes them there first, and its peers read the same ones.
        with tempfile.TemporaryDirectory(prefix="troupe-bench-") as folder:
            ours = measure(
                f"{workload} on troupe", [args.program.resolve(), workload, *quick], folder, failures
            )
            sides = [("", TARGETS[workload], ours)]
            if args.python and workload in PYTHON_TARGETS:
                script: Command = [
                    "env",
                    f"PYTHONPATH={args.package.resolve()}",
                    args.python,
                    HERE / "python_workloads.py",
                ]
                in_python = measure(
                    f"{workload} on troupe in Python", [*script, workload, *quick], folder, failures
                )
                sides.append(("(Python)", PYTHON_TARGETS[workload], in_python))
            theirs = []
            for peer in peers_of(workload):
                if args.install_peers and not peer.environment.is_installed():
                    say(f"installing {peer.name} in {peer.environment.folder}")
                    peer.environment.install()
                if reason := "--no-peers was given" if args.no_peers else peer.why_absent():
                    absent[peer.name] = reason
                    continue
                command = [*peer.command(workload), *quick]
                theirs.append(measure(f"{workload} on {peer.name}", command, folder, failures))
        for language, targets, measured in sides:
            for variant, target in targets.items():
                figures = [each[variant] for each in theirs if variant in each]
                name = " ".join(filter(None, (workload, variant, language)))
                rows.append(Row(name, measured.get(variant), figures, target))

    failures += [
        f"{row.name} has batches of another size than DGL's" for row in rows if row.does_other_work()
    ]
    left_out = [f"{name} was left out: {reason}" for name, reason in absent.items()]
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
