"""Blocks as users' code sees them: Arrow tables or data frames."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias, TypeVar

from troupe._missing import refuser
from troupe.data import _batches
from troupe.data._cells import optional, rows_of
from troupe.exceptions import InputError

__all__ = ["AggType", "Block", "BlockAccessor", "BlockMetadata", "DataBatch", "RefBundle", "T", "U"]
__getattr__ = refuser(__name__)

Block: TypeAlias = Any
DataBatch: TypeAlias = Any
AggType = TypeVar("AggType")
T = TypeVar("T")
U = TypeVar("U")


@dataclasses.dataclass
class BlockMetadata:
    num_rows: int | None = None
    size_bytes: int | None = None
    exec_stats: Any = None
    input_files: Sequence[str] | None = None
    schema: Any = None


@dataclasses.dataclass
class RefBundle:
    """Refs to blocks, each with what is known of it."""

    blocks: list[tuple[Any, BlockMetadata]]

    @property
    def block_refs(self) -> list[Any]:
        return [ref for ref, _ in self.blocks]

    @property
    def metadata(self) -> list[BlockMetadata]:
        return [about for _, about in self.blocks]

    def num_rows(self) -> int:
        return sum(each.num_rows or 0 for each in self.metadata)

    def size_bytes(self) -> int:
        return sum(each.size_bytes or 0 for each in self.metadata)


class BlockAccessor:
    """The same calls for both kinds of block."""

    def __init__(self, block: Block) -> None:
        if _batches.package_of(block) not in ("pandas", "pyarrow"):
            raise TypeError(f"a block is an Arrow table or a data frame, not {block!r:.60}")
        self._block = block
        self._is_frame = _batches.package_of(block) == "pandas"

    @staticmethod
    def for_block(block: Block) -> "BlockAccessor":
        return BlockAccessor(block)

    def num_rows(self) -> int:
        return len(self._block)

    def size_bytes(self) -> int:
        return int(self._block.memory_usage(deep=True).sum() if self._is_frame else self._block.nbytes)

    def column_names(self) -> list[str]:
        return list(self._block.columns if self._is_frame else self._block.column_names)

    def schema(self) -> Any:
        return self.to_arrow().schema

    def get_metadata(self, input_files: Sequence[str] | None = None) -> BlockMetadata:
        return BlockMetadata(self.num_rows(), self.size_bytes(), input_files=input_files)

    def select(self, columns: list[str]) -> Block:
        if not all(isinstance(each, str) for each in columns):
            raise InputError(f"select takes names of columns, not {columns!r:.60}")
        return self._block[columns] if self._is_frame else self._block.select(columns)

    def slice(self, start: int, end: int, copy: bool = False) -> Block:
        return self._block[start:end].reset_index(drop=True) if self._is_frame else self._block[start:end]

    def iter_rows(self, public_row_format: bool = True) -> Iterator[dict[str, Any]]:
        return iter(rows_of(_batches.from_table(self._block)))

    def to_block(self) -> Block:
        return self._block

    def to_arrow(self) -> Any:
        return _batches.to_arrow(_batches.from_table(self._block)) if self._is_frame else self._block

    def to_pandas(self) -> Any:
        return (
            self._block
            if self._is_frame
            else _batches.format_named("pandas")(_batches.from_table(self._block), True)
        )

    def to_numpy(self, columns: str | list[str] | None = None) -> Any:
        arrays = _batches.to_numpy(_batches.from_table(self._block))
        return (
            arrays[columns]
            if isinstance(columns, str)
            else {name: arrays[name] for name in columns or arrays}
        )

    def count(self, on: str, ignore_nulls: bool = False) -> int:
        return self.num_rows() - (self.to_arrow()[on].null_count if ignore_nulls else 0)

    def sum(self, on: str, ignore_nulls: bool = True) -> Any:
        return self._reduced("sum", on, ignore_nulls)

    def min(self, on: str, ignore_nulls: bool = True) -> Any:
        return self._reduced("min", on, ignore_nulls)

    def max(self, on: str, ignore_nulls: bool = True) -> Any:
        return self._reduced("max", on, ignore_nulls)

    def mean(self, on: str, ignore_nulls: bool = True) -> Any:
        return self._reduced("mean", on, ignore_nulls)

    def _reduced(self, function: str, on: str, ignore_nulls: bool) -> Any:
        reduce = getattr(optional("pyarrow.compute", "a block"), function)
        return reduce(self.to_arrow()[on], skip_nulls=ignore_nulls).as_py()
