"""Deployments, their handles, and serving them over HTTP."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from troupe._missing import explanation
from troupe.serve import config, deployment_graph, exceptions, handle, schema
from troupe.serve._applications import delete, rollback, run, shutdown, start, url
from troupe.serve._batching import batch
from troupe.serve._deployments import Application, Deployment, deployment
from troupe.serve._ingress import ingress
from troupe.serve._lookup import get_app_handle, get_deployment_handle
from troupe.serve._multiplexing import get_multiplexed_model_id, multiplexed
from troupe.serve._replicas import get_replica_context
from troupe.serve.config import HTTPOptions
from troupe.serve.handle import DeploymentHandle
from troupe.serve.schema import status

if TYPE_CHECKING:
    from starlette.responses import Response

    from troupe.serve import metrics
    from troupe.serve._http import Request

if "starlette" in sys.modules:
    # With Ray, a program that has imported only the package finds its modules in it.
    importlib.import_module("troupe.serve._http")

__all__ = [
    "Application",
    "Deployment",
    "DeploymentHandle",
    "HTTPOptions",
    "Request",
    "Response",
    "batch",
    "config",
    "delete",
    "deployment",
    "deployment_graph",
    "exceptions",
    "get_app_handle",
    "get_deployment_handle",
    "get_multiplexed_model_id",
    "get_replica_context",
    "handle",
    "ingress",
    "metrics",
    "multiplexed",
    "rollback",
    "run",
    "schema",
    "shutdown",
    "start",
    "status",
    "url",
]


def __getattr__(name: str) -> Any:
    """Only a replica that answers requests needs Starlette, which is slow to import."""
    if name in ("Request", "Response"):
        return getattr(importlib.import_module("troupe.serve._http"), name)
    if name == "metrics":
        return importlib.import_module("troupe.serve.metrics")
    raise AttributeError(explanation(f"{__name__}.{name}"), name=name)
