"""Metrics that are tagged with their replica's deployment and application."""

from collections.abc import Sequence
from typing import Any, Self

from troupe.exceptions import InputError
from troupe.serve import _replicas
from troupe.util import metrics

__all__ = ["Counter", "Gauge", "Histogram"]


def own_tags() -> dict[str, str]:
    own = _replicas.own
    return (
        {"deployment": own.deployment, "application": own.app_name, "replica": own.replica_tag} if own else {}
    )


def with_own(tag_keys: Sequence[str] | None) -> Any:
    if isinstance(tag_keys, str):  # The base class refuses that.
        return tag_keys
    if taken := own_tags().keys() & set(tag_keys or ()):
        raise InputError(f"Serve sets the tag {min(taken)!r} itself")
    return (*(tag_keys or ()), *own_tags())


class Tagged(metrics.Metric):
    def set_default_tags(self, default_tags: dict[str, str]) -> Self:
        return super().set_default_tags(default_tags | own_tags())


class Counter(Tagged, metrics.Counter):
    def __init__(self, name: str, description: str = "", tag_keys: Sequence[str] | None = None) -> None:
        super().__init__(name, description, with_own(tag_keys))
        self.set_default_tags({})


class Gauge(Tagged, metrics.Gauge):
    def __init__(self, name: str, description: str = "", tag_keys: Sequence[str] | None = None) -> None:
        super().__init__(name, description, with_own(tag_keys))
        self.set_default_tags({})


class Histogram(Tagged, metrics.Histogram):
    def __init__(
        self,
        name: str,
        description: str = "",
        boundaries: Sequence[float] | None = None,
        tag_keys: Sequence[str] | None = None,
    ) -> None:
        super().__init__(name, description, boundaries, with_own(tag_keys))
        self.set_default_tags({})
