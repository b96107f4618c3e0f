"""Tasks, actors, DAGs, deployments, datasets and graphs on a cluster, under Ray's names."""

import importlib
from typing import TYPE_CHECKING, Any

from troupe import _core, exceptions
from troupe._actors import ActorHandle, get_actor, kill, method
from troupe._cluster import available_resources, cluster_resources, init, is_initialized, nodes, shutdown
from troupe._core import ObjectRef
from troupe._drawing import job_graph
from troupe._generators import DynamicObjectRefGenerator, ObjectRefGenerator
from troupe._missing import explanation
from troupe._objects import cancel, get, put, wait
from troupe._spans import trace_span
from troupe._tasks import remote
from troupe._timeline import timeline
from troupe.runtime_context import get_gpu_ids, get_runtime_context, is_cancelled

if TYPE_CHECKING:
    from troupe import (
        actor,
        cloudpickle,
        cluster_utils,
        dag,
        data,
        experimental,
        graph,
        internal,
        job_config,
        remote_function,
        runtime_context,
        runtime_env,
        serve,
        types,
        util,
    )

__version__ = _core.version
__all__ = [
    "ActorHandle",
    "DynamicObjectRefGenerator",
    "LoggingConfig",
    "ObjectID",
    "ObjectRef",
    "ObjectRefGenerator",
    "actor",
    "available_resources",
    "cancel",
    "cloudpickle",
    "cluster_resources",
    "cluster_utils",
    "dag",
    "data",
    "exceptions",
    "experimental",
    "get",
    "get_actor",
    "get_gpu_ids",
    "get_runtime_context",
    "graph",
    "init",
    "internal",
    "is_cancelled",
    "is_initialized",
    "job_config",
    "job_graph",
    "kill",
    "method",
    "nodes",
    "put",
    "remote",
    "remote_function",
    "runtime_context",
    "runtime_env",
    "serve",
    "shutdown",
    "timeline",
    "trace_span",
    "types",
    "util",
    "wait",
]

LoggingConfig = dict
ObjectID = ObjectRef


def load_ipython_extension(shell: object) -> None:
    """After `%load_ext troupe` in a notebook, `ray` and `deepgnn` are troupe."""
    from troupe import _aliases

    _aliases.activate()


def __getattr__(name: str) -> Any:
    """Imports a submodule at its first use, since every worker pays for what this file imports."""
    if name in __all__:
        return importlib.import_module(f"troupe.{name}")
    raise AttributeError(explanation(f"troupe.{name}"), name=name)
