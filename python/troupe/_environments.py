"""`runtime_env`. It is part of what a worker is started with, so only like calls share one.

The modules that ship and build files are imported only for an environment that has some.
"""

import functools
import json
import os
import sys
import time
from collections.abc import Mapping
from types import ModuleType
from typing import Any

from troupe import _core, _options
from troupe.exceptions import InputError, RuntimeEnvSetupError

Environment = dict[str, Any]

VARIABLE = "TROUPE_ENVIRONMENT"
RESOURCE = "environment:"
WITH_FILES = {"working_dir", "py_modules", "sources", "pip"}
FAILURE_KEPT_S = 30

of_job: Environment = {}
of_command: Environment = {}
"""From `submit --requirements`."""
entered: list[str] = []
"""What an environment has added to this process's path, and each node has a copy of its own."""
programs_python = ""
"""Its version, in a worker that has yet to be prepared."""
failure = 0.0, ""
"""Until when a failed build is not tried again, and why it failed."""
job = ""
is_far = False
"""This program's machine has no node."""
own_folder = ""
"""Of a program's modules, if they do not lie beside its script."""


def variables(given: Any) -> dict[str, str]:
    if not isinstance(given, Mapping) or not all(
        isinstance(each, str) for pair in given.items() for each in pair
    ):
        raise TypeError("it must be a dict from strings to strings")
    if any("\0" in name + text or "=" in name or not name for name, text in given.items()):
        raise ValueError("no name may be empty or have '=', and nothing may have a null character")
    return dict(given)


def listed(given: Any) -> list[Any]:
    if not isinstance(given, list | tuple):
        raise TypeError("it must be a list")
    return list(given)


def place_of(module: Any) -> str:
    if isinstance(module, ModuleType):
        return str(next(iter(getattr(module, "__path__", ())), module.__file__))
    return _options.location(module)


def requirements_in(file: str) -> list[str]:
    from pathlib import Path

    try:
        text = Path(file).read_text("utf-8-sig")
    except (OSError, UnicodeError) as cause:
        raise ValueError(f"cannot read it: {cause}") from None
    lines = []
    for line in filter(
        None, (each.partition(" #")[0].strip() for each in text.replace("\\\n", " ").splitlines())
    ):
        if line.startswith(("-r ", "--requirement ")):
            lines += requirements_in(str(Path(file).parent / line.split(None, 1)[1]))
        elif not line.startswith("#"):
            lines.append(
                str(beside)
                if line.endswith(".whl") and (beside := Path(file).parent / line).is_file()
                else line
            )
    return lines


def packages(given: Any, uv: bool = False) -> dict[str, Any]:
    """From a list, the path of a file of requirements, or a dict that has either."""
    fields = dict(given) if isinstance(given, Mapping) else {"packages": given}
    wanted = fields["packages"] if "packages" in fields else listed(None)
    lines = requirements_in(os.fspath(wanted)) if isinstance(wanted, str | os.PathLike) else listed(wanted)
    flags = fields.get("options") or fields.get("pip_install_options") or fields.get("uv_pip_install_options")
    return {
        "packages": list(map(_options.location, lines)),
        "options": listed(flags or []),
        "uv": fields.get("uv", uv),
    }


FIELDS: _options.Table = {
    "env_vars": ("env_vars", variables),
    "working_dir": ("working_dir", _options.location),
    "py_modules": ("py_modules", lambda given: list(map(place_of, listed(given)))),
    "excludes": ("excludes", lambda given: list(map(_options.text, listed(given)))),
    "pip": ("pip", packages),
    "uv": ("pip", functools.partial(packages, uv=True)),
    **_options.ignored("config"),
}


def checked(given: Any) -> Environment:
    if not isinstance(given, Mapping):
        raise InputError(f"a runtime_env is a dict, not {given!r:.60}")
    return _options.translated("runtime_env", given, FIELDS)


def resolved(given: Environment) -> Environment:
    """With the addresses of its files in place of their paths."""
    if not WITH_FILES & given.keys():
        return _options.without(given, "excludes")
    from troupe._environment_files import shipped

    made, excludes = _options.without(given, "excludes"), given.get("excludes", ())
    wheels = [each for each in given.get("py_modules", ()) if each.endswith(".whl")]
    if "working_dir" in given:
        made["working_dir"] = shipped(given["working_dir"], excludes)
    made["py_modules"] = [
        shipped(each, excludes, keeps_name=True) for each in given.get("py_modules", ()) if each not in wheels
    ]
    if wheels or "pip" in given:
        wanted = given.get("pip", packages([]))
        lines = [
            shipped(line) if line.endswith(".whl") and "://" not in line and "${" not in line else line
            for line in [*wanted["packages"], *wheels]
        ]
        made["pip"] = wanted | {"packages": lines} if lines else None
    return {name: each for name, each in made.items() if each}


def with_own_sources(given: Environment) -> Environment:
    """For a program whose folder no node has."""
    from pathlib import Path

    from troupe._environment_files import packed, sources_in

    main = sys.modules["__main__"]
    script = None if main.__spec__ else getattr(main, "__file__", None)
    folder = Path(own_folder or Path(script or "notebook").resolve().parent)
    sources = [] if "working_dir" in given else list(sources_in(folder))
    made = given | ({"script": script} if script else {})
    return made | {"sources": [packed(iter(sources), folder, "modules")]} if sources else made


def publish() -> None:
    if files := sys.modules.get("troupe._environment_files"):
        files.publish()


@functools.lru_cache(256)
def published(session: int, given: str) -> Environment:
    """Files are read once in each job, and not for each call."""
    made = resolved(json.loads(given))
    publish()
    return made


def merged(outer: Environment, inner: Environment) -> Environment:
    whole = outer | inner | {"env_vars": outer.get("env_vars", {}) | inner.get("env_vars", {})}
    return {name: each for name, each in whole.items() if each}


def of_worker() -> Environment:
    """What this worker has on top of its job's, and so gives the calls that it makes."""
    found: Environment = json.loads(os.environ.get(VARIABLE) or "{}")
    return found


def added_to(options: _options.Options, given: Environment | None) -> _options.Options:
    if given and WITH_FILES & given.keys():
        _core.require_cluster()
        given = published(_core.session_id(), json.dumps(given))
    if not (wanted := merged(of_worker(), given or {})):
        return options
    return options | {
        "resources": options.get("resources", {}) | {RESOURCE + json.dumps(wanted, sort_keys=True): 0}
    }


def own_path() -> list[str]:
    """What the worker's environment puts before the program's `sys.path`."""
    return [each for each in of_worker().get("env_vars", {}).get("PYTHONPATH", "").split(os.pathsep) if each]


def restart_with_variables() -> None:
    """The loader and Python read variables only as a process starts."""
    wanted = of_worker().get("env_vars")
    if wanted and os.environ.get(f"{VARIABLE}_ENTERED") != str(os.getpid()):
        wanted = {name: expanded(text) for name, text in wanted.items()} | {
            f"{VARIABLE}_ENTERED": str(os.getpid())
        }
        os.execve(sys.executable, sys.orig_argv, os.environ | wanted)


def expanded(text: str) -> str:
    """Only `${NAME}` is replaced, since a secret may have a dollar sign."""
    for name, own in os.environ.items() if "${" in text else ():
        text = text.replace(f"${{{name}}}", own)
    return text


def python_version() -> str:
    return "{}.{}".format(*sys.version_info)


def prepare() -> None:
    """The core calls this before it loads any code, so that a failure here is that call's."""
    global programs_python, failure
    if not programs_python:
        return
    if programs_python != python_version():
        raise RuntimeEnvSetupError(
            f"the program runs on Python {programs_python}, "
            f"but {sys.executable} on {os.uname().nodename} is Python {python_version()}"
        )
    if WITH_FILES & (whole := merged(of_job, of_worker())).keys():
        from troupe._environment_builds import enter

        if time.monotonic() < failure[0]:
            raise RuntimeEnvSetupError(failure[1])
        try:
            enter(whole, job)
        except RuntimeEnvSetupError as raised:
            failure = time.monotonic() + FAILURE_KEPT_S, str(raised)
            raise
    programs_python = ""


def enter_requirements() -> None:
    """For a submitted program itself."""
    global of_command
    if file := os.environ.pop("TROUPE_REQUIREMENTS", None):
        from troupe._environment_builds import enter

        of_command = resolved(checked({"pip": file}))
        before = list(sys.path)
        enter(of_command, "")
        entered.extend(each for each in sys.path if each not in before)
