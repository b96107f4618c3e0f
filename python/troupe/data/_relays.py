"""Maps that ask for more than amounts of resources, such as a placement group or a node.

The core's task or actor then reserves nothing, and passes each batch on to one that has those options.
"""

import dataclasses
from collections.abc import Callable
from typing import Any

import troupe
from troupe._core import Batch, MapFrame
from troupe.data._batches import packed, unpacked

Result = tuple[dict[str, Any], list[tuple[int, str]]]


@dataclasses.dataclass
class Frame:
    """A `MapFrame` that can travel."""

    context: tuple[int, int]
    batch_size: int | None
    skips_errors: bool
    row: int = -1
    skipped: list[tuple[int, str]] = dataclasses.field(default_factory=list)

    def skip(self, row: int, error: str) -> None:
        self.skipped.append((row, error))


def map_block(work: Any, columns: dict[str, Any], frame: Frame) -> Result:
    return packed(work(unpacked(columns), frame)), frame.skipped


class MapActor:
    def __init__(self, work: Any) -> None:
        self.work = work.construct()

    def map_block(self, columns: dict[str, Any], frame: Frame) -> Result:
        return map_block(self.work, columns, frame)


class Relay:
    def __init__(self, work: Any, options: dict[str, Any], more: Callable[[], dict[str, Any]] | None) -> None:
        self.work, self.options, self.more = work, options, more
        self.actor: Any = None

    def chosen(self) -> dict[str, Any]:
        return self.options | (self.more() if self.more else {})

    def construct(self) -> "Relay":
        own = Relay(self.work, self.options, self.more)
        if isinstance(self.work.function, type):
            options = {"max_restarts": -1, "max_task_retries": 3} | own.chosen()
            own.actor = troupe.remote(MapActor).options(**options).remote(self.work)
        return own

    def __call__(self, batch: Batch, frame: MapFrame) -> Batch:
        given = packed(batch), Frame(frame.context, frame.batch_size, frame.skips_errors)
        if self.actor is None:
            made = troupe.remote(map_block).options(**self.chosen()).remote(self.work, *given)
        else:
            made = self.actor.map_block.remote(*given)
        columns, skipped = troupe.get(made)
        for row, error in skipped:
            frame.skip(row, error)
        return unpacked(columns)
