"""A sink of your own, for `write_datasink`."""

import dataclasses
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from troupe.data.block import Block

__all__ = ["Datasink", "TaskContext", "WriteResult"]

T = TypeVar("T")


@dataclasses.dataclass
class TaskContext:
    task_idx: int
    """Differs for each block of a write."""


@dataclasses.dataclass
class WriteResult(Generic[T]):
    num_rows: int
    size_bytes: int
    write_returns: list[T]


class Datasink(Generic[T]):
    """Workers call `write`, again if one dies. The program calls the other methods."""

    def on_write_start(self, schema: Any = None) -> None:
        """Runs before the first write."""

    def write(self, blocks: Iterable[Block], ctx: TaskContext) -> T:
        raise NotImplementedError(f"{type(self).__name__} must define write")

    def on_write_complete(self, write_result: WriteResult[T]) -> None:
        """Runs after the last write."""

    def on_write_failed(self, error: Exception) -> None:
        """Runs before the error is raised."""

    def get_name(self) -> str:
        return type(self).__name__.removesuffix("Datasink")

    @property
    def supports_distributed_writes(self) -> bool:
        """Otherwise all writes run on the node of the program."""
        return True

    @property
    def min_rows_per_write(self) -> int | None:
        return None
