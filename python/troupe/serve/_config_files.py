"""Applications by the names of their modules, and Serve's YAML files, which list those."""

import importlib
import inspect
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from troupe import _options
from troupe._options import Options, same, text
from troupe._tasks import remote
from troupe.dag import DAGNode
from troupe.exceptions import InputError, TroupeError
from troupe.serve._applications import run, start, url
from troupe.serve._deployments import reconfigured

FILE: _options.Table = {
    "applications": ("applications", list),
    "http_options": ("http_options", dict),
    "proxy_location": ("proxy_location", text),
    "logging_config": ("logging_config", dict),
    **_options.ignored("grpc_options"),
    **_options.noticed("target_capacity", "each deployment gets all its replicas", 100),
}
APPLICATION: _options.Table = {
    "name": ("name", text),
    "route_prefix": ("route_prefix", text),
    "import_path": ("import_path", text),
    "args": ("args", dict),
    "runtime_env": ("runtime_env", same),
    "logging_config": ("logging_config", dict),
    "deployments": ("deployments", lambda listed: {text(each["name"]): dict(each) for each in listed}),
}


def imported(path: str, args: Options) -> DAGNode:
    """`module:name` is a bound deployment, or a function from the arguments to one."""
    module, _, name = path.partition(":") if ":" in path else path.rpartition(".")
    if not module or not name:
        raise InputError(f"an application's import path is such as 'shop:app', not {path!r}")
    found = getattr(importlib.import_module(module), name)
    if inspect.isfunction(found):
        wanted = next(iter(inspect.signature(found, eval_str=True).parameters.values())).annotation
        found = found(wanted.model_validate(args) if hasattr(wanted, "model_validate") else args)
    elif args:
        raise InputError(f"{path} takes no arguments, since it is no function")
    if not isinstance(found, DAGNode):
        raise InputError(f"{path} gives a {type(found).__name__}, not what bind returns")
    return found


def read(file: Path) -> Options:
    try:
        content = yaml.safe_load(file.read_bytes())
    except (OSError, yaml.YAMLError) as cause:
        raise InputError(f"cannot read {file}: {cause}") from None
    if not isinstance(content, Mapping) or not content.get("applications"):
        raise InputError(f"{file} must have a list under `applications`")
    return _options.translated(str(file), content, FILE)


class Builder:
    """Imports one application in its own `runtime_env`, which its module may read as it loads."""

    def build(self, entry: Options, route_prefix: str | None, config: Options) -> None:
        shared = {"logging_config": entry.get("logging_config", config.get("logging_config"))}
        root = imported(entry["import_path"], entry.get("args", {}))
        # Its deployments inherit this worker's environment.
        self.root = reconfigured(root, entry.get("deployments", {}), shared)
        self.name, self.route_prefix = entry.get("name", "default"), route_prefix
        start(**config)

    def serve(self) -> str:
        run(self.root, name=self.name, route_prefix=self.route_prefix)
        return url(self.name)


builders: list[Any] = []
"""An application that is not detached lives as long as its builder."""


def deploy(file: Path) -> dict[str, str]:
    """Serves each application, once all have been imported. Returns their URLs by name."""
    config = read(file)
    built: dict[str, tuple[Any, Any]] = {}
    for given in config.pop("applications"):
        if not isinstance(given, Mapping) or "import_path" not in given:
            raise InputError(f"each application of {file} must have an `import_path`")
        entry = _options.translated(f"an application of {file}", given, APPLICATION)
        name = entry.get("name", "default")
        if name in built:
            raise InputError(f"{file} has two applications named {name!r}")
        builders.append(builder := remote(Builder).options(runtime_env=entry.get("runtime_env")).remote())
        built[name] = builder, builder.build.remote(entry, given.get("route_prefix", "/"), config)
    for name, (_, outcome) in built.items():
        try:
            outcome.result()
        except TroupeError as cause:
            raise InputError(f"the application {name!r} of {file} was not built: {cause}") from None
    return {name: builder.serve.remote().result() for name, (builder, _) in built.items()}
