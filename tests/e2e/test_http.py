"""The ingress, as HTTP clients meet it."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from harness import EXAMPLES, eventually
from serving import SERVING, start_site

ORDER = {
    "items": [{"name": 'a "b"\né', "count": 255, "price": 0.1}, {"name": "", "count": 0, "price": None}],
    "notes": {"-1": True, "2": "text", "3": [0.1, 2]},
    "place": [1, [2**63 - 1, -(2**63)]],
}


def test_curl_posts_to_the_two_models(machine, launcher):
    program = machine.spawn(*launcher, EXAMPLES / "serve_models")
    url = eventually(lambda: program.stdout.strip(), "the URL")
    assert url.startswith("http://127.0.0.1:")
    assert url.endswith("/predict")
    for arguments in (
        ["-d", "[1, 2, 3]", url],
        ["-d", '{"bias": 3, "x": 1, "y": 2}', url],
        [f"{url}?x=1&y=2&bias=3"],
    ):
        assert machine.run("curl", "--silent", "--noproxy", "*", *arguments).stdout == "9"


@pytest.mark.parametrize(
    ("route", "document"),
    [
        ("/order", ORDER),
        ("/tree", {"children": [{"children": []}, {"children": [{"children": []}]}]}),
        ("/numbers", []),
        ("/numbers", [5]),
        ("/numbers", list(range(100_000))),
        ("/text", "given"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_a_lone_input_comes_bare_in_a_list_or_by_name(site, route, document):
    for body in (document, [document], {"given": document}):
        answer = site.post(route, body)
        assert (answer.status, answer.headers["Content-Type"]) == (200, "application/json")
        assert answer.json == document


@pytest.mark.parametrize("tensor", [[[0.1, 2, 3], [4, 5, 6]], [[1, 2]], [1]], ids=str)
def test_a_lone_tensor_keeps_its_shape(site, tensor):
    assert site.post("/tensor", tensor).json == site.post("/tensor", {"given": tensor}).json == tensor


@pytest.mark.parametrize(
    ("route", "body", "field", "problem"),
    [
        ("/order", {"given": ORDER | {"items": [{"name": "a"}]}}, "given.items[0].count", "is missing"),
        ("/swap", "[1, 2]".encode("utf-16"), None, "not JSON in UTF-8"),
        (
            "/order",
            ORDER | {"items": [{"name": "a", "count": 256}]},
            "given.items[0].count",
            "from 0 to 255, not 256",
        ),
        (
            "/order",
            ORDER | {"items": [{"name": 1, "count": 1}]},
            "given.items[0].name",
            "must be text, not 1",
        ),
        ("/order", ORDER | {"items": [{"name": "a"}]}, "given.items[0].count", "is missing"),
        ("/order", ORDER | {"colour": 1}, "given.colour", "is not a field"),
        ("/order", ORDER | {"notes": {"one": True}}, "given.notes.one", "must be named by an int32"),
        ("/order", ORDER | {"notes": {"1": 5}}, "given.notes.1", "cannot be 5"),
        ("/order", ORDER | {"place": [1, [2]]}, "given.place[1]", "must have 2 items, not 1"),
        ("/tensor", [[1, 2], [3]], "given[1]", "must have 2 items"),
        ("/tensor", [1e300, 1], "given[0]", "must be within"),
        ("/lines", [1.5], "count", "must be an integer, not 1.5"),
        ("/lines", {"then": "x"}, "count", "is missing"),
        ("/lines", {"cuont": 1}, "cuont", "the route takes count, then"),
        ("/swap", [1, "2"], "[1]", "must be an integer, not text"),
        ("/swap", [1, 2, 3], None, "too many items"),
        ("/lines", b'{"count": 1, "count": 2}', "count", "is given twice"),
        ("/swap", b"[1,\n 2,]", None, "improper structure"),
        ("/swap", b"[1, 2", None, "improper structure"),
        ("/swap", b"[1, 1e999]", None, "parsing a number"),
        ("/text", b'"\xff"', None, "UTF-8"),
        ("/tree", b"[" * 100_000 + b"]" * 100_000, None, "nests deeper than 64"),
    ],
    ids=lambda given: str(given)[:20],
)
def test_a_wrong_body_gives_400_and_names_the_field(site, route, body, field, problem):
    answer = site.ask("POST", route, body if isinstance(body, bytes) else json.dumps(body))
    assert answer.status == 400
    assert answer.json.get("field") == field
    assert problem in answer.json["error"]


def test_bodies_and_queries_as_clients_really_send_them(site):
    assert site.ask("POST", "/swap/", b"\xef\xbb\xbf [1.0,\r\n 2e0]\r\n").json == [2, 1]
    assert site.ask("POST", "/swap", iter([b"[1,", b"2]"])).json == [2, 1]
    assert site.get("/text?given=a+b%26%C3%A9%&_=1").json == "a b&é%"
    assert site.get("/numbers?given=[1,2]").json == [1, 2]
    assert site.get("/lines?count=many").json["field"] == "count"


def test_refusals_have_their_statuses(site):
    assert site.get("/text/more").status == 404
    answer = site.ask("DELETE", "/text")
    assert (answer.status, answer.headers["Allow"]) == (405, "GET, HEAD, POST")
    assert site.ask("POST", "/text", b" " * (3 << 20)).status == 413
    assert site.ask("POST", "/text", iter([b" " * (1 << 20)] * 3)).status == 413
    assert site.get("/text", X_Long="x" * 40_000).status == 431
    assert site.exchange(b"\x16\x03\x01 nonsense\r\n\r\n").startswith(b"HTTP/1.1 400")
    assert site.get("/healthz").json == {"status": "ok"}


def test_a_failure_shows_its_internals_to_the_program_alone(site):
    assert site.post("/fail", "not").json is None
    answer = site.post("/fail", "input")
    assert (answer.status, answer.json) == (400, {"error": "no such customer"})
    answer = site.post("/fail", "badly")
    assert (answer.status, answer.json) == (500, {"error": "internal error"})
    eventually(lambda: "hunter2" in site.program.stderr, "the program to hear of it")


def test_a_full_queue_gives_503(site, machine):
    gate = machine.new_gate()
    with ThreadPoolExecutor() as threads:
        first = threads.submit(site.post, "/stall", str(gate.folder))
        gate.wait_for_nodes(1)
        answer = site.post("/stall", str(gate.folder))
        gate.release()
        assert (answer.status, answer.headers["Retry-After"]) == (503, "1")
        assert first.result().status == 200


def test_a_timeout_gives_504_and_cancels_the_call(machine):
    site = start_site(machine, SERVING, "many_routes", "timeout=0.5")
    folder = machine.new_folder()
    assert site.post("/cancellable", str(folder)).status == 504
    eventually(
        lambda: (folder / "cancelled").exists() or not (folder / "started").exists(), "the cancellation"
    )


def test_a_client_that_leaves_cancels_its_call(site, machine):
    folder = machine.new_folder()
    connection = site.connection()
    connection.request("POST", "/cancellable", json.dumps(str(folder)))
    eventually((folder / "started").exists, "the call to start")
    connection.close()
    eventually((folder / "cancelled").exists, "the cancellation")


def test_a_raw_route_gets_the_request_and_gives_the_response(site):
    answer = site.ask("PUT", "/raw/a%20b/c?X-Echo=yes&Content-Length=1", b"body", X_Name="me")
    assert (answer.status, answer.text, answer.headers["X-Echo"]) == (201, "PUT /raw/a b/c body me", "yes")
    assert site.get("/rawer").status == 404
    answer = site.get("/raw?X-Echo=a%0D%0ASet-Cookie:+b")
    assert (answer.status, answer.headers["Set-Cookie"]) == (500, None)


def test_one_connection_takes_requests_back_to_back(site):
    answers = site.exchange(
        b"GET /nowhere HTTP/1.1\r\n\r\n"
        b"HEAD /text?given=unseen HTTP/1.1\r\n\r\n"
        b"POST /swap HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 5\r\n\r\n[1,2]"
        b"GET /text?given=last HTTP/1.0\r\n\r\n"
    )
    assert [part[:3] for part in answers.split(b"HTTP/1.1 ")[1:]] == [b"404", b"200", b"100", b"200", b"200"]
    assert b"unseen" not in answers
    assert answers.endswith(b'"last"')


@pytest.mark.parametrize("encoding", [b"gzip", b"chunked, gzip"])
def test_a_body_in_an_unknown_encoding_is_not_taken_for_a_request(site, encoding):
    hidden = b"GET /text?given=hidden HTTP/1.0\r\n\r\n"
    answers = site.exchange(
        b"POST /text?given=a HTTP/1.1\r\nTransfer-Encoding: " + encoding + b"\r\n\r\n" + hidden
    )
    assert answers.startswith(b"HTTP/1.1 400")
    assert b"hidden" not in answers


def test_a_generator_streams_events_as_they_come(site, machine):
    answer = site.post("/lines", [100])
    assert answer.headers["Content-Type"] == "text/event-stream"
    assert answer.text == "".join(f'data: "line\\n{i}"\n\n' for i in range(100))
    assert site.post("/lines", [0]).text == ""
    assert site.post("/lines", [0, "throw"]).status == 500
    assert site.post("/lines", [1, "throw"]).text.endswith(
        'event: error\ndata: {"error":"internal error"}\n\n'
    )

    gate = machine.new_gate()
    connection = site.connection()
    connection.request("POST", "/lines", json.dumps([1, str(gate.folder)]))
    events = connection.getresponse()
    assert events.readline() == b'data: "line\\n0"\n'
    gate.release()
    assert events.read() == b'\ndata: "released"\n\n'


def test_routes_that_share_a_deployment_run_only_their_own_nodes(site):
    # Each deployment adds its input to a total, and returns that.
    assert site.post("/left", [1, 500]).json == 1
    assert site.post("/right", [500, 20]).json == 1 + 20
    assert site.post("/left", [0, 500]).json == 1 + 20 + 1


def test_openapi_describes_the_types(site):
    document = site.get("/openapi.json").json
    schemas = document["components"]["schemas"]
    assert schemas["item"]["required"] == ["name", "count"]
    assert schemas["item"]["properties"]["count"] == {"type": "integer", "minimum": 0, "maximum": 255}
    assert schemas["tree"]["properties"]["children"]["items"] == {"$ref": "#/components/schemas/tree"}
    lines = document["paths"]["/lines"]
    assert [(each["name"], each["required"]) for each in lines["get"]["parameters"]] == [
        ("count", True),
        ("then", False),
    ]
    assert lines["post"]["responses"]["200"]["content"] == {
        "text/event-stream": {"schema": {"type": "string"}}
    }


def test_idle_and_trickling_clients_hold_nobody_up_and_are_dropped(site):
    with ExitStack() as stack:
        idlers = [stack.enter_context(site.socket()) for _ in range(500)]
        for each in idlers[::2]:
            each.sendall(b"GET /text HTT")
        assert site.post("/swap", [1, 2]).json == [2, 1]
        assert idlers[0].recv(100).startswith(b"HTTP/1.1 408")


def test_tls_and_a_token(machine):
    machine.run(
        *[
            "openssl",
            "req",
            "-x509",
            "-newkey",
            "ec",
            "-pkeyopt",
            "ec_paramgen_curve:P-256",
            "-nodes",
            "-keyout",
            "key.pem",
            "-out",
            "site.pem",
        ],
        *["-subj", "/CN=test", "-addext", "subjectAltName=IP:127.0.0.1"],
    )
    files = [f"certificate={machine.folder}/site.pem", f"key={machine.folder}/key.pem"]
    site = start_site(machine, SERVING, "one_model", "", "1", "0", "token=s3cret", *files)
    assert site.origin.startswith("https://")
    machine.run("openssl", "x509", "-in", "site.pem", "-signkey", "key.pem", "-days", "-1", "-out", "old.pem")
    expired = ["certificate=old.pem", "key=key.pem"]
    assert "has expired" in machine.run(SERVING, "one_model", "", "1", "0", *expired, status=70).stderr

    def curl(path, *options):
        command = [
            "curl",
            "--silent",
            "--noproxy",
            "*",
            "--cacert",
            "site.pem",
            "--write-out",
            " %{http_code}",
        ]
        return machine.run(*command, *options, site.origin + path).stdout

    assert curl("/?ms=0", "--oauth2-bearer", "s3cret") == '"first" 200'
    assert curl("/?ms=0", "--oauth2-bearer", "s3creT").endswith(" 401")
    assert curl("/openapi.json").endswith(" 401")
    assert curl("/healthz").endswith(" 200")
    assert b"first" not in site.exchange(b"GET /?ms=0 HTTP/1.1\r\n\r\n")

    wrong = machine.run(SERVING, "one_model", "", "1", "0", files[0], "key=site.pem", status=70)
    assert "tls_key holds no private key" in wrong.stderr
    whole = (machine.folder / "site.pem").read_text()
    (machine.folder / "site.pem").write_text(whole + whole[:200])
    assert "damaged certificate" in machine.run(SERVING, "one_model", "", "1", "0", *files, status=70).stderr


@pytest.mark.parametrize(
    ("option", "problem"),
    [
        ("route=predict", "a route begins with '/'"),
        ("route=/-/healthz", "troupe's own"),
        ("host=example.test", "must be an IP address"),
        ("detached", "needs a name"),
        ("name=a b", "an application's name"),
        ("key=missing.pem", "both tls_certificate and tls_key"),
    ],
)
def test_wrong_options_are_refused(machine, option, problem):
    assert problem in machine.run(SERVING, "one_model", "", "1", "0", option, status=70).stderr


def test_a_port_that_is_taken_is_named(machine):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        failed = machine.run(SERVING, "one_model", "", "1", "0", f"port={port}", status=70)
    assert f"cannot listen on 127.0.0.1:{port}: Address already in use" in failed.stderr
