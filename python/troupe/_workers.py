"""How a worker process begins, and what its program tells it."""

import importlib
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from types import FrameType, FunctionType
from typing import Any

from troupe import _core, _environments

# CPython's CO_COROUTINE and CO_ASYNC_GENERATOR, and CO_GENERATOR. Importing `inspect` takes 10 ms.
ASYNC_FLAGS = 0x80 | 0x200
GENERATOR_FLAGS = 0x20 | 0x200

# The program's path comes first, since troupe itself may be found only there. A far program has none.
BOOT = (
    "import json, os, sys; told = json.loads(sys.argv[1]); "
    "sys.path[:] = map(os.path.abspath, told['path'] or sys.path); "
    "from troupe import _workers; _workers.serve(told)"
)

INTERPRETER = sys.executable
"""Before any `runtime_env` has taken its place."""

is_worker = False
namespace = ""
"""For the named actors that give none."""
run = os.urandom(8).hex()
"""The same in a program and its workers."""


def own_path(python_path: str) -> list[str]:
    here = os.getcwd() + os.sep  # noqa: PTH109
    known = [each for each in python_path.split(os.pathsep) if each]
    known += [each for each in sys.path if isinstance(each, str) and each not in _environments.entered]
    if "TROUPE_JOB" not in os.environ:
        return [each or here for each in known]
    # On another node, the job's folder lies elsewhere.
    return ["." + os.sep + each[len(here) :] if (each + os.sep).startswith(here) else each for each in known]


def command(python_path: str, is_far: bool) -> list[str]:
    """`python_path` is what the job's PYTHONPATH adds."""
    told = {
        "path": [] if is_far else own_path(python_path),
        "argv": sys.argv[:1],
        "namespace": namespace,
        "run": run,
        "environment": _environments.of_job,
        "python": _environments.python_version(),
        "has_aliases": any(str(each).endswith("_stand_ins") for each in sys.path),
    }
    return ["python3" if is_far else INTERPRETER, "-P", "-c", BOOT, json.dumps(told)]


def serve(told: dict[str, Any]) -> None:
    global is_worker, namespace, run
    _environments.restart_with_variables()
    sys.path[:0] = _environments.own_path()
    if sys.argv[-1] == "--fork-server":
        # NumPy's generator, unlike Python's, would draw the same numbers in every worker.
        if "numpy" in sys.modules:
            return
        _core.fork_workers()
        importlib.invalidate_caches()
    is_worker, namespace, sys.argv = True, told["namespace"], told["argv"]
    run, _environments.of_job = told["run"], told["environment"]
    _environments.programs_python, _environments.job = told["python"], run
    if told["has_aliases"]:
        from troupe import _aliases

        _aliases.activate()
    os.environ.setdefault("PYTHONBREAKPOINT", "troupe._debugger.set_trace")
    signal.signal(signal.SIGINT, interrupt_if_cancelled)
    _core.interrupt_tasks_with(signal.SIGINT)
    # Flush each line, since a worker may be killed at any moment.
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    _core.report_crashes()
    _core.init({}, {"arguments": ["troupe-python"]})


def interrupt_if_cancelled(number: int, frame: FrameType | None) -> None:
    while frame:
        # A module that is half imported would fail later tasks. This worker is killed instead.
        if frame.f_globals.get("__name__") in (
            "importlib._bootstrap",
            "_frozen_importlib",
            "troupe._failures",
        ):
            return
        frame = frame.f_back
    if _core.begin_winding_up():
        raise KeyboardInterrupt


def later(seconds: float, action: Callable[[], None]) -> None:
    timer = threading.Timer(seconds, action)
    timer.daemon = True
    timer.start()


def flags_of(function: object) -> int:
    function = getattr(function, "__func__", getattr(function, "func", function))
    return function.__code__.co_flags if isinstance(function, FunctionType) else 0


def is_generator(function: object) -> bool:
    return bool(flags_of(function) & GENERATOR_FLAGS)


def is_async(code: object) -> bool:
    """Whether it runs on the event loop. A class does if any of its methods is `async`."""
    if isinstance(code, type):
        return any(flags_of(each) & ASYNC_FLAGS for base in code.__mro__ for each in vars(base).values())
    return bool(flags_of(code) & ASYNC_FLAGS or getattr(code, "_troupe_is_async", False))
