"""`troupe start` gives the cluster that was asked for, and `status` describes it."""

import signal
import socket

import pytest

from harness import FAILED, SCENARIOS, TROUPE, endpoint, eventually


def test_every_node_is_a_process_that_takes_work_as_soon_as_start_returns(cluster):
    visited = [line.split()[0] for line in cluster.submit("visit_nodes").stdout.splitlines()]
    nodes = cluster.nodes()
    assert sorted(visited) == sorted(node["id"] for node in nodes)
    assert [node["alive"] for node in nodes] == [True] * 3
    assert sorted(node["head"] for node in nodes) == [False, False, True]
    for key in ("id", "address", "pid"):
        assert len({node[key] for node in nodes}) == 3
    assert {node["pid"] for node in nodes} <= {process.pid for process in cluster.processes()}


def test_status_lists_every_node_without_colour_in_a_pipe(cluster):
    text = cluster.troupe("status").stdout
    assert all(node["address"] in text for node in cluster.nodes())
    assert "\x1b" not in text


def test_the_default_is_one_node(machine):
    machine.troupe("start")
    assert len(machine.nodes()) == 1


def test_cpus_are_per_node(machine):
    machine.troupe("start", "--nodes", "2", "--cpus", "5")
    assert [line.split()[1] for line in machine.submit("visit_nodes").stdout.splitlines()] == ["5", "5"]


def test_tasks_can_use_the_declared_resources_and_no_more(machine):
    machine.troupe("start", "--resource", "licence=2", "--resource", "disk=0.5")
    ran = f"result: {machine.head()['id']}\n"
    assert machine.submit("use_resource", "licence", "2").stdout == ran
    assert machine.submit("use_resource", "disk", "0.5").stdout == ran
    assert "licence" in machine.submit("use_resource", "licence", "3", status=FAILED).stderr


def test_an_object_larger_than_the_store_is_refused(machine):
    machine.troupe("start", "--store-bytes", "16MiB")
    assert "store" in machine.submit("put_bytes", str(32 << 20), status=FAILED).stderr
    assert machine.submit("put_bytes", str(8 << 20)).stdout == f"{8 << 20}\n"


def test_only_the_nodes_listen_and_only_on_loopback(cluster):
    for node in cluster.nodes():
        assert endpoint(node["address"]) in cluster.ports_of(node)
        assert len(cluster.ports_of(node)) == 2
    assert len(cluster.listening_ports()) == 6
    assert {host for host, _ in cluster.listening_ports()} == {"127.0.0.1"}


def test_listen_sets_the_host_of_every_node_and_the_port_of_the_head(machine):
    with socket.create_server(("127.0.0.2", 0)) as probe:
        address = f"127.0.0.2:{probe.getsockname()[1]}"
    machine.troupe("start", "--nodes", "2", "--listen", address)
    assert machine.head()["address"] == address
    assert {host for host, _ in machine.listening_ports()} == {"127.0.0.2"}
    assert len(machine.submit("visit_nodes").stdout.splitlines()) == 2


def test_a_port_in_use_is_named_and_nothing_is_left_running(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = str(taken.getsockname()[1])
        assert (
            port in machine.troupe("start", "--nodes", "2", "--listen", f"127.0.0.1:{port}", status=1).stderr
        )
    eventually(lambda: not machine.processes(), "the nodes to end")


def test_a_second_start_leaves_the_running_cluster_alone(cluster):
    before = cluster.living_nodes()
    assert "running" in cluster.troupe("start", status=1).stderr
    assert cluster.living_nodes() == before


@pytest.mark.parametrize("ending", ["stop", "ctrl-c", "sigterm"])
def test_foreground_lasts_as_long_as_its_cluster(machine, ending):
    start = machine.spawn(TROUPE, "start", "--nodes", "2", "--foreground")
    eventually(lambda: machine.spawn(TROUPE, "status").wait() == 0, "the head")
    eventually(lambda: len(machine.living_nodes()) == 2, "both nodes")
    assert start.process.poll() is None

    if ending == "stop":
        machine.troupe("stop")
    elif ending == "ctrl-c":
        start.press_ctrl_c()
    else:
        start.process.send_signal(signal.SIGTERM)
    assert start.wait() == 0
    eventually(lambda: not machine.processes(), "the nodes to end")


def test_clusters_with_different_homes_run_side_by_side(cluster, new_machine):
    other = new_machine("other")
    other.troupe("start")
    assert not other.living_nodes() & cluster.living_nodes()
    other.troupe("stop")
    assert len(cluster.run(SCENARIOS, "visit_nodes", TROUPE_ADDRESS="auto").stdout.splitlines()) == 3
