"""Objects survive a full store and, where they can be computed again, a lost node."""

import json
import os
import signal
import socket
from pathlib import Path

import processes
from harness import FAILED, OBJECT_SCENARIOS, TROUPE, eventually

MIB = 1 << 20


def disk_bytes(node):
    """What the node's spill file, which has no name, takes on the disk."""
    total = 0
    for descriptor in Path(f"/proc/{node['pid']}/fd").iterdir():
        try:
            if "troupe-spill" in str(descriptor.readlink()):
                total += descriptor.stat().st_blocks * 512
        except FileNotFoundError:
            continue
    return total


def test_a_lost_result_is_computed_again_and_a_lost_put_is_not(cluster):
    gate, victim = cluster.new_gate(), cluster.nodes()[-1]
    job = cluster.spawn(TROUPE, "submit", OBJECT_SCENARIOS, "lose_objects", gate, victim["id"])
    gate.wait_for_nodes(1)
    eventually(
        lambda: 5 * MIB <= cluster.nodes()[-1]["store_used_bytes"] < 6 * MIB, "only the five held objects"
    )
    os.kill(victim["pid"], signal.SIGKILL)
    gate.release()
    assert job.wait() == 0
    *computed, without_retries, put = job.stdout.splitlines()
    assert computed == ["intact from 20", "result: intact from 40", "result: intact from 51"]
    assert without_retries.startswith("object_lost_error: ")
    assert put.startswith("object_lost_error: ")
    assert victim["id"] in put


def test_2_gb_pass_through_a_store_of_256_mb_and_leave_nothing(machine):
    machine.troupe("start", "--nodes", "2", "--store-bytes", "256MB")
    held, dropped = machine.new_gate(), machine.new_gate()
    job = machine.spawn(TROUPE, "submit", OBJECT_SCENARIOS, "overfill", held, dropped, "128", "16")
    held.wait_for_nodes(1)
    assert sum(map(disk_bytes, machine.nodes())) >= (2048 - 256) * MIB
    objects = json.loads(machine.troupe("list", "objects", "--json").stdout)["objects"]
    assert len(objects) == 128
    assert {each["place"] for each in objects} == {"memory", "disk"}
    held.release()

    # A busy disk may take minutes for all 2 GB, so each object has a deadline of its own.
    for read in range(128):
        eventually(lambda read=read: job.process.poll() or job.stdout.count("\n") > read, f"object {read}")
        assert job.process.poll() is None, job.stderr
    dropped.wait_for_nodes(1)
    left = ("store_used_bytes", "spilled_bytes")
    eventually(
        lambda: not any(disk_bytes(node) or any(map(node.get, left)) for node in machine.nodes()),
        "empty stores",
    )
    dropped.release()
    assert job.wait() == 0
    assert job.stdout.splitlines() == [f"intact from {i}" for i in range(128)]


def test_a_store_that_cannot_spill_says_why(machine):
    (machine.folder / "file").touch()
    machine.troupe("start", "--store-bytes", "4MB", "--spill-dir", "file/spill")
    gate = machine.new_gate()
    complaint = machine.troupe(
        "submit", OBJECT_SCENARIOS, "overfill", gate, gate, "8", "1", status=FAILED
    ).stderr
    assert "no room" in complaint
    assert f"cannot spill to {machine.folder}/file/spill" in complaint


def streams_of(cluster):
    return sum(each.thread_names().count("troupe-bulk") for each in map(cluster.process_of, cluster.nodes()))


def test_large_objects_take_streams_that_close_when_idle_and_open_again(cluster):
    nodes = cluster.living_nodes()
    for _ in range(2):
        job = cluster.spawn(TROUPE, "submit", OBJECT_SCENARIOS, "broadcast", "64")
        eventually(lambda: streams_of(cluster) >= 4, "both ends of a stream in each direction")
        assert job.wait() == 0
        # A pause interrupts the streams' waits, and must break nothing.
        for process in map(cluster.process_of, cluster.nodes()):
            process.kill(signal.SIGSTOP)
            eventually(lambda pid=process.pid: processes.stat(pid)[0] == "T", "the node to pause")
            process.kill(signal.SIGCONT)
        eventually(lambda: streams_of(cluster) == 0, "the streams to close")
    assert cluster.living_nodes() == nodes
    assert not any("stream of objects" in each.read_text() for each in cluster.home.glob("nodes/*/log"))


def test_large_objects_arrive_when_strangers_fill_the_ports_of_the_streams(cluster):
    ports = [cluster.stream_port_of(node) for node in cluster.nodes()]
    strangers = [socket.create_connection(port) for port in ports for _ in range(120)]
    cluster.troupe("submit", OBJECT_SCENARIOS, "broadcast", "16")
    assert streams_of(cluster) < len(strangers)
    assert len(cluster.living_nodes()) == 3
    for each in strangers:
        each.close()


def test_readers_of_one_object_fetch_it_from_each_other(machine):
    machine.troupe("start", "--nodes", "7", "--cpus", "1")
    copies_sent = [
        int(line) for line in machine.troupe("submit", OBJECT_SCENARIOS, "broadcast", "16").stdout.split()
    ]
    assert sum(copies_sent) == 6
    assert copies_sent[0] < 6


def test_readers_of_large_results_run_before_more_are_made(machine):
    machine.troupe("start", "--cpus", "2", "--store-bytes", "100MB")
    assert machine.troupe("submit", OBJECT_SCENARIOS, "produce_and_consume").stdout == "0\n"
