"""What a plan keeps in Python about its sources."""

import dataclasses
from collections.abc import Callable, Iterable
from typing import Any

from troupe.data.context import DataContext


@dataclasses.dataclass(frozen=True)
class Origin:
    context: DataContext = dataclasses.field(default_factory=lambda: DataContext.get_current().copy())
    listings: tuple[Callable[[], list[str]], ...] = ()
    """For each reader, what lists its files."""
    holds_rows: bool = False
    """Some rows exist only in this job's memory."""
    error_counters: tuple[Any, ...] = ()
    """The actors that count failed blocks. Maps that are added use the first."""
    name: str | None = None

    def but(self, **changes: Any) -> "Origin":
        return dataclasses.replace(self, **changes)

    def joined(self, others: Iterable["Origin"]) -> "Origin":
        every = [self, *others]
        return self.but(
            listings=tuple(listing for each in every for listing in each.listings),
            holds_rows=any(each.holds_rows for each in every),
            error_counters=tuple(
                {id(counter): counter for each in every for counter in each.error_counters}.values()
            ),
        )
