import pandas as pd

import troupe as ray

frame = pd.DataFrame({"a": [3, 1, 2], "b": ["x", "y", "z"]})
rows = ray.data.from_pandas(frame).map_batches(
    lambda part: part.assign(c=part["a"] * 1.5), batch_format="pandas"
)
print(
    "=",
    rows.drop_columns(["b"])
    .rename_columns({"c": "d"})
    .sort("a", descending=True)
    .to_pandas()
    .to_dict("list"),
)
print("=", type(rows.take_batch(2, batch_format="pyarrow")).__name__)
