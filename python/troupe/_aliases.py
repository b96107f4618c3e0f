"""Makes the modules of `ray` and `deepgnn` the very modules of troupe.

The folder `_stand_ins` has a package under each name. It is first on the path, which workers and child
processes inherit, and importing such a package installs the aliases.
"""

import functools
import importlib
import importlib.util
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

from troupe._missing import explanation

FOLDER = os.path.join(os.path.dirname(__file__), "_stand_ins")  # noqa: PTH118, PTH120
TARGETS = {"ray": "troupe", "deepgnn.graph_engine": "troupe.graph"}
VERSIONS = {"ray": "2.61.0", "deepgnn": "0.1.66"}


def activate() -> None:
    for name in VERSIONS:
        if name in sys.modules and not is_stand_in(name):
            raise ImportError(f"{name} has been imported already: start again, and load troupe first")
    if FOLDER not in sys.path:
        sys.path.insert(0, FOLDER)
    known = [each for each in os.environ.get("PYTHONPATH", "").split(os.pathsep) if each not in ("", FOLDER)]
    os.environ["PYTHONPATH"] = os.pathsep.join([FOLDER, *known])


def target_of(name: str) -> str | None:
    for prefix, target in TARGETS.items():
        if (name + ".").startswith(prefix + "."):
            return target + name.removeprefix(prefix)
    return None


def is_stand_in(name: str) -> bool:
    return name in VERSIONS and hasattr(sys.modules.get(name), "_is_troupe")


def of_ray(package: ModuleType, name: str) -> Any:
    found = vars(package)[name] = getattr(sys.modules["troupe"], name)
    return found


def of_deepgnn(name: str) -> Any:
    if name not in ("graph_engine", "get_logger"):
        raise AttributeError(explanation(f"deepgnn.{name}"))
    graphs = importlib.import_module("deepgnn.graph_engine")
    return graphs if name == "graph_engine" else graphs.get_logger


class Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if "." not in name or not is_stand_in(name.partition(".")[0]):
            return None
        own = target_of(name)
        if own and (own in sys.modules or importlib.util.find_spec(own)):
            return ModuleSpec(name, self)  # type: ignore[arg-type]
        if sys._getframe(2).f_code.co_name == "find_spec":  # A library asks, and expects no exception.
            return None
        # With the module's name, `from ray import x` would replace this message.
        raise ModuleNotFoundError(explanation(name))

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        alias, own = module.__name__, str(target_of(module.__name__))
        importlib.import_module(own)
        # With its submodules, or importing `ray.util.placement_group` would replace that function.
        for name, loaded in list(sys.modules.items()):
            if (name + ".").startswith(own + "."):
                sys.modules[alias + name.removeprefix(own)] = loaded


def install(name: str) -> None:
    """Fills the package being imported. It is not troupe itself, since libraries ask for its version."""
    lookup = functools.partial(of_ray, sys.modules[name]) if name == "ray" else of_deepgnn
    vars(sys.modules[name]).update(__version__=VERSIONS[name], __getattr__=lookup, _is_troupe=True)
    if name == "ray":
        vars(sys.modules[name])["__dir__"] = lambda: sys.modules["troupe"].__all__
    if not any(isinstance(each, Finder) for each in sys.meta_path):
        sys.meta_path.insert(0, Finder())
