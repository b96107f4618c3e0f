"""Spans, metrics and stacks from Python."""

import json
import sys

import pytest

from harness import TROUPE, eventually

PROGRAM = """
import os, sys, time
import numpy as np
import troupe
from troupe.util.metrics import Counter, Gauge, Histogram

rows = Counter("rows", "Rows seen", tag_keys=("part",)).set_default_tags({"part": "train"})

@troupe.remote
def work(folder):
    with troupe.trace_span("counting"):
        rows.inc(2)
        rows.inc(tags={"part": "test"})
        Histogram("size", boundaries=[1, 2]).observe(2)
    open(folder + "/here", "w").close()
    while not os.path.exists(folder + "/release"):
        time.sleep(0.01)

Gauge("loss").set(float("nan"))
kept = troupe.put(np.zeros(1_000_000))
troupe.get(work.remote(sys.argv[1]))
"""


def test_spans_metrics_origins_and_stacks(cluster):
    (cluster.folder / "train.py").write_text(PROGRAM)
    gate = cluster.new_gate()
    job = cluster.spawn(TROUPE, "submit", "--python", sys.executable, cluster.folder / "train.py", gate)
    gate.wait_for_nodes(1)
    stacks = cluster.troupe("stack").stdout
    assert "at work (" in stacks
    assert "train.py:21)" in stacks
    assert "put at train.py:20" in cluster.troupe("list", "objects").stdout
    assert "from train.py:21" in cluster.troupe("explain", "last").stdout
    gate.release()
    assert job.wait() == 0, job.stderr

    lines = {'rows_total{part="train"} 2', 'rows_total{part="test"} 1', 'size_bucket{le="2"} 1', "loss NaN"}
    eventually(lambda: lines <= set(cluster.troupe("metrics").stdout.splitlines()), "the metrics")
    events = json.loads(cluster.troupe("timeline", "last", "-o", "-").stdout)["traceEvents"]
    assert {each["name"] for each in events if each["ph"] == "X"} == {"work", "counting"}


def test_the_stack_of_a_waiting_coroutine_is_shown(cluster):
    (cluster.folder / "idle.py").write_text(
        "import asyncio, troupe\n"
        "@troupe.remote\n"
        "class Idler:\n"
        "    async def for_ever(self):\n"
        "        await asyncio.Event().wait()\n"
        "troupe.get(Idler.remote().for_ever.remote())\n"
    )
    cluster.troupe("submit", "--detach", "--python", sys.executable, "idle.py")
    eventually(lambda: "at for_ever (" in cluster.troupe("stack").stdout, "its frame")


def test_a_metric_that_prometheus_would_refuse_is_an_error():
    from troupe.exceptions import InputError
    from troupe.util.metrics import Counter, Gauge, Histogram

    for mistake, complaint in [
        (lambda: Counter("two words"), "letters, digits"),
        (lambda: Gauge("troupe_own"), "cannot begin"),
        (lambda: Gauge("rows_count"), "cannot end in _count"),
        (lambda: Histogram("spread", boundaries=[2, 1]), "ascend"),
        (lambda: Counter("falling").inc(-1), "cannot take -1"),
        (lambda: Counter("tagged", tag_keys=("a",)).inc(), "takes the tags"),
        (lambda: (Gauge("twice"), Histogram("twice", boundaries=[1])), "another kind"),
    ]:
        with pytest.raises(InputError, match=complaint):
            mistake()
