"""A node's built environments: unpacked folders, and virtual environments on top of its own packages."""

import fcntl
import hashlib
import importlib.util
import json
import linecache
import os
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from troupe import _environment_files as files
from troupe.exceptions import RuntimeEnvSetupError

KEPT_MAX = 16
REPORTED_LINES_MAX = 40

held: dict[Path, IO[str]] = {}
"""A shared lock on each that this process uses, so that none of those is removed."""


def top_folder() -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    # Hosts may share a home folder, but not their packages.
    return Path(os.environ.get("TROUPE_ENVIRONMENTS") or cache / "troupe/environments" / os.uname().nodename)


def locked(path: Path, how: int) -> IO[str]:
    while True:
        file = path.open("a")
        try:
            fcntl.flock(file, how)
            if os.path.samestat(os.fstat(file.fileno()), path.stat()):
                return file
        except FileNotFoundError:  # It was removed while this waited.
            pass
        except BaseException:
            file.close()
            raise
        file.close()


def remove_unused() -> None:
    """The least recently used go first. Call it with the lock of the whole folder."""
    for mark in sorted(top_folder().glob("*.use"), key=os.path.getmtime)[:-KEPT_MAX]:
        try:
            with locked(mark, fcntl.LOCK_EX | fcntl.LOCK_NB):
                mark.with_suffix(".done").unlink(missing_ok=True)
                shutil.rmtree(mark.with_suffix(""), ignore_errors=True)
                mark.with_suffix(".build").unlink(missing_ok=True)
                mark.unlink()
        except BlockingIOError:
            continue


def built(description: Any, build: Callable[[Path], None]) -> Path:
    """The first process to want it builds it, and the others wait."""
    folder = top_folder() / hashlib.sha256(json.dumps(description).encode()).hexdigest()[:24]
    folder.parent.mkdir(0o700, parents=True, exist_ok=True)
    if folder not in held:
        held[folder] = locked(folder.with_suffix(".use"), fcntl.LOCK_SH)
    os.utime(folder.with_suffix(".use"))
    with locked(folder.with_suffix(".build"), fcntl.LOCK_EX):
        if not folder.with_suffix(".done").exists():
            with locked(folder.parent / "lock", fcntl.LOCK_EX):
                remove_unused()
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            build(folder)
            folder.with_suffix(".done").touch()
    return folder


def unpacked(address: str, job: str = "") -> Path:
    return built([address, job], lambda folder: files.unpack(address, folder))


def packages_in(folder: Path) -> str:
    return sysconfig.get_path("purelib", "venv", {"base": str(folder)})


def installer(folder: Path, prefers_uv: bool) -> list[str]:
    python, uv = str(folder / "bin/python"), shutil.which("uv")
    if importlib.util.find_spec("pip") and not (prefers_uv and uv):
        return [
            python,
            "-m",
            "pip",
            "install",
            "--disable-pip-version-check",
            "--no-input",
            "--progress-bar=off",
        ]
    if not uv:
        raise RuntimeEnvSetupError(
            f"{os.uname().nodename} has neither pip in {sys.executable} nor uv on its PATH"
        )
    return [uv, "pip", "install", "--python", python]


def install(folder: Path, wanted: dict[str, Any], working_dir: Path | None) -> None:
    venv.EnvBuilder(symlinks=True).create(folder)
    # Not `system_site_packages`, which skips those of the virtual environment that this runs in.
    own = [*site.getsitepackages(), *([site.getusersitepackages()] if site.ENABLE_USER_SITE else [])]
    Path(packages_in(folder), "node.pth").write_text(
        "".join(f"import site; site.addsitedir({each!r})\n" for each in own)
    )
    lines = []
    for line in wanted["packages"]:
        if line.startswith(files.PREFIX):
            (wheel := folder / line.rpartition("/")[2]).write_bytes(files.content_of(line))
            line = wheel.as_uri()
        lines.append(line.replace("${RAY_RUNTIME_ENV_CREATE_WORKING_DIR}", str(working_dir)))
    (folder / "requirements.txt").write_text("\n".join(lines))
    command = [*installer(folder, wanted["uv"]), *wanted["options"], "-r", str(folder / "requirements.txt")]
    print(f"troupe: installing the runtime_env's packages on {os.uname().nodename}", file=sys.stderr)
    said: deque[str] = deque(maxlen=REPORTED_LINES_MAX)
    with subprocess.Popen(
        command,
        cwd=working_dir,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as running:
        for line in running.stdout or ():
            said.append(line)
            if not line.startswith("Requirement already"):
                print(line, end="", file=sys.stderr)
    if running.returncode:
        raise RuntimeEnvSetupError(
            f"the runtime_env's packages were not installed on {os.uname().nodename}:\n{''.join(said)}"
        )


def show_as(script: str, folders: list[str]) -> None:
    """Tracebacks and pdb look for a far program's script at the path that it has on its own machine."""
    for copy in (Path(each, Path(script).name) for each in folders):
        if copy.is_file():
            linecache.cache[script] = 0, None, linecache.getlines(str(copy)), script


def enter(environment: dict[str, Any], job: str) -> None:
    """Makes this process, and those that it starts, import from the environment first."""
    first = []
    # Workers write there, so each job has a copy of its own.
    if working_dir := unpacked(environment["working_dir"], job) if "working_dir" in environment else None:
        os.chdir(working_dir)
        first.append(str(working_dir))
    first += [
        str(unpacked(each)) for each in (*environment.get("py_modules", ()), *environment.get("sources", ()))
    ]
    if script := environment.get("script"):
        show_as(script, first)
    if wanted := environment.get("pip"):
        refers_to_folder = any(
            "WORKING_DIR" in line or line.startswith((".", "-")) for line in wanted["packages"]
        )
        description = [
            wanted,
            sys.executable,
            sys.version,
            refers_to_folder and environment.get("working_dir"),
            any(line.startswith(("-e", "--editable")) for line in wanted["packages"]) and job,
        ]
        folder = built(description, lambda made: install(made, wanted, working_dir))
        first.append(packages_in(folder))
        site.addsitedir(packages_in(folder))
        sys.executable = str(folder / "bin/python")
        os.environ["PATH"] = f"{folder / 'bin'}{os.pathsep}{os.environ.get('PATH', '')}"
    # `ray` stays troupe, even if a package has brought the real one.
    stand_ins = [each for each in sys.path if each.endswith("_stand_ins")]
    sys.path[:] = dict.fromkeys([*stand_ins, *first, *sys.path])
    os.environ["PYTHONPATH"] = os.pathsep.join(
        filter(None, [*stand_ins, *first, os.environ.get("PYTHONPATH")])
    )
    importlib.invalidate_caches()
