"""What `aggregate` computes for each group. All but `Count()` leave out nulls."""

import abc
import copy
import functools
from collections.abc import Callable
from typing import Any

from troupe import _core
from troupe._core import Batch, Column
from troupe.data import _maps
from troupe.data._batches import to_arrow
from troupe.data._cells import cells_of, rows_of
from troupe.data._columns import column_of_cells
from troupe.exceptions import InputError

__all__ = ["AggregateFn", "AggregateFnV2", "Count", "Max", "Mean", "Min", "Std", "Sum"]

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

    def _for_core(self, keys: list[str]) -> ForCore:
        def accumulate(rows: Batch) -> Batch:
            return Batch({"state": Column.values([self._state_of(rows, keys)], self.name)})

        def finish(states: Batch) -> Batch:
            # Arrays in a state are read in place, and merging may write to them.
            result = self._result_of(copy.deepcopy(cells_of(states.columns()[self.name])))
            return Batch({"result": column_of_cells(self.name, [result])})

        return (
            OWN,
            "",
            self.name,
            [_maps.map_for(each, _maps.BATCHES, {})[0] for each in (accumulate, finish)],
        )


def is_null(state: Any) -> bool:
    return state is None or (isinstance(state, float) and state != state)


class AggregateFnV2(AggregateFn, abc.ABC):
    """One of your own, as a class. Unless it ignores nulls, a null state makes the result null."""

    def __init__(
        self, name: str, zero_factory: Callable[[], Any], *, on: str | None, ignore_nulls: bool
    ) -> None:
        self.name = name
        self._zero_factory, self._target_col_name, self._ignore_nulls = zero_factory, on, ignore_nulls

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


class BuiltIn(AggregateFn):
    _kind: int

    def __init__(self, on: str | None = None, *, alias_name: str | None = None) -> None:
        self.on = on or ""
        self.name = alias_name or f"{type(self).__name__.lower()}({self.on})"

    def _for_core(self, keys: list[str]) -> ForCore:
        return self._kind, self.on, self.name, []


class Count(BuiltIn):
    _kind = COUNT


class Sum(BuiltIn):
    _kind = SUM


class Min(BuiltIn):
    _kind = MIN


class Max(BuiltIn):
    _kind = MAX


class Mean(BuiltIn):
    _kind = MEAN


class Std(BuiltIn):
    """Of a sample."""

    _kind = STD
