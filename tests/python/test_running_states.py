"""The states that `troupe dump` gives of datasets' stages, and of calls on other jobs' actors."""

import json

import pytest

from harness import eventually
from scripts import dumped, groups_of, start_script


def await_states_and_cancel(cluster, job, **wanted):
    def states():
        nodes = json.loads(cluster.troupe("dump", "last", "--json").stdout)["nodes"]
        # A plan can be on record before its first figures are.
        named = [(each["name"] + str(each.get("parts")), each.get("run", {}).get("state")) for each in nodes]
        return {stage: next((state for name, state in named if stage in name), None) for stage in wanted}

    eventually(lambda: states() == wanted, "the stages' states")
    cluster.troupe("cancel", "last")
    job.wait()


def held_run(cluster):
    return groups_of(dumped(cluster)).get("Shared.held", {}).get("run", {})


@pytest.mark.parametrize("barrier", ["random_shuffle()", "repeat()"])
def test_a_stage_that_has_finished_is_done_while_later_ones_run(cluster, barrier):
    job, _ = start_script(
        cluster,
        f"""
        def early(batch): return batch
        def late(batch):
            time.sleep(0.05)
            return batch
        rows = troupe.data.range(400, override_num_blocks=40).map_batches(early).{barrier}
        for number, _ in enumerate(rows.map_batches(late, num_cpus=0.5).iter_batches(batch_size=None)):
            time.sleep(0.6 if number in (29, 50) else 0)
            if number == (30 if "shuffle" in "{barrier}" else 51):
                stall()
        """,
    )
    await_states_and_cancel(cluster, job, range="done", early="done", late="running")


def test_rows_that_are_repeated_as_they_are_have_been_read(cluster):
    job, _ = start_script(
        cluster,
        """
        def late(batch): return time.sleep(0.2) or batch
        rows = troupe.data.from_items(list(range(40))).repartition(2).repeat().map_batches(late)
        for number, _ in enumerate(rows.iter_batches(batch_size=None)):
            if number == 12: stall()
        """,
    )
    await_states_and_cancel(cluster, job, from_items="done", late="running")


@pytest.mark.parametrize(
    "both",
    ["first.union(rest)", "rest.join(first, join_type='left_outer', on=('id',))"],
    ids=["union", "join"],
)
def test_an_input_that_has_been_read_is_done_while_the_other_is_not(cluster, both):
    job, _ = start_script(
        cluster,
        f"""
        def early(batch): return batch
        def late(batch):
            if batch["id"][0] >= 200: stall()
            return batch
        first = troupe.data.range(20, override_num_blocks=2).map_batches(early)
        rest = troupe.data.range(400, override_num_blocks=40).map_batches(late)
        {both}.materialize()
        """,
    )
    await_states_and_cancel(cluster, job, early="done", late="running")


@pytest.mark.parametrize("beside", ["pass", "troupe.get(actor.quick.remote())"], ids=["alone", "busy"])
def test_a_call_on_another_jobs_actor_is_running_and_then_cancelled(cluster, beside):
    job, gate = start_script(
        cluster,
        f"""
        import threading
        @troupe.remote(max_concurrency=2)
        class Shared:
            def held(self): time.sleep(100)
            def quick(self): pass
        actor = Shared.options(name="shared", lifetime="detached").remote()
        held = actor.held.remote()
        waiting = threading.Thread(target=stall)
        waiting.start()
        while waiting.is_alive():
            {beside}
        troupe.cancel(held)
        """,
    )
    eventually(
        lambda: held_run(cluster).get("state") == "running" and held_run(cluster)["duration_ns"] > 0.5e9,
        "the running call",
    )
    gate.release()
    assert job.wait() == 0
    assert held_run(cluster)["state"] == "cancelled"
    assert held_run(cluster)["duration_ns"] > 0.5e9


@pytest.mark.parametrize("ending", ["pass", "troupe.kill(actor); troupe.wait([held])"], ids=["job", "actor"])
def test_a_call_on_another_jobs_actor_keeps_its_time_when_either_ends(cluster, ending):
    job, gate = start_script(
        cluster,
        f"""
        @troupe.remote
        class Shared:
            def held(self): time.sleep(100)
        actor = Shared.options(name="shared", lifetime="detached").remote()
        held = actor.held.remote()
        stall()
        {ending}
        """,
    )
    eventually(lambda: held_run(cluster).get("duration_ns", 0) > 0.5e9, "the running call")
    gate.release()
    assert job.wait() == 0
    assert held_run(cluster).get("duration_ns", 0) > 0.5e9


@pytest.mark.parametrize("ending", ["pass", "troupe.kill(actor); time.sleep(0.2)"], ids=["job", "actor"])
def test_a_compiled_stage_on_another_jobs_actor_is_running(cluster, ending):
    job, gate = start_script(
        cluster,
        f"""
        from troupe.dag import InputNode
        @troupe.remote
        class Shared:
            def held(self, given): time.sleep(100)
        actor = Shared.options(name="shared", lifetime="detached").remote()
        with InputNode() as given:
            compiled = actor.held.bind(given).experimental_compile()
        held = compiled.execute(1)
        stall()
        {ending}
        """,
    )
    eventually(lambda: held_run(cluster).get("duration_ns", 0) > 0.5e9, "the running stage")
    assert held_run(cluster)["state"] == "running"
    gate.release()
    assert job.wait() == 0
    assert held_run(cluster)["state"] in ("interrupted", "failed")
