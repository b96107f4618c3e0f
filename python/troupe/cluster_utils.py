"""A cluster of several nodes on this machine, for tests."""

import atexit
import json
import os
import shutil
import signal
import subprocess
import sysconfig
import tempfile
import time
from pathlib import Path
from typing import Any

from troupe import _cluster, _context, _options
from troupe.exceptions import TroupeError

NODE: _options.Table = {
    "num_cpus": ("cpus", lambda count: _options.amount(count) or _cluster.NO_CPUS),
    "num_gpus": ("gpus", _options.whole),
    "memory": ("memory-bytes", int),
    "object_store_memory": ("store-bytes", int),
    "resources": ("resource", _options.amounts),
    "labels": ("label", _options.labels),
    **_options.ignored("dashboard_port", "include_dashboard", "namespace", "node_name", "wait"),
}


class Node:
    def __init__(self, home: Path, flags: list[str], others: list["Node"]) -> None:
        self.home = home
        self.command("start", *flags)
        listed = json.loads(self.command("status", "--json"))["nodes"]
        (started,) = (
            each for each in listed if each["alive"] and each["id"] not in {node.node_id for node in others}
        )
        self.node_id: str = started["id"]
        self.unique_id = self.node_id
        self.address, self.pid = str(started["address"]), int(started["pid"])

    def command(self, *words: str) -> str:
        program = shutil.which("troupe", path=sysconfig.get_path("scripts") + os.pathsep + os.environ["PATH"])
        ended = subprocess.run(
            [program or "troupe", *words],
            env=os.environ | {"TROUPE_HOME": str(self.home)},
            capture_output=True,
            text=True,
            check=False,
        )
        if ended.returncode:
            raise TroupeError(ended.stderr.strip())
        return ended.stdout


class Cluster:
    """While it runs, `TROUPE_HOME` names its head's folder, so that `init` finds it."""

    def __init__(
        self,
        initialize_head: bool = False,
        connect: bool = False,
        head_node_args: dict[str, Any] | None = None,
        shutdown_at_exit: bool = True,
    ) -> None:
        self.head_node: Node | None = None
        self.worker_nodes: list[Node] = []
        self._started: list[Node] = []
        self._folder = Path(tempfile.mkdtemp(prefix="troupe-"))
        self._outer_home = os.environ.get("TROUPE_HOME")
        if shutdown_at_exit:
            atexit.register(self.shutdown)
        if initialize_head:
            self.add_node(**head_node_args or {})
        if connect:
            self.connect()

    @property
    def address(self) -> str | None:
        return self.head_node.address if self.head_node else None

    gcs_address = address

    def connect(self, namespace: str | None = None) -> None:
        _cluster.init(self.address, namespace=namespace, ignore_reinit_error=True)

    def add_node(self, **options: Any) -> Node:
        """Returns once it has joined. The first is the head."""
        public = {name: each for name, each in options.items() if not name.startswith("_")}
        flags = []
        for name, each in ({"cpus": 1, "gpus": 0} | _options.translated("add_node", public, NODE)).items():
            given = [f"{key}={part}" for key, part in each.items()] if isinstance(each, dict) else [each]
            flags += [f"--{name}={one}" for one in given]
        head, home = self.head_node, Path(tempfile.mkdtemp(dir=self._folder))
        if head:
            flags += ["--join", head.address, "--credentials", str(head.home / "credentials.pem")]
        self._started.append(node := Node(home, flags, self._started))
        if head:
            self.worker_nodes.append(node)
        else:
            self.head_node, os.environ["TROUPE_HOME"] = node, str(home)
            _context.test_clusters += 1
        return node

    def remove_node(self, node: Node, allow_graceful: bool = True) -> None:
        """Stops it, or else kills it."""
        if not allow_graceful:
            os.kill(node.pid, signal.SIGKILL)
        node.command("stop")
        if node is self.head_node:
            self.head_node = None
            _context.test_clusters -= 1
        else:
            self.worker_nodes.remove(node)

    def list_all_nodes(self) -> list[Node]:
        return [self.head_node, *self.worker_nodes] if self.head_node else list(self.worker_nodes)

    def wait_for_nodes(self, timeout: float = 30) -> None:
        """Until this program knows of the nodes that run, and of no others."""
        deadline, wanted = time.monotonic() + timeout, {each.node_id for each in self.list_all_nodes()}
        while _cluster.is_initialized() and {each["NodeID"] for each in _cluster.nodes()} != wanted:
            if time.monotonic() > deadline:
                raise TimeoutError(f"the cluster does not have the nodes {sorted(wanted)} after {timeout} s")
            time.sleep(0.02)

    def shutdown(self) -> None:
        atexit.unregister(self.shutdown)
        for node in reversed(self.list_all_nodes()):
            self.remove_node(node)
        shutil.rmtree(self._folder, ignore_errors=True)
        os.environ.pop("TROUPE_HOME", None)
        if self._outer_home:
            os.environ["TROUPE_HOME"] = self._outer_home
