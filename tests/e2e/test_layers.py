"""The build and the lint keep the layers apart."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

from harness import BUILD, ROOT


def finds(target, header):
    """Whether the sources of that target could include the header."""
    commands = json.loads((BUILD / "compile_commands.json").read_text())
    words = shlex.split(next(each["command"] for each in commands if f"/{target}.dir/" in each["command"]))
    tried = subprocess.run(
        [*words[: words.index("-o")], "-E", "-x", "c++", "-"],
        input=f'#if !__has_include("{header}")\n#error\n#endif\n',
        cwd=BUILD,
        capture_output=True,
        text=True,
        check=False,
    )
    return tried.returncode == 0


@pytest.mark.parametrize(
    ("header", "allowed", "refused"),
    [
        ("protocol/wire/message.hpp", "troupe_core", "troupe_base"),
        ("core/calls/caller.hpp", "troupe_services", "troupe_protocol"),
        ("services/hosting/catalog.hpp", "troupe_node", "troupe_core"),
        ("scheduling/scheduler.hpp", "troupe_services", "troupe_node"),
        ("links/peer_links.hpp", "troupe_admin", "troupe_worker"),
        ("session.hpp", "troupe_worker", "troupe_actors"),
        ("node/node.hpp", "troupe_worker", "troupe_actors"),
        ("plans/plan.hpp", "troupe_data", "troupe_admin"),
    ],
)
def test_an_include_against_the_layers_is_not_found(header, allowed, refused):
    assert finds(allowed, header)
    assert not finds(refused, header)


def check_layers(folder, *options):
    command = [sys.executable, ROOT / "scripts/layers.py", *options]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)


@pytest.mark.parametrize(
    ("file", "line", "named"),
    [
        ("dag/src/binding/bind.cpp", '#include "passes/passes.hpp"', "dag/passes"),
        ("python/troupe/_objects.py", "def late():\n    import troupe._tasks", "troupe._tasks"),
    ],
)
def test_the_lint_finds_a_circle(tmp_path, file, line, named):
    for folder in ("dag", "python"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    assert check_layers(tmp_path).returncode == 0
    with (tmp_path / file).open("a") as source:
        print(line, file=source)
    found = check_layers(tmp_path)
    assert found.returncode == 1
    assert named in found.stderr


def test_the_manual_has_the_current_picture():
    assert (
        f"```mermaid\n{check_layers(ROOT, '--draw').stdout}```" in (ROOT / "docs/architecture.md").read_text()
    )
