"""Without the cluster's credentials, a connection achieves nothing."""

import json
import os
import random
import shutil
import signal
import socket
import ssl
import stat
import subprocess
from contextlib import ExitStack, suppress

import pytest

import processes
from harness import SANITIZERS, SCENARIOS, TROUPE, WAIT_LIMIT, endpoint, eventually
from lasting import CLUSTER_SCENARIOS, kill
from serving import listed

TLS_ALERT = b"\x15"


@pytest.fixture(params=["links", "streams"])
def port_of(request, cluster):
    """Each of the two ports that a node listens on."""
    return cluster.stream_port_of if request.param == "streams" else lambda node: endpoint(node["address"])


def connect(port):
    return socket.create_connection(port, timeout=WAIT_LIMIT)


def read_until_dropped(connection):
    received = b""
    with suppress(ConnectionError, ssl.SSLError):
        while chunk := connection.recv(4096):
            received += chunk
    return received


def assert_unharmed(cluster):
    assert len(cluster.living_nodes()) == 3
    assert len(cluster.submit("visit_nodes").stdout.splitlines()) == 3


def test_plain_text_is_dropped(cluster, port_of):
    for node in cluster.nodes():
        with connect(port_of(node)) as connection:
            connection.sendall(b"GET /index.html HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert read_until_dropped(connection)[:1] in (b"", TLS_ALERT)
    assert_unharmed(cluster)


def test_a_silent_connection_holds_up_nobody(cluster):
    with connect(endpoint(cluster.head()["address"])):
        assert_unharmed(cluster)


def try_tls(port, credentials):
    """What the node says to a client with that certificate."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    if credentials:
        context.load_cert_chain(credentials)
    with connect(port) as plain, suppress(ConnectionError, ssl.SSLError), context.wrap_socket(plain) as tls:
        return tls.recv(1)
    return b""


def test_strangers_cost_no_memory_and_no_descriptors(cluster, port_of, new_machine):
    other = new_machine("other")
    other.troupe("start")
    head, process = port_of(cluster.head()), cluster.process_of(cluster.head())
    chance = random.Random(1)

    def knock(rounds):
        for _ in range(rounds):
            assert try_tls(head, None) == try_tls(head, other.credentials) == b""
            with connect(head) as connection, suppress(ConnectionError):
                connection.sendall(chance.randbytes(4096))
                read_until_dropped(connection)

    assert try_tls(head, cluster.credentials) != b""
    knock(20)
    memory, descriptors, _ = process.usage()
    knock(200)
    silent = [connect(head) for _ in range(20)]
    for each in silent:
        assert read_until_dropped(each) == b""
    eventually(lambda: process.usage()[1] <= descriptors, "the head to close them all")
    # Keeping only the TLS state of each would take 20 MB. Sanitizers hold on to what is freed.
    assert SANITIZERS or process.usage()[0] - memory < 4 << 20
    assert_unharmed(cluster)


def test_a_teammate_owns_their_jobs_until_their_credentials_are_revoked(cluster, new_machine):
    cluster.troupe("credentials", "issue", "--node", "ada")
    own = cluster.folder / "ada.pem"
    assert stat.S_IMODE(own.stat().st_mode) == 0o600
    assert "exists already" in cluster.troupe("credentials", "issue", "ada", status=1).stderr
    ada, head = new_machine("ada"), cluster.head()
    flags = ["--address", head["address"], "--credentials", own]
    ada.troupe("start", "--join", head["address"], "--credentials", own)
    ada.run(SCENARIOS, "visit_nodes", TROUPE_ADDRESS="auto")
    gate = ada.new_gate()
    job = ada.troupe("submit", *flags, "--detach", CLUSTER_SCENARIOS, "chatter", gate, "0").stdout.strip()
    following = ada.spawn(TROUPE, "logs", *flags, "-f", job)
    cluster.submit("visit_nodes")
    assert [each["owner"] == "ada" for each in listed(cluster, "jobs")] == [True, True, False]
    assert "cluster's own credentials" in ada.troupe("credentials", "issue", "eve", status=1).stderr

    cluster.troupe("credentials", "revoke", "ada")
    eventually(lambda: "has gone" in following.stderr, "her connection to be cut")
    eventually(lambda: len(cluster.living_nodes()) == 3, "her node to be cut off")
    eventually(
        lambda: any("revoked" in each.read_text() for each in ada.home.glob("nodes/*/log")),
        "her node to say why",
    )
    assert all(try_tls(each, own) == b"" for each in cluster.listening_ports())
    cluster.troupe("stop")
    cluster.troupe("start")
    assert "revoked" in ada.troupe("status", *flags, status=1).stderr
    assert [
        each["revoked"]
        for each in json.loads(cluster.troupe("credentials", "list", "--json").stdout)["credentials"]
    ] == [True]
    secret = own.read_text().splitlines()[-2]
    assert not any(secret in each.read_text() for each in cluster.home.glob("nodes/*/log"))


def test_a_teammate_cannot_be_a_node(cluster, new_machine):
    cluster.troupe("credentials", "issue", "ada")
    ada, head, own = new_machine("ada"), cluster.head(), cluster.folder / "ada.pem"
    assert (
        "but not a node"
        in ada.troupe("start", "--join", head["address"], "--credentials", own, status=1).stderr
    )
    # The head refuses too, if the command's own check is passed by.
    ada.home.mkdir(exist_ok=True)
    shutil.copy(own, ada.credentials)
    assert (
        "does not accept"
        in ada.troupe("node", "--listen=127.0.0.1", "--join", head["address"], status=1).stdout
    )
    assert try_tls(cluster.stream_port_of(head), own) == b""


@pytest.mark.parametrize("flags", [[], ["--node"]], ids=["teammate", "node"])
def test_a_revoked_certificate_is_refused_in_the_heads_place(cluster, flags):
    cluster.troupe("credentials", "issue", *flags, "ada")
    cluster.troupe("credentials", "revoke", "ada")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(cluster.folder / "ada.pem")
    with socket.create_server(("127.0.0.1", 0)) as impostor:
        impostor.settimeout(WAIT_LIMIT)
        command = cluster.spawn(TROUPE, "status", "--address", f"127.0.0.1:{impostor.getsockname()[1]}")
        impostor.accept()[0].close()  # It first tries whether anything listens.
        with impostor.accept()[0] as plain, pytest.raises((ssl.SSLError, ConnectionError)):
            context.wrap_socket(plain, server_side=True)
    assert command.wait() == 1
    assert "is not its head" in command.stderr


def test_credentials_are_replaced_under_a_running_job(cluster, new_machine):
    head, far = cluster.head()["address"], new_machine("far")
    for flags in (["ada"], ["--node", "far"]):
        cluster.troupe("credentials", "issue", *flags)
    far.troupe("start", "--join", head, "--credentials", cluster.folder / "far.pem", "--cpus", "1")
    former = [
        cluster.folder / "ada.pem",
        cluster.folder / "far.pem",
        shutil.copy(cluster.credentials, cluster.folder),
    ]
    gate = cluster.new_gate()
    job = cluster.spawn(TROUPE, "submit", CLUSTER_SCENARIOS, "burst", gate, "20")
    gate.wait_for_nodes(4)

    cluster.troupe("credentials", "replace")
    assert all(
        try_tls(port, each) == b""
        for each in former
        for port in cluster.listening_ports() | far.listening_ports()
    )
    gate.release()
    assert (job.wait(), job.stdout) == (0, "20 tasks ran once each\n"), job.stderr
    # A service would start it with its old file.
    far.troupe("stop")
    far.troupe("start", "--join", head, "--credentials", cluster.folder / "far.pem")
    assert "cluster's own credentials" in far.troupe("credentials", "replace", status=1).stderr
    cluster.troupe("stop")
    cluster.troupe("start")
    assert [each["state"] for each in listed(cluster, "jobs")] == ["succeeded"]


@pytest.mark.parametrize("is_replaced", [False, True], ids=["before the change", "after it"])
def test_a_head_that_dies_during_a_replacement_gets_its_nodes_back(machine, new_machine, is_replaced):
    machine.troupe("start", "--nodes", "2", "--cpus", "0")
    head, slow = sorted(machine.nodes(), key=lambda each: not each["head"])
    far = new_machine("far")
    machine.troupe("credentials", "issue", "--node", "far")
    far.troupe("start", "--join", head["address"], "--credentials", machine.folder / "far.pem")
    members, former = set(machine.living_nodes()) - {head["id"]}, far.credentials.read_bytes()
    offered = far.home / "credentials.pem.next"

    os.kill(slow["pid"], signal.SIGSTOP)
    command = machine.spawn(TROUPE, "credentials", "replace")
    eventually(offered.exists, "the offer")
    latter = offered.read_bytes()
    if is_replaced:
        os.kill(slow["pid"], signal.SIGCONT)
        assert (command.wait(), far.credentials.read_bytes()) == (0, latter)
        # The node is put back to where it was before it heard of the change.
        eventually(lambda: not offered.exists(), "the offer to go")
        far.credentials.write_bytes(former)
        offered.write_bytes(latter)
    kill(head)
    os.kill(slow["pid"], signal.SIGCONT)
    command.wait()

    machine.troupe("start", "--cpus", "0")
    eventually(lambda: members <= set(machine.living_nodes()), "the same nodes to come back")
    assert far.credentials.read_bytes() == (latter if is_replaced else former)
    machine.troupe("credentials", "replace")
    issued = json.loads(machine.troupe("credentials", "list", "--json").stdout)["credentials"]
    assert [each["name"] for each in issued if not each["revoked"]] == ["far"]


def test_a_new_file_takes_the_place_of_an_offer_that_was_left(cluster, new_machine):
    far = new_machine("far")
    far.home.mkdir(exist_ok=True)
    offered = shutil.copy(cluster.credentials, far.home / "credentials.pem.next")
    cluster.troupe("credentials", "issue", "--node", "far")
    far.troupe("start", "--join", cluster.head()["address"], "--credentials", cluster.folder / "far.pem")
    assert not offered.exists()

    far.troupe("stop")
    cluster.troupe("credentials", "revoke", "far")
    assert "revoked" in far.troupe("start", "--join", cluster.head()["address"], status=1).stderr


def test_a_flood_of_connections_is_bounded_and_keeps_nobody_out(cluster, port_of):
    process = cluster.process_of(cluster.head())
    before, port = process.usage()[1], port_of(cluster.head())
    with ExitStack() as flood:
        oldest, *_ = (flood.enter_context(connect(port)) for _ in range(400))
        assert read_until_dropped(oldest) == b""
        assert process.usage()[1] < before + 200
        assert try_tls(port, cluster.credentials) != b""
        assert process.usage()[1] < before + 200
    assert_unharmed(cluster)


@pytest.mark.skipif(os.geteuid() != 0, reason="becoming another user takes root")
def test_another_user_cannot_attach(cluster):
    (name, *_) = processes.held_by(cluster.processes(), processes.local_sockets())
    knock = f"import socket; s = socket.socket(socket.AF_UNIX); s.connect('\\0{name[1:]}'); print(s.recv(1))"
    assert (
        subprocess.check_output(["/usr/bin/python3", "-c", knock], user=65534, cwd="/", timeout=WAIT_LIMIT)
        == b"b''\n"
    )
    assert stat.S_IMODE(cluster.home.stat().st_mode) == 0o700


def test_only_their_owner_can_read_the_credentials(cluster):
    assert stat.S_IMODE(cluster.credentials.stat().st_mode) == 0o600
