"""A program on a machine that has no node, and its terminal."""

import os
import pty
import re
import select
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from harness import TROUPE, WAIT_LIMIT, eventually
from serving import listed
from wheels import write_wheel

# Longer than it takes both ends to give the link up.
CUT_SECONDS = float(os.environ.get("TROUPE_TEST_CUT_SECONDS", "8"))
NOTEBOOK = """
import os, socket, sys, time
import numpy as np
import pytest
import troupe
import local

troupe.init(runtime_env={"pip": [sys.argv[1]]})

@troupe.remote
def double(array):
    import rarity
    return array * local.FACTOR, rarity.VERSION, socket.gethostname()

@troupe.remote
class Counter:
    count = 0
    def bump(self):
        self.count += 1
        return self.count

def work():
    array = np.arange(3_000_000)
    doubled, version, host = troupe.get(double.remote(troupe.put(array)))
    assert (doubled == array * 2).all() and version == "1.0" and host != socket.gethostname()
    assert troupe.data.range(200_000).map_batches(local.twice).sum("id") == 200_000 * 199_999
    assert troupe.graph.find("ring").neighbors([7])[0].tolist() == [8]
    with pytest.raises(ValueError, match="only on this machine"):
        troupe.data.read_text("local.py")
    assert "double" in troupe.job_graph().to_dot()
    return troupe.get(counter.bump.remote())

counter = Counter.remote()
print(work(), flush=True)
while not os.path.exists(sys.argv[2]):
    time.sleep(0.01)
print(work(), flush=True)
"""


def test_a_notebook_works_through_the_heads_port_and_rides_out_a_cut(network):
    head, other = network.servers[:2]
    laptop, folder = network.laptop, network.laptop.new_folder()
    # The laptop's files are on a disk that only it has.
    write_wheel(folder)
    (folder / "local.py").write_text(
        "FACTOR = 2\ndef twice(batch):\n    return {'id': batch['id'] * FACTOR}\n"
    )
    for each in (head, other):
        each.environment |= {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "TROUPE_ENVIRONMENTS": "/run/disk/built",
            "PIP_NO_INDEX": "1",
        }
    address = f"{head.address}:7400"
    head.troupe("start", "--listen", address, "--cpus", "1")
    other.troupe("start", "--join", address, "--credentials", head.credentials, "--cpus", "1")
    (head.folder / "ring.txt").write_text("".join(f"{i} {(i + 1) % 100}\n" for i in range(100)))
    head.troupe("graph", "convert", "ring.txt", "/run/disk/ring")
    head.troupe("graph", "serve", "ring", "/run/disk/ring")
    head.troupe("credentials", "issue", "ada")
    network.switch.cut_pairs.add(frozenset((laptop.address, other.address)))

    laptop.run("cp", "-r", folder, "/run/disk/work")
    variables = {
        "TROUPE_ADDRESS": address,
        "TROUPE_CREDENTIALS": str(head.folder / "ada.pem"),
        "TROUPE_COMMAND": str(TROUPE),
    }
    command = sys.executable, "-c", NOTEBOOK, "rarity-1.0-py3-none-any.whl", folder / "go"
    notebook = laptop.spawn("env", "-C", "/run/disk/work", *command, **variables)
    eventually(lambda: notebook.stdout or notebook.process.poll() is not None, "its first round")
    assert notebook.stdout == "1\n", notebook.stderr

    network.switch.cut_off.add(laptop.address)
    back_at = time.monotonic() + CUT_SECONDS
    (folder / "go").touch()
    eventually(
        lambda: "is down" in notebook.stderr and time.monotonic() > back_at,
        "the cut",
        WAIT_LIMIT + CUT_SECONDS,
    )
    network.switch.cut_off.clear()
    assert (notebook.wait(), notebook.stdout) == (0, "1\n2\n"), notebook.stderr
    eventually(
        lambda: [each["state"] for each in listed(head, "jobs") if each["owner"] == "ada"] == ["ended"],
        "its end",
    )
    eventually(
        lambda: not any("bridge" in each.command() for each in laptop.processes()), "its bridge to end"
    )


@contextmanager
def in_terminal(machine, code):
    """Gives a function that types a line, if any, and returns all that is shown until a pattern is."""
    own, theirs = pty.openpty()
    environment = machine.environment | {"TROUPE_ADDRESS": "auto"}
    program = subprocess.Popen(
        [sys.executable, "-c", code], stdin=theirs, stdout=theirs, stderr=theirs, env=environment
    )
    os.close(theirs)

    def until(pattern, typed=""):
        os.write(own, typed.encode())
        shown, deadline = "", time.monotonic() + WAIT_LIMIT
        while not re.search(pattern, shown):
            assert select.select([own], [], [], max(deadline - time.monotonic(), 0))[0], shown
            with suppress(OSError):
                shown += os.read(own, 4096).decode()
                continue
            raise AssertionError(shown)
        return shown

    try:
        yield until
    finally:
        program.kill()
        program.wait()
        os.close(own)


def run_attached(machine, code):
    return machine.run(sys.executable, "-c", code, TROUPE_ADDRESS="auto")


STOP = """
import troupe

@troupe.remote
def stop(number):
    breakpoint()
    result = number + 1
    return result

"""
STOPPING = STOP + 'print("results", sorted(troupe.get([stop.remote(each) for each in (10, 20)])))'


def test_breakpoints_open_in_the_programs_terminal_one_at_a_time(cluster):
    with in_terminal(cluster, STOPPING) as until:
        assert until(r"\(Pdb\) $").count("stop has stopped in worker") == 1
        assert re.search(r"^[12]0\r$", until(r"\(Pdb\) $", "p number\n"), re.MULTILINE)
        until(r"\(Pdb\) $", "next\n")
        until(r"\(Pdb\) $", "!result = 0\n")
        assert "stop has stopped in worker" in until(r"\(Pdb\) $", "continue\n")
        assert re.search(r"results \[0, [12]1\]", until(r"results.*\n", "continue\n"))


def test_without_input_a_call_goes_on_from_its_breakpoint(cluster):
    ended = run_attached(cluster, STOPPING)
    assert "results [11, 21]" in ended.stdout
    assert "has no input" in ended.stderr


BARS = """
import sys, troupe

@troupe.remote
class Counting:
    def show(self, text):
        print(text, end="", file=sys.stderr, flush=True)

bars = {name: Counting.remote() for name in ("left", "right")}
for end in ("", "\\n"):
    troupe.get([each.show.remote(f"\\r{name} {100 if end else 50}%{end}") for name, each in bars.items()])
    input()
"""


def test_each_workers_bar_has_a_line_and_the_log_keeps_its_last_state(cluster):
    with in_terminal(cluster, BARS) as until:
        until(r"\(worker \S+ pid=\d+\) \w+ 50%\r\n\(worker \S+ pid=\d+\) \w+ 50%\r\n\x1b\[A\x1b\[A")
        until(r"(?s)100%.*100%", "\n")
        eventually(lambda: cluster.troupe("logs", "last").stderr.count("100%") == 2, "both in the log")
        assert "50%" not in cluster.troupe("logs", "last").stderr


def test_a_program_ends_in_order_while_a_prompt_waits_for_its_input(cluster):
    code = STOP + "stop.remote(1); signal.sigwait({signal.SIGUSR1})"
    blocked = "import signal; signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR1})\n"
    with subprocess.Popen(
        [sys.executable, "-c", blocked + code],
        stdin=subprocess.PIPE,
        stdout=(shown := cluster.folder / "shown").open("w"),
        env=cluster.environment | {"TROUPE_ADDRESS": "auto"},
    ) as program:
        eventually(lambda: "(Pdb)" in shown.read_text(), "the prompt")
        program.send_signal(signal.SIGUSR1)
        assert program.wait(WAIT_LIMIT) == 0


HELD_UP = """
import threading, time
is_sending = threading.Event()

def hold_up(frame, event, _):
    if event == "call" and frame.f_code.co_name == "send":
        is_sending.set()
        time.sleep(1)

threading.setprofile(hold_up)
stop.remote(1)
"""


def test_a_job_ends_quietly_while_the_console_writes_to_a_worker(cluster):
    ending = "is_sending.wait(); troupe.shutdown(); [each.join() for each in threading.enumerate()[1:]]"
    assert "Traceback" not in run_attached(cluster, STOP + HELD_UP + ending).stderr


def test_without_output_a_call_goes_on_from_its_breakpoint(cluster):
    ending = """
import os, sys
sys.stdout.close()
sys.stderr.close()
os.write(1, b"%d" % troupe.get(stop.remote(1)))
"""
    assert run_attached(cluster, STOP + ending).stdout == "2"


def test_a_job_ends_while_the_consoles_output_is_stalled(cluster):
    ending = """
import os, sys, threading
is_writing = threading.Event()

class Stalled:
    def write(self, text):
        is_writing.set()
        threading.Event().wait()

sys.stdout = Stalled()
stop.remote(1)
is_writing.wait()
sys.stdout = sys.__stdout__
troupe.shutdown()
print(troupe.is_initialized())
"""
    assert run_attached(cluster, STOP + ending).stdout == "False\n"


def test_an_answer_to_a_prompt_is_dropped_once_the_cluster_has_stopped(cluster):
    notebook = f"""
import builtins, subprocess, threading
is_answered = threading.Event()

def answer(prompt):
    subprocess.run([{str(TROUPE)!r}, "stop"], check=True, capture_output=True)
    is_answered.wait()
    return "continue"

def note_send(frame, event, _):
    if event == "return" and frame.f_code.co_name == "send" and is_answered.is_set():
        was_sent.set()

was_sent, builtins.input = threading.Event(), answer
threading.setprofile(note_send)
try:
    troupe.get(stop.remote(1))
except troupe.exceptions.TroupeError:
    is_answered.set()
was_sent.wait()
troupe.shutdown()
for each in threading.enumerate()[1:]:
    each.join()
"""
    assert "Traceback" not in run_attached(cluster, STOP + notebook).stderr
