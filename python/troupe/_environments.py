"""A worker's `runtime_env`. It is part of what the worker is started with, so only like calls share one."""

import json
import os
import sys
from collections.abc import Mapping
from typing import Any

from troupe import _options

Environment = dict[str, Any]

VARIABLE = "TROUPE_ENVIRONMENT"
RESOURCE = "environment:"

of_job: Environment = {}


def variables(given: Any) -> dict[str, str]:
    if not isinstance(given, Mapping) or not all(
        isinstance(each, str) for pair in given.items() for each in pair
    ):
        raise TypeError("it must be a dict from strings to strings")
    if any("\0" in name + text or "=" in name or not name for name, text in given.items()):
        raise ValueError("no name may be empty or have '=', and nothing may have a null character")
    return dict(given)


FIELDS: _options.Table = {"env_vars": ("env_vars", variables), **_options.ignored("config")}


def checked(given: Any) -> Environment:
    if not isinstance(given, Mapping):
        raise TypeError("it must be a dict")
    return _options.translated("runtime_env", given, FIELDS)


def merged(outer: Environment, inner: Environment) -> Environment:
    whole = outer | inner | {"env_vars": outer.get("env_vars", {}) | inner.get("env_vars", {})}
    return {name: each for name, each in whole.items() if each}


def of_worker() -> Environment:
    """What this worker has on top of its job's, and so gives the calls that it makes."""
    found: Environment = json.loads(os.environ.get(VARIABLE) or "{}")
    return found


def added_to(options: _options.Options, given: Environment | None) -> _options.Options:
    if not (wanted := merged(of_worker(), given or {})):
        return options
    return options | {
        "resources": options.get("resources", {}) | {RESOURCE + json.dumps(wanted, sort_keys=True): 0}
    }


def own_path() -> list[str]:
    """What the worker's environment puts before the program's `sys.path`."""
    return [each for each in of_worker().get("env_vars", {}).get("PYTHONPATH", "").split(os.pathsep) if each]


def enter() -> None:
    """Starts this worker again inside its environment, since the loader and Python read variables only then."""
    if os.environ.get(VARIABLE) and os.environ.get(f"{VARIABLE}_ENTERED") != str(os.getpid()):
        wanted = {name: os.path.expandvars(text) for name, text in of_worker().get("env_vars", {}).items()}
        os.execve(
            sys.executable, sys.orig_argv, os.environ | wanted | {f"{VARIABLE}_ENTERED": str(os.getpid())}
        )
