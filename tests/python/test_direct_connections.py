"""Processes of two nodes that talk often get a connection of their own, and behave as they did without it."""

import os
import signal
import socket
import struct
import sys
import textwrap
from collections import defaultdict
from contextlib import suppress

import pytest

from harness import WAIT_LIMIT, eventually

SO_RCVBUFFORCE = 33
IPV4_PACKETS = 0x0800

PRELUDE = """
import os, sys, time, troupe

def connections():
    own = {os.readlink(each) for each in os.scandir("/proc/self/fd") if os.path.exists(each)}
    return sum(f"socket:[{row.split()[9]}]" in own for row in open("/proc/net/tcp"))

@troupe.remote
class Log:
    def __init__(self):
        self.seen = []
    def add(self, number, padding=b""):
        self.seen.append(number)
        return len(self.seen)
    def is_whole(self):
        return self.seen == list(range(len(self.seen)))
    def pid(self):
        return os.getpid()
    def die(self):
        os.kill(os.getpid(), 9)

def connected(log):
    while not connections():
        troupe.get(log.pid.remote())
    for _ in range(50):
        troupe.get(log.pid.remote())
    return log

def tell(*words):
    print(*words, flush=True)

def await_file(name):
    while not os.path.exists(name):
        time.sleep(0.01)
"""


@pytest.fixture
def far(machine, new_machine):
    """A teammate's node, which has all the CPUs."""
    machine.troupe("start", "--cpus", "0")
    machine.troupe("credentials", "issue", "--node", "ada")
    other = new_machine("far")
    other.troupe(
        "start",
        "--cpus",
        "2",
        "--join",
        machine.head()["address"],
        "--credentials",
        machine.folder / "ada.pem",
    )
    return other


def start(machine, text):
    return machine.spawn(sys.executable, "-c", PRELUDE + textwrap.dedent(text), TROUPE_ADDRESS="auto")


def output_of(job):
    assert job.wait() == 0, job.stderr
    return job.stdout


def test_calls_go_on_while_both_nodes_are_frozen(machine, far):
    job = start(
        machine,
        """
        log = connected(Log.remote())
        tell("connected")
        await_file("frozen")
        tell([troupe.get(log.add.remote(each)) for each in range(100)][-1])
        await_file("thawed")
        """,
    )
    eventually(lambda: job.stdout == "connected\n", "a connection")
    nodes = [node["pid"] for node in machine.nodes()]
    try:
        for pid in nodes:
            os.kill(pid, signal.SIGSTOP)
        (job.folder / "frozen").touch()
        eventually(lambda: job.stdout == "connected\n100\n", "the answers")
    finally:
        for pid in nodes:
            os.kill(pid, signal.SIGCONT)
    (job.folder / "thawed").touch()
    output_of(job)


def test_order_holds_when_a_connection_is_made_broken_or_outgrown(machine, far):
    job = start(
        machine,
        """
        import socket
        def break_connections():
            inodes = {f"socket:[{row.split()[9]}]" for row in open("/proc/net/tcp")}
            for each in os.scandir("/proc/self/fd"):
                if os.path.exists(each) and os.readlink(each) in inodes:
                    with socket.socket(fileno=os.dup(int(each.name))) as own:
                        own.shutdown(socket.SHUT_RDWR)

        for disturb in break_connections, lambda: None:
            log, answers = Log.remote(), []
            while not connections():
                answers += [log.add.remote(len(answers) + each) for each in range(100)]
                troupe.wait(answers[-100:])
            answers += [log.add.remote(len(answers) + each) for each in range(3000)]
            disturb()
            answers += [log.add.remote(len(answers) + each, bytes(90_000)) for each in range(300)]
            tell(troupe.get(answers) == list(range(1, len(answers) + 1)), troupe.get(log.is_whole.remote()))
            troupe.kill(log)
            while connections():
                time.sleep(0.01)
        """,
    )
    assert output_of(job) == "True True\n" * 2


def test_a_killed_actors_last_replies_arrive_and_no_call_runs_twice(machine, far):
    job = start(
        machine,
        """
        log = connected(Log.options(max_restarts=1).remote())
        before = [log.add.remote(each) for each in range(500)]
        fatal = log.die.remote()
        after = [log.add.remote(each) for each in range(500)]
        tell(troupe.get(before) == troupe.get(after) == list(range(1, 501)))
        try:
            troupe.get(fatal)
        except troupe.exceptions.RayActorError as death:
            tell("signal 9" in str(death))
        """,
    )
    assert output_of(job) == "True\nTrue\n"


def test_revoking_a_node_cuts_its_workers_connections(machine, far):
    job = start(
        machine,
        """
        log = connected(Log.remote())
        tell("connected")
        try:
            while True:
                troupe.get(log.pid.remote())
        except troupe.exceptions.RayActorError:
            tell(connections())
        """,
    )
    eventually(lambda: job.stdout == "connected\n", "a connection")
    # A frozen node cannot end its workers, which therefore go on answering.
    (frozen,) = (node["pid"] for node in machine.nodes() if not node["head"])
    os.kill(frozen, signal.SIGSTOP)
    try:
        machine.troupe("credentials", "revoke", "ada")
        assert output_of(job) == "connected\n0\n"
    finally:
        os.kill(frozen, signal.SIGCONT)


def answer_to(port, greeting):
    with socket.create_connection(port, timeout=WAIT_LIMIT) as connection, suppress(ConnectionError):
        connection.sendall(greeting)
        return connection.recv(1)
    return b""


def test_a_guessed_ticket_gets_no_answer(machine, far):
    for node in machine.nodes():
        port = (machine if node["head"] else far).stream_port_of(node)
        assert answer_to(port, bytes(1) + os.urandom(15) + b"\x16\x03\x01") == b""
    assert output_of(start(machine, "connected(Log.remote())")) == ""


def streams_sent_to(ports, capture):
    """The bytes that each connection sent to one of the ports, from the packets that have been captured."""
    segments = defaultdict(dict)
    with suppress(BlockingIOError):
        while packet := capture.recv(1 << 17, socket.MSG_DONTWAIT):
            tcp = packet[4 * (packet[0] & 15) :]
            if packet[9] == socket.IPPROTO_TCP:
                source, target, position = struct.unpack_from("!HHI", tcp)
                if target in ports and (body := tcp[4 * (tcp[12] >> 4) :]):
                    segments[source, target][position] = body
    return [(target, b"".join(each.values())) for (_, target), each in segments.items()]


@pytest.mark.skipif(os.geteuid() != 0, reason="capturing packets needs root")
def test_a_replayed_connection_gets_no_answer_and_runs_no_call(machine, far):
    ports = [(machine if node["head"] else far).stream_port_of(node) for node in machine.nodes()]
    with socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM) as capture:
        capture.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
        capture.bind(("lo", IPV4_PACKETS))
        job = start(
            machine,
            """
            log = connected(Log.remote())
            tell(troupe.get(log.add.remote(0)))
            await_file("replayed")
            tell(troupe.get(log.add.remote(1)))
            """,
        )
        eventually(lambda: job.stdout == "1\n", "a call on the connection")
        streams = streams_sent_to({number for _, number in ports}, capture)
    # A ticket of 16 bytes, and then a TLS handshake.
    direct = [(number, sent) for number, sent in streams if sent[0] == 0 and sent[16:18] == b"\x16\x03"]
    assert direct
    for number, sent in direct:
        assert answer_to(next(each for each in ports if each[1] == number), sent) == b""
    (job.folder / "replayed").touch()
    assert output_of(job) == "1\n2\n"


def test_connections_are_closed_when_idle(machine, far):
    job = start(
        machine,
        """
        logs = [Log.remote() for _ in range(3)]
        while connections() < 3:
            troupe.get([each.pid.remote() for each in logs])
        tell("connected")
        while connections():
            time.sleep(0.1)
        tell(troupe.get(logs[0].add.remote(0)))
        """,
    )
    assert output_of(job) == "connected\n1\n"
