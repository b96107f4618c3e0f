"""DeepGNN's samplers, which give the batches of seeds that a model trains on."""

import glob
import math
import random
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any, Self, TypeVar

import numpy as np

from troupe.exceptions import InputError
from troupe.graph._arguments import SamplingStrategy
from troupe.graph._client import Array, Graph
from troupe.graph._logging import get_logger

INVALID_NODE_ID = -1

Row = TypeVar("Row")


def get_files(filenames: str, worker_index: int, num_workers: int) -> list[str]:
    """A worker's share of the files that match a pattern."""
    files = sorted(glob.glob(filenames))  # noqa: PTH207
    if len(files) < num_workers:
        raise InputError(f"{len(files)} files match {filenames}, which is too few for {num_workers} workers")
    return files[worker_index::num_workers]


def _parsed(files: Sequence[str], parse: Callable[[str], Row]) -> Iterator[Row]:
    for file in files:
        with Path(file).open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                try:
                    if line.strip():
                        yield parse(line.rstrip("\n"))
                except ValueError as cause:
                    raise InputError(f"{file}:{number}: {cause}") from None


class BaseSampler:
    """A subclass gives `__iter__` and `__len__`."""

    def __init__(
        self,
        batch_size: int,
        epochs: int,
        shuffle: bool,
        sample_num: int = -1,
        prefetch_size: int = 4,
        data_parallel_num: int = 1,
        data_parallel_index: int = 0,
    ) -> None:
        self.batch_size, self.epochs, self.shuffle = batch_size, epochs, shuffle
        self.sample_num, self.prefetch_size = sample_num, prefetch_size
        self.data_parallel_num, self.data_parallel_index = data_parallel_num, data_parallel_index
        self.logger = get_logger()

    def __iter__(self) -> Iterator[Any]:
        raise NotImplementedError

    def __len__(self) -> int:
        raise NotImplementedError

    def reset(self) -> None:
        """For a subclass that keeps its position between iterations."""


class _GraphSampler(BaseSampler):
    def __init__(
        self, batch_size: int, epochs: int, sample_num: int, num_workers: int, *parallel: int
    ) -> None:
        super().__init__(batch_size, epochs, True, sample_num, 4, *parallel)
        self.count = math.ceil(epochs * sample_num / (batch_size * num_workers * self.data_parallel_num))

    def __len__(self) -> int:
        return self.count


class GENodeSampler(_GraphSampler):
    """Draws nodes from the graph. An epoch has `sample_num` of them, by default as many as there are."""

    def __init__(
        self,
        graph: Graph,
        node_types: Any,
        batch_size: int,
        epochs: int,
        sample_num: int = -1,
        num_workers: int = 1,
        strategy: SamplingStrategy = SamplingStrategy.Weighted,
        data_parallel_num: int = 1,
        data_parallel_index: int = 0,
    ) -> None:
        self.graph, self.node_types, self.strategy = graph, node_types, strategy
        size = graph.node_count(node_types) if sample_num == -1 else sample_num
        super().__init__(batch_size, epochs, size, num_workers, data_parallel_num, data_parallel_index)

    def __iter__(self) -> Iterator[Array]:
        for _ in range(self.count):
            drawn = self.graph.sample_nodes(self.batch_size, self.node_types, strategy=self.strategy)
            yield drawn[0] if isinstance(drawn, tuple) else drawn


class GEEdgeSampler(_GraphSampler):
    """As `GENodeSampler`, for rows of source, target and type."""

    def __init__(
        self,
        graph: Graph,
        edge_types: Any,
        batch_size: int,
        epochs: int,
        sample_num: int = -1,
        num_workers: int = 1,
        strategy: SamplingStrategy = SamplingStrategy.Weighted,
        data_parallel_num: int = 1,
        data_parallel_index: int = 0,
    ) -> None:
        self.graph, self.edge_types, self.strategy = graph, edge_types, strategy
        size = graph.edge_count(edge_types) if sample_num == -1 else sample_num
        super().__init__(batch_size, epochs, size, num_workers, data_parallel_num, data_parallel_index)

    def __iter__(self) -> Iterator[Array]:
        for _ in range(self.count):
            yield self.graph.sample_edges(self.batch_size, self.edge_types, strategy=self.strategy)


class _ArraySampler(BaseSampler):
    """Batches run on across epochs, and only the very last is filled up."""

    def _hold(self, source: str, columns: list[Array], fillers: list[Any], drop_last: bool) -> None:
        if not columns or len(columns[0]) == 0:
            raise InputError(f"{source} has no rows for this worker")
        self._columns, self._fillers, self.drop_last = columns, fillers, drop_last

    def __len__(self) -> int:
        rounded = math.floor if self.drop_last else math.ceil
        return rounded(len(self._columns[0]) * self.epochs / (self.batch_size * self.data_parallel_num))

    def __iter__(self) -> Iterator[Any]:
        arrange: Callable[[int], Array] = np.random.permutation if self.shuffle else np.arange
        return self._batches(np.ravel([arrange(len(self._columns[0])) for _ in range(self.epochs)]))

    def _batches(self, order: Array) -> Iterator[Any]:
        size = self.batch_size
        for first in range(self.data_parallel_index * size, len(order), self.data_parallel_num * size):
            rows = order[first : first + size]
            if self.drop_last and len(rows) < size:
                return
            batch = [
                np.concatenate([each[rows], np.full((size - len(rows), *each.shape[1:]), filler, each.dtype)])
                for each, filler in zip(self._columns, self._fillers, strict=True)
            ]
            yield batch if len(batch) > 1 else batch[0]


class FileNodeSampler(_ArraySampler):
    """Reads files with a node's id on each line."""

    def __init__(
        self,
        sample_files: str,
        batch_size: int,
        epochs: int = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        backfill_id: int = INVALID_NODE_ID,
        worker_index: int = 0,
        num_workers: int = 1,
        data_parallel_num: int = 1,
        data_parallel_index: int = 0,
    ) -> None:
        super().__init__(batch_size, epochs, shuffle, -1, 4, data_parallel_num, data_parallel_index)
        lines = _parsed(
            get_files(sample_files, worker_index, num_workers), lambda line: [*map(int, line.split())]
        )
        self.nodes = np.fromiter(chain.from_iterable(lines), np.int64)
        self._hold(sample_files, [self.nodes], [backfill_id], drop_last)


class FileEdgeSampler(_ArraySampler):
    """Reads lines of a source, a target and, with a `feature_dim`, the edge's features."""

    def __init__(
        self,
        edge_type: int,
        sample_files: str,
        batch_size: int,
        epochs: int = 1,
        shuffle: bool = False,
        delimeter: str = "\t",
        feature_dim: int = 0,
        feature_type: Any = np.float32,
        drop_last: bool = False,
        backfill_id: int = INVALID_NODE_ID,
        worker_index: int = 0,
        num_workers: int = 1,
        data_parallel_num: int = 1,
        data_parallel_index: int = 0,
    ) -> None:
        super().__init__(batch_size, epochs, shuffle, -1, 4, data_parallel_num, data_parallel_index)

        def parse(line: str) -> tuple[list[int], Array]:
            cells = line.split(delimeter)
            if len(cells) < 2 + feature_dim:
                raise ValueError(
                    f"expected {2 + feature_dim} cells split by {delimeter!r}, but found {len(cells)}"
                )
            return [int(cells[0]), int(cells[1]), edge_type], np.array(
                cells[2 : 2 + feature_dim], feature_type
            )

        rows = list(_parsed(get_files(sample_files, worker_index, num_workers), parse))
        self.edges = np.array([edge for edge, _ in rows], np.int64)
        self.features = np.array([values for _, values in rows])
        used = 2 if feature_dim else 1
        fillers = [[backfill_id, backfill_id, edge_type], 0]
        self._hold(sample_files, [self.edges, self.features][:used], fillers[:used], drop_last)


def _node_and_type(line: str) -> tuple[Array]:
    node, kind = line.split("\t")
    return (np.array([int(node), int(kind)], np.int64),)


def _node_label_and_features(line: str) -> tuple[Any, ...]:
    node, label, features = line.split("\t")
    return np.int64(node), np.float32(label), np.array(features.split(), np.float32)


class FileTupleSamplerV2(_ArraySampler):
    """Gives an array for each part of what `line_parser_func` makes of a line. Workers take lines in turn."""

    def __init__(
        self,
        filename: str,
        batch_size: int,
        epochs: int = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        backfill: int = INVALID_NODE_ID,
        worker_index: int = 0,
        num_workers: int = 1,
        line_parser_func: Callable[[str], tuple[Any, ...]] = _node_label_and_features,
        data_parallel_num: int = 1,
        data_parallel_index: int = 0,
    ) -> None:
        super().__init__(batch_size, epochs, shuffle, -1, 4, data_parallel_num, data_parallel_index)
        rows = islice(_parsed([filename], line_parser_func), worker_index, None, num_workers)
        columns = [np.array(each) for each in zip(*rows, strict=True)]
        self._hold(filename, columns, [backfill] * len(columns), drop_last)


class FileTupleSampler(FileTupleSamplerV2):
    """Reads lines of a node, a tab and a type."""

    def __init__(
        self,
        filename: str,
        batch_size: int,
        epochs: int = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        backfill: int = INVALID_NODE_ID,
        worker_index: int = 0,
        num_workers: int = 1,
        data_parallel_num: int = 1,
        data_parallel_index: int = 0,
    ) -> None:
        batches = batch_size, epochs, shuffle, drop_last, backfill
        parallel = data_parallel_num, data_parallel_index
        super().__init__(filename, *batches, worker_index, num_workers, _node_and_type, *parallel)


class RangeNodeSampler(BaseSampler):
    """Gives the ids from `first` to before `last`. Workers take batches in turn."""

    def __init__(
        self,
        first: int,
        last: int,
        batch_size: int,
        worker_index: int,
        num_workers: int,
        backfill_id: int,
        data_parallel_num: int = 1,
        data_parallel_index: int = 0,
    ) -> None:
        super().__init__(batch_size, 1, False, last - first, 4, data_parallel_num, data_parallel_index)
        self.first, self.last, self.backfill_id = first, last, backfill_id
        self.worker_index, self.num_workers = worker_index, num_workers

    def _starts(self) -> range:
        span = self.batch_size * self.data_parallel_num
        start = self.first + self.worker_index * span + self.data_parallel_index
        return range(start, self.last, span * self.num_workers)

    def __len__(self) -> int:
        return len(self._starts())

    def __iter__(self) -> Iterator[Array]:
        for start in self._starts():
            ids = start + np.arange(self.batch_size) * self.data_parallel_num
            yield np.where(ids < self.last, ids, self.backfill_id)


class RangeEdgeSampler(RangeNodeSampler):
    """Pairs up a range's ids as edges of one type."""

    def __init__(
        self,
        edge_type: int,
        first: int,
        last: int,
        batch_size: int,
        worker_index: int,
        num_workers: int,
        backfill_id: int,
        data_parallel_num: int = 1,
        data_parallel_index: int = 0,
    ) -> None:
        parallel = data_parallel_num, data_parallel_index
        super().__init__(first, last, 2 * batch_size, worker_index, num_workers, backfill_id, *parallel)
        self.edge_type = edge_type

    def __iter__(self) -> Iterator[Array]:
        for ids in super().__iter__():
            yield np.insert(ids.reshape(-1, 2), 2, self.edge_type, axis=1)


class CSVNodeSampler(BaseSampler):
    """Gives the rows of a file of whole numbers, once until `reset`."""

    def __init__(
        self,
        batch_size: int,
        sample_file: str,
        epoch: int = 1,
        data_parallel_num: int = 1,
        data_parallel_index: int = 0,
    ) -> None:
        super().__init__(batch_size, epoch, False, -1, 4, data_parallel_num, data_parallel_index)
        self.node_list = np.array([*_parsed([sample_file], lambda line: [*map(int, line.split(","))])])
        self._given = 0

    def _own_rows(self) -> Array:
        return self.node_list[self.data_parallel_index :: self.data_parallel_num]

    def __len__(self) -> int:
        return math.ceil(len(self._own_rows()) / self.batch_size) * self.epochs

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Array:
        if self._given == len(self):
            raise StopIteration
        first = self._given % (len(self) // self.epochs) * self.batch_size
        self._given += 1
        return self._own_rows()[first : first + self.batch_size].copy()

    def reset(self) -> None:
        self._given = 0


class TextFileSampler(BaseSampler):
    """Streams local files' lines in lists, shuffled within `buffer_size`. The last is filled with ''."""

    def __init__(
        self,
        store_name: str | None,
        filename: str,
        adl_config: str | None = None,
        batch_size: int = 512,
        buffer_size: int = 1024,
        epochs: int = 1,
        shuffle: bool = False,
        drop_last: bool = False,
        worker_index: int = 0,
        num_workers: int = 1,
        read_block_in_M: int = 50,
        buffer_queue_size: int = 3,
        data_parallel_num: int = 1,
        data_parallel_index: int = 0,
    ) -> None:
        if store_name or adl_config:
            raise InputError(
                "TextFileSampler reads only local files: leave `store_name` and `adl_config` empty"
            )
        super().__init__(batch_size, epochs, shuffle, -1, 4, data_parallel_num, data_parallel_index)
        self.filename, self.buffer_size, self.drop_last = filename, buffer_size, drop_last
        self.worker_index, self.num_workers = worker_index, num_workers

    def __iter__(self) -> Iterator[list[str]]:
        reader = self.worker_index * self.data_parallel_num + self.data_parallel_index
        files = get_files(self.filename, reader, self.num_workers * self.data_parallel_num)
        lines, size = _parsed(files * self.epochs, str), self.batch_size
        while buffer := list(islice(lines, max(self.buffer_size // size, 3) * size)):
            if self.shuffle:
                random.shuffle(buffer)
            for first in range(0, len(buffer), size):
                batch = buffer[first : first + size]
                if len(batch) == size or not self.drop_last:
                    yield batch + [""] * (size - len(batch))
