"""How many tasks or actors run a map."""

from typing import Any

from troupe import _cluster, _options
from troupe.exceptions import InputError

TUNING: _options.Table = {
    **_options.ignored(
        "max_tasks_in_flight_per_actor",
        "max_num_output_bytes_per_actor",
        "max_num_outputs_per_actor",
        "max_input_bytes_per_actor",
    ),
    **_options.noticed("initial_size", "a pool starts with min_size actors"),
    **_options.noticed("max_concurrent_calls_per_actor", "an actor maps one block at a time", 1),
    **_options.noticed("enable_true_multi_threading", "an actor maps one block at a time", False),
}


class ActorPoolStrategy:
    """A pool of a fixed `size`, or one that grows from `min_size` to `max_size` while its actors are busy."""

    def __init__(
        self, *, size: int | None = 2, min_size: int | None = None, max_size: int | None = None, **others: Any
    ) -> None:
        _options.translated("ActorPoolStrategy", others, TUNING, ("size", "min_size", "max_size"))
        if size not in (2, None) and (min_size, max_size) != (None, None):
            raise InputError("ActorPoolStrategy takes either size, or min_size and max_size")
        if size is not None and (min_size, max_size) == (None, None):
            min_size = max_size = size
        self.min_size, self.max_size = 1 if min_size is None else min_size, max_size
        if self.min_size < 1 or (max_size is not None and max_size < self.min_size):
            raise InputError(f"a pool cannot have from {self.min_size} to {max_size} actors")


class TaskPoolStrategy:
    """Runs a function on at most `size` blocks at once."""

    def __init__(self, size: int | None = None) -> None:
        if size is not None and size < 1:
            raise InputError(f"a pool's size must be 1 or more, not {size}")
        self.size = size


def pool_bounds(given: Any) -> _options.Options:
    """Empty for tasks without a limit."""
    if isinstance(given, TaskPoolStrategy):
        given = given.size or "tasks"
    if given == "tasks":
        return {}
    if isinstance(given, ActorPoolStrategy):
        given = given.min_size, given.max_size
    if isinstance(given, tuple) and len(given) == 3:
        TUNING["initial_size"][1](given[2])
        given = given[:2]
    least, most = (1, None) if given == "actors" else given if isinstance(given, tuple) else (given, given)
    if most is None or most == float("inf"):
        most = max(least, min(1000, int(_cluster.cluster_resources().get("CPU", 1))))
    return {"actors": _options.whole(least), "max_actors": _options.whole(most)}
