"""Clusters of several hosts, started over ssh."""

import json
import shutil
from pathlib import Path

import pytest

from harness import EXAMPLES, SCENARIOS, TROUPE, WAIT_LIMIT, eventually
from hosts import OWN_DISK
from lasting import Steady, Witness
from serving import listed


def await_all_alive(network):
    wanted = {each.name: "alive" for each in network.servers}
    eventually(lambda: network.states() == wanted, "every host to be alive")
    assert len(network.laptop.submit("visit_nodes").stdout.splitlines()) == len(network.servers)


@pytest.mark.parametrize(("delay", "loss"), [(0, 0), (0.02, 0.01)])
def test_up_runs_the_examples_and_down_leaves_nothing(network, cora, delay, loss):
    network.switch.delay, network.switch.loss = delay, loss
    laptop, slow = network.laptop, {"wait_limit": 6 * WAIT_LIMIT}
    assert "4 of 4 hosts are up" in network.up().stdout
    assert "9" in laptop.troupe("submit", EXAMPLES / "two_models", **slow).stdout

    laptop.troupe("graph", "convert", cora / "graph.csv.xz", "work/cora")
    epochs = laptop.troupe("submit", "--working-dir", "work", EXAMPLES / "cora_epochs", "cora", **slow)
    assert epochs.stdout.count("2708 rows of 50 features") == 2

    job = laptop.troupe("submit", "--detach", EXAMPLES / "serve_models", **slow).stdout.strip()
    url = eventually(lambda: laptop.troupe("logs", job).stdout.strip(), "its address")
    (node,) = (each["node"] for each in listed(laptop, "jobs") if each["id"] == job)
    (serving,) = (each for each in network.servers if network.node_on(each) == node)
    assert serving.run("curl", "-sS", "--noproxy", "*", "-d", "[1, 2, 3]", url).stdout == "9"
    assert {each["state"] for each in laptop.nodes()} == {"alive"}

    laptop.troupe("down", "cluster.toml", **slow)
    for each in network.hosts:
        assert not each.processes()
        assert not each.home.exists()


def test_the_libraries_of_a_wheel_go_up_and_down_with_its_command(network):
    laptop, hosts = network.laptop, network.servers[:2]
    for folder in ("troupe.scripts", "troupe.libs/graphviz"):
        (laptop.folder / folder).mkdir(parents=True)
    (laptop.folder / "troupe.libs/graphviz/plugin.so").write_text("carried")
    for module in (Path(TROUPE).parents[1] / "lib/troupe").glob("libtroupe_tables_*.so"):
        shutil.copy(module, laptop.folder / "troupe.libs")
    command = shutil.copy(TROUPE, laptop.folder / "troupe.scripts")
    laptop.run(command, "up", network.describe(hosts, ""), wait_limit=4 * WAIT_LIMIT)
    assert [(each.home / "troupe.libs/graphviz/plugin.so").read_text() for each in hosts] == ["carried"] * 2
    laptop.troupe("down", "cluster.toml")
    assert not any(each.home.exists() for each in hosts)


def test_up_again_adds_and_repairs_and_reports_on_each_host(network):
    head, second, third, fourth = network.servers
    network.up([head, second])
    work = Steady(network.laptop)
    network.up([head, second, third])
    third.node_processes()[0].kill()
    network.switch.cut_pairs = {frozenset((network.laptop.address, fourth.address))}
    report = dict(line.split(": ", 1) for line in network.up(status=1).stdout.splitlines()[:-1])
    assert report.pop(fourth.address).startswith("failed: ssh")
    assert report == {
        head.address: "was running already, as the head",
        second.address: "was running already",
        third.address: "started 1 node",
    }

    network.switch.cut_pairs = set()
    head.node_processes()[0].kill()
    work.go_on()
    assert "4 of 4" in network.up().stdout
    work.finish()
    await_all_alive(network)
    for each in network.servers:
        assert (each.credentials.stat().st_mode & 0o777) == 0o600
        assert not any("PRIVATE" in " ".join(process.command()) for process in each.processes())


def test_a_cut_off_node_is_fenced_and_starts_anew(network):
    # A program runs on the first to have joined.
    network.up(network.servers[:-1])
    network.up()
    last = network.servers[-1]
    first_id = network.node_on(last)
    witness = Witness(network.laptop, first_id)

    network.switch.cut_off = {last.address}
    witness.require_one_at_a_time()
    network.switch.cut_off = set()
    await_all_alive(network)
    assert network.node_on(last) != first_id


def test_a_cut_off_head_condemns_nobody(network):
    network.up()
    members = {network.node_on(each) for each in network.servers[1:]}
    work = Steady(network.laptop)
    network.switch.cut_off = {network.servers[0].address}
    head = network.servers[0]
    eventually(
        lambda: [each["state"] for each in head.nodes()].count("lost") == 3, "the head to lose the others"
    )
    work.go_on(steps=300)
    network.switch.cut_off = set()
    await_all_alive(network)
    assert members < network.laptop.living_nodes()
    work.finish()


def test_nodes_that_were_replaced_count_as_ended_for_the_next_head_too(network):
    head, *members, absent = network.servers
    network.up()
    network.switch.cut_off = {head.address}
    eventually(
        lambda: [each["state"] for each in head.nodes()].count("lost") == 3, "a head without a majority"
    )
    for each in network.servers:
        each.node_processes()[0].kill()
    network.switch.cut_off = {absent.address}
    for _ in range(2):
        network.up([head, *members])
        for each in (head, *members):
            each.node_processes()[0].kill()
    network.up([head, *members])
    # After a slow start, an earlier head has given it up, and this one has never heard of it.
    eventually(
        lambda: (states := network.states()) and states.get(absent.name, "dead") == "dead",
        "the one that stays away to be given up",
    )


def test_of_two_nodes_that_cannot_reach_each_other_one_starts_anew(network):
    network.up()
    before = network.laptop.living_nodes()
    network.switch.cut_pairs = {frozenset(each.address for each in network.servers[2:])}
    eventually(lambda: len(network.laptop.living_nodes()) == 3, "one of them to be expelled")
    network.switch.cut_pairs = set()
    await_all_alive(network)
    assert len(before & network.laptop.living_nodes()) == 3


def test_down_leaves_a_host_of_another_cluster_alone(network):
    head, second, *_, stranger = network.servers
    network.up([head, second])
    stranger.troupe("start")
    report = network.laptop.troupe("down", network.describe([head, second, stranger]), status=1).stdout
    assert f"{stranger.address}: failed: it belongs to another cluster" in report
    assert len(stranger.living_nodes()) == 1
    network.laptop.troupe("down", network.describe([head, second]))
    assert not any(each.home.exists() for each in (head, second, network.laptop))


def test_hosts_may_share_their_home(network):
    shared = network.laptop.folder / "nfs"
    extra = f'home = {json.dumps(str(shared))}\nlocal = "{OWN_DISK}/troupe"'
    network.up(extra=extra)
    assert network.up(extra=extra).stdout.count("was running already") == 4
    await_all_alive(network)
    assert {each.name for each in shared.iterdir()} == {
        "bin",
        "cluster.json",
        "credentials.pem",
        "authority.pem",
        "head.pem",
        "troupe.libs",
    }
    variables = {"TROUPE_HOME": str(shared), "TROUPE_LOCAL": f"{OWN_DISK}/troupe", "TROUPE_ADDRESS": "auto"}
    assert len(network.servers[2].run(SCENARIOS, "visit_nodes", **variables).stdout.splitlines()) == 4
    network.laptop.troupe("down", "cluster.toml")
    assert not shared.exists()
    assert all(each.run("ls", OWN_DISK).stdout == "" for each in network.servers)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("", "lists no hosts"),
        ("hosts = [a]", "hosts.toml:1"),
        ('hosts = ["a"]\ncpu = 2', "hosts.toml:2: there is no key 'cpu'"),
        ('hosts = ["a", "a"]', "a is listed twice"),
        ('hosts = ["-oProxyCommand=x"]', "needs a name as ssh takes it"),
        ('hosts = ["a"]\nstore_bytes = "much"', "store_bytes must be a size"),
        ('[[hosts]]\nname = "a"\nnodes = 0', "hosts.toml:3: nodes must be a whole number"),
        ('version = 2\nhosts = ["a"]', "format version 2"),
    ],
)
def test_a_wrong_file_is_refused_before_any_host_is_tried(machine, text, complaint):
    (machine.folder / "hosts.toml").write_text(text)
    assert complaint in machine.troupe("up", "hosts.toml", status=1, PATH="").stderr
