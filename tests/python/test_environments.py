"""`runtime_env`: files and packages that the nodes lack."""

import json
import shutil
import sys

import pytest

from harness import TROUPE
from wheels import write_wheel

PRELUDE = """
import importlib, json, os, shutil, troupe

def version_of(name):
    return importlib.import_module(name).VERSION

look = troupe.remote(version_of)
"""


@pytest.fixture
def nodes(machine):
    machine.environment |= {"PIP_NO_INDEX": "1"}
    machine.troupe("start", "--nodes", "2", "--cpus", "1")
    return machine


def run(machine, code, **options):
    return machine.run(sys.executable, "-c", PRELUDE + code, TROUPE_ADDRESS="auto", **options)


def test_a_jobs_folder_and_modules_reach_workers_without_what_is_private(nodes):
    for name, text in {
        "project/top.py": "VERSION = 't'",
        "project/big.bin": "",
        "lib/inner/__init__.py": "VERSION = 'i'",
    }.items():
        (nodes.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (nodes.folder / name).write_text(text)
    shutil.copy(nodes.credentials, nodes.folder / "project/ada.pem")
    code = """
troupe.init(runtime_env={"working_dir": "project", "py_modules": ["lib/inner"], "excludes": ["*.bin"]})
shutil.rmtree("project"), shutil.rmtree("lib")
listing = troupe.remote(lambda: os.listdir()).remote()
print(json.dumps(troupe.get([look.remote("top"), look.remote("inner"), listing])))
"""
    top, inner, files = json.loads(run(nodes, code).stdout)
    assert (top, inner, set(files) - {"__pycache__"}) == ("t", "i", {"top.py"})


def test_the_files_outlast_results_that_fill_the_cache_and_its_clearing(machine):
    (machine.folder / "late.py").write_text("VERSION = 'l'")
    machine.troupe("start", TROUPE_CACHE_BYTES="4000000")
    code = f"""
import subprocess
troupe.init(runtime_env={{"py_modules": ["late.py"]}})
filler = troupe.remote(cache="v1")(lambda seed: bytes([seed]) * 500_000)
troupe.get([filler.remote(seed) for seed in range(20)])
subprocess.run([{str(TROUPE)!r}, "cache", "clear"], check=True)
shutil.rmtree(os.environ["TROUPE_ENVIRONMENTS"])
print(troupe.get(look.options(runtime_env={{"env_vars": {{"NEW": "worker"}}}}).remote("late")))
"""
    dropped, version = run(machine, code).stdout.splitlines()
    assert 0 < int(dropped.split()[1]) < 8
    assert version == "l"


def test_each_call_gets_its_own_packages_which_are_installed_once(nodes):
    old, new = (write_wheel(nodes.folder, each).name for each in ("1.0", "2.0"))
    code = f"""
old, new = ({{"pip": [each]}} for each in ({old!r}, {new!r}))
Asking = troupe.remote(type("Asking", (), {{"ask": lambda self: troupe.get(look.remote("rarity"))}}))
refs = [look.options(runtime_env=old).remote("rarity") for _ in range(4)]
print(*troupe.get([*refs, Asking.options(runtime_env=new).remote().ask.remote()]))
print(troupe.get(troupe.remote(lambda: importlib.util.find_spec("rarity")).remote()))
"""
    first, second = (run(nodes, "import importlib.util" + code) for _ in range(2))
    assert first.stdout == second.stdout == "1.0 1.0 1.0 1.0 2.0\nNone\n"
    assert [each.stderr.count("Successfully installed") for each in (first, second)] == [2, 0]


def test_a_failed_install_gives_the_installers_message(nodes):
    code = """
try:
    troupe.get(look.options(runtime_env={"pip": ["no-such-thing"]}).remote("os"))
except troupe.exceptions.RuntimeEnvSetupError as raised:
    print(raised)
"""
    assert "No matching distribution found for no-such-thing" in run(nodes, code).stdout


def test_another_python_is_an_error_that_names_both(nodes):
    code = "troupe._environments.python_version = lambda: '3.99'; troupe.get(look.remote('os'))"
    said = run(nodes, code, status=1).stderr
    assert "runs on Python 3.99" in said
    assert f"is Python 3.{sys.version_info.minor}" in said


def test_a_node_keeps_a_bounded_number_but_all_that_are_in_use(nodes):
    code = """
from troupe import _environment_builds as builds
kept = builds.built("in use", lambda folder: None)
for number in range(40):
    builds.built(number, lambda folder: None)
    builds.held.popitem()[1].close()
print(kept.exists(), len(list(kept.parent.glob("*.done"))))
"""
    assert run(nodes, code).stdout == "True 17\n"


def test_a_submitted_program_and_its_workers_get_its_requirements(nodes):
    (project := nodes.folder / "project").mkdir()
    (project / "requirements.txt").write_text(f"# ours\n./{write_wheel(project).name}\n")
    (project / "main.py").write_text(
        PRELUDE + 'print(version_of("rarity"), troupe.get(look.remote("rarity")))'
    )
    flags = (
        "--python",
        sys.executable,
        "--working-dir",
        project,
        "--requirements",
        project / "requirements.txt",
    )
    assert nodes.run(TROUPE, "submit", *flags, "main.py").stdout == "1.0 1.0\n"


def test_each_job_gets_its_folder_as_it_was_shipped_with_linked_folders(nodes):
    for name in ("project", "elsewhere"):
        (nodes.folder / name).mkdir()
    (nodes.folder / "elsewhere/data").write_text("first")
    (nodes.folder / "project/linked").symlink_to("../elsewhere")
    (nodes.folder / "project/circle").symlink_to(".")
    code = """
troupe.init(runtime_env={"working_dir": "project"})
print(troupe.get(troupe.remote(lambda: open("linked/data").read()).remote()))
troupe.get(troupe.remote(lambda: open("linked/data", "w").close()).remote())
"""
    assert [run(nodes, code).stdout for _ in range(2)] == ["first\n"] * 2
