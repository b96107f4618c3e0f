"""What `serve.status` returns."""

import dataclasses
import enum
from typing import Any

from troupe import _core
from troupe.serve.config import Config


class LoggingConfig(Config):
    pass


class Word(enum.StrEnum):
    @staticmethod
    def _generate_next_value_(name: str, start: int, count: int, last_values: list[Any]) -> str:
        return name


class ApplicationStatus(Word):
    DEPLOYING = enum.auto()
    RUNNING = enum.auto()
    UNHEALTHY = enum.auto()


class DeploymentStatus(Word):
    HEALTHY = enum.auto()
    UPSCALING = enum.auto()
    DOWNSCALING = enum.auto()
    UNHEALTHY = enum.auto()


@dataclasses.dataclass
class DeploymentStatusOverview:
    status: DeploymentStatus
    replica_states: dict[str, int]
    message: str


@dataclasses.dataclass
class ApplicationStatusOverview:
    status: ApplicationStatus
    message: str
    deployments: dict[str, DeploymentStatusOverview]


@dataclasses.dataclass
class ServeStatus:
    proxies: dict[str, str] = dataclasses.field(default_factory=dict)
    """By the origin at which each listens."""
    applications: dict[str, ApplicationStatusOverview] = dataclasses.field(default_factory=dict)


def overview_of(deployment: dict[str, Any]) -> DeploymentStatusOverview:
    running = len(deployment["replicas"])
    counts = {
        "RUNNING": running,
        "STARTING": max(deployment["wanted"] - running, 0),
        "STOPPING": deployment["draining"],
    }
    states = {
        DeploymentStatus.UNHEALTHY: deployment["outage"],
        DeploymentStatus.UPSCALING: counts["STARTING"],
        DeploymentStatus.DOWNSCALING: counts["STOPPING"],
    }
    return DeploymentStatusOverview(
        next((state for state, holds in states.items() if holds), DeploymentStatus.HEALTHY),
        {state: count for state, count in counts.items() if count},
        deployment["last_failure"],
    )


def status() -> ServeStatus:
    """The cluster's applications and their deployments."""
    found = ServeStatus()
    applications = _core.list_applications() if _core.session_id() else []
    known = _core.list_deployments() if applications else {}
    for each in applications:
        parts = {name: overview_of(known[id]) for name, id in each["deployments"].items() if id in known}
        state = ApplicationStatus.RUNNING if each["state"] == "serving" else ApplicationStatus.DEPLOYING
        if any(part.status == DeploymentStatus.UNHEALTHY for part in parts.values()):
            state = ApplicationStatus.UNHEALTHY
        found.applications[each["name"]] = ApplicationStatusOverview(state, each["last_problem"], parts)
        found.proxies |= dict.fromkeys(each["origins"], "HEALTHY")
    return found
