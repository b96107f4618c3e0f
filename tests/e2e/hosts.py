"""Hosts with a network, a name, processes and an sshd of their own, on a network that can be made to fail."""

import ctypes
import fcntl
import heapq
import itertools
import json
import os
import random
import select
import socket
import struct
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

from harness import WAIT_LIMIT, Machine, eventually

TUNSETIFF = 0x400454CA
IFF_TUN_WITHOUT_HEADER = 0x1001
CLONE_NEWNET = 0x40000000
MTU = 9000
OWN_DISK = "/run/disk"  # Each host has its own. They share all that is outside /run.


class Switch:
    """Carries packets between the hosts' TUN devices. It needs no kernel support for delay and loss."""

    def __init__(self):
        self.delay = 0.0
        self.loss = 0.0
        self.cut_off = set()  # These addresses reach each other, and none of the rest.
        self.cut_pairs = set()
        self.wires = {}
        self.is_closed = False
        self.thread = threading.Thread(target=self.carry, daemon=True)

    def carry(self):
        chance, order, under_way = random.Random(0), itertools.count(), []
        while not self.is_closed:
            wait = max(0, under_way[0][0] - time.monotonic()) if under_way else 0.1
            for wire in select.select(list(self.wires.values()), [], [], wait)[0]:
                with suppress(BlockingIOError):
                    while packet := os.read(wire, MTU):
                        if self.lets_through(packet) and chance.random() >= self.loss:
                            heapq.heappush(under_way, (time.monotonic() + self.delay, next(order), packet))
            while under_way and under_way[0][0] <= time.monotonic():
                packet = heapq.heappop(under_way)[2]
                os.write(self.wires[socket.inet_ntoa(packet[16:20])], packet)

    def lets_through(self, packet):
        sender, receiver = socket.inet_ntoa(packet[12:16]), socket.inet_ntoa(packet[16:20])
        is_split = (sender in self.cut_off) != (receiver in self.cut_off)
        is_ipv4 = packet[0] >> 4 == 4
        return (
            is_ipv4
            and receiver in self.wires
            and not is_split
            and frozenset((sender, receiver)) not in self.cut_pairs
        )

    def close(self):
        self.is_closed = True
        if self.thread.is_alive():
            self.thread.join()
        for wire in self.wires.values():
            os.close(wire)


def open_wire(pid):
    """Call this on a thread of its own, which stays in that process's network."""
    with Path(f"/proc/{pid}/ns/net").open() as network:
        assert ctypes.CDLL(None).setns(network.fileno(), CLONE_NEWNET) == 0
    wire = os.open("/dev/net/tun", os.O_RDWR | os.O_NONBLOCK)
    fcntl.ioctl(wire, TUNSETIFF, struct.pack("16sH22x", b"wire", IFF_TUN_WITHOUT_HEADER))
    return wire


class Host(Machine):
    """Its first process is its sshd, and all the others end with that one."""

    def __init__(self, folder, number, key):
        folder.mkdir()
        super().__init__(folder)
        self.name, self.address = f"host{number}", f"10.0.0.{number}"
        variables = {name: value for name, value in os.environ.items() if name.endswith("SAN_OPTIONS")}
        variables["TROUPE_HOME"] = self.home
        settings = {
            "HostKey": key,
            "AuthorizedKeysFile": f"{key}.pub",
            "StrictModes": "no",
            "PermitRootLogin": "yes",
            "PidFile": "none",
            "SetEnv": " ".join(f'"{name}={value}"' for name, value in variables.items()),
        }
        (folder / "sshd_config").write_text("".join(f"{name} {value}\n" for name, value in settings.items()))
        boot = (
            f"hostname {self.name}; mount -t tmpfs none /run; mkdir /run/sshd {OWN_DISK}; "
            "exec /usr/sbin/sshd -D -e -f sshd_config 2>sshd.log"
        )
        isolation = ["--net", "--uts", "--pid", "--mount-proc", "--kill-child"]
        # The time limit is for a test that is killed before it can close it.
        self.keeper = subprocess.Popen(
            ["timeout", "-sKILL", "2h", "unshare", *isolation, "sh", "-ec", boot],
            cwd=folder,
            start_new_session=True,
        )
        eventually(
            lambda: (folder / "sshd.log").exists() and "listening" in (folder / "sshd.log").read_text(),
            "sshd",
        )
        self.pid = self.keeper.pid
        while children := Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text():
            self.pid = int(children)

    def plug_into(self, switch):
        with ThreadPoolExecutor(1) as thread:
            switch.wires[self.address] = thread.submit(open_wire, self.pid).result()
        self.run(
            "sh",
            "-ec",
            f"ip link set lo up; ip address add {self.address}/24 dev wire; ip link set wire mtu {MTU} up",
        )

    def inside(self, folder):
        return ["nsenter", f"--target={self.pid}", "--net", "--uts", "--pid", "--mount", "env", "-C", folder]

    def run(self, *command, **options):
        return super().run(*self.inside(self.folder), *command, **options)

    def spawn(self, *command, **variables):
        return super().spawn(*self.inside(self.folder), *command, **variables)

    def node_processes(self):
        return [each for each in self.processes() if each.command()[:2] == ["troupe", "node"]]

    def close(self):
        os.killpg(self.keeper.pid, 9)
        self.keeper.wait(WAIT_LIMIT)
        super().close()


class Network:
    """`servers` are for the cluster, and `laptop` is no node."""

    def __init__(self, folder, servers=4):
        if os.geteuid() != 0 or not Path("/dev/net/tun").exists():
            must_run = os.geteuid() == 0 and os.environ.get("CI")
            (pytest.fail if must_run else pytest.skip)("hosts in namespaces take root and /dev/net/tun")
        self.key = folder / "key"
        subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key], check=True)
        self.switch = Switch()
        self.hosts = []
        try:
            for number in range(1, servers + 2):
                self.hosts.append(Host(folder / f"host {number}", number, self.key))
                self.hosts[-1].plug_into(self.switch)
        except BaseException:
            self.close()
            raise
        self.switch.thread.start()
        *self.servers, self.laptop = self.hosts

    def describe(self, hosts=None, extra=""):
        ssh = [
            "-F/dev/null",
            f"-i{self.key}",
            "-oStrictHostKeyChecking=no",
            "-oUserKnownHostsFile=/dev/null",
            "-oLogLevel=ERROR",
        ]
        addresses = [each.address for each in hosts or self.servers]
        (self.laptop.folder / "cluster.toml").write_text(
            f"hosts = {json.dumps(addresses)}\nssh = {json.dumps(ssh)}\ncpus = 1\n{extra}"
        )
        return "cluster.toml"

    def up(self, hosts=None, extra="", **options):
        return self.laptop.troupe("up", self.describe(hosts, extra), wait_limit=4 * WAIT_LIMIT, **options)

    def states(self):
        """Of the latest node of each host, and of none while the head is away."""
        with suppress(AssertionError):
            latest_last = sorted(self.laptop.nodes(), key=lambda each: each["state"] != "dead")
            return {each["host"]: each["state"] for each in latest_last}
        return {}

    def node_on(self, host):
        (node,) = (each for each in self.laptop.nodes() if each["host"] == host.name and each["alive"])
        return node["id"]

    def close(self):
        self.switch.close()
        for each in self.hosts:
            each.close()


@pytest.fixture
def network(tmp_path):
    made = Network(tmp_path)
    yield made
    made.close()
