"""Serve's names for what troupe raises."""

from troupe.exceptions import BackPressureError, TaskCancelledError, TroupeError, UnschedulableError

RayServeException = TroupeError
RequestCancelledError = TaskCancelledError
DeploymentUnavailableError = UnschedulableError

__all__ = ["BackPressureError", "DeploymentUnavailableError", "RayServeException", "RequestCancelledError"]
