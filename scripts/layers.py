"""Finds folders of C++, or modules of Python, that depend on each other in a circle. Can draw the layers."""

import argparse
import ast
import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path

Graph = dict[str, set[str]]
INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)


def units() -> list[Path]:
    """The modules, and the layers of the runtime."""
    return sorted(each.parent for each in (*Path().glob("*/src"), *Path().glob("runtime/*/src")))


def folder_graph() -> Graph:
    """A folder of `include` counts as its namesake in `src`. The headers for users are left out."""
    folders, interfaces = {}, {}
    for unit in units():
        for root in (unit / "src", unit / "include" / unit.name):
            for file in root.rglob("*.?pp"):
                folders[file] = unit, (unit / file.parent.relative_to(root)).as_posix()
                if root.name != "src":
                    interfaces[file.relative_to(root.parent).as_posix()] = file
    uses: Graph = defaultdict(set)
    for file, (unit, folder) in folders.items():
        for name in INCLUDE.findall(file.read_text()):
            found = folders.get(interfaces.get(name, unit / "src" / name))
            if found and found[1] != folder:
                uses[folder].add(found[1])
    return uses


def imported(node: ast.AST) -> list[str]:
    """What is imported only to check types is left out."""
    if isinstance(node, ast.ImportFrom):
        return [f"{node.module}.{each.name}" for each in node.names]
    if isinstance(node, ast.Import):
        return [each.name for each in node.names]
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return []
    return [name for child in ast.iter_child_nodes(node) for name in imported(child)]


def module_graph() -> Graph:
    files = {
        ".".join(file.with_suffix("").parts[1:]).removesuffix(".__init__"): file
        for file in Path("python/troupe").rglob("*.py*")
        if file.suffix != ".pyc"
    }
    return {
        module: {
            name if name in files else name.rpartition(".")[0]
            for name in imported(ast.parse(file.read_text()))
        }
        & files.keys() - {module}
        for module, file in files.items()
    }


def picture() -> str:
    """In Mermaid, without the arrows that others imply."""
    names = [unit.as_posix() for unit in units()]
    uses: Graph = {name: set() for name in names}
    for folder, others in folder_graph().items():
        own, *used = (next(n for n in names if f"{each}/".startswith(f"{n}/")) for each in (folder, *others))
        uses[own] |= set(used) - {own}
    for name in names:
        script = Path(name, "CMakeLists.txt")
        declared = re.search(r"USES ([a-z ]+)", script.read_text()) if script.exists() else None
        uses[name] |= set(declared[1].split()) & set(names) if declared else set()
    below: Graph = {}
    arrows = []
    for name in graphlib.TopologicalSorter(uses).static_order():
        indirect = {each for used in uses[name] for each in below[used]}
        below[name] = indirect | uses[name]
        arrows += [f"  {Path(name).name} --> {Path(used).name}" for used in uses[name] - indirect]
    return "\n".join(["flowchart TD", *sorted(arrows)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draw", action="store_true")
    wants_picture = parser.parse_args().draw
    try:
        for graph in (folder_graph(), module_graph()):
            graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as circle:
        sys.exit("these depend on each other in a circle: " + " -> ".join(reversed(circle.args[1])))
    if wants_picture:
        print(picture())


if __name__ == "__main__":
    main()
