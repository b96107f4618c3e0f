"""A run's rows as a table, as JSON and as a chart."""

from __future__ import annotations

import json
import os
import platform
import re
import subprocess
from contextlib import suppress
from dataclasses import asdict
from datetime import UTC, datetime
from pathlib import Path

from figures import Figure, Row, short
from peers import HERE, Command

COLOURS = {"C++": "#1f5fa8", "Python": "#e0a030"}


def times(ratio: float | None) -> str:
    return f"{short(ratio)}x" if ratio else ""


def tail_of(figure: Figure | None) -> str:
    return f"{short(figure.p99_ms)} ms" if figure and figure.p99_ms else ""


def cells_of(row: Row) -> dict[str, str]:
    rival, others = row.rival, [each for each in row.peers if each is not row.rival]
    second = max(others, key=lambda figure: figure.merit, default=None)
    aims = [times(row.target), f"{row.floor_target:.0%} of floor" if row.floor_target else ""]
    return {
        "workload": row.name,
        "in": row.language,
        "troupe": str(row.troupe or "failed"),
        "p99": tail_of(row.troupe),
        "peer": f"{rival.peer} {rival}" if rival else "",
        "its p99": tail_of(rival),
        "ratio": times(row.ratio),
        "best other": f"{second.peer} {second}" if second else "",
        "floor": f"{row.floor.workload} {row.floor}" if row.floor else "",
        "of floor": f"{row.floor_share:.0%}" if row.floor_share else "",
        "target": f"{row.percent_target} %" if row.percent_target else ", ".join(filter(None, aims)),
        "verdict": {None: "", True: "met", False: "missed"}[row.is_met],
    }


def print_table(rows: list[Row]) -> None:
    cells = [cells_of(row) for row in rows]
    titles = [title for title in cells[0] if any(each[title] for each in cells)]
    lines = [titles, *([each[title] for title in titles] for each in cells)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for name, *others in lines:
        print("  ".join([name.ljust(widths[0]), *map(str.rjust, others, widths[1:])]).rstrip())


def describe_machine() -> dict[str, object]:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "system": platform.platform(),
        "processor": model[1] if model else platform.machine(),
        "cpus": len(os.sched_getaffinity(0)),
        "memory_bytes": os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES"),
    }


def describe_commit() -> str | None:
    command: Command = ["git", "-C", HERE, "describe", "--always", "--dirty"]
    with suppress(OSError, subprocess.CalledProcessError):
        return subprocess.check_output(command, text=True, stderr=subprocess.DEVNULL).strip()
    return None


def write_json(path: Path, rows: list[Row], left_out: list[str], failures: list[str]) -> None:
    derived = ("ratio", "lead", "floor_share", "is_met")
    report = {
        "version": 1,
        "commit": describe_commit(),
        "time": datetime.now(UTC).isoformat(timespec="seconds"),
        "machine": describe_machine(),
        "rows": [asdict(row) | {name: getattr(row, name) for name in derived} for row in rows],
        "left_out": left_out,
        "failures": failures,
    }
    path.write_text(json.dumps(report, indent=2) + "\n")


def draw_chart(path: Path, rows: list[Row], title: str) -> None:
    """A bar for each row's ratio, with a tick at its target."""
    import matplotlib.figure  # It takes a second, and a run without peers draws nothing.

    names = list(dict.fromkeys(row.name for row in rows))
    chart = matplotlib.figure.Figure(figsize=(8, 1.2 + 0.3 * len(names)), layout="constrained")
    axes = chart.subplots()
    for offset, (language, colour) in zip((-0.2, 0.2), COLOURS.items(), strict=True):
        own = [row for row in rows if row.language == language]
        places = [names.index(row.name) + offset for row in own]
        bars = axes.barh(places, [(row.ratio or 1) - 1 for row in own], 0.4, 1, color=colour, label=language)
        axes.bar_label(bars, [times(row.ratio) for row in own], padding=3, fontsize=7)
        ticks = [(row.target, place) for row, place in zip(own, places, strict=True) if row.target]
        axes.scatter([x for x, _ in ticks], [y for _, y in ticks], 40, "black", "|", zorder=3)
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_yticks(range(len(names)), names, fontsize=8)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.margins(x=0.1)
    axes.set_title(title, fontsize=10)
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), fontsize=8)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "troupe"}):
        chart.savefig(path, metadata={"Date": None})
