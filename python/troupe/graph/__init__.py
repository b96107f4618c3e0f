"""Sharded graphs, with DeepGNN's classes, arguments and result shapes."""

from troupe._core import graph_id_of as id_of
from troupe.graph import graph_ops, multihop
from troupe.graph._arguments import SamplingStrategy, ids_of
from troupe.graph._client import Graph, Subgraph
from troupe.graph._loading import Client, convert, find, info, load, serve, stop
from troupe.graph._logging import get_logger
from troupe.graph._servers import DistributedClient, Server
from troupe.graph._tables import Table, from_tables
from troupe.graph.data.citation import Cora
from troupe.graph.samplers import (
    INVALID_NODE_ID,
    BaseSampler,
    CSVNodeSampler,
    FileEdgeSampler,
    FileNodeSampler,
    FileTupleSampler,
    FileTupleSamplerV2,
    GEEdgeSampler,
    GENodeSampler,
    RangeEdgeSampler,
    RangeNodeSampler,
    TextFileSampler,
)

__all__ = [
    "INVALID_NODE_ID",
    "BaseSampler",
    "CSVNodeSampler",
    "Client",
    "Cora",
    "DistributedClient",
    "FileEdgeSampler",
    "FileNodeSampler",
    "FileTupleSampler",
    "FileTupleSamplerV2",
    "GEEdgeSampler",
    "GENodeSampler",
    "Graph",
    "RangeEdgeSampler",
    "RangeNodeSampler",
    "SamplingStrategy",
    "Server",
    "Subgraph",
    "Table",
    "TextFileSampler",
    "convert",
    "find",
    "from_tables",
    "get_logger",
    "graph_ops",
    "id_of",
    "ids_of",
    "info",
    "load",
    "multihop",
    "serve",
    "stop",
]
