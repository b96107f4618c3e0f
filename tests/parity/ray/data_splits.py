import troupe as ray

rows = ray.data.range(10).sort("id").materialize()
print(
    "=",
    [part.count() for part in rows.split(3, equal=True)],
    [part.count() for part in rows.train_test_split(0.25)],
)
print("=", [[row["id"] for row in part.take_all()] for part in rows.split_at_indices([2, 5])])
print("=", sorted(row["id"] for row in rows.random_shuffle(seed=1).union(rows.limit(2)).iter_rows()))
