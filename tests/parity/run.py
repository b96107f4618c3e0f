"""Runs each program here on troupe and on its peer, with only its imports changed, and compares them."""

import argparse
import difflib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "bench"))

import peers  # noqa: E402

# The latest releases, where the other tests use Debian's.
OURS = peers.Environment("troupe", ("cloudpickle", "numpy", "pandas", "pyarrow", "pyyaml", "starlette"))
DATA = Path(os.environ.get("TROUPE_TEST_DATA", HERE.parents[2] / "shared/data"))
SECONDS_MAX = 300


def for_ray(source):
    source = re.sub(r"^import troupe as ray$", "import ray", source, flags=re.MULTILINE)
    return re.sub(r"^from troupe\b", "from ray", source, flags=re.MULTILINE)


def for_deepgnn(source):
    return re.sub(r"^from troupe.graph\b", "from deepgnn.graph_engine", source, flags=re.MULTILINE)


PEERS = {"ray": (peers.RAY.environment, for_ray), "deepgnn": (peers.DEEPGNN.environment, for_deepgnn)}


def results(environment, source):
    """The lines that start with `=`, since Ray prints others of its own."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "program.py").write_text(source)
        command = [peers.SCRIPTS / "run", environment.folder, "program.py", DATA.resolve()]
        try:
            ran = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=SECONDS_MAX)
        except subprocess.TimeoutExpired:
            return None, f"did not end in {SECONDS_MAX} s"
    lines = [line for line in ran.stdout.splitlines() if line.startswith("= ")]
    return lines if lines and ran.returncode == 0 else None, ran.stderr[-2000:]


def failures_beside_pyg(tests):
    """These compare for themselves, with both libraries in one process."""
    options = ["-q", "-p", "no:cacheprovider", "-o", f"pythonpath={HERE.parent / 'python'}"]
    ran = subprocess.run(
        [peers.SCRIPTS / "run", peers.PYG.folder, "-m", "pytest", *options, tests],
        capture_output=True,
        text=True,
    )
    return "" if ran.returncode == 0 else ran.stdout + ran.stderr


def difference(program):
    if program.parent.name == "pyg":
        return failures_beside_pyg(program)
    environment, translate = PEERS[program.parent.name]
    source = program.read_text()
    (ours, our_errors), (theirs, their_errors) = (
        results(OURS, source),
        results(environment, translate(source)),
    )
    if ours is None or theirs is None:
        return f"failed on troupe: {our_errors}" if ours is None else f"failed on the peer: {their_errors}"
    return "\n".join(difflib.unified_diff(theirs, ours, program.parent.name, "troupe", n=0, lineterm=""))


def main():
    programs = {path.stem: path for path in sorted(HERE.glob("*/*.py")) if path.parent.name != "rays_tests"}
    parser = argparse.ArgumentParser(prog="./dev parity", description=__doc__)
    parser.add_argument("--package", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument(
        "--only", action="append", choices=programs, metavar="NAME", help="one of %(choices)s"
    )
    args = parser.parse_args()
    if not (peers.SCRIPTS / "run").is_file():
        sys.exit(f"parity: the peers' scripts are not in {peers.SCRIPTS}; TROUPE_PEERS names their folder")
    for environment in (OURS, peers.PYG, *(each for each, _ in PEERS.values())):
        if not environment.is_installed():
            print(f"parity: installing {environment.name} in {environment.folder}", file=sys.stderr)
            environment.install()
    for each in OURS, peers.PYG:
        (next(each.folder.glob("lib/*/site-packages")) / "troupe.pth").write_text(
            f"{args.package.resolve()}\n"
        )

    chosen = args.only or list(programs)
    equal = 0
    for name in chosen:
        problem = difference(programs[name])
        print(f"{programs[name].parent.name}/{name}: {problem or 'equal'}", flush=True)
        equal += not problem
    print(f"{equal} of {len(chosen)} programs give equal results")
    return 0 if equal == len(chosen) else 1


if __name__ == "__main__":
    sys.exit(main())
