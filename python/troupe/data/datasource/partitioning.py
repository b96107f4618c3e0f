"""Columns that are written in the names of folders, and the choice and order of files."""

import dataclasses
import enum
import os
import urllib.parse
from collections.abc import Callable
from typing import Any

from troupe.exceptions import InputError

__all__ = [
    "FileShuffleConfig",
    "PartitionStyle",
    "Partitioning",
    "PathPartitionFilter",
    "PathPartitionParser",
]


@dataclasses.dataclass
class FileShuffleConfig:
    """For a reader's `shuffle`. The order is drawn once, when the reader is called."""

    seed: int | None = None


class PartitionStyle(enum.StrEnum):
    HIVE = "hive"
    """Folders are named `KEY=VALUE`."""
    DIRECTORY = "dir"
    """Folders are named `VALUE`, in the order of `field_names`."""


@dataclasses.dataclass
class Partitioning:
    style: PartitionStyle | str
    base_dir: str | None = None
    field_names: list[str] | None = None
    field_types: dict[str, type] | None = None

    def __post_init__(self) -> None:
        self.style = PartitionStyle(self.style)
        if self.style == PartitionStyle.DIRECTORY and not self.field_names:
            raise InputError("partitions by the style 'dir' need field_names")


class PathPartitionParser:
    """Gives the columns that a file's path holds."""

    def __init__(self, partitioning: Partitioning) -> None:
        self.scheme = partitioning

    @staticmethod
    def of(
        style: PartitionStyle | str = PartitionStyle.HIVE, *others: Any, **named: Any
    ) -> "PathPartitionParser":
        return PathPartitionParser(Partitioning(style, *others, **named))

    def __call__(self, path: str) -> dict[str, Any]:
        base = os.fspath(self.scheme.base_dir or "")
        base = (base if not base or "://" in base else os.path.abspath(base)).rstrip("/")  # noqa: PTH100
        if base and not path.startswith(base + "/"):
            return {}
        folders = [each for each in path.removeprefix(base).split("/")[:-1] if each]
        if self.scheme.style == PartitionStyle.HIVE:
            pairs = [each.split("=") for each in folders if each.count("=") == 1]
            found = {key: urllib.parse.unquote(text) for key, text in pairs}
        else:
            names = self.scheme.field_names or []
            if folders and len(folders) != len(names):
                raise InputError(f"{path} has {len(folders)} folders below base_dir, for the fields {names}")
            found = {name: text for name, text in zip(names, folders, strict=False) if name is not None}
        kinds = self.scheme.field_types or {}
        return {
            name: text.lower() == "true" if kinds.get(name) is bool else kinds.get(name, str)(text)
            for name, text in found.items()
        }


class PathPartitionFilter:
    """Keeps the files for whose partitions a function is true."""

    def __init__(
        self, path_partition_parser: PathPartitionParser, filter_fn: Callable[[dict[str, Any]], bool]
    ) -> None:
        self.parser, self._is_kept = path_partition_parser, filter_fn

    @staticmethod
    def of(filter_fn: Callable[[dict[str, Any]], bool], *others: Any, **named: Any) -> "PathPartitionFilter":
        return PathPartitionFilter(PathPartitionParser.of(*others, **named), filter_fn)

    def __call__(self, paths: list[str]) -> list[str]:
        return [each for each in paths if self._is_kept(self.parser(each))]
