"""pyarrow's side of `read_csv`. It reads the table that troupe's side wrote, on every core."""

import pyarrow
import pyarrow.compute
import pyarrow.csv

from meter import Meter, require


def read() -> int:
    table = pyarrow.csv.read_csv("table.csv")
    rows = int(table.num_rows)
    require(pyarrow.compute.sum(table["id"]).as_py(), rows * (rows - 1) // 2)
    return rows


if __name__ == "__main__":
    Meter("read_csv", "pyarrow", pyarrow.__version__).rate(read, read(), "rows/s")
