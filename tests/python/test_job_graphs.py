"""The graph and the profile of a job's calls."""

import json
import os
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

import pytest

import troupe
from harness import EXAMPLES, eventually
from scripts import dumped, edges_of, groups_of, start_script, submit_script
from serving import Site, listed

RANDOM_JOBS = int(os.environ.get("TROUPE_RANDOM_JOBS", "4"))


def known_graph(folder):
    """The state of each call, and the edges between calls, as the program noted them."""
    facts = [json.loads(line) for file in folder.glob("*.jsonl") for line in file.read_text().splitlines()]
    ran = {each["ran"] for each in facts if "ran" in each}
    calls = [each for each in facts if "id" in each]
    ids = {each["key"]: each["id"] for each in calls if "key" in each}

    def state(call):
        if call["function"] in ("put", "Worker"):
            return "done"
        return "not run" if call["key"] not in ran else "failed" if call["fails"] else "done"

    edges = Counter((source, each["id"], role) for each in calls for source, role in each["edges"])
    edges += Counter((ids[each["parent"]], each["id"], "started") for each in calls if each["parent"])
    return {each["id"]: (each["function"], state(each)) for each in calls}, edges


@pytest.mark.parametrize("seed", range(RANDOM_JOBS))
def test_a_random_job_has_the_graph_that_it_knows_it_made(cluster, seed):
    shutil.copy(Path(__file__).with_name("random_job.py"), cluster.folder)
    folder = cluster.new_folder()
    cluster.troupe("submit", "--python", sys.executable, "random_job.py", str(seed), folder)
    calls, edges = known_graph(folder)
    assert len(calls) >= 5

    single = dumped(cluster, "--expand")
    assert {each["name"]: (each["function"], each["run"]["state"]) for each in single["nodes"]} == calls
    assert edges_of(single, "name") == edges

    grouped = dumped(cluster)
    by_function = Counter()
    for (source, target, role), count in edges.items():
        by_function[calls[source][0], calls[target][0], role] += count
    assert edges_of(grouped, "function") == by_function
    states = Counter()
    for each in grouped["nodes"]:
        run = each["run"]
        counts = {"done": run["calls"] - run["failures"], "failed": run["failures"], **run.get("others", {})}
        assert sum(counts.values()) == each["count"]
        states += Counter({(each["function"], state): count for state, count in counts.items()})
    assert states == Counter(calls.values())


@pytest.mark.parametrize("form", ["tasks", "dag"])
def test_the_slow_call_of_a_cholesky_is_drawn_by_itself_and_named_first(cluster, form):
    cluster.troupe("submit", EXAMPLES / "cholesky", form, "slow")
    profile = dumped(cluster, "--profile")
    slow = profile["stragglers"][0]
    assert slow["group"] == "gemm"
    assert slow["work_ns"] >= 1e9
    text = cluster.troupe("dump", "last", "--profile").stdout
    assert re.search(r"\w+\.\w+\.\d+", text)[0] == slow["id"]
    assert len(text.splitlines()) <= 24
    parts = ("running", "queued", "starting_workers", "moving_data", "program")
    assert sum(profile["critical_path"][f"{each}_ns"] for each in parts) == profile["elapsed_ns"]

    picture = cluster.troupe("dump", "last").stdout
    assert "gemm × 120" in picture
    assert "× the median" in picture
    assert re.search(r"of work, [\d.]+ s elapsed", picture)
    assert len(re.findall(r"^\s+n\d+\s+\[", picture, re.MULTILINE)) <= 12
    assert slow["id"] in cluster.troupe("dump", "last", "--calls").stdout
    around = dumped(cluster, "--around", slow["id"])
    assert Counter(each["function"] for each in around["nodes"]) == {"trsm": 2, "gemm": 3}
    assert "node " in cluster.troupe("dump", "last", "--calls", "--color", "node").stdout


def test_two_jobs_are_compared_by_their_groups(cluster):
    cluster.troupe("submit", EXAMPLES / "cholesky")
    before = dumped(cluster, "--profile")["job"]
    submit = cluster.troupe("submit", EXAMPLES / "cholesky", "slow")
    assert before not in submit.stderr
    compared = dumped(cluster, "--against", before)
    assert all(
        "change" not in each and each["run_before"]["calls"] == each["count"] for each in compared["nodes"]
    )
    (gemm,) = (
        each
        for each in dumped(cluster, "--profile", "--against", before)["changes"]
        if each["group"] == "gemm"
    )
    assert (gemm["count"], gemm["count_before"]) == (120, 120)
    assert f"Against job {before}" in cluster.troupe("dump", "last", "--profile", "--against", before).stdout
    assert "different ids" in cluster.troupe("dump", "last", "--against", before, "--expand", status=1).stderr


FAN_IN = """
@troupe.remote
def extract(): return 1
@troupe.remote
def score(x): return x
@troupe.remote
def report(x): return x
@troupe.remote
def total(refs): return troupe.get(report.remote(sum(troupe.get(refs))))
source = extract.remote()
assert troupe.get(total.remote([score.remote(source) for _ in range(60_000)])) == 60_000
"""


def test_counts_and_edges_are_whole_when_single_calls_are_dropped(cluster):
    submit_script(cluster, FAN_IN)
    expected = {
        ("extract", "score", "argument"): 60_000,
        ("score", "total", "nested"): 60_000,
        ("total", "report", "started"): 1,
    }
    graph = dumped(cluster)
    assert {name: each["count"] for name, each in groups_of(graph).items()} == {
        "extract": 1,
        "score": 60_000,
        "total": 1,
        "report": 1,
    }
    assert edges_of(graph, "function") == expected
    single = dumped(cluster, "--expand")
    assert len(single["nodes"]) < 60_000
    assert sum(each["count"] for each in single["nodes"]) == 60_003
    assert edges_of(single, "function") == expected


def test_a_recursion_has_few_groups(cluster):
    submit_script(
        cluster,
        """
        @troupe.remote
        def fib(n):
            if n < 2: return n
            first = fib.remote(n - 1)
            second = fib.remote(n - 2)
            return sum(troupe.get([first, second]))
        troupe.get(fib.remote(7))
        """,
    )
    assert sorted(each["count"] for each in dumped(cluster)["nodes"]) == [1, 20, 20]


PARTS = """
from troupe import serve
from troupe.dag import InputNode

@troupe.remote
def helper(): return 1
@troupe.remote
def step(x): return x + troupe.get(helper.remote())
@troupe.remote
def use(x): return x
@troupe.remote
def runs_dag():
    with InputNode() as x:
        return troupe.get(use.remote(step.bind(x).execute(1)))
@troupe.remote
class Stage:
    def first(self, x): return x + troupe.get(helper.remote())
    def second(self, x): return x
@serve.deployment
class Model:
    def __call__(self, x): return x

troupe.get(runs_dag.remote())
a, b = Stage.remote(), Stage.remote()
with InputNode() as x:
    compiled = b.second.bind(a.first.bind(x)).experimental_compile()
assert [troupe.get(compiled.execute(n)) for n in range(5)] == [1, 2, 3, 4, 5]
assert serve.run(Model.bind(), route_prefix=None).remote(3).result() == 3
rows = troupe.data.range(100, override_num_blocks=4)
rows.map_batches(lambda rows: troupe.get(helper.remote()) and rows).materialize()
"""


def test_dags_compiled_dags_deployments_and_datasets_appear_where_they_ran(cluster):
    submit_script(cluster, PARTS)
    graph = dumped(cluster)
    groups, edges = groups_of(graph), edges_of(graph, "function")
    (stage,) = (name for name, each in groups.items() if each.get("scope", "").startswith("dataset"))
    assert stage == "range → lambda"
    assert (groups["step"]["scope"], groups["Stage.first"]["scope"]) == ("DAG step", "DAG second")
    assert groups["Model"]["kind"] == "deployment"
    expected = {
        ("runs_dag", "step", "started"): 1,
        ("step", "helper", "started"): 1,
        ("step", "use", "argument"): 1,
        ("Stage", "Stage.first", "callee"): 5,
        ("Stage.first", "Stage.second", "argument"): 5,
        ("Stage.first", "helper", "started"): 5,
        ("Model", "Model.__call__", "callee"): 1,
        (stage, "helper", "started"): 4,
    }
    assert {key: edges[key] for key in expected} == expected, edges
    trace = json.loads(cluster.troupe("timeline", "last", "-o", "-").stdout)["traceEvents"]
    assert sum(each["name"] == "Stage.second" and each["ph"] == "X" for each in trace) == 5
    built = json.loads(cluster.troupe("dump", "last", "--root", "step", "--json").stdout)
    assert [(each["name"], each["detail"]) for each in built["nodes"]] == [
        ("input", ""),
        ("step", "step(input)"),
    ]


def test_explain_follows_a_compiled_dag(cluster):
    job, gate = start_script(
        cluster,
        """
        from troupe.dag import InputNode
        @troupe.remote
        class Stage:
            def held(self, x): stall()
            def last(self, x): pass
        a, b = Stage.remote(), Stage.remote()
        with InputNode() as x:
            compiled = b.last.bind(a.held.bind(x)).experimental_compile()
        troupe.get(compiled.execute(1))
        """,
    )
    text = eventually(
        lambda: (said := cluster.troupe("explain", "last").stdout).count("\n") > 3 and said, "the wait"
    )
    for line in (
        "execution 1 of the compiled DAG last",
        "last waits for its arguments",
        "Stage.held has been running",
    ):
        assert line in text
    states = {"Stage": "done", "Stage.held": "running", "Stage.last": "waiting"}
    eventually(
        lambda: {each["name"]: each["run"]["state"] for each in dumped(cluster)["nodes"]} == states,
        "their states",
    )
    gate.release()
    assert job.wait() == 0


def test_an_application_is_found_by_its_name(cluster):
    script = """
        from troupe import serve
        @serve.deployment
        class Greeter:
            def __call__(self, request):
                print("greeted", flush=True)
        serve.start(http_options={"port": 0})
        serve.run(Greeter.bind(), name="hello")
        stall()
        """
    job, gate = start_script(cluster, script)
    (served,) = listed(cluster, "applications")
    assert Site(served["urls"][0]).get("/").status == 200
    eventually(lambda: "greeted" in cluster.troupe("logs", "hello").stdout, "its output")
    assert "Greeter has 1 of 1 replicas up" in cluster.troupe("explain", "hello").stdout
    eventually(
        lambda: "Greeter.__call__" in cluster.troupe("timeline", "hello", "-o", "-").stdout, "its call"
    )
    assert "Greeter.__call__" in cluster.troupe("dump", "hello", "--calls").stdout
    gate.release()
    assert job.wait() == 0


def test_a_stopped_cluster_is_read_from_its_history(cluster):
    cluster.troupe("submit", EXAMPLES / "two_models")
    questions = [("--calls", "--json"), ("--json",), ("--profile",)]
    before = [cluster.troupe("dump", "last", *each).stdout for each in questions]
    cluster.troupe("stop")
    assert [cluster.troupe("dump", "last", *each).stdout for each in questions] == before
    assert "there is no job 'zz'" in cluster.troupe("dump", "zz", status=1).stderr
    assert not cluster.processes()


def test_a_lone_program_writes_its_graph(machine):
    machine.run(EXAMPLES / "cholesky", TROUPE_DUMP="out")
    out = machine.folder / "out"
    assert sorted(each.name for each in out.iterdir()) == [
        f"calls.{each}" for each in ("dot", "html", "json", "profile.txt", "svg")
    ]
    counts = {
        name: each["count"] for name, each in groups_of(json.loads((out / "calls.json").read_text())).items()
    }
    assert counts == {"make_tile": 55, "potrf": 10, "trsm": 45, "syrk": 45, "gemm": 120}


def test_a_notebook_sees_even_the_calls_that_a_task_has_just_made(node):
    inner = troupe.remote(lambda: 1).options(name="inner")
    outer = troupe.remote(lambda: troupe.get([inner.remote() for _ in range(7)])).options(name="outer")
    troupe.get(outer.remote())
    graph = troupe.job_graph()
    assert "inner × 7" in graph._repr_svg_()
    assert "8 calls" in str(graph.profile())
    with pytest.raises(troupe.exceptions.InputError, match="no stages"):
        graph.to_dot(stage="built")


def test_an_old_argument_does_not_cut_the_path_short_and_retries_count_as_work(cluster):
    submit_script(
        cluster,
        """
        @troupe.remote
        def use(x): time.sleep(0.05)
        @troupe.remote(retry_exceptions=True, max_retries=2)
        def flaky():
            time.sleep(0.1)
            raise ValueError
        shared = troupe.put(1)
        for _ in range(6):
            troupe.get(use.remote(shared))
        troupe.wait([flaky.remote()])
        """,
    )
    running = {
        each["group"]: each["running_ns"] for each in dumped(cluster, "--profile")["critical_path"]["groups"]
    }
    assert min(running["use"], running["flaky"]) >= 0.3e9


def test_a_program_that_polls_is_waiting_for_its_tasks(cluster):
    submit_script(
        cluster,
        """
        @troupe.remote
        class Progress:
            done = 0
            def add(self): self.done += 1
            def get(self): return self.done
        @troupe.remote
        def sample(progress):
            time.sleep(0.6)
            troupe.get(progress.add.remote())
        progress = Progress.remote()
        troupe.get(progress.get.remote())
        samples = [sample.remote(progress) for _ in range(2 * int(troupe.cluster_resources()["CPU"]))]
        while troupe.get(progress.get.remote()) < len(samples):
            time.sleep(0.2)
        troupe.get(samples)
        """,
    )
    path = dumped(cluster, "--profile")["critical_path"]
    assert "sample" in [each["group"] for each in path["groups"]]
    graph = dumped(cluster)
    assert edges_of(graph, "function")["Progress", "sample", "nested"] == groups_of(graph)["sample"]["count"]


def test_a_line_that_only_one_job_reaches_does_not_shift_the_comparison(cluster):
    script = """
        f = troupe.remote(lambda: 1)
        if {}: troupe.get(f.remote())
        troupe.get([f.remote() for _ in range(3)])
        """
    submit_script(cluster, script.format(False))
    before = dumped(cluster, "--profile")["job"]
    submit_script(cluster, script.format(True))
    nodes = dumped(cluster, "--against", before)["nodes"]
    assert [(each["count"], each.get("change")) for each in nodes] == [(1, "added"), (3, None)]


def test_the_profile_sees_through_the_program_and_through_actors(cluster):
    submit_script(
        cluster,
        """
        @troupe.remote
        def child(): time.sleep(0.3)
        @troupe.remote
        def parent(): troupe.get(child.remote())
        @troupe.remote
        class Turns:
            def turn(self): time.sleep(0.1)
        troupe.get(parent.remote())
        time.sleep(0.4)
        actor = Turns.remote()
        troupe.get([actor.turn.remote() for _ in range(5)][-1])
        """,
    )
    path = dumped(cluster, "--profile")["critical_path"]
    running = {each["group"]: each["running_ns"] for each in path["groups"]}
    # A sleep lasts at least as long as asked, on any machine.
    assert running["child"] >= 0.3e9
    assert running["Turns.turn"] >= 0.5e9
    assert path["program_ns"] >= 0.4e9
    assert path["starting_workers_ns"] > 0
    drawn = Counter(each["function"] for each in dumped(cluster, "--critical")["nodes"])
    assert [drawn[each] for each in ("parent", "child", "Turns.turn")] == [1, 1, 5]
