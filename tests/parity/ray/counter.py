import troupe as ray


@ray.remote
class Counter:
    def __init__(self, start):
        self.count = start

    def bump(self, by=1):
        self.count += by
        return self.count

    @ray.method(num_returns=2)
    def around(self):
        return self.count - 1, self.count + 1


counter = Counter.remote(10)
print("=", ray.get([counter.bump.remote(by=each) for each in range(5)]), ray.get(counter.around.remote()))
