"""Rows grouped by keys."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from troupe._core import Batch
from troupe.data import _maps
from troupe.data._batches import format_named, to_numpy
from troupe.data._frames import to_pandas
from troupe.data._planned import Function, names_in
from troupe.data.aggregate import AggregateFn, BuiltIn, Count, Max, Mean, Min, Std, Sum
from troupe.exceptions import InputError

if TYPE_CHECKING:
    from troupe.data._dataset import Dataset

On = str | Sequence[str] | None


def as_usual_group(rows: Batch, is_writable: bool) -> Any:
    """A data frame, as in Ray. A group with tensors, which would be objects there, is a dict of arrays."""
    has_tensors = any(
        each.kind in ("numbers", "tensors") and "[" in each.type for each in rows.columns().values()
    )
    return (to_numpy if has_tensors else to_pandas)(rows, is_writable)


def distinct(names: list[str]) -> list[str]:
    """A name that is taken gets `_2`, `_3` and so on."""
    made: list[str] = []
    for name in names:
        choices = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        made.append(next(each for each in choices if each not in made))
    return made


class GroupedData:
    """Each result has a row for each group, in the order of the keys."""

    def __init__(self, rows: "Dataset", keys: list[str]) -> None:
        self._rows = rows
        self._keys = keys

    def aggregate(self, *aggs: AggregateFn) -> "Dataset":
        for each in aggs:
            if not isinstance(each, AggregateFn):
                raise InputError(f"an aggregate is an AggregateFn, such as Sum('price'), unlike {each!r:.60}")
        keys, named = self._keys, dict(zip(distinct([each.name for each in aggs]), aggs, strict=True))
        parts = [part for name, each in named.items() for part in each._for_core(name, keys)]
        totals = self._rows._then(self._rows._plan.aggregate(keys, parts))
        if len(parts) == len(aggs):
            return totals

        def finish_aggregates(batch: Batch) -> Batch:
            columns = batch.columns()
            results = {name: each._column_from(name, columns) for name, each in named.items()}
            return Batch({key: columns[key] for key in keys} | results)

        return totals._map_whole(finish_aggregates)

    def map_groups(
        self,
        fn: Function,
        *,
        batch_format: str | None = "default",
        zero_copy_batch: bool = False,
        **options: Any,
    ) -> "Dataset":
        """Replaces the rows of each group, which come as one batch, with `fn`'s. By default it is pandas'."""
        form = (
            as_usual_group if batch_format == "default" else format_named(batch_format),
            not zero_copy_batch,
        )
        rows = self._rows._with_error_counter()
        work = _maps.map_for(fn, _maps.BATCHES, options, form, None, True, rows._origin)
        return rows._then(
            rows._plan.map_groups(self._keys, *work) if self._keys else rows._plan.repartition(1).map(*work)
        )

    def count(self) -> "Dataset":
        return self.aggregate(Count())

    def sum(self, on: On = None, ignore_nulls: bool = True) -> "Dataset":
        return self._of_each(Sum, on, ignore_nulls=ignore_nulls)

    def min(self, on: On = None, ignore_nulls: bool = True) -> "Dataset":
        return self._of_each(Min, on, ignore_nulls=ignore_nulls)

    def max(self, on: On = None, ignore_nulls: bool = True) -> "Dataset":
        return self._of_each(Max, on, ignore_nulls=ignore_nulls)

    def mean(self, on: On = None, ignore_nulls: bool = True) -> "Dataset":
        return self._of_each(Mean, on, ignore_nulls=ignore_nulls)

    def std(self, on: On = None, ddof: int = 1, ignore_nulls: bool = True) -> "Dataset":
        return self._of_each(Std, on, ddof=ddof, ignore_nulls=ignore_nulls)

    def __repr__(self) -> str:
        key = self._keys[0] if len(self._keys) == 1 else self._keys or None
        return f"GroupedData(dataset={self._rows!r}, key={key!r})"

    def _of_each(self, kind: type[BuiltIn], on: On, **options: Any) -> "Dataset":
        if on is None and self._rows.columns() is None:
            return self._rows.limit(0)
        others = [name for name in self._rows.columns() or () if name not in self._keys] if on is None else on
        if not names_in(others):
            raise InputError(f"{kind.__name__.lower()} needs at least one column")
        return self.aggregate(*(kind(name, **options) for name in names_in(others)))
