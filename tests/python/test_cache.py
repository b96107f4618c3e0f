"""Cached tasks. Each program notes the calls that really ran in a file."""

import json
import os
import subprocess
import sys
import textwrap

import pytest

from harness import eventually

PRELUDE = """\
import os, sys, time, troupe
from troupe.dag import InputNode, MultiOutputNode, continuation

def ran(name):
    with open(os.environ["LOG"], "a") as log:
        print(name, file=log)
"""


class Programs:
    def __init__(self, machine):
        self.machine = machine
        self.log = machine.folder / "log"
        machine.environment["LOG"] = str(self.log)
        self.log.touch()

    def command(self, text):
        script = self.machine.new_folder() / "main.py"
        script.write_text(PRELUDE + textwrap.dedent(text))
        return sys.executable, script

    def run(self, text, *arguments, **variables):
        """Returns what it printed, and the calls that ran."""
        self.log.write_text("")
        self.result = self.machine.run(*self.command(text), *arguments, **variables)
        return self.result.stdout.strip(), sorted(self.log.read_text().split())

    def entries(self):
        return sorted(
            (each for each in (self.machine.home / "cache").rglob("*") if each.is_file()),
            key=lambda each: each.stat().st_size,
        )


@pytest.fixture
def programs(machine):
    return Programs(machine)


@pytest.fixture(params=["private", "cluster"])
def anywhere(request, programs):
    if request.param == "cluster":
        programs.machine.troupe("start", "--nodes=2", "--cpus=2")
        programs.machine.environment["TROUPE_ADDRESS"] = "auto"
    return programs


ONES = """
    import numpy as np
    @troupe.remote(cache="v1")
    def ones(size):
        ran("ones")
        return np.ones(size)
    print(*(int(troupe.get(ones.remote(int(size))).sum()) for size in sys.argv[1:]))
"""


def test_a_result_outlives_its_job_until_it_is_cleared(anywhere):
    assert anywhere.run(ONES, "3", "100000", "3") == ("3 100000 3", ["ones"] * 2)
    assert anywhere.run(ONES, "100000", "3") == ("100000 3", [])
    (listed,) = json.loads(anywhere.machine.troupe("cache", "list", "--json").stdout)["functions"]
    assert (listed["function"], listed["version"], listed["results"]) == ("ones", "v1", 2)
    assert "no result of 'twos'" in anywhere.machine.troupe("cache", "clear", "twos", status=1).stderr
    assert "Dropped 2 results" in anywhere.machine.troupe("cache", "clear").stdout
    assert anywhere.run(ONES, "3") == ("3", ["ones"])


@pytest.mark.parametrize("size", ["3", "100000"])
def test_a_damaged_entry_is_computed_again(programs, size):
    programs.run(ONES, size)
    (entry,) = programs.entries()
    whole = entry.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 1]) + whole[at:][1:] for at in (0, 13, 40, len(whole) - 2)]
    for damaged in (b"", whole[:-1], whole + b"\0", *flipped):
        entry.write_bytes(damaged)
        assert programs.run(ONES, size, size) == (f"{size} {size}", ["ones"])


def test_the_least_recently_used_results_make_room(programs):
    limit = {"TROUPE_CACHE_BYTES": "4000000"}
    sizes = [str(100_000 + each) for each in range(8)]
    programs.run(ONES, *(size for later in sizes[1:] for size in (sizes[0], later)), **limit)
    assert sum(each.stat().st_size for each in programs.entries()) <= 4_000_000
    assert programs.run(ONES, sizes[0], sizes[-1], **limit)[1] == []
    assert programs.run(ONES, sizes[1], **limit)[1] == ["ones"]
    assert programs.run(ONES, "600000", **limit)[0] == "600000"
    assert "the result of ones is not cached: it takes" in programs.result.stderr


def test_a_full_disk_costs_only_the_entry(programs):
    cache = programs.machine.home / "cache"
    cache.mkdir(parents=True)
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=500k", "none", cache]).returncode != 0:
        pytest.skip("mounting a small disk takes root")
    try:
        assert programs.run(ONES, "100000", "3", "3") == ("100000 3 3", ["ones"] * 2)
        assert "No space left" in programs.result.stderr
        assert len(programs.entries()) == 1
    finally:
        subprocess.run(["umount", "--lazy", cache], check=True)


SLOW = """
    @troupe.remote(cache="v1", max_retries=0)
    def slow():
        ran(os.getpid())
        while not os.path.exists(os.environ["LOG"] + ".go"):
            time.sleep(0.01)
        return 7
    calls = [slow.remote(), slow.remote()]
    troupe.wait(calls, timeout=1)
    print("waiting", flush=True)
    print(troupe.get(calls))
"""


def test_jobs_that_want_one_result_compute_it_once(anywhere):
    jobs = [anywhere.machine.spawn(*anywhere.command(SLOW)) for _ in range(2)]
    eventually(lambda: anywhere.log.read_text() and all(each.stdout for each in jobs), "both to wait")
    anywhere.log.with_suffix(".go").touch()
    assert [(each.wait(), each.stdout) for each in jobs] == [(0, "waiting\n[7, 7]\n")] * 2
    assert len(anywhere.log.read_text().split()) == 1


def test_a_waiting_job_takes_over_from_one_that_is_killed(anywhere):
    first = anywhere.machine.spawn(*anywhere.command(SLOW))
    eventually(anywhere.log.read_text, "the first to compute")
    second = anywhere.machine.spawn(*anywhere.command(SLOW))
    eventually(lambda: second.stdout, "the second to wait")
    first.process.kill()
    eventually(lambda: len(anywhere.log.read_text().split()) > 1, "another to compute")
    anywhere.log.with_suffix(".go").touch()
    assert (second.wait(), second.stdout) == (0, "waiting\n[7, 7]\n")


def test_a_result_of_an_earlier_run_has_the_classes_of_this_one(programs):
    text = """
        import dataclasses, enum
        Topic = enum.Enum("Topic", "A B")
        @dataclasses.dataclass
        class Paper:
            topic: Topic
        parse = troupe.remote(lambda: ran("parse") or Paper(Topic.B), cache="v1")
        is_right = troupe.remote(lambda paper: paper == Paper(Topic.B))
        paper = parse.remote()
        print(troupe.get(troupe.remote(repr).remote(paper))[:5], troupe.get(is_right.remote(paper)))
        print(troupe.get(paper) == Paper(Topic.B))
    """
    assert programs.run(text) == ("Paper True\nTrue", ["parse"])
    assert programs.run(text) == ("Paper True\nTrue", [])


def test_a_hit_needs_no_resources(programs):
    text = """
        troupe.init(resources={"licence": int(sys.argv[1])})
        print(troupe.get(troupe.remote(abs, cache="v1", resources={"licence": 1}).remote(-1)))
    """
    assert [programs.run(text, licences)[0] for licences in "10"] == ["1", "1"]


def test_a_failure_is_not_kept(programs):
    text = """
        @troupe.remote(cache="v1", retry_exceptions=True)
        def shaky():
            ran("shaky")
            assert open(os.environ["LOG"]).read().count("shaky") > 1
            return 1
        print(troupe.get(shaky.remote()))
    """
    assert programs.run(text) == ("1", ["shaky"] * 2)
    assert programs.run(text) == ("1", [])


def test_the_key_follows_what_the_code_and_its_arguments_mean(programs):
    text = """
        import dataclasses, enum
        SCALE = 2
        class Mode(enum.Enum):
            FAST = 1
        @dataclasses.dataclass
        class Settings:
            words: set
            mode: Mode
            def size(self):
                return len(self.words)
        def helper(number):
            return number + 0
        @troupe.remote(cache="v1")
        def step(settings, inner, offset=0):
            ran("step")
            return helper(settings.size()) * SCALE + troupe.get(inner[0]) + offset
        settings = Settings({"a", "b", "c", "d"}, Mode.FAST)
        print(troupe.get(step.remote(settings, [troupe.put(100)], offset=10)))
    """
    assert programs.run(text, PYTHONHASHSEED="1") == ("118", ["step"])
    assert programs.run("\n\n        unrelated = 1  # A comment." + text, PYTHONHASHSEED="2") == ("118", [])
    for old, new, expected in [
        ("SCALE = 2", "SCALE = 3", "122"),
        ("number + 0", "number + 1", "120"),
        ("len(self.words)", "-len(self.words)", "102"),
        ('"d"}', '"d", "e"}', "120"),
        ("put(100)", "put(200)", "218"),
        ("offset=10", "offset=20", "128"),
        ('cache="v1"', 'cache="v2"', "118"),
    ]:
        assert programs.run(text.replace(old, new)) == (expected, ["step"])


# Each is what goes before the function, what that returns, and its argument. K stands for what changes.
HIDDEN = {
    "a view of a dict": ("", "sum(given)", "{'a': K}.values()"),
    "a read-only dict": ("import types; TABLE = types.MappingProxyType({'a': K})", "TABLE['a']", "0"),
    "an enum's value": ("import enum; Size = enum.Enum('Size', {'A': K})", "given.value", "Size.A"),
    "a module's function": ("import helpers", "helpers.number()", "0"),
    "an import inside": ("def late():\n    from helpers import number\n    return number()", "late()", "0"),
    "a module as an argument": ("import helpers", "given.number()", "helpers"),
    "a member by name": ("import helpers", "getattr(helpers, given)()", "'number'"),
    "a wrapper": ("import functools, json; own = functools.wraps(json.dumps)(lambda: K)", "own()", "0"),
    "a function's attribute": ("def own(): pass\nown.scale = K", "own.scale", "0"),
    "a metaclass": ("class Meta(type): size = K\nclass Made(metaclass=Meta): pass", "Made.size", "0"),
    "a cycle": (
        "trees = [[[], size] for size in (1, 2)]\nfor each in trees: each[0].append(each)",
        "given[-1][0][1]",
        "[*trees, trees[K - 1][0]]",
    ),
}


@pytest.mark.parametrize("case", HIDDEN)
def test_no_change_hides_from_the_key(programs, case):
    before, result, argument = HIDDEN[case]
    text = f"{before}\nstep = troupe.remote(lambda given: ran('step') or {result}, cache='v1')\n"
    text += f"print(troupe.get(step.bind({argument}).execute()))"
    folder = programs.machine.new_folder()
    for number, runs in ("1", ["step"]), ("2", ["step"]), ("1", []):
        (folder / "helpers.py").write_text(f"def number(): return {number}")
        variables = {"PYTHONPATH": f"{os.environ['PYTHONPATH']}:{folder}", "PYTHONDONTWRITEBYTECODE": "1"}
        assert programs.run(text.replace("K", number), **variables) == (number, runs)


def test_looking_up_changes_nothing_in_the_program_and_waits_for_no_ref(programs):
    text = """
        class Settings:
            scale = 1
        step = troupe.remote(lambda *given: Settings.scale * OFFSET, cache="v1")
        for OFFSET in 10, 20:
            with troupe.init():
                Settings.scale = 1
                node = step.bind(Settings())
                Settings.scale = 7
                print(troupe.get(node.execute()), Settings.scale)
                step.bind([troupe.remote(time.sleep).remote(1000)]).execute()
    """
    assert programs.run(text)[0] == "10 7\n20 7"


STEPS = """
    def step(name, **options):
        return troupe.remote(lambda *given: ran(name) or sum(given), name=name, **options)
    read = troupe.remote(lambda: ran("read") or int(os.environ.get("CONTENT", 1)))
    prepare, train, report = step("prepare", pure=True), step("train", cache="v1"), step("report", pure=True)
"""


def test_a_hit_spares_the_pure_steps_before_it_but_not_one_that_may_give_something_else(programs):
    text = (
        STEPS
        + """
    with InputNode() as given:
        dag = MultiOutputNode([report.bind(train.bind(prepare.bind(given))), train.bind(read.bind(), 100)])
    print(*(troupe.get(dag.execute(int(each))) for each in sys.argv[1:]))
    """
    )
    assert programs.run(text, "5") == ("[5, 101]", ["prepare", "read", "report", "train", "train"])
    assert programs.run(text, "5") == ("[5, 101]", ["read", "report"])
    assert programs.run(text, "6", CONTENT="2") == (
        "[6, 102]",
        ["prepare", "read", "report", "train", "train"],
    )
    assert programs.run(text, "5", "6")[0] == "[5, 101] [6, 101]"
    assert programs.run(text, "5", TROUPE_DISABLE_PASSES="cache")[1].count("train") == 2
    for entry in programs.entries():
        entry.write_bytes(entry.read_bytes()[:-1])
    assert programs.run(text, "5") == ("[5, 101]", ["prepare", "read", "report", "train", "train"])


def test_compiled_steps_and_continuations_are_cached(programs):
    text = (
        STEPS
        + """
    @troupe.remote(cache="v1")
    def fibonacci(n):
        ran("fibonacci")
        return n if n < 2 else continuation(report.bind(fibonacci.bind(n - 1), fibonacci.bind(n - 2)))
    with InputNode() as given:
        compiled = train.bind(given).compile()
    print(troupe.get([fibonacci.remote(6), compiled.execute(3)]))
    """
    )
    assert programs.run(text)[0] == "[8, 3]"
    assert programs.run(text) == ("[8, 3]", [])
