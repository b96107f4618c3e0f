from troupe import serve


@serve.deployment
class Adder:
    def __init__(self, amount):
        self.amount = amount

    def __call__(self, x):
        return x + self.amount


@serve.deployment
def negate(x):
    return -x


@serve.deployment(num_replicas=2, ray_actor_options={"num_cpus": 0})
class Front:
    def __init__(self, adder, negator):
        self.adder, self.negator = adder, negator

    async def compute(self, x):
        return await self.negator.remote(self.adder.remote(x))


free = {"ray_actor_options": {"num_cpus": 0}}
handle = serve.run(Front.bind(Adder.options(**free).bind(5), negate.options(**free).bind()))
print(
    "=", handle.compute.remote(1).result(), serve.get_deployment_handle("Adder", "default").remote(1).result()
)
