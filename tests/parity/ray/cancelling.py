import time

import troupe as ray


@ray.remote
def forever():
    time.sleep(1000)


first = forever.remote()
second = ray.remote(lambda _: None).remote(first)
ray.cancel(second)
try:
    ray.get(second)
except ray.exceptions.TaskCancelledError:
    print("= cancelled")
