import numpy as np

import troupe as ray


@ray.remote
def inspect(array):
    return array.flags.writeable, str(array.dtype), array.shape, float(array.sum())


grid = np.arange(1_000_000, dtype=np.float32).reshape(1000, 1000) % 7
print("=", ray.get([inspect.remote(ray.put(grid)), inspect.remote(grid[:3, :].copy())]))
print("=", repr(ray.get(ray.put({"scalar": np.int16(4), "text": np.array(["a", "b"])}))))
