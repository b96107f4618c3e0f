"""Measures troupe, its peers and the bare machine on the same workloads, in turns, and compares them."""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys
import tempfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import report
from builds import Build, Variables, build_commit
from catalog import WORKLOADS, Workload
from figures import Figure, Row, figures_in, merged
from peers import CACHE, CONTENDERS, Command, Peer

TURN_SECONDS_MAX = 1800
TIDYING_SECONDS_MAX = 5


def say(text: str) -> None:
    print(f"bench: {text}", file=sys.stderr, flush=True)


def run_to_its_end(
    command: Command, folder: Path, variables: Variables | None
) -> subprocess.CompletedProcess[str]:
    """Whatever it leaves running would take the cores from every later turn, and hold a pipe open."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        with subprocess.Popen(
            command, cwd=folder, env=variables, stdout=output, stderr=errors, process_group=0
        ) as turn:
            try:
                turn.wait(TURN_SECONDS_MAX)
            finally:
                with suppress(ProcessLookupError, subprocess.TimeoutExpired):
                    os.killpg(turn.pid, signal.SIGTERM)
                    turn.wait(TIDYING_SECONDS_MAX)
                with suppress(ProcessLookupError):
                    os.killpg(turn.pid, signal.SIGKILL)
        output.seek(0)
        errors.seek(0)
        return subprocess.CompletedProcess(command, turn.returncode, output.read(), errors.read())


@dataclass
class Contest:
    """One workload's turns. The peers read the files that troupe wrote, and another commit has its own."""

    name: str
    workload: Workload
    folder: Path
    flags: list[str]
    failures: list[str]
    # By contender and variant.
    turns: dict[tuple[str, str], list[Figure]] = field(default_factory=lambda: defaultdict(list))

    def take_turn(
        self, contender: str, command: Command, variables: Variables | None = None, files_of: str = "troupe"
    ) -> None:
        folder = self.folder / files_of
        folder.mkdir(exist_ok=True)
        label = f"{self.name} on {contender}"
        say(label)
        try:
            result = run_to_its_end([*command, *self.flags], folder, variables)
        except subprocess.TimeoutExpired:
            self.failures.append(f"{label} did not finish in {TURN_SECONDS_MAX} s")
            return
        figures = figures_in(result.stdout)
        if result.returncode != 0 or not figures:
            print(result.stderr, file=sys.stderr)
            self.failures.append(
                f"{label} ended with status {result.returncode} after {len(figures)} figures"
            )
            return
        for figure in figures:
            self.turns[contender, figure.variant].append(figure)

    def run_troupe(self, build: Build) -> None:
        if self.workload.input_script and not (folder := self.folder / build.name).exists():
            folder.mkdir()
            subprocess.run(
                [build.python or sys.executable, CONTENDERS / self.workload.input_script, *self.flags],
                cwd=folder,
                check=True,
            )
        for language, command in self.commands_of(build).items():
            try:
                with build.surroundings(
                    self.workload.far_nodes, self.workload.store_bytes, self.workload.is_private
                ) as variables:
                    self.take_turn(f"{build.name} in {language}", command, variables, build.name)
            except subprocess.CalledProcessError as failure:
                self.failures.append(f"the nodes of {self.name} did not start: {failure.stderr}")

    def run_floor(self, build: Build) -> None:
        if self.workload.floor:
            self.take_turn("the bare machine", build.commands(self.workload.floor.workload)["C++"])

    def run_peer(self, peer: Peer) -> None:
        layout = {"--far-nodes": self.workload.far_nodes, "--store-bytes": self.workload.store_bytes}
        flags = [f"{flag}={value}" for flag, value in layout.items() if value and not peer.is_one_process]
        self.take_turn(peer.name, [*peer.command(self.workload.program), *flags])

    def commands_of(self, build: Build) -> dict[str, Command]:
        commands = (build if self.workload.has_python else replace(build, python=None)).commands(
            self.workload.program
        )
        return {
            language: each
            for language, each in commands.items()
            if language != "C++" or self.workload.has_cpp
        }

    def figure(self, contender: str, variant: str) -> Figure | None:
        turns = self.turns.get((contender, variant))
        return merged(turns) if turns else None

    def rows(self, own: Build, other: Build | None) -> list[Row]:
        rows = []
        floor = self.workload.floor
        reported = {contender for contender, _ in self.turns}
        for variant, target in self.workload.variants.items():
            for language in self.commands_of(own):
                name, ours = (
                    f"{self.name} {variant}".strip(),
                    self.figure(f"{own.name} in {language}", variant),
                )
                if other:
                    before = self.figure(f"{other.name} in {language}", variant)
                    rows.append(
                        Row(name, language, ours, [replace(before, peer=other.name)] if before else [])
                    )
                    continue
                theirs = [each for peer in self.workload.peers if (each := self.figure(peer.name, variant))]
                is_cpp = language == "C++"
                rows.append(
                    Row(
                        name,
                        language,
                        ours,
                        theirs,
                        floor=self.figure("the bare machine", ""),
                        target=target.cpp if is_cpp else target.python,
                        floor_target=target.share_of_floor(is_cpp) or (floor.share if floor else None),
                        percent_target=target.percent if is_cpp else None,
                        share_of_others=target.share_of_others,
                        is_against_ray=not self.workload.is_against_best
                        and any(peer.name == "Ray" for peer in self.workload.peers),
                        lacks_a_peer=any(peer.name not in reported for peer in self.workload.peers),
                    )
                )
        return rows


def present_peers(workload: Workload, args: argparse.Namespace, absent: dict[str, str]) -> list[Peer]:
    present = []
    for peer in () if args.against else workload.peers:
        if args.install_peers and not peer.environment.is_installed():
            say(f"installing {peer.name} in {peer.environment.folder}")
            peer.environment.install()
        if reason := "--no-peers was given" if args.no_peers else peer.why_absent():
            absent[peer.name] = reason
        else:
            present.append(peer)
    return present


def hold(contest: Contest, own: Build, other: Build | None, peers: list[Peer], rounds: int) -> None:
    for _ in range(rounds):
        contest.run_troupe(own)
        if other:
            contest.run_troupe(other)
        else:
            contest.run_floor(own)
        for peer in peers:
            contest.run_peer(peer)
    # With troupe both first and last, a machine that speeds up or slows down favours nobody.
    if other or peers:
        contest.run_troupe(own)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--build", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--python", type=Path, help=argparse.SUPPRESS)
    parser.add_argument(
        "--only", action="append", choices=WORKLOADS, metavar="NAME", help="one of %(choices)s; repeatable"
    )
    parser.add_argument("--quick", action="store_true", help="a smoke test: one repeat, a tenth of the size")
    parser.add_argument(
        "--rounds", type=int, default=1, metavar="N", help="turns for each contender; default: 1"
    )
    parser.add_argument(
        "--against", metavar="COMMIT", help="build that commit, and compare with it instead of the peers"
    )
    parser.add_argument("--private", action="store_true", help="give programs on one node a private node")
    parser.add_argument("--no-peers", action="store_true", help="measure only troupe")
    parser.add_argument(
        "--install-peers", action="store_true", help=f"install those that are missing, in {CACHE}"
    )
    parser.add_argument(
        "--json",
        type=Path,
        metavar="FILE",
        help="default: build/PRESET/bench/results.json; a chart of any ratios goes beside it",
    )
    args = parser.parse_args()
    args.json = args.json or args.build / "bench/results.json"
    if args.json.is_dir() or args.json.suffix != ".json":
        parser.error(f"--json: {args.json} must be a file whose name ends in .json")
    if not args.json.parent.is_dir():
        parser.error(f"--json: the folder {args.json.parent} does not exist")
    if args.rounds < 1:
        parser.error("--rounds must be at least 1")
    return args


def main() -> int:
    args = parse_arguments()
    own = Build("troupe", args.build.resolve(), args.python)
    other = build_commit(args.against, own) if args.against else None
    rows: list[Row] = []
    failures: list[str] = []
    absent: dict[str, str] = {}
    chart = args.json.with_suffix(".svg")
    chart.unlink(missing_ok=True)
    for name in dict.fromkeys(args.only or WORKLOADS):
        with tempfile.TemporaryDirectory(prefix="troupe-bench-") as folder:
            workload = replace(WORKLOADS[name], is_private=True) if args.private else WORKLOADS[name]
            contest = Contest(name, workload, Path(folder), ["--quick"] if args.quick else [], failures)
            hold(contest, own, other, present_peers(contest.workload, args, absent), args.rounds)
        rows += contest.rows(own, other)
        failures += [
            f"{row.name} has batches of another size than its peer's"
            for row in contest.rows(own, other)
            if row.does_other_work()
        ]
        # A run takes an hour, and one that is interrupted keeps what it has.
        left_out = [f"{peer} was left out: {reason}" for peer, reason in absent.items()]
        report.write_json(args.json, rows, left_out, failures)

    report.print_table(rows)
    written = [args.json]
    caveats = ["These are the figures of a smoke test, not measurements"] if args.quick else []
    if compared := [row for row in rows if row.ratio]:
        written.append(chart)
        rival = other.name if other else "Ray, or else the best peer; a tick marks the target"
        title = "\n".join([f"Times better than {rival}", *caveats])
        report.draw_chart(chart, [row for row in compared if row.target] or compared, title)
    print("", *left_out, *failures, *caveats, f"Wrote {' and '.join(map(str, written))}", sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except KeyboardInterrupt:
        say("interrupted; the JSON file is rewritten after each workload that finishes")
        sys.exit(130)
