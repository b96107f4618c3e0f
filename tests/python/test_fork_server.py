"""Workers that are forked from a warm interpreter behave like any others."""

import os

import pytest

from scripts import submit_script

WORKERS = """
import ctypes, random, signal, threading
@troupe.remote(max_restarts=1)
class Worker:
    def describe(self):
        # This reaches the main thread by the id that the C library keeps for it.
        signal.signal(signal.SIGUSR1, lambda *_: heard.append(1))
        heard = []
        other = threading.Thread(target=signal.pthread_kill, args=[threading.get_ident(), signal.SIGUSR1])
        other.start(), other.join()
        print("from", os.getpid())
        is_forked = "--fork-server" in open("/proc/self/cmdline").read()
        leads_group = os.getpgrp() == os.getpid()
        return is_forked, os.getppid(), leads_group, len(heard), sys.stdin.read(), random.random()
    def crash(self):
        ctypes.string_at(0)
workers = [Worker.remote() for _ in range(8)]
described = troupe.get([each.describe.remote() for each in workers])
forked, *alike, draws = zip(*described)
assert all(len(set(each)) == 1 for each in alike) and all(alike[2]) and len(set(draws)) == 8, described
print("forked", sum(forked))
try:
    troupe.get(workers[-1].crash.remote())
except troupe.exceptions.RayActorError as death:
    assert "SIGSEGV" in str(death) and "crash" in str(death), death
troupe.get(workers[-1].describe.remote())
"""


def test_forked_workers_print_crash_and_restart(machine):
    machine.troupe("start")
    output = submit_script(machine, WORKERS).stdout
    assert "forked 6\n" in output
    assert output.count(") from ") == 9


@pytest.mark.parametrize(
    "unsafe",
    [
        "import numpy",
        "import threading, time; threading.Thread(target=time.sleep, args=[99], daemon=True).start()",
    ],
)
def test_an_interpreter_that_is_unsafe_to_fork_is_not_forked(machine, unsafe):
    (site := machine.folder / "site").mkdir()
    (site / "sitecustomize.py").write_text(unsafe)
    machine.troupe("start", PYTHONPATH=f"{site}:{os.environ['PYTHONPATH']}")
    assert "forked 0\n" in submit_script(machine, WORKERS).stdout
