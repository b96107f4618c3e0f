import time

import troupe as ray

ray.init(num_cpus=2)


@ray.remote
def nap(seconds):
    time.sleep(seconds)
    return seconds


slow, quick = nap.remote(100), nap.remote(0)
ready, pending = ray.wait([slow, quick], num_returns=1)
print("=", ray.get(ready), pending == [slow], ray.wait(pending, timeout=0.1)[0])
try:
    ray.get(slow, timeout=0.1)
except ray.exceptions.GetTimeoutError as late:
    print("=", isinstance(late, TimeoutError))
