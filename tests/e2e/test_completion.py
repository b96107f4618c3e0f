"""Real shells, on a terminal, complete commands, options, choices and files."""

import json
import os
import pty
import select
import subprocess

import pytest

from harness import TROUPE, eventually

SHELLS = {
    "bash": (["bash", "--norc"], "source <(troupe completion bash)"),
    "fish": (["fish", "--no-config"], "troupe completion fish | source"),
    "zsh": (["zsh", "--no-rcs"], "autoload compinit; compinit -Du; source <(troupe completion zsh)"),
}


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("troupe sta", ["start", "status", "stack"]),
        ("troupe no", []),
        ("troupe  graph  s", ["serve", "stop"]),
        ("troupe dump last --fo", ["--format"]),
        ("troupe dump last --format ", ["dot", "svg", "png", "json", "html"]),
        ("troupe dump last -o ", []),
        ("troupe graph query --seed 1 cora n", ["node", "neighbors"]),
        ("troupe submit --env A=1 --det", ["--detach"]),
        ("troupe submit app --det", []),
        ("troupe frobnicate ", []),
        ("troupe", []),
    ],
)
def test_the_words_that_fit(machine, line, words):
    assert machine.troupe("complete", line).stdout.split() == words


@pytest.mark.parametrize("shell", SHELLS)
def test_a_shell_completes_a_line(machine, shell):
    command, setup = SHELLS[shell]
    (machine.folder / "edges.csv").write_text("0,1\n")
    settings = {"PATH": f"{TROUPE.parent}:{os.environ['PATH']}", "HOME": str(machine.folder), "TERM": "dumb"}
    keyboard, terminal = pty.openpty()
    with subprocess.Popen(
        ["setsid", "--ctty", *command],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        cwd=machine.folder,
        env=machine.environment | settings,
    ) as running:
        try:
            os.write(keyboard, f"{setup}; touch ready\n".encode())
            eventually(
                lambda: drained(keyboard) and (machine.folder / "ready").exists(), "the shell to start"
            )
            os.write(keyboard, b"troupe gr\tconv\t--undir\t--format pl\ted\tmade && touch done\n")
            eventually(lambda: drained(keyboard) and (machine.folder / "done").exists(), "the conversion")
        finally:
            running.kill()
            os.close(keyboard)
            os.close(terminal)
    assert json.loads(machine.troupe("graph", "info", "made", "--json").stdout)["edges"] == 2


def drained(terminal):
    """A shell stops when nobody reads what it prints."""
    while select.select([terminal], [], [], 0)[0]:
        print(os.read(terminal, 4096).decode(errors="replace"), end="")
    return True
