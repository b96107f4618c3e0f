"""DeepGNN's side of `graph_convert`, with a worker on every core.

It takes the edges of a twentieth of the nodes in the list that troupe's side wrote. Putting those in the
order and the format that DeepGNN needs is not timed.
"""

from __future__ import annotations

import json
import os
import tempfile
import time
from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

from deepgnn.graph_engine.snark.convert import MultiWorkersConverter
from deepgnn.graph_engine.snark.decoders import EdgeListDecoder

from meter import Meter


def write_part() -> int:
    by_source = defaultdict(list)
    with Path("edges.txt").open() as lines:
        for source, target, weight in map(str.split, lines):
            if int(source) % 20 == 1:
                by_source[source].append(f"{source},0,{target},{weight}\n")
    with Path("part.csv").open("w") as out:
        for source, edges in by_source.items():
            out.writelines([f"{source},-1,0,1\n", *edges])
    return sum(map(len, by_source.values()))


def edges_per_second(edges: int, workers: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = time.perf_counter()
        MultiWorkersConverter("part.csv", folder, EdgeListDecoder(), partition_count=workers).convert()
        seconds = time.perf_counter() - start
        if json.loads(Path(folder, "meta.json").read_text())["edge_count"] != edges:
            raise RuntimeError("edges were lost")
    return edges / seconds


if __name__ == "__main__":
    count, meter = write_part(), Meter("graph_convert", "deepgnn", version("deepgnn-ge"))
    meter.sample(lambda: edges_per_second(count, len(os.sched_getaffinity(0))), "edges/s", 3)
