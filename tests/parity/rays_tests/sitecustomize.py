"""Lets Ray's test modules be imported, in workers too: a name that troupe lacks fails only when used."""

import importlib
import sys
from importlib.machinery import ModuleSpec

PRIVATE_PARTS = {"tests", "core", "autoscaler", "client", "scripts", "dashboard"}
# Names that are plain helpers of the tests, and need nothing of Ray's insides.
HELPERS = "ray._private.test_utils", "ray.data.tests.util", "ray.tests.conftest", "ray.data.tests.conftest"


class Unavailable(Exception):
    pass


class StandIn:
    def __init__(self, name):
        vars(self)["dotted"] = name

    def __getattr__(self, name):
        if name.startswith("_") or name == "pytestmark":
            raise AttributeError(name)
        return StandIn(f"{self.dotted}.{name}")

    def __mro_entries__(self, bases):
        return ()

    def __getitem__(self, key):
        return self

    def __call__(self, *args, **kwargs):
        if sys._getframe(1).f_code.co_name == "<module>":
            return self
        raise Unavailable(f"{'private' if is_private(self.dotted) else 'missing'} name {self.dotted}")


def is_private(name):
    return any(part.startswith("_") or part in PRIVATE_PARTS for part in name.split("."))


def found(module, name):
    if name.startswith("_") and is_private(module):
        return StandIn(f"{module}.{name}")
    if (module, name) == ("ray._private.arrow_utils", "get_pyarrow_version"):
        return importlib.import_module("data_fixtures").get_pyarrow_version
    scope = {}
    try:
        exec(f"from {module} import {name}", scope)
    except ImportError:
        return StandIn(f"{module}.{name}")
    return scope[name]


class Finder:
    """Comes last, and so makes only the modules that troupe lacks."""

    def find_spec(self, name, path=None, target=None):
        wanted = name.startswith("troupe.") and (
            is_private(name) or name.rpartition(".")[2] in LACKING or name.rpartition(".")[0] in made
        )
        return ModuleSpec(name, self, is_package=True) if wanted else None

    def create_module(self, spec):
        return None

    def exec_module(self, module):
        made.add(module.__name__)
        name = "ray" + module.__name__.removeprefix("troupe")
        module.__getattr__ = StandIn(name).__getattr__
        if name in HELPERS:
            vars(module).update(
                {key: each for key, each in vars(importlib.import_module("helpers")).items() if key[0] != "_"}
            )


# Public modules that some test module imports at its top.
LACKING = {"accelerators", "datasource", "internal_kv", "channel", "extensions", "air", "job_submission"}
made = set()
sys.meta_path.append(Finder())
