"""`python -m troupe.serve`, in place of Ray's `serve` command."""

import argparse
import contextlib
import dataclasses
import json
import os
import sys
import time
from pathlib import Path

import yaml

import troupe
from troupe import _aliases, _core, _environments, serve
from troupe.exceptions import InputError, TroupeError
from troupe.serve import _config_files


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m troupe.serve", description="Serves Python applications.")
    commands = parser.add_subparsers(dest="command", required=True)
    for name, about in {
        "run": "serve until Ctrl-C",
        "deploy": "serve on a running cluster, and return",
    }.items():
        command = commands.add_parser(name, help=about)
        command.add_argument("target", help="a YAML file, or an import path such as shop:app")
        command.add_argument(
            "args", nargs="*", metavar="KEY=VALUE", help="for a function that builds the application"
        )
        command.add_argument("--name", default="default")
        command.add_argument("--route-prefix", default="/")
        command.add_argument("--app-dir", type=Path, default=".", help="where its modules are")
    commands.add_parser("status", help="list the applications")
    commands.add_parser("shutdown", help="delete them all").add_argument(
        "-y", "--yes", action="store_true", required=True
    )
    for command in commands.choices.values():
        command.add_argument("-a", "--address", help="of the cluster")
    return parser.parse_args()


def deploy(given: argparse.Namespace) -> dict[str, str]:
    if given.target.endswith((".yaml", ".yml", ".json")):
        return _config_files.deploy(Path(given.target))
    if not all("=" in each for each in given.args):
        raise InputError("an application's arguments are written KEY=VALUE")
    root = _config_files.imported(given.target, dict(each.split("=", 1) for each in given.args))
    serve.run(root, name=given.name, route_prefix=given.route_prefix)
    return {given.name: serve.url(given.name)}


def main(given: argparse.Namespace) -> None:
    _environments.own_folder = str(getattr(given, "app_dir", Path()).resolve())
    sys.path.insert(0, _environments.own_folder)
    _aliases.activate()
    troupe.init(
        given.address or os.environ.get("TROUPE_ADDRESS") or (None if given.command == "run" else "auto")
    )
    if given.command == "status":
        print(
            yaml.safe_dump(json.loads(json.dumps(dataclasses.asdict(serve.status()))), sort_keys=False),
            end="",
        )
    elif given.command == "shutdown":
        for name in serve.status().applications:
            _core.undeploy(name)
    else:
        urls = deploy(given)
        print(*(f"{name} is at {url}" for name, url in urls.items()), sep="\n", flush=True)
        if given.command == "run":
            with contextlib.suppress(KeyboardInterrupt):
                while urls.keys() & serve.status().applications.keys():
                    time.sleep(1)
            for name in urls.keys() & serve.status().applications.keys():
                _core.undeploy(name)


try:
    main(arguments())
except TroupeError as raised:
    sys.exit(f"troupe: {raised}")
