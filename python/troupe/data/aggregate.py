"""What `aggregate` computes for each group. With `ignore_nulls=False`, a null makes a total null."""

import abc
import copy
import functools
import math
from collections.abc import Callable
from types import GenericAlias
from typing import Any

import numpy as np

from troupe import _core
from troupe._core import Batch, Column
from troupe._missing import refuser
from troupe.data import _maps
from troupe.data._batches import to_arrow
from troupe.data._cells import cells_of, rows_of
from troupe.data._columns import column_of_cells
from troupe.exceptions import InputError

__all__ = [
    "AbsMax",
    "AggregateFn",
    "AggregateFnV2",
    "AsList",
    "Count",
    "CountDistinct",
    "Max",
    "Mean",
    "Min",
    "Quantile",
    "Std",
    "Sum",
    "Unique",
]
__getattr__ = refuser(__name__)

# The core's `aggregate::kind`.
COUNT, SUM, MIN, MAX, MEAN, STD, OWN = range(7)
ForCore = tuple[int, str, str, list[_core.Code]]


class AggregateFn:
    """One of your own. `init` gets the group's key, and `accumulate_block` an Arrow table."""

    def __init__(
        self,
        init: Callable[[Any], Any],
        merge: Callable[[Any, Any], Any],
        name: str,
        accumulate_row: Callable[[Any, dict[str, Any]], Any] | None = None,
        accumulate_block: Callable[[Any, Any], Any] | None = None,
        finalize: Callable[[Any], Any] | None = None,
    ) -> None:
        if (accumulate_row is None) == (accumulate_block is None):
            raise InputError("an aggregate takes either accumulate_row or accumulate_block")
        self.name = name
        self._init, self._merge, self._finalize = init, merge, finalize
        self._by_row, self._by_block = accumulate_row, accumulate_block

    def _state_of(self, rows: Batch, keys: list[str]) -> Any:
        first = rows.slice(0, 1).columns()
        key = tuple(cells_of(first[name])[0] for name in keys)
        # `init` may return the same list each time.
        state = copy.deepcopy(self._init(key[0] if len(key) == 1 else key or None))
        if self._by_row:
            return functools.reduce(self._by_row, rows_of(rows), state)
        return self._by_block(state, to_arrow(rows)) if self._by_block else state

    def _result_of(self, states: list[Any]) -> Any:
        total = functools.reduce(self._merge, states)
        return self._finalize(total) if self._finalize else total

    def _for_core(self, name: str, keys: list[str]) -> list[ForCore]:
        """The core's aggregates that it is made of. The first has the result's name."""

        def accumulate(rows: Batch) -> Batch:
            return Batch({"state": Column.values([self._state_of(rows, keys)], name)})

        def finish(states: Batch) -> Batch:
            # Arrays in a state are read in place, and merging may write to them.
            result = self._result_of(copy.deepcopy(cells_of(states.columns()[name])))
            return Batch({"result": column_of_cells(name, [result])})

        return [(OWN, "", name, [_maps.map_for(each, _maps.BATCHES, {})[0] for each in (accumulate, finish)])]

    def _column_from(self, name: str, parts: dict[str, Column]) -> Column:
        return parts[name]


def is_null(state: Any) -> bool:
    return state is None or (isinstance(state, float) and state != state)


class AggregateFnV2(AggregateFn, abc.ABC):
    """One of your own, as a class. Unless it ignores nulls, a null state makes the result null."""

    def __init__(
        self, name: str, zero_factory: Callable[[], Any], *, on: str | None, ignore_nulls: bool
    ) -> None:
        self.name = name
        self._zero_factory, self._target_col_name, self._ignore_nulls = zero_factory, on, ignore_nulls

    __class_getitem__: Any = classmethod(GenericAlias)

    def get_target_column(self) -> str | None:
        return self._target_col_name

    @abc.abstractmethod
    def aggregate_block(self, block: Any) -> Any:
        """The state of some rows of one group, which come as an Arrow table."""

    @abc.abstractmethod
    def combine(self, current_accumulator: Any, new: Any) -> Any: ...

    def finalize(self, accumulator: Any) -> Any:
        return accumulator

    def _state_of(self, rows: Batch, keys: list[str]) -> Any:
        return self.aggregate_block(to_arrow(rows))

    def _result_of(self, states: list[Any]) -> Any:
        known = [each for each in states if not is_null(each)]
        if not self._ignore_nulls:
            known = [self._zero_factory(), *known] if len(known) == len(states) else []
        return self.finalize(functools.reduce(self.combine, known)) if known else None


class OfColumn(AggregateFn):
    """Is named like `sum(price)`, unless it has an `alias_name`."""

    _label: str

    def __init__(
        self, on: str | None = None, ignore_nulls: bool = True, *, alias_name: str | None = None
    ) -> None:
        if not isinstance(on, str | None):
            raise InputError(f"an aggregate takes the name of a column, not {on!r:.60}")
        self.on, self._ignore_nulls = on or "", ignore_nulls
        self.name = alias_name or f"{self._label}({self.on})"


class BuiltIn(OfColumn):
    """The core leaves out nulls, so two counts tell which groups had any."""

    _kind: int

    def _for_core(self, name: str, keys: list[str]) -> list[ForCore]:
        counts: list[ForCore] = [
            (COUNT, self.on, f"values of {name}", []),
            (COUNT, "", f"rows of {name}", []),
        ]
        return [(self._kind, self.on, name, []), *(counts if self._needs_counts() else [])]

    def _needs_counts(self) -> bool:
        return not self._ignore_nulls

    def _column_from(self, name: str, parts: dict[str, Column]) -> Column:
        if self._ignore_nulls:
            return parts[name]
        has_nulls = parts[f"values of {name}"].contents(False) < parts[f"rows of {name}"].contents(False)
        kept = Batch({name: parts[name]}).where((~has_nulls).tolist()).columns()[name]
        return kept.spread_out(has_nulls.tolist())


class Count(OfColumn):
    """Of the rows, or with `ignore_nulls` of those in which the column has a value."""

    _label = "count"

    def __init__(
        self, on: str | None = None, ignore_nulls: bool = False, *, alias_name: str | None = None
    ) -> None:
        super().__init__(on, ignore_nulls, alias_name=alias_name)

    def _for_core(self, name: str, keys: list[str]) -> list[ForCore]:
        return [(COUNT, self.on if self._ignore_nulls else "", name, [])]


class Sum(BuiltIn):
    _kind, _label = SUM, "sum"


class Min(BuiltIn):
    _kind, _label = MIN, "min"


class Max(BuiltIn):
    _kind, _label = MAX, "max"


class Mean(BuiltIn):
    _kind, _label = MEAN, "mean"


class Std(BuiltIn):
    """Divides by the number of values less `ddof`, and is NaN if that leaves none."""

    _kind, _label = STD, "std"

    def __init__(
        self,
        on: str | None = None,
        ddof: int = 1,
        ignore_nulls: bool = True,
        *,
        alias_name: str | None = None,
    ) -> None:
        super().__init__(on, ignore_nulls, alias_name=alias_name)
        self._ddof = ddof

    def _needs_counts(self) -> bool:
        return True

    def _column_from(self, name: str, parts: dict[str, Column]) -> Column:
        def rescaled(of_sample: float | None, count: int) -> float | None:
            if count <= max(self._ddof, 0):
                return math.nan if count else None
            return (of_sample or 0.0) * math.sqrt((count - 1) / (count - self._ddof))

        cells = list(map(rescaled, cells_of(parts[name]), cells_of(parts[f"values of {name}"])))
        return super()._column_from(name, parts | {name: column_of_cells(name, cells)})


class OfCells(OfColumn):
    """Is computed in Python. Each block's cells are reduced to those that matter, and then all of these."""

    def _reduced(self, cells: list[Any]) -> list[Any]:
        return cells

    def _finished(self, cells: list[Any]) -> Any:
        return cells

    def _state_of(self, rows: Batch, keys: list[str]) -> Any:
        columns = rows.columns()
        if self.on not in columns:
            raise InputError(f"{self.name} finds no column {self.on!r}, only {list(columns)}")
        cells = cells_of(columns[self.on])
        return self._reduced([each for each in cells if not is_null(each)] if self._ignore_nulls else cells)

    def _result_of(self, states: list[Any]) -> Any:
        return self._finished(self._reduced([cell for state in states for cell in state]))


class AbsMax(OfCells):
    _label = "abs_max"

    def _reduced(self, cells: list[Any]) -> list[Any]:
        return [None] if any(map(is_null, cells)) else [max(map(abs, cells))] if cells else []

    def _finished(self, cells: list[Any]) -> Any:
        return cells[0] if cells else None


class Quantile(OfCells):
    """Exact, and linear between two values. All of a group's values meet in one worker."""

    _label = "quantile"

    def __init__(
        self,
        on: str | None = None,
        q: float = 0.5,
        ignore_nulls: bool = True,
        *,
        alias_name: str | None = None,
    ) -> None:
        super().__init__(on, ignore_nulls, alias_name=alias_name)
        self._share = q

    def _finished(self, cells: list[Any]) -> Any:
        return float(np.quantile(cells, self._share)) if cells and not any(map(is_null, cells)) else None


class AsList(OfCells):
    """The values, in the order of their rows."""

    _label = "list"

    def __init__(self, on: str, alias_name: str | None = None, ignore_nulls: bool = False) -> None:
        super().__init__(on, ignore_nulls, alias_name=alias_name)


def key_of(cell: Any) -> Any:
    """Can be hashed, and is the same for all NaNs."""
    if isinstance(cell, list | np.ndarray):
        return tuple(map(key_of, cell))
    if isinstance(cell, dict):
        return tuple((name, key_of(each)) for name, each in cell.items())
    return math.nan if isinstance(cell, float) and cell != cell else cell


class Unique(OfCells):
    """Each value once, in the order in which they first come."""

    _label = "unique"

    def __init__(
        self, on: str | None = None, ignore_nulls: bool = False, *, alias_name: str | None = None
    ) -> None:
        super().__init__(on, ignore_nulls, alias_name=alias_name)

    def _reduced(self, cells: list[Any]) -> list[Any]:
        return list({key_of(each): each for each in cells}.values())


class CountDistinct(Unique):
    _label = "count_distinct"

    def __init__(self, on: str, ignore_nulls: bool = True, *, alias_name: str | None = None) -> None:
        super().__init__(on, ignore_nulls, alias_name=alias_name)

    def _finished(self, cells: list[Any]) -> Any:
        return len(cells)
