"""What a job's timeline and `troupe stack` show of Python."""

import contextlib
import sys
from collections.abc import Iterator

from troupe import _core


@contextlib.contextmanager
def trace_span(name: str) -> Iterator[None]:
    """Puts a `with` block on the job's timeline, under a name."""
    span = _core.Span(name)
    try:
        yield
    finally:
        span.end()


def all_stacks() -> str:
    """In the form of the native ones, the innermost frame first."""
    import threading

    names = {each.ident: each.name for each in threading.enumerate()}
    lines = []
    for thread, innermost in sys._current_frames().items():
        if thread == threading.get_ident():
            continue
        lines.append(f"  {names.get(thread, 'a thread')}\n")
        frames = [innermost]
        while frames[-1].f_back:
            frames.append(frames[-1].f_back)
        lines += [
            f"    at {each.f_code.co_name} ({each.f_code.co_filename}:{each.f_lineno})\n" for each in frames
        ]
    return "".join(lines).encode(errors="replace").decode()
