"""What each member does in `all_reduce`, on troupe and on gloo: it sums 64 MiB of float32 in place."""

from collections.abc import Callable
from typing import Any

import numpy as np

from meter import Meter, require, timed

MEMBERS = 4
WARM_UPS = 2


def milliseconds(
    meter: Meter, rank: int, barrier: Callable[[], object], all_reduce: Callable[[Any], object]
) -> list[float]:
    """Of each repeat, from one barrier to the next. Filling and checking are not timed."""
    pattern = (np.arange(meter.size(16 << 20)) % 1021).astype(np.float32)
    array = np.empty_like(pattern)
    seconds = []
    for number in range(WARM_UPS + len(meter.repeats(15))):
        np.multiply(pattern + number, rank + 1, out=array)
        barrier()
        seconds.append(timed(lambda: (all_reduce(array), barrier())))
        require(np.array_equal(array, (pattern + number) * (MEMBERS * (MEMBERS + 1) // 2)), True)
        barrier()
    return [1000 * each for each in seconds[WARM_UPS:]]
