"""Datasets and pipelines. A batch is a dict of NumPy arrays, and a row is a dict."""

from troupe.data import aggregate, dataset_pipeline, expressions
from troupe.data._dataset import Dataset, GroupedData
from troupe.data._iteration import BatchIterator, DataIterator, Epoch
from troupe.data._maps import MapContext, get_map_context
from troupe.data._planned import SaveMode
from troupe.data._pools import ActorPoolStrategy
from troupe.data._sources import (
    from_arrow,
    from_items,
    from_numpy,
    from_pandas,
    range,
    range_tensor,
    read_arrow,
    read_binary_files,
    read_csv,
    read_json,
    read_numpy,
    read_parquet,
    read_text,
)
from troupe.data.dataset_pipeline import DatasetPipeline

from_iterable = DatasetPipeline.from_iterable

__all__ = [
    "ActorPoolStrategy",
    "BatchIterator",
    "DataIterator",
    "Dataset",
    "DatasetPipeline",
    "Epoch",
    "GroupedData",
    "MapContext",
    "SaveMode",
    "aggregate",
    "dataset_pipeline",
    "expressions",
    "from_arrow",
    "from_items",
    "from_iterable",
    "from_numpy",
    "from_pandas",
    "get_map_context",
    "range",
    "range_tensor",
    "read_arrow",
    "read_binary_files",
    "read_csv",
    "read_json",
    "read_numpy",
    "read_parquet",
    "read_text",
]
