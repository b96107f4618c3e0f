import numpy as np

import troupe as ray


@ray.remote
class Parameters:
    def __init__(self):
        self.weights = np.zeros(3)

    def push(self, step):
        self.weights = self.weights + step

    def pull(self):
        return self.weights


@ray.remote
def work(server, seed):
    ray.get([server.push.remote(np.arange(3) * seed) for _ in range(4)])


server = Parameters.remote()
ray.get([work.remote(server, seed) for seed in range(4)])
print("=", ray.get(server.pull.remote()))
