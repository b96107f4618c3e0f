"""Mixed work for a long time. It runs only through `./dev soak`."""

import os
import statistics
import time

import pytest

from lasting import CLUSTER_SCENARIOS, answers, bump, deploy
from test_chaos import WORK

MINUTES = float(os.environ.get("TROUPE_SOAK_MINUTES", "0"))


@pytest.mark.skipif(not MINUTES, reason="it takes long: see ./dev soak")
def test_memory_descriptors_and_threads_stay_flat(machine, ring):
    machine.troupe("start", "--nodes", "3", "--cpus", "1")
    machine.troupe("graph", "serve", "ring", ring)
    machine.troupe("submit", CLUSTER_SCENARIOS, "detach", "hits", "-1")
    site = deploy(machine)
    lasting, samples = machine.processes(), []
    until = time.monotonic() + 60 * MINUTES
    while time.monotonic() < until:
        machine.troupe("submit", WORK, "work", "1")
        assert bump(machine, "hits")
        assert all(answers(site) for _ in range(100))
        samples.append(
            [sum(each) for each in zip(*(each.usage() for each in lasting if each.alive()), strict=True)]
        )

    # The first quarter warms up.
    quarter = len(samples) // 4
    early, late = (
        [statistics.median(each) for each in zip(*part, strict=True)]
        for part in (samples[quarter : 2 * quarter], samples[-quarter:])
    )
    print(f"\n{len(samples)} rounds; bytes, descriptors and threads went from {early} to {late}")
    assert all(after <= 1.05 * before for before, after in zip(early, late, strict=True))
