"""What `aggregate` computes for each group. All but `Count()` leave out nulls."""

from typing import Any


class AggregateFn:
    _kind: int
    """The core's `aggregate::kind`."""

    def __init__(self, on: str | None = None, *, alias_name: str | None = None) -> None:
        self.on = on or ""
        self.name = alias_name or f"{type(self).__name__.lower()}({self.on})"

    def _for_core(self) -> dict[str, Any]:
        return {"what": self._kind, "column": self.on, "name": self.name}


class Count(AggregateFn):
    _kind = 0


class Sum(AggregateFn):
    _kind = 1


class Min(AggregateFn):
    _kind = 2


class Max(AggregateFn):
    _kind = 3


class Mean(AggregateFn):
    _kind = 4


class Std(AggregateFn):
    """Of a sample."""

    _kind = 5
