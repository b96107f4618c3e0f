"""`troupe.util`: placement groups, labels, serializers, queues and pools."""

import asyncio
import gc
import itertools
import multiprocessing
import os
import queue
import threading
import time
from pathlib import Path

import joblib
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC

import troupe
from harness import WAIT_LIMIT, eventually
from troupe import util
from troupe.exceptions import ActorDiedError, UnschedulableError
from troupe.util.joblib import register_ray
from troupe.util.queue import Queue
from troupe.util.scheduling_strategies import PlacementGroupSchedulingStrategy

pytestmark = pytest.mark.usefixtures("node")


def get(refs):
    return troupe.get(refs, timeout=WAIT_LIMIT)


@troupe.remote
def call(function, *args):
    return function(*args)


@troupe.remote(num_cpus=1)
class Idle:
    pass


def test_a_named_group_stays_until_it_is_removed_with_what_runs_in_it():
    key = util.placement_group([{"CPU": 1, "licence": 1}], name="kept").id
    group = get(call.remote(util.get_placement_group, "kept"))
    actor = Idle.options(scheduling_strategy=PlacementGroupSchedulingStrategy(group)).remote()
    assert get(actor.__ray_ready__.remote())
    assert util.placement_group_table()[key]["state"] == "CREATED"
    with pytest.raises(ValueError, match="already"):
        util.placement_group([{"CPU": 1}], name="kept")
    util.remove_placement_group(group)
    eventually(lambda: "licence" in troupe.available_resources(), "its resources to be free")
    with pytest.raises(ActorDiedError):
        get(actor.__ray_ready__.remote())
    with pytest.raises(UnschedulableError):
        get(call.options(placement_group=group).remote(int))
    assert util.placement_group_table(group)["state"] == "REMOVED"


def test_a_call_in_a_pending_group_is_made_at_once_and_waits_for_it():
    first, second = (util.placement_group([{"licence": 1}]) for _ in range(2))
    assert first.wait()
    ref = call.options(num_cpus=0, placement_group=second).remote(util.get_current_placement_group)
    assert util.placement_group_table(second)["state"] == "PENDING"
    util.remove_placement_group(first)
    assert get(ref) == second


@pytest.mark.parametrize("captures", [True, False])
def test_a_group_takes_in_child_tasks_on_request(captures):
    group = util.placement_group([{"CPU": 1}])
    inside = call.options(scheduling_strategy=PlacementGroupSchedulingStrategy(group, 0, captures))
    assert get(inside.remote(lambda: get(call.remote(util.get_current_placement_group)))) == (
        group if captures else None
    )


def test_a_serializer_is_used_for_its_class_until_it_is_taken_back():
    class Guarded:
        def __init__(self, number):
            self.number, self.lock = number, threading.Lock()

    util.register_serializer(Guarded, serializer=lambda each: each.number, deserializer=Guarded)
    assert get(call.remote(lambda given: given[0].number, [Guarded(3)])) == 3
    util.deregister_serializer(Guarded)
    assert not util.inspect_serializability(Guarded(3))[0]


def test_cloudpickle_keeps_a_ref_for_another_process():
    saved = troupe.cloudpickle.dumps({"ref": troupe.put("kept")})
    assert get(call.remote(lambda: get(troupe.cloudpickle.loads(saved)["ref"]))) == "kept"


def test_a_queue_blocks_and_refuses_like_the_standard_one():
    shared = util.queue.Queue(2)
    taken = call.remote(shared.get)
    shared.put("first")
    assert get(taken) == "first"
    shared.put_nowait_batch([1, 2])
    with pytest.raises(queue.Full):
        shared.put(3, timeout=0.01)
    assert [shared.get_nowait(), shared.get()] == [1, 2]
    with pytest.raises(queue.Empty):
        shared.get_nowait()


def test_a_pool_runs_in_other_processes_like_the_standard_one():
    with util.multiprocessing.Pool(2, lambda: os.environ.update(READY="1")) as pool:
        assert pool.starmap(pow, [(2, each) for each in range(50)]) == [2**each for each in range(50)]
        assert sorted(pool.imap_unordered(abs, range(-3, 0))) == [1, 2, 3]
        assert pool.apply(os.getenv, ("READY",)) == "1"
        assert "READY" not in os.environ
        with pytest.raises(ZeroDivisionError):
            pool.map(lambda each: 1 / each, range(3))
        with pytest.raises(multiprocessing.TimeoutError):
            pool.apply_async(time.sleep, (WAIT_LIMIT,)).get(0.01)


def test_joblib_runs_scikit_learn_with_the_same_results():
    register_ray()
    data = load_iris(return_X_y=True)
    with joblib.parallel_config("ray"):
        scores = cross_val_score(SVC(), *data, n_jobs=-1)
        assert os.getpid() not in joblib.Parallel()(joblib.delayed(os.getpid)() for _ in range(4))
    assert scores.tolist() == cross_val_score(SVC(), *data).tolist()


def test_a_get_that_is_given_up_takes_no_item():
    shared = util.queue.Queue()
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(shared.get_async(), 0.05))
    shared.put(1)
    assert shared.get(timeout=WAIT_LIMIT) == 1


def test_a_pool_reads_only_a_little_ahead_and_ends_when_it_is_dropped():
    with util.multiprocessing.Pool(2) as pool:
        read = []
        pool.imap(time.sleep, (read.append(each) or WAIT_LIMIT for each in itertools.count()))
        eventually(lambda: len(read) > 6, "its queue to fill")
    assert len(read) < 10
    pool = util.multiprocessing.Pool(1)
    pid = pool.apply(os.getpid)
    del pool
    eventually(lambda: gc.collect() >= 0 and not Path(f"/proc/{pid}").exists(), "its actor to end")


def test_the_state_api_lists_a_stored_object_while_its_ref_lives():
    ref = troupe.put(bytes(1 << 20))
    filters = [("object_id", "=", ref.hex())]
    (row,) = eventually(lambda: util.state.list_objects(filters=filters), "its row")
    assert row.object_size >= 1 << 20
    del ref
    eventually(lambda: not util.state.list_objects(filters=filters), "its row to go")


def test_a_group_is_awaited_without_a_limit():
    group = util.placement_group([{"CPU": 0.1}])
    assert group.wait(None)
    assert util.placement_group_table(group)["stats"]["end_to_end_creation_latency_ms"] > 0
    util.remove_placement_group(group)


def test_a_groups_row_says_why_it_waits():
    group = util.placement_group([{"fpga": 1}], wait_for_nodes=True)
    assert util.placement_group_table(group)["stats"] == {
        "scheduling_state": "INFEASIBLE",
        "scheduling_attempt": 1,
        "end_to_end_creation_latency_ms": 0,
    }
    util.remove_placement_group(group)


def test_an_item_that_was_taken_for_a_cancelled_get_stays_first():
    async def cancel_a_get():
        getting = asyncio.create_task(items.get_async())
        await asyncio.sleep(0)
        # These block the loop, so the task does not see its item before it is cancelled.
        items.put_nowait_batch([1, 2])
        eventually(lambda: items.qsize() == 1, "the first to be taken")
        getting.cancel()
        await asyncio.wait([getting])

    items = Queue()
    asyncio.run(cancel_a_get())
    eventually(lambda: items.qsize() == 2, "its return")
    assert items.get_nowait_batch(2) == [1, 2]


def test_a_deadlock_over_all_of_a_groups_bundles_is_found():
    group = util.placement_group([{"licence": 0.5}] * 2)
    inside = {"num_cpus": 0, "resources": {"licence": 0.5}, "placement_group": group}
    kind = troupe.remote(**inside)(
        type("Holder", (), {"ask": lambda self: troupe.get(call.options(**inside).remote(int))})
    )
    holders = [kind.remote() for _ in range(2)]
    get([each.__ray_ready__.remote() for each in holders])
    with pytest.raises(troupe.exceptions.DeadlockError):
        get([each.ask.remote() for each in holders])
    util.remove_placement_group(group)


def test_small_tasks_do_not_starve_one_that_needs_a_whole_bundle():
    group = util.placement_group([{"licence": 0.5}] * 2)
    inside = call.options(num_cpus=0, placement_group=group)
    small = inside.options(resources={"licence": 0.25})
    running = [small.remote(time.sleep, 0.1 * each) for each in range(1, 13)]
    get(running.pop(0))
    large = inside.options(resources={"licence": 0.5}).remote(int)

    def has_run():
        running.append(small.remote(time.sleep, 0.4))
        return large.done()

    eventually(has_run, "the large task's turn")
    util.remove_placement_group(group)
    troupe.wait(running, num_returns=len(running), timeout=WAIT_LIMIT)
