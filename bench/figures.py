"""What the contenders print, and how troupe's figures compare with the others'."""

from __future__ import annotations

import json
import statistics
from dataclasses import dataclass, fields, replace


def short(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


@dataclass(frozen=True)
class Figure:
    """The median of a contender's repeats, with the least and the greatest."""

    workload: str
    peer: str
    version: str
    value: float
    unit: str
    min: float
    max: float
    repeats: int
    quick: bool
    variant: str = ""
    p50_ms: float | None = None  # Of one step: a call, a batch, or a whole repeat.
    p99_ms: float | None = None
    nodes_per_batch: float | None = None
    edges_per_batch: float | None = None

    @property
    def merit(self) -> float:
        """More of a rate or a share is better, and less of a time or a size."""
        return self.value if self.unit.endswith(("/s", "%")) else 1 / self.value

    def __str__(self) -> str:
        return f"{short(self.value)} {self.unit}"


def figures_in(output: str) -> list[Figure]:
    known = {field.name for field in fields(Figure)}
    lines = [json.loads(line) for line in output.splitlines() if line.startswith('{"workload"')]
    return [Figure(**{key: line[key] for key in known & line.keys()}) for line in lines]


def merged(turns: list[Figure]) -> Figure:
    """One contender's figure over all its turns."""

    def median_of(name: str) -> float | None:
        values = [getattr(each, name) for each in turns]
        return None if None in values else float(statistics.median(values))

    return replace(
        turns[0],
        value=statistics.median(each.value for each in turns),
        min=min(each.min for each in turns),
        max=max(each.max for each in turns),
        repeats=sum(each.repeats for each in turns),
        p50_ms=median_of("p50_ms"),
        p99_ms=median_of("p99_ms"),
    )


@dataclass(frozen=True)
class Row:
    name: str
    language: str
    troupe: Figure | None
    peers: list[Figure]
    floor: Figure | None = None
    target: float | None = None
    floor_target: float | None = None
    percent_target: float | None = None
    is_against_ray: bool = False
    share_of_others: float = 1
    lacks_a_peer: bool = False

    @property
    def best_peer(self) -> Figure | None:
        return max(self.peers, key=lambda figure: figure.merit, default=None)

    @property
    def rival(self) -> Figure | None:
        """Whom the target is set against."""
        if not self.is_against_ray:
            return self.best_peer
        return next((each for each in self.peers if each.peer == "ray"), None)

    @property
    def ratio(self) -> float | None:
        return self.troupe.merit / self.rival.merit if self.troupe and self.rival else None

    @property
    def lead(self) -> float | None:
        """Over the best peer."""
        return self.troupe.merit / self.best_peer.merit if self.troupe and self.best_peer else None

    @property
    def floor_share(self) -> float | None:
        return self.troupe.merit / self.floor.merit if self.troupe and self.floor else None

    @property
    def is_met(self) -> bool | None:
        """None if it has no target, or one that could not be checked."""
        pairs = [
            (self.ratio, self.target),
            *(
                (
                    self.troupe.merit / each.merit if self.troupe else None,
                    self.share_of_others if self.target else None,
                )
                for each in self.peers
                if each is not self.rival
            ),
            (self.floor_share, self.floor_target),
            (self.troupe.value if self.troupe else None, self.percent_target),
        ]
        verdicts = {None if reached is None else reached >= wanted for reached, wanted in pairs if wanted}
        if self.target and self.lacks_a_peer:
            verdicts.add(None)
        return False if False in verdicts else True if verdicts == {True} else None

    def does_other_work(self) -> bool:
        """Whether a sampler's batches are over 2% from its rival's in size."""
        return bool(self.troupe and self.rival and self.rival.nodes_per_batch) and any(
            abs(getattr(self.troupe, size) / getattr(self.rival, size) - 1) > 0.02
            for size in ("nodes_per_batch", "edges_per_batch")
        )
