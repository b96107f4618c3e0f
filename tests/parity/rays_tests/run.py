"""Runs Ray's own tests on troupe, and counts those that pass among those that need no private name.

A test function passes if each of its variants that is run does. The tests come from a git folder of Ray.
"""

import argparse
import ast
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

AREAS = {
    "tasks": "tests/test_{basic,basic_2,basic_3,basic_4,basic_5,advanced,args,nested_task}",
    "actors": "tests/test_{actor,actor_advanced,actor_failures,actor_pool,asyncio,"
    "concurrency_group,get_or_create_actor,threaded_actor,queue}",
    "waiting": "tests/test_{wait}",
    "cancelling": "tests/test_{cancel,actor_cancel}",
    "generators": "tests/test_{generators,streaming_generator,streaming_generator_2,streaming_generator_3}",
    "placement groups": "tests/test_{placement_group,placement_group_2,placement_group_3,placement_group_4}",
    "serialisation": "tests/test_{serialization}",
    "DAGs": "dag/tests/test_{class_dag,function_dag,input_node,output_node}",
    "datasets": "data/tests/test_{map,consumption,sort,all_to_all}",
}
HERE = Path(__file__).resolve().parent
# The sandbox clears the environment.
LAUNCH = """
import os, sys
path, binaries, outcomes, *words = sys.argv[1:]
os.environ.update(PYTHONPATH=path, OUTCOMES=outcomes, PATH=binaries + os.pathsep + os.environ["PATH"])
os.execvp("timeout", ["timeout", "900", sys.executable, "-m", "troupe", "-m", "pytest", *words])
"""
PYTEST = "-p plugin -p data_fixtures -p no:cacheprovider --noconftest --timeout 180 --asyncio-mode auto"


def files_of(area):
    prefix, _, names = AREAS[area].rstrip("}").partition("{")
    return [f"{prefix}{name}.py" for name in names.split(",")]


class LenientWording(ast.NodeTransformer):
    """An assertion about the words of a caught exception is treated like `match` in `pytest.raises`."""

    def visit_Assert(self, node):
        sides = [node.test.left, *node.test.comparators] if isinstance(node.test, ast.Compare) else []
        if not any(re.fullmatch(r"str\(\w+\.value\)", ast.unparse(each)) for each in sides):
            return node
        return ast.parse(f"__import__('plugin').note_wording({ast.unparse(node.test)})").body[0]


def with_lenient_imports(source):
    """A name that troupe lacks then fails the tests that use it, and not their whole module."""
    module = ast.parse(source)
    for place, each in enumerate(module.body):
        if (
            isinstance(each, ast.ImportFrom)
            and str(each.module).startswith("ray")
            and each.names[0].name != "*"
        ):
            lines = [
                f"{one.asname or one.name} = __import__('sitecustomize').found({each.module!r}, {one.name!r})"
                for one in each.names
            ]
            module.body[place] = ast.parse("\n".join(lines))
    return ast.unparse(LenientWording().visit(module))


def run_file(file, options):
    """Returns each test function's outcome and its reason."""
    with tempfile.TemporaryDirectory() as folder:
        own, outcomes = Path(folder, Path(file).name), Path(folder, "outcomes")
        command = ["git", "-C", options.snapshot, "cat-file", "blob", f"HEAD:python/ray/{file}"]
        own.write_text(with_lenient_imports(subprocess.check_output(command)))
        outcomes.touch()
        path = f"{HERE}:{options.build / 'python'}"
        words = [*PYTEST.split(), "-q", "--tb=short", "-k", options.k, own.name]
        with (options.logs / f"{own.stem}.log").open("w") as log:
            command = [
                options.sandbox,
                sys.prefix,
                "-c",
                LAUNCH,
                path,
                options.build / "bin",
                outcomes,
                *words,
            ]
            status = subprocess.run(command, cwd=folder, stdout=log, stderr=log, check=False).returncode
        rows = [json.loads(line) for line in outcomes.read_text().splitlines()]
    if status not in (0, 1, 5):
        rows.append({"test": own.name, "outcome": "failed", "reason": f"pytest ended with status {status}"})
    rows.sort(key=lambda row: ["skipped", "passed", "worded", "failed", "private"].index(row["outcome"]))
    return {row["test"].partition("[")[0]: (row["outcome"], row["reason"]) for row in rows}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapshot", type=Path, help="a git folder of Ray")
    parser.add_argument("only", nargs="*", help="areas, or names of files")
    parser.add_argument("--build", type=lambda given: Path(given).resolve(), required=True)
    parser.add_argument("--sandbox", type=Path, required=True, help="runs a Python with only loopback")
    parser.add_argument("--logs", type=Path, required=True)
    parser.add_argument("-k", default="", help="as for pytest")
    options = parser.parse_args()
    options.logs.mkdir(parents=True, exist_ok=True)
    for area in AREAS:
        counts = Counter()
        for file in files_of(area):
            if options.only and not {area, Path(file).stem} & set(options.only):
                continue
            for test, (outcome, reason) in run_file(file, options).items():
                counts[outcome] += 1
                if outcome == "failed":
                    print(f"  {test}: {' '.join(reason.split())[:200]}", flush=True)
        if counts:
            counted = counts["passed"] + counts["worded"] + counts["failed"]
            print(
                f"{area}: of {counted}, {counts['passed']} pass, and {counts['worded']} but for a message's",
                end=" ",
            )
            print(f"wording. {counts['private']} others need a private name", flush=True)


if __name__ == "__main__":
    main()
