"""How many actors run a map."""

from typing import Any

from troupe import _cluster, _options
from troupe.exceptions import InputError


class ActorPoolStrategy:
    """A pool of a fixed `size`, or one that grows from `min_size` to `max_size` while its actors are busy."""

    def __init__(
        self, *, size: int = 2, min_size: int | None = None, max_size: int | None = None, **others: Any
    ) -> None:
        _options.refuse("ActorPoolStrategy", others)
        scales = min_size is not None or max_size is not None
        if scales and size != 2:
            raise InputError("ActorPoolStrategy takes either size, or min_size and max_size")
        self.min_size = (1 if min_size is None else min_size) if scales else size
        self.max_size = max_size if scales else size


def pool_bounds(given: Any) -> _options.Options:
    if isinstance(given, ActorPoolStrategy):
        given = given.min_size, given.max_size
    least, most = given if isinstance(given, tuple) else (given, given)
    if most is None:
        most = max(least, min(1000, int(_cluster.cluster_resources().get("CPU", 1))))
    return {"actors": _options.whole(least), "max_actors": _options.whole(most)}
