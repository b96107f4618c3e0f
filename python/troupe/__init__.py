"""Tasks, actors, DAGs, deployments, datasets and graphs on a cluster, under Ray's names."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

from troupe import _core, exceptions
from troupe._actors import ActorHandle, get_actor, kill, method
from troupe._cluster import (
    cluster_resources,
    get_gpu_ids,
    get_runtime_context,
    init,
    is_initialized,
    nodes,
    shutdown,
)
from troupe._core import ObjectRef, is_cancelled
from troupe._drawing import job_graph
from troupe._objects import ObjectRefGenerator, cancel, get, put, wait
from troupe._spans import trace_span
from troupe._tasks import remote

if TYPE_CHECKING:
    from troupe import actor, dag, data, graph, serve, util

__version__ = _core.version
__all__ = [
    "ActorHandle",
    "ObjectRef",
    "ObjectRefGenerator",
    "actor",
    "cancel",
    "cluster_resources",
    "dag",
    "data",
    "exceptions",
    "get",
    "get_actor",
    "get_gpu_ids",
    "get_runtime_context",
    "graph",
    "init",
    "is_cancelled",
    "is_initialized",
    "job_graph",
    "kill",
    "method",
    "nodes",
    "put",
    "remote",
    "serve",
    "shutdown",
    "trace_span",
    "util",
    "wait",
]


def __getattr__(name: str) -> ModuleType:
    """Imports a submodule at its first use, since every worker pays for what this file imports."""
    if name in __all__:
        return importlib.import_module(f"troupe.{name}")
    raise AttributeError(f"module 'troupe' has no attribute {name!r}")
