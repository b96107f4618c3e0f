"""Deployments, their handles, and serving them over HTTP."""

from troupe.serve import deployment_graph, handle
from troupe.serve._applications import delete, rollback, run, shutdown, start, url
from troupe.serve._batching import batch
from troupe.serve._deployments import Application, Deployment, deployment
from troupe.serve._http import Request, Response
from troupe.serve._lookup import get_app_handle, get_deployment_handle
from troupe.serve.handle import DeploymentHandle

__all__ = [
    "Application",
    "Deployment",
    "DeploymentHandle",
    "Request",
    "Response",
    "batch",
    "delete",
    "deployment",
    "deployment_graph",
    "get_app_handle",
    "get_deployment_handle",
    "handle",
    "rollback",
    "run",
    "shutdown",
    "start",
    "url",
]
