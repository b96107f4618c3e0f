import troupe as ray
from troupe.dag import InputNode


@ray.remote
def add(a, b=0):
    return a + b


with InputNode() as given:
    spread = add.bind(add.bind(given[0], given[1]), b=given.bias)
with InputNode() as given:
    looked_into = add.bind(given["a"], given["b"])
print("=", ray.get(spread.execute(1, 2, bias=10)), ray.get(looked_into.execute({"a": "x", "b": "y"})))
total = ray.remote(lambda refs: sum(ray.get(refs)))
print("=", ray.get(total.bind([add.bind(1), add.bind(2, 3)]).execute()))
