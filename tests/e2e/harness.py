"""Runs the built programs as a user would."""

import json
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import processes

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TROUPE_BUILD", ROOT / "build/release")).resolve()
TROUPE = BUILD / "bin/troupe"
SCENARIOS = BUILD / "tests/scenarios"
OBJECT_SCENARIOS = BUILD / "tests/object_scenarios"
DAG_SCENARIOS = BUILD / "tests/dag_scenarios"
EXAMPLES = BUILD / "examples"

SANITIZERS = [
    word for word in (BUILD / "CMakeCache.txt").read_text().split() if word.startswith("-fsanitize=")
]

# Seconds. Far longer than anything should take, so that only a hang reaches it.
WAIT_LIMIT = 300 if "-fsanitize=thread" in SANITIZERS else 120 if SANITIZERS else 60
HEAD_WAIT = 90  # Seconds for which the manual says that `submit` waits for the head.
FAILED = object()  # As an expected status: any but 0.


def eventually(condition, what, wait_limit=WAIT_LIMIT):
    """Polls until `condition` gives something true, and returns that."""
    deadline = time.monotonic() + wait_limit
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.01)
    return result


def endpoint(address):
    host, _, port = address.rpartition(":")
    return host, int(port)


def heed_terminal_signals():
    """The tests may run in the background or under nohup, which ignore them."""
    for number in (signal.SIGINT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Background:
    """A running command, whose output so far can be read at any time."""

    def __init__(self, command, folder, environment):
        self.folder = folder
        with (folder / "stdout").open("w") as stdout, (folder / "stderr").open("w") as stderr:
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=stdout,
                stderr=stderr,
                cwd=folder,
                env=environment,
                start_new_session=True,
                preexec_fn=heed_terminal_signals,
            )

    @property
    def stdout(self):
        return (self.folder / "stdout").read_text()

    @property
    def stderr(self):
        return (self.folder / "stderr").read_text()

    def press_ctrl_c(self):
        """A terminal signals the whole process group."""
        os.killpg(self.process.pid, signal.SIGINT)

    def wait(self, wait_limit=WAIT_LIMIT):
        return self.process.wait(wait_limit)


class Gate:
    """The test's side of `stall` in scenarios.cpp."""

    def __init__(self, folder):
        self.folder = folder

    def __fspath__(self):
        return str(self.folder)

    def wait_for_nodes(self, count):
        eventually(lambda: len(list(self.folder.iterdir())) >= count, f"calls to start on {count} nodes")

    def release(self):
        (self.folder / "release").touch()


class Machine:
    """One user's view of a machine: a working folder, a TROUPE_HOME, and whatever was started with it."""

    def __init__(self, folder):
        self.folder = folder
        self.home = folder / "home"
        self.credentials = self.home / "credentials.pem"
        self.background = []
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TROUPE_")}
        self.environment = inherited | {
            "TROUPE_HOME": str(self.home),
            "TROUPE_ENVIRONMENTS": str(folder / "built"),
        }

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def new_gate(self):
        return Gate(self.new_folder())

    def run(self, *command, status=0, wait_limit=WAIT_LIMIT, **variables):
        result = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=wait_limit,
            cwd=self.folder,
            env=self.environment | variables,
        )
        as_expected = result.returncode != 0 if status is FAILED else result.returncode == status
        assert as_expected, f"{command} ended with {result.returncode}:\n{result.stdout}{result.stderr}"
        return result

    def spawn(self, *command, **variables):
        self.background.append(Background(command, self.new_folder(), self.environment | variables))
        return self.background[-1]

    def troupe(self, *arguments, **options):
        return self.run(TROUPE, *arguments, **options)

    def submit(self, *scenario, **options):
        return self.troupe("submit", SCENARIOS, *scenario, **options)

    def status(self):
        return json.loads(self.troupe("status", "--json").stdout)

    def nodes(self):
        return self.status()["nodes"]

    def head(self):
        (head,) = (node for node in self.nodes() if node["head"] and node["alive"])
        return head

    def living_nodes(self):
        return {node["id"] for node in self.nodes() if node["alive"]}

    def processes(self):
        return processes.started_with("TROUPE_HOME", self.home)

    def listening_ports(self):
        return processes.held_by(self.processes(), processes.listening_ports())

    def process_of(self, node):
        (found,) = (each for each in self.processes() if each.pid == node["pid"])
        return found

    def ports_of(self, node):
        return processes.held_by([self.process_of(node)], processes.listening_ports())

    def stream_port_of(self, node):
        """Where other nodes send it large objects."""
        (found,) = self.ports_of(node) - {endpoint(node["address"])}
        return found

    def close(self):
        """Kills what is left, without relying on the command under test."""
        killed = set()

        def kill_all():
            left = self.processes()
            for process in left:
                process.kill()
            # A process that is ending loses its environment before its locks and ports.
            killed.update(left)
            return not left and not any(each.alive() for each in killed)

        eventually(kill_all, "the test's processes to end")
        for command in self.background:
            command.wait()
