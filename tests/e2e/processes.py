"""What /proc tells about the processes that a test started."""

import os
import signal
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path


def stat(pid):
    """The fields after the name in /proc/PID/stat, or None if the process has ended."""
    with suppress(OSError):
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        # Its files stay open until the last thread has followed the first.
        if fields and (fields[0] not in "ZX" or int(fields[17]) > 1):
            return fields
    return None


@dataclass(frozen=True)
class Process:
    pid: int
    started: str  # Tells it from a later process with the same id.

    def alive(self):
        fields = stat(self.pid)
        return fields is not None and fields[19] == self.started

    def kill(self, number=signal.SIGKILL):
        if self.alive():
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def command(self):
        with suppress(OSError):
            return Path(f"/proc/{self.pid}/cmdline").read_text(errors="replace").split("\0")
        return []

    def variable(self, name):
        """As it was when the process started."""
        with suppress(OSError):
            for each in Path(f"/proc/{self.pid}/environ").read_text(errors="replace").split("\0"):
                if each.startswith(f"{name}="):
                    return each.partition("=")[2]
        return None

    def usage(self):
        """Its private memory in bytes, its descriptors and its threads."""
        status = dict(
            line.split(":", 1) for line in Path(f"/proc/{self.pid}/status").read_text().splitlines()
        )
        descriptors = len(list(Path(f"/proc/{self.pid}/fd").iterdir()))
        return 1024 * int(status["RssAnon"].split()[0]), descriptors, int(status["Threads"])

    def thread_names(self):
        names = []
        for thread in Path(f"/proc/{self.pid}/task").iterdir():
            with suppress(OSError):
                names.append((thread / "comm").read_text().strip())
        return names

    def socket_inodes(self):
        inodes = set()
        with suppress(OSError):
            for descriptor in Path(f"/proc/{self.pid}/fd").iterdir():
                with suppress(OSError):
                    kind, _, inode = str(descriptor.readlink()).partition(":")
                    if kind == "socket":
                        inodes.add(inode.strip("[]"))
        return inodes


def started_with(variable, value):
    """The living processes with that setting in their environment, and their descendants."""
    setting = f"{variable}={value}".encode()
    table = {int(path.name): fields for path in Path("/proc").glob("[0-9]*") if (fields := stat(path.name))}
    found = set()
    for pid in table:
        with suppress(OSError):
            if setting in Path(f"/proc/{pid}/environ").read_bytes().split(b"\0"):
                found.add(pid)
    while children := {pid for pid, fields in table.items() if int(fields[1]) in found} - found:
        found |= children
    return {Process(pid, table[pid][19]) for pid in found}


def socket_table(name):
    return [line.split() for line in Path("/proc/net", name).read_text(errors="replace").splitlines()[1:]]


def local_sockets():
    """The names of troupe's abstract sockets on the whole machine, by inode."""
    return {row[6]: row[7] for row in socket_table("unix") if len(row) > 7 and row[7].startswith("@troupe-")}


def listening_ports():
    """Host and port of each listening TCP socket on the whole machine, by inode. IPv6 hosts stay in hex."""
    ports = {}
    for table in ("tcp", "tcp6"):
        with suppress(FileNotFoundError):
            for row in socket_table(table):
                host, port = row[1].split(":")
                if table == "tcp":
                    host = ".".join(map(str, reversed(bytes.fromhex(host))))
                if row[3] == "0A":
                    ports[row[9]] = (host, int(port, 16))
    return ports


def held_by(processes, sockets):
    inodes = set().union(*(process.socket_inodes() for process in processes))
    return {name for inode, name in sockets.items() if inode in inodes}
