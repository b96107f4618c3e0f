"""pyarrow's side of `read_csv`. It reads the table that troupe's side wrote, on every core."""

from __future__ import annotations

import json
import statistics
import sys
import time

import pyarrow
import pyarrow.compute
import pyarrow.csv


def rows_per_second() -> float:
    start = time.perf_counter()
    table = pyarrow.csv.read_csv("table.csv")
    rows = int(table.num_rows)
    if pyarrow.compute.sum(table["id"]).as_py() != rows * (rows - 1) // 2:
        raise RuntimeError("the rows have a wrong sum")
    return rows / (time.perf_counter() - start)


if __name__ == "__main__":
    quick = "--quick" in sys.argv
    _warm_up, *rates = (rows_per_second() for _ in range(2 if quick else 6))
    about = {"workload": "read_csv", "peer": "pyarrow", "version": pyarrow.__version__, "unit": "rows/s"}
    spread = {"value": statistics.median(rates), "min": min(rates), "max": max(rates)}
    print(json.dumps(about | spread | {"repeats": len(rates), "quick": quick}))
