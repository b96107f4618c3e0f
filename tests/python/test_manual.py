"""The manual's sessions give what they show, and the stubs match the module."""

import ast
import re
import sys

import pytest

from harness import ROOT
from troupe import _core

PAGES = [page for page in sorted((ROOT / "docs").rglob("*.md")) if ">>> " in page.read_text()]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_a_page(machine, cora, page):
    # A fence would count as expected output.
    (machine.folder / page.name).write_text(re.sub(r"^```.*$", "", page.read_text(), flags=re.MULTILINE))
    machine.run(
        sys.executable, "-m", "doctest", page.name, wait_limit=120, TROUPE_CORA=str(cora), no_proxy="*"
    )


def test_the_stubs_name_what_the_module_has():
    stubs = ast.parse((ROOT / "python/troupe/_core.pyi").read_text()).body
    named = {each.name: each for each in stubs if isinstance(each, ast.ClassDef | ast.FunctionDef)}

    def public(names):
        return {name for name in names if not name.startswith("_")}

    def members(stub):
        own = {each.name for each in stub.body if isinstance(each, ast.FunctionDef)}
        own |= {each.target.id for each in stub.body if isinstance(each, ast.AnnAssign)}
        return own.union(
            *(members(named[base.id]) for base in stub.bases if getattr(base, "id", "") in named)
        )

    constants = {each.target.id for each in stubs if isinstance(each, ast.AnnAssign)}
    assert public(named) | public(constants) == public(dir(_core))
    for name in public(named) - {"Graph", "ReduceOp", "Role"}:
        if isinstance(named[name], ast.ClassDef):
            assert public(members(named[name])) == public(dir(getattr(_core, name))), name
