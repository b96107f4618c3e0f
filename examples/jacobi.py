"""Solves for the heat in a plate by Jacobi's method, on durable actors that each have a strip of it.

Kill their workers or nodes while it runs: it has no code for that, and the answer is the same to the bit.

    python jacobi.py [SWEEPS]
"""

import sys

import numpy as np

import troupe

WIDTH, STRIP_HEIGHT, STRIPS = 64, 8, 4
HOT, COLD = np.full(WIDTH, 100.0), np.zeros(WIDTH)


class Strip:
    def __init__(self, height: int) -> None:
        self.rows = np.zeros((height, WIDTH))

    def read(self, which: int | slice) -> np.ndarray:
        return self.rows[which]

    def sweep(self, above: np.ndarray, below: np.ndarray) -> None:
        old = np.vstack([above, self.rows, below])
        self.rows[:, 1:-1] = (old[:-2, 1:-1] + old[2:, 1:-1] + old[1:-1, :-2] + old[1:-1, 2:]) / 4


if __name__ == "__main__":
    troupe.init()
    sweeps = int(sys.argv[1]) if len(sys.argv) > 1 else 200
    strips = [troupe.remote(durable=True)(Strip).remote(STRIP_HEIGHT) for _ in range(STRIPS)]
    whole = Strip(STRIPS * STRIP_HEIGHT)
    for _ in range(sweeps):
        above = [HOT, *(each.read.remote(-1) for each in strips[:-1])]
        below = [*(each.read.remote(0) for each in strips[1:]), COLD]
        troupe.get([each.sweep.remote(*edges) for each, *edges in zip(strips, above, below, strict=True)])
        whole.sweep(HOT, COLD)

    plate = np.vstack(troupe.get([each.read.remote(slice(None)) for each in strips]))
    assert plate.tobytes() == whole.rows.tobytes()
    print("the same as in one process")
