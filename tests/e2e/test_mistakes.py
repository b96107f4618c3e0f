"""What a newcomer is likely to get wrong. Each message says what to do about it."""

import os
import signal
import socket

import pytest

from harness import BUILD, EXAMPLES, FAILED, eventually

MISTAKES = BUILD / "tests/mistakes"


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        ("no_init", "begin main with `auto cluster = troupe::init(argc, argv);`"),
        ("ref_after_shutdown", "wait for its result before the cluster is destroyed"),
        ("ref_of_an_earlier_cluster", "make it again after init"),
        ("misspelt_pass", "there is no pass 'fold_constant' to disable; the passes are "),
    ],
)
def test_a_mistake_in_a_program(machine, mistake, advice):
    assert advice in machine.run(MISTAKES, mistake, status=1).stderr


def test_no_cluster(machine):
    program = EXAMPLES / "primes"
    assert "run `troupe start` first" in machine.troupe("submit", program, status=1).stderr
    assert "run `troupe start` first" in machine.run(program, status=FAILED, TROUPE_ADDRESS="auto").stderr


def test_a_stale_cluster(machine):
    machine.troupe("start")
    head = machine.head()
    os.kill(head["pid"], signal.SIGKILL)
    eventually(lambda: not machine.processes(), "the head to end")
    assert "`troupe start`" in machine.troupe("status", status=1).stderr
    advice = machine.troupe("status", "--address", head["address"], status=1).stderr
    assert "`troupe status` on the head's machine" in advice
    machine.troupe("start")
    assert machine.troupe("submit", EXAMPLES / "primes").stdout == "78498 primes\n"


def test_a_port_in_use(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        message = machine.troupe("start", "--listen", address, status=1).stderr
    assert address in message
    assert "Choose another with --listen" in message


@pytest.mark.parametrize("line", ["submit build/app", "submit main.py", "graph convert edges.csv graph"])
def test_a_wrong_path(cluster, line):
    advice = f"no such file or folder in {cluster.folder}. Give the path from there"
    assert advice in cluster.troupe(*line.split(), status=1).stderr
