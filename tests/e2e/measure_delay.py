"""Counts the network round trips of calls between two hosts with 1 ms of delay each way. See ./dev delay."""

import json
import sys

from harness import BUILD, eventually

ECHO = """
import socket
with socket.create_server(("", 7000)) as server:
    print("listening", flush=True)
    connection, _ = server.accept()
    while byte := connection.recv(1):
        connection.send(byte)
"""

PING = """
import socket, statistics, sys, timeit
with socket.create_connection((sys.argv[1], 7000)) as connection:
    trips = timeit.repeat(lambda: connection.send(b"x") and connection.recv(1), number=1, repeat=500)
print(statistics.median(trips))
"""

# How many of its own units make up what is counted.
WORKLOADS = {"task_sync": 1, "actor_sync": 1, "dag_models": 1, "dag_chain": 1000, "durable_counter": 1}


def test_measure(network, capsys):
    near, far = network.servers[:2]
    near.troupe("start", "--cpus=0", f"--listen={near.address}")
    far.troupe(
        "start",
        f"--listen={far.address}",
        "--join",
        near.head()["address"],
        "--credentials",
        near.credentials,
    )
    network.switch.delay = 0.001
    echo = far.spawn(sys.executable, "-c", ECHO)
    eventually(lambda: echo.stdout, "the echo to listen")
    trip = float(near.run(sys.executable, "-c", PING, far.address).stdout)

    lines = [f"A bare TCP round trip takes {1000 * trip:.2f} ms"]
    for name, count in WORKLOADS.items():
        output = near.run(BUILD / "bench/troupe_bench", name, TROUPE_ADDRESS="auto").stdout
        figures = [json.loads(each) for each in output.splitlines()]
        assert figures
        lines += [
            f"{name} {each.get('variant', '')}: {count / each['value'] / trip:.2f} round trips"
            for each in figures
        ]
    with capsys.disabled():
        print("", *lines, sep="\n")
