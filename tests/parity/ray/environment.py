import os

import troupe as ray

print("=", ray.is_initialized())
ray.init(num_cpus=2, resources={"licence": 3}, runtime_env={"env_vars": {"COLOUR": "teal"}})
ray.init(ignore_reinit_error=True)
print("=", ray.cluster_resources()["CPU"], ray.cluster_resources()["licence"], len(ray.nodes()))
print("=", ray.get(ray.remote(resources={"licence": 1})(lambda: os.environ["COLOUR"]).remote()))
ray.shutdown()
print("=", ray.is_initialized())
