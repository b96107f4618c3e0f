"""`python -m troupe SCRIPT [ARGS...]` runs a program in which `ray` and `deepgnn` are troupe."""

import builtins
import os
import runpy
import sys
from importlib.machinery import SourceFileLoader
from pathlib import Path
from types import ModuleType

from troupe import _aliases, _environments

USAGE = """\
usage: python -m troupe (SCRIPT | -m MODULE | -c CODE) [ARGS...]

Runs a program in which, as in its workers and libraries, `ray` and `deepgnn` are troupe."""


def run_as_main(source: bytes | str, file: str | None) -> None:
    """`runpy` would take the module away at the end, while threads and `atexit` still use it."""
    main = sys.modules["__main__"] = ModuleType("__main__")
    vars(main)["__builtins__"] = builtins
    if file:
        main.__file__, main.__loader__ = file, SourceFileLoader("__main__", file)
    exec(compile(source, file or "<string>", "exec", dont_inherit=True), vars(main))


def run(words: list[str]) -> None:
    if not words or (words[0].startswith("-") and (words[0] not in ("-m", "-c") or len(words) < 2)):
        print(USAGE, file=sys.stdout if words[:1] in (["-h"], ["--help"]) else sys.stderr)
        sys.exit(0 if words[:1] in (["-h"], ["--help"]) else 2)
    if words[0] not in ("-m", "-c"):
        if not Path(words[0]).is_file():
            sys.exit(f"troupe: there is no file {words[0]!r} to run")
        sys.path[: 0 if sys.flags.safe_path else 1] = [str(Path(words[0]).resolve().parent)]
    _aliases.activate()
    _environments.enter_requirements()
    if words[0] == "-m":
        sys.argv = words[1:]
        runpy.run_module(words[1], run_name="__main__", alter_sys=True)
    elif words[0] == "-c":
        sys.argv = ["-c", *words[2:]]
        run_as_main(words[1], None)
    else:
        sys.argv = words
        run_as_main(Path(words[0]).read_bytes(), os.path.abspath(words[0]))  # noqa: PTH100


try:
    run(sys.argv[1:])
except Exception as raised:
    # The program's traceback begins with its own first frame.
    frames = raised.__traceback__
    while frames and frames.tb_frame.f_globals is globals():
        frames = frames.tb_next
    sys.last_type, sys.last_value, sys.last_traceback = type(raised), raised, frames
    sys.excepthook(type(raised), raised.with_traceback(frames), frames)
    sys.exit(1)
