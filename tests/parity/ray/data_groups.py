import troupe as ray

ray.init(num_cpus=4)
rows = ray.data.range(12).map(lambda row: {"key": "xyz"[row["id"] % 3], "value": row["id"]})
print("=", rows.groupby("key").sum("value").sort("key").take_all())
print("=", rows.groupby("key").count().sort("key").take_all())
print("=", rows.max("value"), rows.mean("value"), round(rows.std("value"), 9), sorted(rows.unique("key")))
