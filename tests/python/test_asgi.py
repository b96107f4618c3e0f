"""ASGI applications in replicas, through real sockets."""

import asyncio
import contextlib
import http.client
import json
import socket
import subprocess
import sys
import threading
import urllib.parse
from typing import Annotated

import pydantic
import pytest
from fastapi import (
    APIRouter,
    BackgroundTasks,
    Cookie,
    Depends,
    FastAPI,
    Form,
    HTTPException,
    Request,
    UploadFile,
    WebSocket,
)
from fastapi.responses import JSONResponse, StreamingResponse
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from harness import WAIT_LIMIT, eventually
from troupe import serve

pytestmark = pytest.mark.usefixtures("applications")


@pytest.fixture
def applications(node):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    serve.start(http_options={"port": port})
    yield
    serve.shutdown()


def origin(name="default"):
    return urllib.parse.urlsplit(serve.url(name)).netloc


@contextlib.contextmanager
def opened(path, body=None, headers=None, name="default"):
    with contextlib.closing(http.client.HTTPConnection(origin(name), timeout=WAIT_LIMIT)) as connection:
        connection.request("GET" if body is None else "POST", path, body, headers or {})
        yield connection.getresponse()


def fetch(*args, **kwargs):
    with opened(*args, **kwargs) as reply:
        return reply.status, reply.read().decode()


def shop(label="first", folder=None):
    @contextlib.asynccontextmanager
    async def lifespan(app):
        yield {"stock": 7}
        if folder:
            (folder / "closed").touch()

    class Order(pydantic.BaseModel):
        item: str
        count: int = 1

    app, inner = FastAPI(lifespan=lifespan), APIRouter(prefix="/inner")
    app.state.currency = "EUR"
    app.include_router(inner)

    @app.middleware("http")
    async def mark(request, call_next):
        response = await call_next(request)
        response.headers["x-label"] = label
        return response

    @app.get("/free")
    def free(request: Request, doubled: Annotated[int, Depends(lambda n=1: 2 * int(n))]):
        return [request.state.stock, request.app.state.currency, doubled, request.url.path]

    @serve.deployment(max_ongoing_requests=50)
    @serve.ingress(app)
    class Shop:
        def __init__(self):
            self.notes = []
            self.gate = asyncio.Event()

        @app.post("/orders", status_code=201)
        def order(self, order: Order):
            if order.count > 9:
                raise HTTPException(409, "too many")
            return order

        @inner.get("/label")
        async def label(self):
            return label

        @app.post("/form")
        async def form(self, title: Annotated[str, Form()], file: UploadFile, user: Annotated[str, Cookie()]):
            response = JSONResponse([title, len(await file.read()), user])
            response.set_cookie("a", "1")
            response.set_cookie("b", "2")
            return response

        @app.get("/later")
        def later(self, tasks: BackgroundTasks):
            tasks.add_task(self.note_after_gate)

        async def note_after_gate(self):
            await self.gate.wait()
            self.notes.append("background")

        async def open_gate(self):
            self.gate.set()

        async def noted(self):
            return self.notes

        @app.get("/fails")
        def fails(self):
            raise KeyError("a secret")

        @app.get("/stream")
        def stream(self, lines: int, width: int = 1, pause: float = 0):
            async def produce():
                try:
                    for _ in range(lines):
                        yield "x" * width + "\n"
                        self.sent = getattr(self, "sent", 0) + 1
                        await asyncio.sleep(pause)
                finally:
                    self.notes.append(self.sent)

            return StreamingResponse(produce())

        @app.websocket("/echo")
        async def echo(self, client: WebSocket):
            if "refuse" in client.query_params:
                return await client.close()
            await client.accept("v1" if client.scope["subprotocols"] else None)
            while (message := await client.receive())["type"] != "websocket.disconnect":
                if message.get("text") == "bye":
                    return await client.close(4001, "as asked")
                await client.send({**message, "type": "websocket.send"})
            return self.notes.append(message["code"])

    return Shop.bind()


def test_fastapi_validates_routes_and_keeps_its_state(tmp_path):
    serve.run(shop(folder=tmp_path), route_prefix="/shop")
    as_json = {"content-type": "application/json"}
    assert fetch("/shop/orders", '{"item": "tea"}', as_json) == (201, '{"item":"tea","count":1}')
    assert fetch("/shop/orders", '{"item": "tea", "count": 10}', as_json) == (409, '{"detail":"too many"}')
    assert fetch("/shop/orders", '{"count": "x"}', as_json)[0] == 422
    assert fetch("/shop/free?n=4") == (200, '[7,"EUR",8,"/shop/free"]')
    assert fetch("/shop/inner/label") == (200, '"first"')
    assert "self" not in fetch("/shop/openapi.json")[1].replace("self.", "")
    serve.delete("default")
    eventually((tmp_path / "closed").exists, "the lifespan to end")


def test_forms_files_and_cookies():
    serve.run(shop())
    parts = ['name="title"\r\n\r\nhello', 'name="file"; filename="a"\r\n\r\n' + "z" * 20_000_000]
    body = "".join(f"--cut\r\nContent-Disposition: form-data; {each}\r\n" for each in parts) + "--cut--\r\n"
    with opened(
        "/form", body, {"content-type": "multipart/form-data; boundary=cut", "cookie": "user=ada"}
    ) as reply:
        assert json.load(reply) == ["hello", 20_000_000, "ada"]
        assert [each[:3] for each in reply.headers.get_all("set-cookie")] == ["a=1", "b=2"]


def test_a_background_task_runs_after_its_response():
    handle = serve.run(shop())
    assert fetch("/later") == (200, "null")
    assert handle.noted.remote().result() == []
    handle.open_gate.remote().result()
    eventually(lambda: handle.noted.remote().result() == ["background"], "the task to run")


def test_a_stream_waits_for_its_client_and_ends_with_it():
    handle = serve.run(shop())
    assert fetch("/stream?lines=3&width=200000") == (200, ("x" * 200_000 + "\n") * 3)
    with opened("/stream?lines=100000&width=100000") as reply:
        assert len(reply.readline()) == 100_001
        reply.close()
    eventually(lambda: len(handle.noted.remote().result()) == 2, "the generator to be closed")
    assert handle.noted.remote().result()[1] < 1000


def test_websockets_carry_messages_and_codes_both_ways():
    handle = serve.run(shop())
    with connect(f"ws://{origin()}/echo", subprotocols=["v1"], max_size=None, proxy=None) as client:
        assert client.subprotocol == "v1"
        for message in ("", "é" * 1_000_000, bytes(range(256)) * 5000):
            client.send(message)
            assert client.recv(WAIT_LIMIT) == message
        client.close(4000)
    eventually(lambda: handle.noted.remote().result() == [4000], "the replica to hear of it")
    with connect(f"ws://{origin()}/echo", proxy=None) as client:
        client.send("bye")
        with pytest.raises(ConnectionClosed, match=r"4001.*as asked"):
            client.recv(WAIT_LIMIT)
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://{origin()}/echo?refuse", proxy=None)


def test_a_malformed_request_or_an_exception_harms_no_other():
    serve.run(shop())
    with (
        opened("/stream?lines=20&pause=0.01") as stream,
        connect(f"ws://{origin()}/echo", proxy=None) as client,
    ):
        assert fetch("/fails") == (500, "Internal Server Error")
        for garbage in (
            b"GET /\xff %zz HTTP/9\r\n\r\n",
            b"POST /orders HTTP/1.1\r\nContent-Length: -1\r\n\r\n",
        ):
            with socket.create_connection(origin().split(":"), WAIT_LIMIT) as raw:
                raw.sendall(garbage)
                assert raw.recv(12).endswith(b"400")
        client.send("still here")
        assert client.recv(WAIT_LIMIT) == "still here"
        assert stream.read() == b"x\n" * 20


def test_an_update_under_load_drops_nothing():
    serve.run(shop("first"))
    seen, stop = [], threading.Event()

    def keep_asking():
        while not stop.is_set():
            seen.append(fetch("/inner/label"))

    clients = [threading.Thread(target=keep_asking) for _ in range(4)]
    with (
        opened("/stream?lines=300&width=100000") as stream,
        connect(f"ws://{origin()}/echo", proxy=None) as client,
    ):
        for each in clients:
            each.start()
        try:
            eventually(lambda: seen, "the load to begin")
            serve.run(shop("second"))
            eventually(lambda: seen[-1] == (200, '"second"'), "the new version to answer")
        finally:
            stop.set()
        client.send("after the update")
        assert client.recv(WAIT_LIMIT) == "after the update"
        assert len(stream.read()) == 300 * 100_001
    assert all(not each.join(WAIT_LIMIT) and not each.is_alive() for each in clients)
    assert set(seen) == {(200, '"first"'), (200, '"second"')}


def test_applications_share_a_port_and_end_by_themselves():
    for name in ("left", "right"):
        serve.run(
            serve.deployment(lambda name=name: None, name="none").bind(), name=name, route_prefix=f"/{name}"
        )
    assert origin("left") == origin("right")
    with pytest.raises(ValueError, match="/left"):
        serve.run(shop(), name="third", route_prefix="/left")
    serve.delete("left")
    assert [fetch(path, name="right")[0] for path in ("/left", "/right/x")] == [404, 200]
    (only,) = serve.status().applications.values()
    assert (only.status, only.deployments["none"].replica_states) == ("RUNNING", {"RUNNING": 1})


def test_a_plain_handler_streams_refuses_and_passes_its_request_on():
    @serve.deployment
    class Back:
        async def __call__(self, request):
            return (await request.form())["a"]

    @serve.deployment
    class Front:
        def __init__(self, handles):
            self.back = handles["back"]

        def __call__(self, request):
            if request.url.path == "/refuse":
                raise HTTPException(418)
            return StreamingResponse(iter([self.back.remote(request).result(), "!"]))

    serve.run(Front.bind({"back": Back.bind()}))
    assert fetch("/", "a=hi", {"content-type": "application/x-www-form-urlencoded"}) == (200, "hi!")
    assert fetch("/refuse")[0] == 418


def test_calls_for_a_model_go_to_one_replica_which_keeps_the_latest():
    @serve.deployment(num_replicas=2)
    class Models:
        def __init__(self):
            self.loads = []

        @serve.multiplexed(max_num_models_per_replica=2)
        async def load(self, name):
            self.loads.append(name)
            return name.upper()

        async def __call__(self, request=None):
            return [
                await self.load(serve.get_multiplexed_model_id()),
                serve.get_replica_context().replica_tag,
                self.loads,
            ]

    handle = serve.run(Models.bind())
    answers = [handle.options(multiplexed_model_id="a").remote().result() for _ in range(5)]
    answers.append(json.loads(fetch("/", headers={"serve_multiplexed_model_id": "a"})[1]))
    assert answers == [["A", answers[0][1], ["a"]]] * 6


def test_a_batched_generator_gives_each_call_its_own_items():
    @serve.deployment
    class Counting:
        @serve.batch(max_batch_size=3, batch_wait_timeout_s=WAIT_LIMIT)
        async def upto(self, ends):
            for number in range(max(ends)):
                yield [(number, len(ends)) if number < end else StopIteration for end in ends]

    upto = serve.run(Counting.bind()).options(stream=True).upto
    streams = [upto.remote(end) for end in (1, 3, 2)]
    assert [list(each) for each in streams] == [[(number, 3) for number in range(end)] for end in (1, 3, 2)]


def test_a_blocking_method_of_an_async_replica_holds_up_no_other():
    @serve.deployment
    class Mixed:
        def __init__(self):
            self.gate = threading.Event()

        def wait(self):
            return self.gate.wait(WAIT_LIMIT)

        async def release(self):
            self.gate.set()

    handle = serve.run(Mixed.bind())
    waiting = handle.wait.remote()
    handle.release.remote().result()
    assert waiting.result()


CONFIG = """
http_options: {port: 0}
applications:
  - {name: greeting, route_prefix: /hello, import_path: "greeter:build", args: {word: hi},
     runtime_env: {env_vars: {MARK: "!"}}, deployments: [{name: Greeter, user_config: ada}]}
"""
GREETER = """
import os
from ray import serve

@serve.deployment
class Greeter:
    def __init__(self, word):
        self.word = word
    def reconfigure(self, name):
        self.name = name
    def __call__(self):
        return f"{self.word} {self.name}{os.environ['MARK']}"

def build(args):
    return Greeter.bind(args["word"])
"""


def test_a_config_file_is_deployed_and_outlives_its_command(cluster, tmp_path):
    (tmp_path / "greeter.py").write_text(GREETER)
    (tmp_path / "serve.yaml").write_text(CONFIG)
    command = sys.executable, "-m", "troupe.serve"
    url = cluster.run(*command, "deploy", tmp_path / "serve.yaml", "--app-dir", tmp_path).stdout.split()[-1]
    assert subprocess.check_output(["curl", "--silent", "--noproxy", "*", url], text=True) == "hi ada!"
    assert "status: RUNNING" in cluster.run(*command, "status").stdout
    cluster.run(*command, "shutdown", "--yes")
    assert "applications: {}" in cluster.run(*command, "status").stdout


SHOP = """
import os
from ray import serve
CURRENCY = os.environ.get("CURRENCY", "none")
app = serve.deployment(lambda request: CURRENCY, name="shop").bind()
"""


def test_each_application_of_a_config_file_is_imported_in_its_own_environment(cluster):
    (folder := cluster.new_folder()).joinpath("shop.py").write_text(SHOP)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    variables = {"eu": {"CURRENCY": "EUR"}, "us": {"CURRENCY": "USD"}, "other": {}}
    listed = [
        {
            "name": name,
            "route_prefix": f"/{name}",
            "import_path": "shop:app",
            "runtime_env": {"working_dir": str(folder), "env_vars": own},
        }
        for name, own in variables.items()
    ]
    config = {"proxy_location": "EveryNode", "http_options": {"port": port}, "applications": listed}
    (cluster.folder / "serve.json").write_text(json.dumps(config))
    cluster.run(sys.executable, "-m", "troupe.serve", "deploy", "serve.json")
    urls = [f"http://127.0.0.1:{port}/{name}" for name in variables]
    assert cluster.run("curl", "--silent", "--noproxy", "*", *urls).stdout == "EURUSDnone"


def careless():
    app = FastAPI()

    @serve.deployment(max_ongoing_requests=1)
    @serve.ingress(app)
    class Careless:
        count = 0

        @app.get("/count")
        async def counted(self):
            return self.count

        @app.get("/events")
        async def events(self):
            async def each():
                with contextlib.suppress(asyncio.CancelledError):
                    yield "first\n"
                    await asyncio.Event().wait()

            return StreamingResponse(each())

        @app.websocket("/slow")
        async def slow(self, socket: WebSocket):
            await socket.accept()
            async for _ in socket.iter_text():
                await asyncio.sleep(0.02)
                self.count += 1

        @app.websocket("/impatient")
        async def impatient(self, socket: WebSocket):
            await socket.accept()
            sending = asyncio.create_task(socket.send_bytes(bytes(4 << 20)))
            for _ in range(3):
                await asyncio.sleep(0)
            sending.cancel()
            await socket.send_bytes(b"second")

    return Careless.bind()


def test_a_stream_that_catches_its_cancellation_frees_its_place():
    serve.run(careless())
    with opened("/events") as reply:
        assert reply.readline() == b"first\n"
        reply.close()
    assert fetch("/count") == (200, "0")


def test_messages_are_neither_lost_at_a_close_nor_merged_by_a_cancellation():
    serve.run(careless())
    with connect(f"ws://{origin()}/slow", proxy=None) as client:
        for _ in range(100):
            client.send("x")
    assert fetch("/count") == (200, "100")
    with connect(f"ws://{origin()}/impatient", max_size=None, proxy=None) as client:
        assert [len(client.recv(WAIT_LIMIT)) for _ in range(2)] == [4 << 20, 6]


def test_a_call_that_a_batchs_size_function_fails_on_harms_no_other():
    @serve.batch(batch_size_fn=lambda texts: sum(map(len, texts)))
    async def lengths(texts):
        return list(map(len, texts))

    async def ask():
        return await asyncio.gather(*map(lengths, ["ab", 5, "abc"]), return_exceptions=True)

    first, second, third = asyncio.run(ask())
    assert (first, type(second), third) == (2, TypeError, 3)
