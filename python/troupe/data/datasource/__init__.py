"""Sources and sinks of your own, and what readers of files take as options."""

from troupe._missing import refuser
from troupe.data.datasource.datasink import Datasink, WriteResult
from troupe.data.datasource.datasource import Datasource, ReadTask
from troupe.data.datasource.partitioning import (
    FileShuffleConfig,
    Partitioning,
    PartitionStyle,
    PathPartitionFilter,
    PathPartitionParser,
)

__all__ = [
    "Datasink",
    "Datasource",
    "FileShuffleConfig",
    "PartitionStyle",
    "Partitioning",
    "PathPartitionFilter",
    "PathPartitionParser",
    "ReadTask",
    "WriteResult",
]
__getattr__ = refuser(__name__)
