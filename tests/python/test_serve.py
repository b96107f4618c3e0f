import asyncio
import json
import os
import urllib.error
import urllib.parse
import urllib.request

import numpy as np
import pytest

import troupe
from harness import WAIT_LIMIT, eventually
from troupe import serve
from troupe.dag import InputNode, MultiOutputNode


@pytest.fixture(autouse=True)
def applications(node):
    serve.start(http_options={"port": 0})
    yield
    serve.shutdown()


def fetch(path="", body=None):
    try:
        reply = urllib.request.urlopen(
            urllib.parse.urljoin(serve.url(), path), body and json.dumps(body).encode(), WAIT_LIMIT
        )
    except urllib.error.HTTPError as refusal:
        reply = refusal
    with reply:
        return reply.status, reply.read().decode()


@serve.deployment
class Adder:
    def __init__(self, amount):
        self.amount = amount

    def reconfigure(self, amount):
        self.amount = amount

    def __call__(self, x):
        return x + self.amount

    def upto(self, end):
        yield from range(end)


@serve.deployment
def double(x):
    return 2 * x


@serve.deployment
class Front:
    def __init__(self, adder, doubler):
        self.adder, self.doubler = adder, doubler

    async def compute(self, x):
        return await self.doubler.remote(self.adder.remote(x))

    async def __call__(self, request):
        if "teapot" in request.query_params:
            return serve.Response("short", 418, {"X-Kind": request.headers["User-Agent"]})
        return {"result": np.int64(await self.compute(await request.json()))}


@serve.deployment
class Fragile:
    def __init__(self, blocker):
        if blocker.exists():
            raise RuntimeError("the password is hunter2")

    def __call__(self, request):
        return os._exit(1) if "crash" in request.query_params else "fine"


def test_an_outage_gives_503_until_a_replica_starts(tmp_path):
    blocker = tmp_path / "blocker"
    serve.run(Fragile.bind(blocker))
    blocker.touch()
    fetch("?crash=1")
    eventually(lambda: fetch("/-/healthz")[0] == 503, "the outage")
    assert fetch() == (503, '{"error":"a deployment has no replica"}')
    blocker.unlink()
    eventually(lambda: (fetch("/-/healthz")[0], fetch()) == (200, (200, "fine")), "a replica")


def test_deployments_compose_through_handles_and_answer_http():
    handle = serve.run(Front.bind(Adder.bind(1), double.bind()))
    assert handle.compute.remote(3).result() == 8
    assert fetch(body=4) == (200, '{"result":10}')
    assert fetch("?teapot=1") == (418, "short")
    assert fetch()[0] == 400
    assert fetch(body="text") == (500, '{"error":"internal error"}')
    assert serve.get_deployment_handle("Adder").remote(1).result() == 2


def test_a_dag_takes_json_by_position_by_name_or_whole():
    with InputNode() as given:
        by_position = MultiOutputNode([double.bind(given[1]), Adder.bind(1).__call__.bind(given[0])])
    with InputNode() as given:
        by_name = double.bind(given.text)
    with InputNode() as given:
        whole = double.bind(given)
    serve.run({"/a": by_position, "/b": by_name, "/c": whole})
    assert fetch(body=[1, 2.5]) == (200, "[5,2]")
    assert fetch("/b", {"text": "ab"}) == fetch("/b?text=ab") == (200, '"abab"')
    assert fetch("/c", [{"k": None}]) == (200, '[{"k":null},{"k":null}]')
    assert fetch(body=[1])[0] == 400


def test_streams_over_a_handle_and_over_http():
    assert list(serve.run(Adder.bind(0)).options(stream=True).upto.remote(3)) == [0, 1, 2]

    @serve.deployment
    async def spell(request):
        for letter in request.query_params["word"]:
            yield {"letter": letter}

    serve.run(spell.bind())
    assert fetch("?word=hi") == (200, 'data: {"letter":"h"}\n\ndata: {"letter":"i"}\n\n')


def test_updates_rollbacks_and_reconfiguration():
    handle = serve.run(Adder.options(user_config=5).bind(0))
    assert handle.remote(0).result() == 5
    with pytest.raises(troupe.exceptions.ActorDiedError, match="missing 1 required"):
        serve.run(Adder.bind())
    serve.run(Adder.options(num_replicas=2).bind(7))
    eventually(lambda: handle.remote(0).result() == 7, "the update")
    serve.handle.reconfigure(handle, 9)
    assert {handle.remote(0).result() for _ in range(10)} == {9}
    serve.rollback()
    eventually(lambda: handle.remote(0).result() == 5, "the rollback")


def test_an_unhealthy_replica_is_replaced():
    @serve.deployment(health_check_period_s=0.05)
    class Frail:
        calls = 0

        def __call__(self):
            self.calls += 1
            return self.calls

        async def check_health(self):
            assert self.calls < 2

    handle = serve.run(Frail.bind())
    assert [handle.remote().result() for _ in range(2)] == [1, 2]
    eventually(lambda: handle.remote().result() == 1, "a new replica")


def test_batching_gathers_calls_and_shares_an_error():
    @serve.deployment(max_ongoing_requests=8)
    class Scorer:
        @serve.batch(max_batch_size=4, batch_wait_timeout_s=WAIT_LIMIT)
        async def score(self, numbers):
            await asyncio.sleep(0)
            return [(12 // each, len(numbers)) for each in numbers]

    score = serve.run(Scorer.bind()).score
    assert troupe.get([score.remote(each) for each in (1, 2, 3, 4)]) == [(12, 4), (6, 4), (4, 4), (3, 4)]
    for each in [score.remote(each) for each in (1, 0, 3, 4)]:
        with pytest.raises(ZeroDivisionError):
            each.result()


def test_an_option_is_refused_or_noticed_unless_it_makes_no_difference(capsys):
    with pytest.raises(ValueError, match="option gang_scheduling_config"):
        Adder.options(gang_scheduling_config={"gang_size": 2})
    for _ in range(2):
        Adder.options(autoscaling_config={"smoothing_factor": 2}, max_replicas_per_node=1)
    assert capsys.readouterr().err.count("\n") == 1


def test_a_programs_own_routes_win_over_the_built_in_ones():
    serve.run(serve.deployment(lambda request: "mine").bind())
    assert [fetch(path) for path in ("/healthz", "/openapi.json")] == [(200, "mine")] * 2
    assert fetch("/-/healthz") == (200, '{"status":"ok"}')


def test_a_handle_by_name_stays_in_the_replicas_application():
    @serve.deployment
    class Front:
        def __init__(self, adder):
            self.early = serve.get_deployment_handle("Adder").options(stream=False)

        async def __call__(self):
            return await self.early.remote(0), await serve.get_deployment_handle("Adder").remote(0)

    staging = serve.run(Front.bind(Adder.bind(2)), name="staging")
    default = serve.run(Front.bind(Adder.bind(1)))
    assert (staging.remote().result(), default.remote().result()) == ((2, 2), (1, 1))


def test_a_wrong_name_in_a_replica_is_not_blamed_on_the_client():
    serve.run(serve.deployment(lambda request: serve.get_deployment_handle("Absent")).bind())
    assert fetch()[0] == 500


def test_a_long_result_is_served_as_json():
    rows = [{"n": n} for n in range(100_000)]
    serve.run(troupe.remote(lambda: rows).bind())
    assert json.loads(fetch()[1]) == rows


def test_each_route_runs_only_its_own_calls_on_a_shared_actor():
    counts = troupe.remote(type("Tally", (list,), {"count": lambda self: self.append(0) or len(self)})).bind()
    serve.run({"/a": counts.count.bind(), "/b": counts.count.bind()})
    assert [fetch(path)[1] for path in ("/b", "/a", "/b")] == ["1", "2", "3"]
