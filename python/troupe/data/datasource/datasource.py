"""A source of your own, for `read_datasource`."""

from collections.abc import Callable, Iterable
from typing import Any

from troupe.data.block import Block, BlockMetadata

__all__ = ["Datasource", "ReadTask"]


class ReadTask:
    """A function that a worker calls. The tables that it gives become one block."""

    def __init__(
        self,
        read_fn: Callable[[], Iterable[Block]],
        metadata: BlockMetadata,
        schema: Any = None,
        per_task_row_limit: int | None = None,
    ) -> None:
        self.read_fn, self.metadata, self.schema = read_fn, metadata, schema
        self.per_task_row_limit = per_task_row_limit

    def __call__(self) -> Iterable[Block]:
        left = self.per_task_row_limit
        for block in self.read_fn():
            yield block if left is None else block[:left]
            if left is not None and (left := left - len(block)) <= 0:
                return


class Datasource:
    """A subclass defines `get_read_tasks`, or the older `prepare_read(parallelism, **arguments)`."""

    def get_read_tasks(self, parallelism: int) -> list[ReadTask]:
        raise NotImplementedError(f"{type(self).__name__} must define get_read_tasks")

    def get_name(self) -> str:
        return type(self).__name__.removesuffix("Datasource")

    def estimate_inmemory_data_size(self) -> int | None:
        return None

    @property
    def supports_distributed_reads(self) -> bool:
        """Otherwise all tasks run on the node of the program."""
        return True
