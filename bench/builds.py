"""A build of troupe: this checkout's or another commit's, and the clusters that it starts."""

from __future__ import annotations

import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from peers import CACHE, CONTENDERS, HERE, Command

Variables = dict[str, str]


@dataclass(frozen=True)
class Build:
    name: str
    folder: Path
    python: Path | None = None

    @property
    def troupe(self) -> Path:
        return self.folder / "bin/troupe"

    def commands(self, program: str) -> dict[str, Command]:
        """By language."""
        commands: dict[str, Command] = {"C++": [self.folder / "bench/troupe_bench", program]}
        if self.python:
            commands["Python"] = [self.python, CONTENDERS / "on_troupe.py", program]
        return commands

    @contextmanager
    def nodes(self, *flags: str | Path) -> Iterator[Variables]:
        """Runs `troupe start` in a home of its own, and gives the environment that reaches it."""
        with tempfile.TemporaryDirectory(prefix="troupe-nodes-") as home:
            variables = self.variables() | {"TROUPE_HOME": home}
            try:
                subprocess.run(
                    [self.troupe, "start", *flags], check=True, capture_output=True, text=True, env=variables
                )
                yield variables
            finally:
                subprocess.run([self.troupe, "stop"], capture_output=True, env=variables)

    def variables(self) -> Variables:
        return os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (self.folder / "python", CONTENDERS)))}

    @contextmanager
    def surroundings(self, far_nodes: int, store_bytes: int | None, is_private: bool) -> Iterator[Variables]:
        """The environment of a program on one node, or on one without CPUs among so many others."""
        if not far_nodes:
            with nullcontext(self.variables()) if is_private else self.nodes() as variables:
                yield variables if is_private else variables | {"TROUPE_ADDRESS": "auto"}
            return
        store = [f"--store-bytes={store_bytes}"] if store_bytes else []
        with ExitStack() as running:
            near = running.enter_context(self.nodes("--cpus=0", *store))
            (head,) = json.loads(subprocess.check_output([self.troupe, "status", "--json"], env=near))[
                "nodes"
            ]
            joining = ["--join", head["address"], "--credentials", f"{near['TROUPE_HOME']}/credentials.pem"]
            running.enter_context(self.nodes(*joining, f"--nodes={far_nodes}", *store))
            yield near | {"TROUPE_ADDRESS": "auto"}


def build_commit(revision: str, beside: Build) -> Build:
    """Its sources and objects stay under `beside`'s folder for the next time."""
    git: Command = ["git", "-C", HERE.parent]
    found = subprocess.run(
        [*git, "rev-parse", "--short", "--verify", "--end-of-options", f"{revision}^{{commit}}"],
        capture_output=True,
        text=True,
    )
    if found.returncode != 0:
        sys.exit(f"bench: '{revision}' is not a commit of this repository")
    commit = found.stdout.strip()
    sources = beside.folder / "commits" / commit
    built = Build(commit, sources / "build/release", beside.python)
    if not built.folder.exists():
        with tarfile.open(fileobj=io.BytesIO(subprocess.check_output([*git, "archive", commit]))) as files:
            files.extractall(sources)
    # The commit pins its own Python tools, so it installs them apart. `bench --help` only builds.
    compiled = os.environ.get("CCACHE_DIR", str(CACHE.parents[1] / "ccache"))
    variables = os.environ | {"XDG_CACHE_HOME": str(sources / "cache"), "CCACHE_DIR": compiled}
    command: Command = [sources / "dev", "--preset", "release", "bench", "--help"]
    if subprocess.run(command, env=variables, stdout=subprocess.DEVNULL).returncode != 0:
        sys.exit(f"bench: commit {commit} does not build")
    return built
