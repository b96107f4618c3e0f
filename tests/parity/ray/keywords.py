import troupe as ray


@ray.remote
def describe(a, b=2, *rest, c=3, **others):
    return a, b, rest, c, others


print("=", ray.get(describe.remote(ray.put(1), c=describe.remote(0))))
print("=", ray.get(describe.remote(1, 2, 3, 4, z={"a": None})))
