import troupe as ray


@ray.remote
def look(direct, nested):
    return type(direct).__name__, isinstance(nested[0], ray.ObjectRef), ray.get(nested[0])


@ray.remote
def hand_back():
    return {"inner": ray.put("kept")}


stored = ray.put(5)
print("=", ray.get(look.remote(stored, [stored])), ray.get(ray.get(hand_back.remote())["inner"]))
