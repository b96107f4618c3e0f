"""What is new in release 0.2, under Ray's names. It runs by `python -m troupe`."""

import urllib.request

import ray
from ray import serve
from ray.util.queue import Queue
from starlette.applications import Starlette
from starlette.responses import PlainTextResponse
from starlette.routing import Route

import troupe

ray.init(num_cpus=2, runtime_env={"env_vars": {"MODE": "fast"}})


@ray.remote(max_calls=1, retry_exceptions=[KeyError])
def mode():
    import os

    return os.environ["MODE"]


@ray.remote(concurrency_groups={"io": 1})
class Pump:
    @ray.method(concurrency_group="io")
    def move(self, items):
        items.put(ray.get_runtime_context().get_actor_id() is not None)


@troupe.remote(durable=True)
class Account:
    balance = 0

    def deposit(self, amount):
        self.balance += amount
        return self.balance


@serve.deployment
@serve.ingress(Starlette(routes=[Route("/hi", lambda _: PlainTextResponse("hello"))]))
class Site:
    pass


assert ray.get(mode.remote()) == "fast"
Pump.remote().move.remote(items := Queue())
assert items.get() is True
assert ray.get(Account.remote().deposit.remote(5)) == 5
assert ray.get(troupe.remote(cache="v1")(abs).remote(-2)) == 2

sales = ray.data.from_items([{"shop": each % 2, "price": each} for each in range(4)])
assert sales.groupby("shop").sum("price").take_all() == [
    {"shop": 0, "sum(price)": 2},
    {"shop": 1, "sum(price)": 4},
]

serve.run(Site.bind(), port=0)
assert urllib.request.urlopen(serve.url().rstrip("/") + "/hi").read() == b"hello"
assert list(serve.status().applications) == ["default"]
