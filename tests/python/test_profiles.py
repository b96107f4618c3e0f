"""Where a job's profile says that the time went."""

import json

from scripts import start_script, submit_script


def profile_of_last(cluster):
    return json.loads(cluster.troupe("dump", "last", "--profile", "--json").stdout)


def test_a_compiled_dags_profile_has_its_actors_start_and_its_waits_for_room(cluster):
    submit_script(
        cluster,
        """
        from troupe.dag import InputNode
        @troupe.remote
        class Stage:
            def __init__(self, seconds): time.sleep(seconds)
            def work(self, seconds): return time.sleep(seconds) or 0.05
        a, b = Stage.remote(0), Stage.remote(0.5)
        with InputNode() as x:
            compiled = b.work.bind(a.work.bind(x)).experimental_compile(_max_inflight_executions=2)
        troupe.get([compiled.execute(0) for _ in range(20)])
        """,
    )
    path = profile_of_last(cluster)["critical_path"]
    assert path["starting_workers_ns"] > 0
    assert path["running_ns"] >= 1.5e9


def test_an_attempt_that_crashed_was_running_and_not_queued(cluster):
    submit_script(
        cluster, "troupe.wait([troupe.remote(max_retries=1)(lambda: time.sleep(1) or os._exit(1)).remote()])"
    )
    assert profile_of_last(cluster)["work_ns"] >= 2e9


def test_a_method_that_runs_on_after_it_is_cancelled_holds_up_the_next(cluster):
    job, gate = start_script(
        cluster,
        """
        @troupe.remote
        class Busy:
            def slow(self): stall(), time.sleep(1.5)
            def quick(self): pass
        actor = Busy.remote()
        slow = actor.slow.remote()
        while not os.path.exists(os.path.join(sys.argv[-1], "release")): time.sleep(0.01)
        troupe.cancel(slow)
        troupe.get(actor.quick.remote())
        """,
    )
    gate.release()
    assert job.wait() == 0
    profile = profile_of_last(cluster)
    assert profile["work_ns"] >= 1.5e9
    assert profile["critical_path"]["running_ns"] > profile["critical_path"]["queued_ns"]


def test_the_stage_whose_worker_died_has_failed(cluster):
    submit_script(
        cluster,
        """
        from troupe.dag import InputNode
        @troupe.remote
        class Stage:
            def run(self, is_fatal): return is_fatal and os._exit(1)
        with InputNode() as given:
            compiled = Stage.remote().run.bind(given).experimental_compile()
        troupe.get(compiled.execute(False))
        troupe.wait([compiled.execute(True)])
        """,
    )
    assert profile_of_last(cluster)["failures"] == 1


def test_more_cpus_would_shorten_a_dataset_beyond_its_look_ahead(cluster):
    submit_script(
        cluster,
        """
        rows = troupe.data.range(36, override_num_blocks=36)
        rows.map_batches(lambda batch: time.sleep(0.25) or batch).take_all()
        """,
    )
    profile = profile_of_last(cluster)
    # Of 12 rounds on 3 CPUs, all but one could be saved.
    assert profile["elapsed_ns"] - profile["least_elapsed_ns"] > 9 * 0.25e9


def test_an_await_is_no_work(cluster):
    submit_script(
        cluster,
        """
        import asyncio
        nap = troupe.remote(lambda: time.sleep(1))
        @troupe.remote
        class Waiter:
            async def wait(self):
                await asyncio.gather(nap.remote(), nap.remote())
        troupe.get(Waiter.remote().wait.remote())
        """,
    )
    work = {each["group"]: each["work_ns"] for each in profile_of_last(cluster)["groups"]}
    assert work["Waiter.wait"] < max(work.values()) / 4
