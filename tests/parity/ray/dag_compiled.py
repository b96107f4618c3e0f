import troupe as ray
from troupe.dag import InputNode


@ray.remote
class Tally:
    def __init__(self):
        self.total = 0

    def add(self, amount):
        self.total += amount
        return self.total


first, second = Tally.remote(), Tally.remote()
with InputNode() as given:
    compiled = second.add.bind(first.add.bind(given)).experimental_compile()
print("=", [ray.get(compiled.execute(each)) for each in range(5)])
compiled.teardown()
