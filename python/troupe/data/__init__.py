"""Datasets and pipelines. A batch is a dict of NumPy arrays, and a row is a dict."""

from troupe._missing import refuser
from troupe.data import (
    aggregate,
    block,
    context,
    dataset,
    dataset_pipeline,
    datasource,
    exceptions,
    expressions,
    grouped_data,
    iterator,
)
from troupe.data._dataset import Dataset, MaterializedDataset
from troupe.data._groups import GroupedData
from troupe.data._iteration import BatchIterator, DataIterator, Epoch
from troupe.data._maps import MapContext, get_map_context
from troupe.data._planned import SaveMode
from troupe.data._pools import ActorPoolStrategy, TaskPoolStrategy
from troupe.data._reading import (
    read_arrow,
    read_binary_files,
    read_csv,
    read_images,
    read_json,
    read_numpy,
    read_parquet,
    read_text,
)
from troupe.data._schemas import Schema
from troupe.data._sources import (
    from_arrow,
    from_arrow_refs,
    from_blocks,
    from_items,
    from_numpy,
    from_numpy_refs,
    from_pandas,
    from_pandas_refs,
    from_torch,
    range,
    range_tensor,
    read_datasource,
)
from troupe.data.context import DataContext, DatasetContext, ExecutionOptions, ExecutionResources
from troupe.data.dataset_pipeline import DatasetPipeline
from troupe.data.datasource import Datasink, Datasource, FileShuffleConfig, ReadTask

from_iterable = DatasetPipeline.from_iterable
DatasetIterator = DataIterator

__all__ = [
    "ActorPoolStrategy",
    "BatchIterator",
    "DataContext",
    "DataIterator",
    "Dataset",
    "DatasetContext",
    "DatasetIterator",
    "DatasetPipeline",
    "Datasink",
    "Datasource",
    "Epoch",
    "ExecutionOptions",
    "ExecutionResources",
    "FileShuffleConfig",
    "GroupedData",
    "MapContext",
    "MaterializedDataset",
    "ReadTask",
    "SaveMode",
    "Schema",
    "TaskPoolStrategy",
    "aggregate",
    "block",
    "context",
    "dataset",
    "dataset_pipeline",
    "datasource",
    "exceptions",
    "expressions",
    "from_arrow",
    "from_arrow_refs",
    "from_blocks",
    "from_items",
    "from_iterable",
    "from_numpy",
    "from_numpy_refs",
    "from_pandas",
    "from_pandas_refs",
    "from_torch",
    "get_map_context",
    "grouped_data",
    "iterator",
    "range",
    "range_tensor",
    "read_arrow",
    "read_binary_files",
    "read_csv",
    "read_datasource",
    "read_images",
    "read_json",
    "read_numpy",
    "read_parquet",
    "read_text",
]
__getattr__ = refuser(__name__)
