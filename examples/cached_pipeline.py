"""A pipeline of cached steps, each of which says when it runs.

Run it, edit `summarise`, and run it again: only that step runs, and `troupe dump last --diff` draws what was
saved.

    python cached_pipeline.py [COUNT]
"""

import sys

import numpy as np

import troupe
from troupe.dag import InputNode


@troupe.remote(cache="v1")
def measure(count: int, seed: int) -> np.ndarray:
    print("measure runs")
    return np.random.default_rng(seed).uniform(0, 1000, count)


@troupe.remote(cache="v1")
def clean(raw: np.ndarray) -> np.ndarray:
    print("clean runs")
    return raw[raw < 900]


@troupe.remote(cache="v1")
def summarise(*parts: np.ndarray) -> float:
    print("summarise runs")
    return float(np.mean(np.concatenate(parts)))


if __name__ == "__main__":
    troupe.init()
    with InputNode() as count:
        summary = summarise.bind(clean.bind(measure.bind(100_000, 1)), clean.bind(measure.bind(count, 2)))
    result = troupe.get(summary.execute(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000))
    print("summary", result)
    assert 440 < result < 460
