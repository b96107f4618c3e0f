import numpy as np

import troupe as ray


class Scale:
    def __init__(self, factor):
        self.factor = factor

    def __call__(self, batch):
        return {"id": batch["id"], "scaled": batch["id"] * self.factor}


ray.init(num_cpus=4)
pool = ray.data.ActorPoolStrategy(size=2)
rows = ray.data.range(10).map_batches(Scale, compute=pool, fn_constructor_args=(0.5,)).sort("id")
print("=", [batch["scaled"].tolist() for batch in rows.iter_batches(batch_size=4, drop_last=True)])
print("=", ray.data.from_numpy(np.ones((5, 2), np.float32)).take_batch(3)["data"].shape)
