"""Without the cluster's credentials, a connection achieves nothing."""

import socket
import ssl
import stat
from contextlib import suppress

from harness import PATIENCE, endpoint

TLS_ALERT = b"\x15"


def connect(node):
    return socket.create_connection(endpoint(node["address"]), timeout=PATIENCE)


def read_until_dropped(connection):
    received = b""
    with suppress(ConnectionError, ssl.SSLError):
        while chunk := connection.recv(4096):
            received += chunk
    return received


def assert_unharmed(cluster):
    assert len(cluster.living_nodes()) == 3
    assert len(cluster.submit("visit_nodes").stdout.splitlines()) == 3


def test_plain_text_is_dropped(cluster):
    for node in cluster.nodes():
        with connect(node) as connection:
            connection.sendall(b"GET /index.html HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert read_until_dropped(connection)[:1] in (b"", TLS_ALERT)
    assert_unharmed(cluster)


def test_tls_without_a_certificate_is_dropped(cluster):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    for node in cluster.nodes():
        received = b""
        # The refusal comes during the handshake in TLS 1.2, and after it in 1.3.
        with (
            connect(node) as plain,
            suppress(ConnectionError, ssl.SSLError),
            context.wrap_socket(plain) as tls,
        ):
            received = read_until_dropped(tls)
        assert received == b""
    assert_unharmed(cluster)


def test_a_silent_connection_holds_up_nobody(cluster):
    with connect(cluster.head()):
        assert_unharmed(cluster)


def test_only_their_owner_can_read_the_credentials(cluster):
    assert stat.S_IMODE(cluster.credentials.stat().st_mode) == 0o600
