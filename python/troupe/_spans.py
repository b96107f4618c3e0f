"""What a job's timeline and `troupe stack` show of Python."""

import contextlib
import sys
from collections.abc import Iterator
from types import FrameType

from troupe import _core


@contextlib.contextmanager
def trace_span(name: str) -> Iterator[None]:
    """Puts a `with` block on the job's timeline, under a name."""
    span = _core.Span(name)
    try:
        yield
    finally:
        span.end()


def _lines(title: str, frames: list[FrameType]) -> list[str]:
    places = [
        f"    at {each.f_code.co_name} ({each.f_code.co_filename}:{each.f_lineno})\n" for each in frames
    ]
    return [f"  {title}\n", *places]


def _waiting_coroutines() -> Iterator[list[FrameType]]:
    """Yields the frames of suspended coroutines, which are on no thread's stack."""
    loops = sys.modules.get("troupe._event_loop")
    for task in loops.running_tasks() if loops else ():
        frames, awaited = [], task.get_coro()
        while frame := getattr(awaited, "cr_frame", None):
            frames.append(frame)
            awaited = awaited.cr_await
        yield frames[::-1]


def all_stacks() -> str:
    """Formats all Python stacks like the native ones, innermost frame first."""
    import threading

    names = {each.ident: each.name for each in threading.enumerate()}
    lines = []
    for thread, innermost in sys._current_frames().items():
        frames = [innermost]
        while frames[-1].f_back:
            frames.append(frames[-1].f_back)
        if thread != threading.get_ident():
            lines += _lines(names.get(thread, "a thread"), frames)
    for frames in _waiting_coroutines():
        lines += _lines("a coroutine", frames)
    return "".join(lines).encode(errors="replace").decode()
