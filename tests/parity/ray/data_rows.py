import troupe as ray

people = ray.data.from_items([{"name": name, "age": age} for name, age in [("c", 31), ("a", None), ("b", 5)]])
known = people.filter(lambda row: row["age"] is not None).map(lambda row: row | {"tags": [row["name"]] * 2})
print("=", known.sort("name").take_all(), people.count(), people.columns())
print("=", ray.data.range(3).flat_map(lambda row: [row] * row["id"]).sort("id").take_all())
