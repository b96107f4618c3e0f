"""Sharded graphs, with DeepGNN's classes, arguments and result shapes."""

from troupe._core import graph_id_of as id_of
from troupe.graph._arguments import SamplingStrategy, ids_of
from troupe.graph._client import Graph
from troupe.graph._cora import Cora
from troupe.graph._loading import Client, convert, find, info, load, serve, stop
from troupe.graph._servers import DistributedClient, Server

__all__ = [
    "Client",
    "Cora",
    "DistributedClient",
    "Graph",
    "SamplingStrategy",
    "Server",
    "convert",
    "find",
    "id_of",
    "ids_of",
    "info",
    "load",
    "serve",
    "stop",
]
