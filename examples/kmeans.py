"""k-means as a loop of continuations.

Each turn returns a graph: a task for each block of points, and then the next turn, which takes their sums.
"""

from typing import Any

import numpy as np

import troupe

TRUTH = np.array([[0.0, 0], [6, 1], [2, 7]])


@troupe.remote
def scatter(seed: int) -> np.ndarray:
    return np.random.default_rng(seed).normal(np.tile(TRUTH, (1000, 1)))


@troupe.remote
def assign(block: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """For each centre, the sums of its points' coordinates, and their number."""
    nearest = np.linalg.norm(block[:, None] - centres, axis=2).argmin(axis=1)
    return np.array([[*block[nearest == k].sum(axis=0), (nearest == k).sum()] for k in range(len(centres))])


@troupe.remote
def turn(blocks: list[Any], centres: np.ndarray, *by_block: np.ndarray) -> Any:
    if by_block:
        sums = np.sum(by_block, axis=0)
        before, centres = centres, sums[:, :2] / sums[:, 2:]
        if np.abs(centres - before).sum() < 1e-9:
            return centres
    sums = [assign.bind(block, centres) for block in blocks]
    return troupe.dag.continuation(turn.bind(blocks, centres, *sums))


if __name__ == "__main__":
    troupe.init()
    blocks = [scatter.remote(seed) for seed in range(8)]
    found = troupe.get(turn.remote(blocks, np.array([[1.0, 1], [2, 1], [1, 2]])))
    print(found)
    assert np.abs(found - TRUTH).max() < 0.1
