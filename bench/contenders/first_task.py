"""A new program that runs one task on troupe and then idles."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

FIRST_TASK = (
    "import sys, troupe; troupe.get(troupe.remote(lambda: 0).remote()); print(flush=True); sys.stdin.read()"
)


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
