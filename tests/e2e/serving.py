"""Starts applications, and talks to them as clients do."""

import http.client
import json
import re
import signal
import socket
from dataclasses import dataclass
from urllib.parse import urlsplit

import pytest

from harness import BUILD, WAIT_LIMIT, Machine, eventually

SERVING = BUILD / "tests/serving_scenarios"
UPDATE = BUILD / "tests/serving_update"


@dataclass
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def text(self):
        return self.body.decode()

    @property
    def json(self):
        return json.loads(self.text)


class Site:
    def __init__(self, origin):
        self.origin = origin
        self.host, self.port = urlsplit(origin).hostname, urlsplit(origin).port

    def connection(self):
        return http.client.HTTPConnection(self.host, self.port, timeout=WAIT_LIMIT)

    def socket(self):
        return socket.create_connection((self.host, self.port), WAIT_LIMIT)

    def ask(self, method, path, body=None, **headers):
        connection = self.connection()
        try:
            connection.request(
                method, path, body, {name.replace("_", "-"): text for name, text in headers.items()}
            )
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, **headers):
        return self.ask("GET", path, **headers)

    def post(self, path, document):
        return self.ask("POST", path, json.dumps(document))

    def exchange(self, request):
        """Sends bytes, and returns all that comes until the server closes the connection."""
        with self.socket() as link:
            link.sendall(request)
            return link.makefile("rb").read()

    def is_listening(self):
        try:
            self.socket().close()
        except ConnectionError:
            return False
        return True


def sites_in(output):
    return [Site(line) for line in output.splitlines() if line.startswith("http")]


def start_site(machine, *command):
    """Runs a program that serves until it is ended, and returns its first site."""
    program = machine.spawn(*command)
    eventually(lambda: "serving" in program.stdout or program.process.poll() is not None, "it to serve")
    assert program.process.poll() is None, program.stderr
    site = sites_in(program.stdout)[0]
    site.program = program
    return site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("http"))
    try:
        yield start_site(machine, SERVING, "many_routes")
    finally:
        machine.close()


def listed(machine, what):
    return json.loads(machine.troupe("list", what, "--json").stdout)[what]


class Load:
    """Steady load from wrk, for as long as the block runs."""

    def __init__(self, machine, url, connections=8):
        self.machine = machine
        self.command = ["wrk", "-t1", f"-c{connections}", "-d120s", "--timeout", f"{WAIT_LIMIT}s", url]

    def __enter__(self):
        self.wrk = self.machine.spawn(*self.command)
        self.go_on()
        return self

    def go_on(self):
        """Waits until some more requests have been answered."""

        def answered():
            return listed(self.machine, "applications")[0]["routes"][0]["calls"]

        before = answered()
        eventually(lambda: answered() > before + 50, "more requests")

    def __exit__(self, failure, *_):
        if not failure:
            self.go_on()
        self.wrk.process.send_signal(signal.SIGINT)
        self.wrk.wait()
        assert "requests in" in self.wrk.stdout
        assert "Socket errors" not in self.wrk.stdout
        failed = re.search(r"Non-2xx or 3xx responses: (\d+)", self.wrk.stdout)
        self.failed = int(failed[1]) if failed else 0
