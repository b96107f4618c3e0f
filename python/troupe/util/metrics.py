"""Counters, gauges and histograms, which the head sums for Prometheus."""

from collections.abc import Sequence
from typing import Any, Self

from troupe import _core
from troupe.exceptions import InputError

Tags = dict[str, str] | None


class Metric:
    _kind = ""

    def __init__(self, name: str, description: str = "", tag_keys: Sequence[str] | None = None) -> None:
        if isinstance(tag_keys, str):
            raise TypeError(f"tag_keys takes a tuple of names, such as ({tag_keys!r},)")
        self._name = name
        self._description = description
        self._keys = tuple(tag_keys or ())
        self._bounds: Sequence[float] = getattr(self, "_bounds", ())
        self._defaults: dict[str, str] = {}
        self._series: dict[tuple[str, ...], _core.Series] = {}
        # So that a bad name is refused here. A series that is never updated is never reported.
        self._find(dict.fromkeys(self._keys, ""))

    @property
    def info(self) -> dict[str, Any]:
        return {
            "name": self._name,
            "description": self._description,
            "tag_keys": self._keys,
            "default_tags": self._defaults,
        }

    def set_default_tags(self, default_tags: dict[str, str]) -> Self:
        self._defaults = dict(default_tags)
        return self

    def _find(self, tags: Tags) -> _core.Series:
        labels = self._defaults | tags if tags else self._defaults
        if labels.keys() != set(self._keys):
            raise InputError(f"the metric '{self._name}' takes the tags {self._keys}, not {tuple(labels)}")
        key = tuple(labels[each] for each in self._keys)
        if key not in self._series:
            about = {"help": self._description, "labels": labels}
            self._series[key] = _core.Series(self._kind, self._name, about, self._bounds)
        return self._series[key]

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_series": {}}


class Counter(Metric):
    _kind = "counter"

    def inc(self, value: float = 1.0, tags: Tags = None) -> None:
        self._find(tags).update(value)


class Gauge(Metric):
    _kind = "gauge"

    def set(self, value: float, tags: Tags = None) -> None:
        self._find(tags).update(value)


class Histogram(Metric):
    _kind = "histogram"

    def __init__(
        self,
        name: str,
        description: str = "",
        boundaries: Sequence[float] | None = None,
        tag_keys: Sequence[str] | None = None,
    ) -> None:
        self._bounds = list(boundaries or ())
        super().__init__(name, description, tag_keys)

    def observe(self, value: float, tags: Tags = None) -> None:
        self._find(tags).update(value)
