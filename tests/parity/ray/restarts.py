import os

import troupe as ray


@ray.remote(max_restarts=1, max_task_retries=1)
class Fragile:
    def __init__(self):
        self.calls = 0

    def call(self):
        self.calls += 1
        if self.calls == 3:
            os._exit(1)
        return self.calls


fragile = Fragile.remote()
for _ in range(5):
    try:
        print("=", ray.get(fragile.call.remote()))
    except ray.exceptions.RayActorError:
        print("= dead")
