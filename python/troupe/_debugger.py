"""`breakpoint()` in a worker: pdb runs there, and its lines come and go at the program's terminal."""

import functools
import os
import select
import sys
import threading
from collections import deque
from contextlib import suppress
from types import BuiltinFunctionType, FrameType
from typing import Any, TextIO

from troupe import _core
from troupe.exceptions import TroupeError

EXCHANGE = 2**64 - 1
# The kinds of an exchange's parts: a session begins, output, a prompt or its answer, and a session ends.
BEGIN, OUTPUT, LINE, END = 0, 1, 2, 4
# How long output that nobody reads may hold up the end of a job.
STALLED_OUTPUT_S = 5


def send(port: _core.ExchangePort, to: int, kind: int, text: str = "") -> None:
    port.send(to, {"exchange": EXCHANGE, "kind": kind, "bytes": text.encode(errors="backslashreplace")})


class Console:
    """In the program. Workers take turns, in the order in which they stopped."""

    def __init__(self) -> None:
        self.port = _core.ExchangePort(True)
        self.stopping = os.eventfd(0, os.EFD_CLOEXEC)
        self.waiting: dict[int, deque[tuple[int, str]]] = {}
        self.acting = threading.Lock()
        self.is_stopped = False
        threading.Thread(target=self.run, name="troupe-debugger", daemon=True).start()

    def stop(self) -> None:
        """Ends `tell` and `show`, since printing while the interpreter exits aborts the program.

        The thread is not joined, as it may be in a notebook's `input`.
        """
        self.is_stopped = True
        if self.acting.acquire(timeout=STALLED_OUTPUT_S):
            self.acting.release()
        os.eventfd_write(self.stopping, 1)

    def tell(self, worker: int, kind: int, text: str = "") -> None:
        with self.acting, suppress(TroupeError):  # The program's own calls report a lost cluster.
            if not self.is_stopped:
                send(self.port, worker, kind, text)

    def show(self, text: str, file: TextIO | None = None) -> None:
        with self.acting:
            if not self.is_stopped:
                print(text, end="", file=file, flush=True)

    def run(self) -> None:
        events = select.poll()
        for each in (self.port.fileno(), self.stopping):
            events.register(each, select.POLLIN)
        while self.stopping not in dict(events.poll()):
            self.collect()
            self.take_turns()
        os.close(self.stopping)

    def collect(self) -> None:
        for worker, part in self.port.take():
            if part:
                self.waiting.setdefault(worker, deque()).append((part["kind"], part["bytes"].decode()))
            else:
                self.waiting.pop(worker, None)

    def take_turns(self) -> None:
        while self.waiting and (parts := self.waiting[worker := next(iter(self.waiting))]):
            kind, text = parts.popleft()
            self.answer(worker, kind, text)
            if kind == END and self.waiting.pop(worker):
                self.waiting[worker] = parts  # It has stopped again, and goes last.

    def read_line(self, worker: int, prompt: str) -> str:
        """Gives up when the worker or the job ends, and takes no input beyond the line."""
        if not isinstance(input, BuiltinFunctionType):  # A notebook has replaced it.
            return "continue" if self.is_stopped else input(prompt)
        self.show(prompt)
        events, line = select.poll(), b""
        for each in (sys.stdin.fileno(), self.port.fileno(), self.stopping):
            events.register(each, select.POLLIN)
        while not line.endswith(b"\n"):
            ready = dict(events.poll())
            if self.stopping in ready:
                return "continue"
            if self.port.fileno() in ready:
                self.collect()
                if worker not in self.waiting:
                    return "continue"
            elif byte := os.read(sys.stdin.fileno(), 1):
                line += byte
            elif line:
                break
            else:
                raise EOFError
        return line.decode(errors="replace").removesuffix("\n")

    def answer(self, worker: int, kind: int, text: str) -> None:
        if kind == BEGIN:
            self.tell(worker, BEGIN)  # That has its end reported.
        if kind != LINE:
            with suppress(OSError, ValueError):  # The output is closed. The next prompt lets the call go on.
                self.show(text)
            return
        try:
            line = self.read_line(worker, text)
        except (EOFError, OSError, RuntimeError, ValueError):
            with suppress(OSError, ValueError):
                self.show("\ntroupe: the program has no input, so the call goes on\n", sys.stderr)
            line = "continue"
        self.tell(worker, LINE, line)


class Terminal:
    """In a worker, as pdb's input and output."""

    def __init__(self) -> None:
        self.port = _core.ExchangePort(True)
        self.program = _core.own_call()["program"]
        self.unsent = ""
        self.turn = threading.RLock()  # Among the threads of an actor.

    def write(self, text: str) -> None:
        self.unsent += text

    def flush(self) -> None:
        pass

    def say(self, kind: int) -> None:
        lines, _, prompt = self.unsent.rpartition("\n")
        if lines:
            send(self.port, self.program, OUTPUT, lines + "\n")
        send(self.port, self.program, kind, prompt)
        self.unsent = ""

    def readline(self) -> str:
        self.say(LINE)
        events = select.poll()
        events.register(self.port.fileno(), select.POLLIN)
        while events.poll():
            for sender, part in self.port.take():
                if part and part["kind"] == LINE:
                    return str(part["bytes"].decode()) + "\n"
                if not part and sender == self.program:
                    return "continue\n"
        return ""


@functools.cache
def terminal() -> Terminal:
    return Terminal()


@functools.cache
def debugger_class() -> Any:
    import pdb

    class Debugger(pdb.Pdb):
        is_open = False

        def interaction(self, frame: FrameType | None, traceback: Any) -> None:
            if not self.is_open:
                terminal().turn.acquire()
                self.is_open = True
                own = _core.own_call()
                title = f"troupe: {own['function'] or 'a call'} has stopped in worker {own['worker']}\n"
                send(terminal().port, terminal().program, BEGIN, title)
            # Reading `f_locals` afterwards would undo what the user assigns.
            has_returned = frame and "__return__" in frame.f_locals and is_troupes(frame.f_back)
            super().interaction(frame, traceback)
            # Above the call's own frames, the next to run would be another call's.
            if has_returned and not self.quitting:
                self.clear_all_breaks()
                self.set_continue()
            if self.quitting or (
                self.stoplineno == -1 and self.stopframe is self.botframe and not self.returnframe
            ):
                terminal().say(END)
                self.is_open = False
                terminal().turn.release()

    return Debugger


def is_troupes(frame: FrameType | None) -> bool:
    return not frame or frame.f_globals.get("__name__", "").startswith("troupe.")


def set_trace(*args: object, **options: object) -> None:
    """Stops in the caller."""
    own: Any = terminal()
    debugger_class()(stdin=own, stdout=own, nosigint=True, readrc=False).set_trace(sys._getframe(1))
