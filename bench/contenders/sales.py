"""Writes the tables of the `table_` workloads, as the peers' script defines them, in the working folder."""

import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

FILES, SHOPS = 10, 100_000


def write_tables(rows_per_file: int) -> None:
    chance = np.random.default_rng(0)
    items = pa.array([f"item-{number}" for number in range(1000)])
    Path("sales").mkdir()
    total = 0
    for file in range(FILES):
        shop, offset, item, cents = (
            chance.integers(least, bound, rows_per_file)
            for least, bound in ((0, SHOPS), (0, 10**10), (0, len(items)), (1, 10_000))
        )
        is_null = chance.random(rows_per_file) < 0.01
        at = pa.array(1_700_000_000_000 + offset, pa.timestamp("ms"))
        columns = {"shop": shop, "at": at, "item": items.take(item), "cents": pa.array(cents, mask=is_null)}
        pq.write_table(pa.table(columns), f"sales/{file}.parquet")
        total += int(cents[~is_null].sum())
    regions = [f"region-{shop % 50}" for shop in range(SHOPS)]
    pq.write_table(pa.table({"shop": np.arange(SHOPS), "region": regions}), "shops.parquet")
    Path("cents").write_text(str(total))


if __name__ == "__main__":
    write_tables(100_000 if "--quick" in sys.argv else 1_000_000)
