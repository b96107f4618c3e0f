import asyncio
import os
import threading
import time

import numpy as np
import pytest

import troupe
from harness import WAIT_LIMIT, eventually
from troupe import exceptions
from troupe.util.scheduling_strategies import PlacementGroupSchedulingStrategy

pytestmark = pytest.mark.usefixtures("node")


@troupe.remote
def add(a, b=0, *, c=0):
    return a + b + c


@troupe.remote
def stall(started=None):
    if started:
        started.touch()
    time.sleep(10 * WAIT_LIMIT)


@troupe.remote
def fib(n):
    return n if n < 2 else sum(troupe.get([fib.remote(n - 1), fib.remote(n - 2)]))


def test_refs_stand_in_by_position_and_by_keyword():
    assert troupe.get(add.remote(add.remote(1), c=add.remote(2, b=3))) == 6


def test_tasks_nest():
    assert troupe.get(fib.remote(7)) == 13


def test_a_large_closure_is_stored_once():
    table = np.arange(500_000)
    pick = troupe.remote(lambda index: int(table[index]))
    here = troupe.get_runtime_context().get_node_id()
    before = troupe._core.store_of(here)["objects"]
    assert troupe.get([pick.remote(index) for index in range(50)]) == list(range(50))
    assert troupe._core.store_of(here)["objects"] <= before + 1


@pytest.mark.parametrize(
    ("count", "problem"), [(2, None), (1, "gave 1 results, not 2"), (3, "gave 3 results, not 2")]
)
def test_num_returns_must_match(count, problem):
    refs = troupe.remote(num_returns=2)(lambda: tuple(range(count))).remote()
    if problem:
        with pytest.raises(ValueError, match=problem):
            troupe.get(refs)
    else:
        assert troupe.get(refs) == [0, 1]


def test_a_generator_streams_and_its_error_comes_last():
    @troupe.remote
    def count():
        yield from range(40)
        raise KeyError("end")

    *items, last = count.remote()
    assert troupe.get(items) == list(range(40))
    with pytest.raises(KeyError):
        troupe.get(last)


class Picky(Exception):
    def __init__(self, code, *, detail):
        super().__init__(f"{code}: {detail}")
        self.code = code


def fail_with(raised):
    raise raised()


def test_an_exception_keeps_its_type_fields_and_traceback_through_nested_tasks():
    inner = troupe.remote(lambda: fail_with(lambda: Picky(7, detail="no")))
    outer = troupe.remote(lambda: troupe.get(inner.remote()))
    with pytest.raises(Picky, match="7: no") as caught:
        troupe.get(add.remote(outer.remote()))
    assert isinstance(caught.value, exceptions.RayTaskError)
    assert (caught.value.code, type(caught.value.cause)) == (7, Picky)
    assert "in fail_with\n    raise raised()" in str(caught.value)
    assert "troupe.get(inner.remote())" in str(caught.value)


def test_an_os_error_keeps_its_number():
    with pytest.raises(FileNotFoundError) as caught:
        troupe.get(troupe.remote(lambda: os.stat("/no/such/file")).remote())  # noqa: PTH116
    assert (caught.value.errno, caught.value.filename) == (2, "/no/such/file")


def test_an_exception_that_cannot_be_pickled_keeps_its_type():
    with pytest.raises(RuntimeError, match=r"_thread\.lock"):
        troupe.get(troupe.remote(lambda: fail_with(lambda: RuntimeError(threading.Lock()))).remote())


@pytest.mark.parametrize("kind", [KeyboardInterrupt, StopIteration])
def test_a_remote_interrupt_is_only_an_error(kind):
    with pytest.raises(exceptions.TaskError, match=kind.__name__) as caught:
        troupe.get(troupe.remote(lambda: fail_with(kind)).remote())
    assert not isinstance(caught.value, kind)


def test_a_crash_is_retried(tmp_path):
    def crash_once():
        if not (tmp_path / "crashed").exists():
            (tmp_path / "crashed").touch()
            os._exit(1)
        return "survived"

    assert troupe.get(troupe.remote(crash_once).remote()) == "survived"
    with pytest.raises(exceptions.WorkerCrashedError, match="dying"):
        troupe.get(troupe.remote(name="dying", max_retries=0)(lambda: os._exit(1)).remote())


def test_wait_timeout_and_cancel(tmp_path):
    slow, quick = stall.remote(tmp_path / "started"), add.remote(1)
    assert troupe.wait([slow, quick]) == ([quick], [slow])
    with pytest.raises(TimeoutError):
        troupe.get([quick, slow], timeout=0.01)
    eventually((tmp_path / "started").exists, "the task to start")
    troupe.cancel(slow)
    with pytest.raises(exceptions.TaskCancelledError):
        troupe.get(slow)


def test_a_wait_lets_other_threads_run():
    slow = stall.remote()
    canceller = threading.Timer(0.05, troupe.cancel, [slow])
    canceller.start()
    with pytest.raises(exceptions.TaskCancelledError):
        troupe.get(slow, timeout=WAIT_LIMIT)


def test_refs_and_generators_can_be_awaited():
    async def main():
        sums = await asyncio.gather(*(add.remote(each, 1) for each in range(3)))
        return sums, [await each async for each in troupe.remote(lambda: (yield from "ab")).remote()]

    assert asyncio.run(main()) == ([1, 2, 3], ["a", "b"])
    assert add.remote(4).future().result(WAIT_LIMIT) == 4


def test_a_placement_group_holds_its_resources():
    group = troupe.util.placement_group([{"CPU": 1, "licence": 1}])
    troupe.get(group.ready())
    inside = add.options(
        resources={"licence": 1}, scheduling_strategy=PlacementGroupSchedulingStrategy(group)
    )
    outside = add.options(resources={"licence": 1}).remote(2)
    assert troupe.get(inside.remote(1)) == 1
    assert not troupe.wait([outside], timeout=0)[0]
    troupe.util.remove_placement_group(group)
    assert troupe.get(outside, timeout=WAIT_LIMIT) == 2


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: add.options(max_call=1), "does not support the option max_call=1 of a task"),
        (lambda: add.options(retry_exceptions=[int]), "retry_exceptions=.* a list of exception classes"),
        (lambda: add.options(num_cpus="two"), "num_cpus='two' is wrong"),
        (lambda: add.options(num_cpus=-1).remote(1), "num_cpus=-1 is wrong"),
        (lambda: troupe.init(runtime_env={"conda": "x"}), "option conda=.* of runtime_env"),
        (lambda: troupe.get([1]), "get takes refs"),
    ],
)
def test_what_is_not_supported_is_refused(use, message):
    with pytest.raises(ValueError, match=message):
        use()
