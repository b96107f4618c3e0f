"""What becomes of a call of a map that raised: it is repeated, left out, or ends the run."""

import dataclasses
import itertools
import re
import sys
from collections.abc import Callable
from typing import Any

import troupe
from troupe._core import Batch, MapFrame
from troupe._options import UNLIMITED, Options
from troupe.data.context import DataContext
from troupe.exceptions import TaskCancelledError


class ErrorCounter:
    """Counts the blocks that a run has left out."""

    def __init__(self) -> None:
        self.count = 0

    def add(self) -> int:
        self.count += 1
        return self.count

    def reset(self) -> None:
        self.count = 0


def new_error_counter() -> Any:
    return troupe.remote(num_cpus=0)(ErrorCounter).remote()


def has_pattern(cause: Exception, pattern: str) -> bool:
    text = f"{type(cause).__name__}: {cause}"
    try:
        return pattern in text or re.search(pattern, text) is not None
    except re.error:
        return False


@dataclasses.dataclass
class Recovery:
    context: DataContext
    options: Options
    is_class: bool
    counter: Any

    def retries_for(self, cause: Exception) -> int:
        def is_among(kinds: Any) -> bool:
            return kinds is True or isinstance(cause, tuple(kinds or ()))

        if is_among(self.options.get("retried")):
            return int(self.options.get("max_retries", UNLIMITED))
        if self.is_class and is_among(self.context.actor_task_retry_on_errors):
            return int(self.options.get("max_retries", UNLIMITED))
        patterns = self.context.retried_map_errors
        is_retried = patterns is True or any(has_pattern(cause, each) for each in patterns or ())
        return self.context.max_map_retries if is_retried else 0

    def may_leave_out(self) -> bool:
        most = self.context.max_errored_blocks
        return most < 0 or (self.counter is not None and troupe.get(self.counter.add.remote()) <= most)

    def run(self, work: Callable[[Batch, MapFrame], Batch], batch: Batch, frame: MapFrame) -> Batch:
        for retries in itertools.count():
            try:
                return work(batch, frame)
            except TaskCancelledError:
                raise
            except Exception as cause:
                if retries < self.retries_for(cause):
                    frame.row = -1
                    continue
                if frame.skips_errors or not self.may_leave_out():
                    raise
                print(
                    f"troupe: {len(batch)} rows are left out, since a map raised {cause!r}", file=sys.stderr
                )
                break
        return Batch({})
