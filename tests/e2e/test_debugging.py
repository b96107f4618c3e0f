"""The recipes of docs/debugging.md for gdb, and what a crash leaves. test_install.py has the test runners."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from harness import BUILD, FAILED, ROOT, SANITIZERS, eventually

PROGRAM = BUILD / "tests/debug_scenarios"
ONE_PROCESS, NAMING, FOLLOWING = re.findall(
    r"^```sh\n(.*?)\n```", (ROOT / "docs/debugging.md").read_text(), re.M | re.S
)
GDB = "gdb -batch -nx"
needs_plain_build = pytest.mark.skipif(bool(SANITIZERS), reason="a sanitizer takes over crashes and tracing")


def test_all_runs_in_one_process(machine):
    output = machine.run(PROGRAM, "use_everything", TROUPE_IN_PROCESS="1", TROUPE_ADDRESS="auto")
    assert output.stdout == "same process: 1\nglobal: 5\nsum: 24\ncompiled: 8\nkilled\n"
    assert output.stderr == ""


@needs_plain_build
@pytest.mark.parametrize("recipe", [ONE_PROCESS, FOLLOWING], ids=["in one process", "following workers"])
def test_gdb_stops_in_a_task(machine, recipe):
    command = recipe.replace("gdb", GDB).replace("./app", f"{shlex.quote(str(PROGRAM))} parse 3")
    assert re.search(r"Breakpoint 1[.\d]*, parse_line \(width=3\)", machine.run("sh", "-c", command).stdout)


def attach(machine, program, *more):
    asked = eventually(
        lambda: re.search(r"waits for a debugger\. On \S+, run: gdb (.*)", program.stderr), "it"
    )
    return machine.run(*GDB.split(), *shlex.split(asked[1]), *more).stdout


@needs_plain_build
def test_a_named_function_waits_for_gdb(machine, launcher):
    variables = dict([NAMING.split()[0].split("=")])
    program = machine.spawn(*launcher, PROGRAM, "parse", "3", **variables)
    assert "parse_line (width=3)" in attach(machine, program)
    assert program.wait() == 0
    assert "parsed 8" in program.stdout


@needs_plain_build
def test_a_task_can_wait_for_gdb(machine, launcher):
    program = machine.spawn(*launcher, PROGRAM, "stop_in_task")
    assert "stop_here (answer=42)" in attach(machine, program, "-ex", "backtrace")
    assert program.wait() == 0


@needs_plain_build
def test_a_crash_shows_only_the_users_frames_and_only_once(machine, launcher):
    errors = machine.run(*launcher, PROGRAM, "parse", "0", status=FAILED).stderr
    frames = re.findall(r"^ +at (.*) \(\S*/(\S+):\d+\)$", errors, re.M)
    assert frames == [
        (name, "debug_scenarios.cpp") for name in ("parse_digit(char const*)", "parse_line(int)")
    ]
    assert errors.count("    at ") == 2


@needs_plain_build
def test_an_abort_is_not_printed_for_each_retry(machine, launcher):
    errors = machine.run(*launcher, PROGRAM, "abort_each_time", status=FAILED).stderr
    assert errors.count("uncaught std::out_of_range") == 1
    assert "terminate" not in errors
    assert "throw_unhandled" in errors


@needs_plain_build
@pytest.mark.parametrize("callee", ["task", "actor"])
def test_a_failed_assertion_is_not_printed_for_each_attempt(machine, launcher, callee):
    errors = machine.run(*launcher, PROGRAM, "fail_assertion", callee, status=FAILED).stderr
    # The first notice of an actor's restart has the trace too, since a later attempt may succeed.
    assert len(re.findall(r"failed at \S+\n +at ", errors)) == (2 if callee == "actor" else 1)
    assert "the assertion `count > 0` failed at" in errors
    assert "Assertion" not in errors


@needs_plain_build
@pytest.mark.skipif(
    Path("/proc/sys/kernel/core_pattern").read_text() != "core\n", reason="core files go elsewhere"
)
def test_a_core_file_leaves_out_the_store(machine):
    machine.run("sh", "-c", 'ulimit -c 1000000 && "$0" parse 0', PROGRAM, status=FAILED)
    core = next(machine.folder.glob("core*"))
    assert core.stat().st_size < 400e6
    assert "parse_digit" in machine.run(*GDB.split(), "-ex", "backtrace", PROGRAM, core).stdout


def test_tasks_in_a_library_that_is_opened_later(machine, launcher):
    for name in ("libplugin.so", "libgreeting.so"):
        shutil.copy(BUILD / "tests" / name, machine.folder)
    output = machine.run(*launcher, PROGRAM, "open_library", machine.folder / "libplugin.so").stdout
    assert output == "42 2\n" * (3 if launcher else 1) + "4 4\n"
