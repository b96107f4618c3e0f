"""Split nodes and continuations in Python, and the examples of programs that outlast faults."""

import json
import os
import random
import signal
import sys
import time

import pytest

import troupe
from harness import EXAMPLES as BUILT
from harness import ROOT, TROUPE, eventually
from lasting import kill, node_with
from processes import stat
from scripts import command_for, dumped, start_script, submit_script
from serving import listed
from troupe.dag import InputNode, MultiOutputNode, continuation

LANGUAGES = pytest.mark.parametrize("language", ["C++", "Python"])


def submitting(language, example, *options):
    if language == "C++":
        return TROUPE, "submit", *options, BUILT / example
    return TROUPE, "submit", *options, "--python", sys.executable, ROOT / f"examples/{example}.py"


@troupe.remote
def same(given):
    return given


@troupe.remote
def factorial(n, product=1):
    return product if n == 0 else continuation(factorial.bind(n - 1, product=product * n))


@troupe.remote
class Splitter:
    @troupe.method(num_returns=2)
    def divide(self, number):
        return divmod(number, 10)

    def pass_on(self, n):
        return continuation(factorial.bind(n))

    def wrap(self):
        return [continuation(same.bind(1))]


def test_num_returns_splits_a_bound_call(node):
    with InputNode() as given:
        tens, ones = Splitter.bind().divide.bind(given)
        first, second = same.options(num_returns=2).bind((ones, tens))
    assert troupe.get(MultiOutputNode([ones, tens]).execute(47)) == [7, 4]
    assert troupe.get(troupe.get(MultiOutputNode([first, second]).execute(58))) == [8, 5]
    with pytest.raises(troupe.exceptions.InputError, match="same gave 3 results, and its num_returns is 2"):
        troupe.get(same.options(num_returns=2).bind([1, 2, 3])[0].execute())


def test_a_continuation_is_of_a_node_a_ref_or_a_value(node):
    assert troupe.get(factorial.remote(25)) == 15511210043330985984000000
    assert troupe.get(troupe.remote(lambda: continuation(same.remote(3))).remote()) == 3
    assert troupe.get(troupe.remote(lambda: continuation({4})).remote()) == {4}
    assert troupe.get(same.bind(factorial.bind(same.bind(4))).execute()) == 24
    splitter = Splitter.remote()
    assert troupe.get(splitter.pass_on.remote(5)) == 120
    with pytest.raises(TypeError, match="must be the whole result"):
        troupe.get(splitter.wrap.remote())


@troupe.remote
class Journal:
    def __init__(self):
        self.entries = []

    def add(self, entry):
        self.entries.append(entry)
        return list(self.entries)


@pytest.mark.parametrize("durable", [False, True])
def test_a_returned_graphs_calls_on_an_actor_keep_their_order_and_pass_those_that_wait_for_it(node, durable):
    @troupe.remote
    def step(journal):
        first = journal.add.bind(same.bind(1))
        return continuation(troupe.remote(lambda _, last: len(last)).bind(first, journal.add.bind(2)))

    journal = Journal.options(durable=durable).remote()
    assert troupe.get(journal.add.remote(step.remote(journal)), timeout=60) == [1, 2, 2]


def test_fusing_keeps_the_retries_of_a_task_whose_graph_fails(node, tmp_path):
    fail_once = troupe.remote(
        lambda: (tmp_path / "failed").exists() or (tmp_path / "failed").touch() or 1 / 0
    )
    first = troupe.remote(lambda: continuation(fail_once.bind()), retry_exceptions=True)
    assert troupe.get(same.options(retry_exceptions=True).bind(first.bind()).execute(), timeout=60) is True


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_compiled_dag_repeats_no_call_that_a_dead_actor_had_started(node, tmp_path, concurrency):
    @troupe.remote(max_restarts=1, max_concurrency=concurrency)
    class Slow:
        def run(self, number):
            (tmp_path / f"{number}.{os.getpid()}").touch()
            return eventually((tmp_path / "go").exists, "the test") and number

    with InputNode() as given:
        stage = Slow.bind().run.bind(given)
        compiled = (stage if concurrency == 1 else same.bind(stage)).compile()
    results = [compiled.execute(number) for number in range(4)]
    eventually(lambda: len(list(tmp_path.iterdir())) == concurrency, "the calls to start")
    worker = next(tmp_path.iterdir()).suffix[1:]
    os.kill(int(worker), signal.SIGKILL)
    eventually(lambda: not stat(worker), "the worker to end")
    (tmp_path / "go").touch()
    for each in results[:concurrency]:
        with pytest.raises(troupe.exceptions.ActorDiedError):
            troupe.get(each, timeout=60)
    assert troupe.get(results[concurrency:], timeout=60) == list(range(concurrency, 4))
    assert len(list(tmp_path.glob("*.*"))) == 4


def test_a_loop_holds_no_worker_and_its_turns_are_drawn_as_one(machine):
    machine.troupe("start", "--cpus=1")
    output = submit_script(
        machine,
        """
        @troupe.remote
        def work(turn):
            return os.getpid()
        @troupe.remote
        def turn(left, seen, *workers):
            seen = {*seen, *workers, os.getpid()}
            if left == 0:
                return len(seen)
            return troupe.dag.continuation(turn.bind(left - 1, seen, *map(work.bind, range(2))))
        print(troupe.get(turn.remote(300, set())))
        """,
    ).stdout
    assert output == "1\n"
    groups = dumped(machine)["nodes"]
    # A call that was slow by chance is drawn by itself.
    assert sum(each["count"] for each in groups) == 901
    assert len(groups) < 20
    assert "returned by turn" in machine.troupe("dump", "last", "--calls").stdout


def test_a_loop_outlives_the_node_that_has_its_large_arguments(cluster):
    job, gate = start_script(
        cluster,
        """
        from troupe.util.scheduling_strategies import NodeAffinitySchedulingStrategy as On
        troupe.init()
        here = troupe.get_runtime_context().get_node_id()
        far = [each["NodeID"] for each in troupe.nodes() if each["NodeID"] != here][-1]
        print(far, flush=True)
        @troupe.remote(scheduling_strategy=On(far, True))
        def turn(left, state):
            if left == 1:
                stall()
            return troupe.dag.continuation(turn.bind(left - 1, state + b"x")) if left else len(state)
        print(troupe.get(turn.remote(3, bytes(500_000))))
        """,
    )
    kill(node_with(cluster, eventually(lambda: job.stdout.strip(), "its output")))
    gate.release()
    assert (job.wait(), job.stdout.split()[-1]) == (0, "500003"), job.stderr


def test_kmeans(cluster):
    cluster.run(*submitting("Python", "kmeans"))


def steps_run(result):
    return sorted(line.split()[-2] for line in result.stdout.splitlines() if line.endswith(" runs"))


@LANGUAGES
def test_an_edited_pipeline_runs_only_what_depends_on_the_edit(cluster, language):
    command = submitting(language, "cached_pipeline")
    assert steps_run(cluster.run(*command)) == ["clean", "clean", "measure", "measure", "summarise"]
    assert steps_run(cluster.run(*command)) == []
    assert steps_run(cluster.run(*command, "90000")) == ["clean", "measure", "summarise"]
    assert "`measure_1` has no entry for this `" in cluster.troupe("dump", "last", "--report").stdout

    cluster.troupe("stop")
    cluster.troupe("start")
    if language == "Python":
        edited = cluster.folder / "edited.py"
        edited.write_text("\n\n" + command[-1].read_text().replace("np.mean", "np.median"))
        command, reason = (*command[:-1], edited), "`summarise` has other code"
    else:
        command, reason = (
            (*command, "100000", "v2"),
            "`summarise` has the version 'v2', and an entry has 'v1'",
        )
    assert steps_run(cluster.run(*command)) == ["summarise"]
    assert reason in cluster.troupe("dump", "last", "--report").stdout
    difference = cluster.troupe("dump", "last", "--diff").stdout
    assert difference.count("from the cache") == 2
    left = json.loads(cluster.troupe("dump", "last", "--stage", "optimized", "--json").stdout)["nodes"]
    assert sorted(each["kind"] for each in left) == ["constant", "constant", "task"]


def test_with_restarts_a_pipeline_resumes_after_its_programs_node_is_killed(cluster):
    pipeline = (ROOT / "examples/cached_pipeline.py").read_text()
    expected = cluster.run(sys.executable, ROOT / "examples/cached_pipeline.py").stdout.splitlines()[-1]
    cluster.troupe("cache", "clear")
    stalling = pipeline.replace(
        'print("summarise runs")', f"stall({os.fspath(gate := cluster.new_gate())!r})"
    )
    troupe_command, submit, *rest = command_for(cluster, stalling)
    job = cluster.spawn(troupe_command, submit, "--restarts=1", *rest)
    gate.wait_for_nodes(1)
    kill(node_with(cluster, listed(cluster, "jobs")[-1]["node"]))
    eventually(lambda: listed(cluster, "jobs")[-1]["restarts"] == 1, "the restart")
    gate.release()
    assert job.wait() == 0, job.stderr
    assert job.stdout.splitlines()[-1] == expected
    assert job.stdout.count(" runs") <= 4


@LANGUAGES
def test_the_solver_gives_the_same_bits_under_kills_of_workers_and_nodes(cluster, language):
    chance = random.Random(1)
    head = cluster.head()

    def restarts():
        return sum(each.stderr.count("restarts with its state") for each in cluster.background)

    def is_worker(process):
        is_the_jobs = any("jacobi" in word or "_workers" in word for word in process.command())
        return is_the_jobs and not process.variable("TROUPE_JOB") and "submit" not in process.command()

    def running():
        return [each["node"] for each in listed(cluster, "jobs") if each["state"] == "running"]

    kills = 0
    while kills < 50:
        job = cluster.spawn(*submitting(language, "jacobi"), "2000")
        (home,) = eventually(running, "the job")
        while kills < 50 and job.process.poll() is None:
            before = restarts()
            if chance.random() < 0.2:
                spared = home, head["id"]
                kill(
                    chance.choice(
                        [each for each in cluster.nodes() if each["alive"] and each["id"] not in spared]
                    )
                )
                cluster.troupe("start", "--cpus=1", "--join", head["address"])
            elif workers := sorted(filter(is_worker, cluster.processes()), key=lambda each: each.pid):
                chance.choice(workers).kill()
            # A kill counts if it hit an actor. The pause lets the solver get on between kills.
            time.sleep(chance.uniform(0, 0.1))
            kills += restarts() > before
        assert job.wait() == 0, job.stderr
        assert "the same as in one process" in job.stdout
