"""What could leave a worker or a program stuck, or crash it."""

import asyncio
import gc
import os
import sys
import threading
import time

import numpy as np
import pytest

import troupe
from harness import eventually
from test_programs import script
from troupe import serve


@troupe.remote(max_concurrency=2)
class OnLoop:
    async def block(self, seconds):
        time.sleep(seconds)

    async def ping(self):
        return "pong"

    async def exit_in_a_subtask(self):
        async def leave():
            sys.exit(3)

        await asyncio.wait_for(leave(), 10)

    def threads(self):
        yield threading.current_thread().name


def test_calls_that_are_cancelled_before_their_first_step_free_their_places(node):
    actor = OnLoop.remote()
    for _ in range(3):
        troupe.get(actor.ping.remote(), timeout=20)
        blocking = actor.block.remote(0.3)
        with pytest.raises(troupe.exceptions.GetTimeoutError):
            troupe.get(actor.ping.options(deadline=0.1).remote())
        troupe.get(blocking, timeout=20)
    assert troupe.get(actor.ping.remote(), timeout=20) == "pong"


def test_an_exit_in_a_subtask_ends_the_actor_rather_than_its_loop(node):
    with pytest.raises(troupe.exceptions.RayActorError, match="exited with status 3"):
        troupe.get(OnLoop.remote().exit_in_a_subtask.remote(), timeout=20)


def test_a_plain_generator_of_an_async_actor_runs_on_its_loop(node):
    assert [troupe.get(each) for each in OnLoop.remote().threads.remote()] == ["troupe-loop"]


def test_an_async_function_cannot_be_a_task():
    async def work():
        pass

    with pytest.raises(TypeError, match=r"asyncio\.run"):
        troupe.remote(work)


def test_a_worker_lets_go_of_the_actor_in_a_closure(node):
    @troupe.remote(resources={"licence": 1})
    class Licensed:
        def pid(self):
            return os.getpid()

    def use_one():
        actor = Licensed.remote()
        return troupe.get(troupe.remote(lambda: troupe.get(actor.pid.remote())).remote(), timeout=20)

    first = use_one()
    gc.collect()
    assert use_one() != first


def test_a_function_has_the_same_globals_on_every_worker(node):
    seen = {"version": 1}

    @troupe.remote
    def version():
        return seen["version"]

    assert troupe.get(troupe.remote(lambda: troupe.get(version.remote())).remote()) == 1
    seen["version"] = 2
    assert set(troupe.get([version.remote() for _ in range(200)])) == {2}


def test_a_failed_iterator_raises_again(node):
    def fail():
        raise LookupError("no window")

    batches = troupe.data.DatasetPipeline.from_iterable([fail]).iter_batches()
    for _ in range(2):
        with pytest.raises(LookupError, match="no window"):
            next(batches)


def test_a_generator_has_one_reader_at_a_time(node, tmp_path):
    @troupe.remote
    def once_released():
        eventually((tmp_path / "release").exists, "the release")
        yield 1

    items = once_released.remote()
    reader = threading.Thread(target=next, args=[items])
    reader.start()

    def is_refused():
        try:
            troupe.wait([items], timeout=0)
        except ValueError as refusal:
            return "another thread" in str(refusal)
        return False

    eventually(is_refused, "the thread to read")
    (tmp_path / "release").touch()
    reader.join()


def test_a_batch_refuses_calls_with_different_keywords():
    @serve.batch(max_batch_size=2, batch_wait_timeout_s=60)
    async def scaled(numbers, scale=None):
        return numbers

    async def call_both():
        await asyncio.gather(scaled(1), scaled(2, scale=10))

    with pytest.raises(TypeError, match="same keyword"):
        asyncio.run(call_both())


def test_arrays_in_closures_do_not_fill_the_store(machine):
    path = script(
        machine,
        """
        import numpy as np, troupe
        troupe.init(num_cpus=1, object_store_memory=50e6)
        def closure(array):
            return troupe.remote(lambda: int(array[0]))
        print(sum(troupe.get(closure(np.full(2_000_000, n)).remote()) for n in range(6)))
        """,
    )
    assert machine.run(sys.executable, path).stdout == f"{np.arange(6).sum()}\n"


def test_blocks_of_over_half_the_store_are_shuffled_and_extended(machine):
    path = script(
        machine,
        """
        import troupe
        from troupe.data.expressions import col
        troupe.init(num_cpus=1, object_store_memory=30e6)
        rows = troupe.data.range(6_000_000, override_num_blocks=3).random_shuffle().materialize()
        print(rows.with_column("odd", (col("id") % 2) == 1).materialize().sum("id"))
        """,
    )
    assert machine.run(sys.executable, path).stdout == f"{sum(range(6_000_000))}\n"


def test_a_map_is_stopped_once_its_block_has_outgrown_the_store(machine):
    path = script(
        machine,
        """
        import numpy as np, troupe
        troupe.init(num_cpus=1, object_store_memory=100e6)
        groups = troupe.data.range(1000, override_num_blocks=1).groupby("id")
        groups.map_groups(lambda group: {"x": np.zeros(5_000_000)}).take(1)
        """,
    )
    said = machine.run(sys.executable, path, status=1).stderr
    assert "from 3 of a block's 1000 rows" in said
    assert "repartition" in said


def test_a_forked_child_leaves_its_parents_calls_alone(machine):
    path = script(
        machine,
        """
        import os, sys, troupe
        items = troupe.remote(lambda: (yield from range(100))).remote()
        batches = troupe.data.range(10_000).iter_batches(batch_size=10, prefetch_batches=2)
        next(items), next(batches)
        if os.fork() == 0:
            sys.exit()
        os.wait()
        print(len(troupe.get(list(items))), len(list(batches)))
        """,
    )
    assert machine.run(sys.executable, path).stdout == "99 999\n"


def test_a_daemon_thread_does_not_crash_the_exit(machine):
    path = script(
        machine,
        """
        import contextlib, threading, troupe
        task, is_busy = troupe.remote(lambda: 1), threading.Event()
        def poll():
            while True:
                with contextlib.suppress(Exception):
                    troupe.get(task.remote())
                    is_busy.set()
        troupe.init(num_cpus=1)
        threading.Thread(target=poll, daemon=True).start()
        is_busy.wait()
        """,
    )
    for _ in range(5):
        assert machine.run(sys.executable, path).stderr == ""


@pytest.mark.parametrize(
    "call",
    [
        "troupe.put(Unpicklable())",
        "troupe.get(troupe.put(Unloadable()))",
        "troupe.get(fail.remote())",
    ],
)
def test_nor_does_one_that_is_in_python_which_the_core_called(machine, call):
    path = script(
        machine,
        f"""
        import sys, threading, time, troupe
        def stay():
            sys.is_inside.set()
            while True:
                time.sleep(0.001)
        class Unpicklable:
            def __reduce__(self):
                stay()
        class Unloadable(Exception):
            def __reduce__(self):
                return stay, ()
        class SlowExit:
            def __del__(self, sleep=time.sleep):
                sleep(0.2)
        @troupe.remote
        def fail():
            raise Unloadable
        sys.is_inside, sys.slow_exit = threading.Event(), SlowExit()
        troupe.init(num_cpus=1)
        threading.Thread(target=lambda: {call}, daemon=True).start()
        sys.is_inside.wait()
        """,
    )
    assert machine.run(sys.executable, path).stderr == ""


def test_workers_get_the_path_of_the_job(machine):
    library = machine.new_folder()
    (library / "only_there.py").write_text("ANSWER = 42")
    path = script(
        machine,
        f"""
        import pathlib, sys, troupe
        sys.path.append(pathlib.Path("not text"))
        troupe.init(runtime_env={{"env_vars": {{"PYTHONPATH": {str(library)!r}}}}})
        print(troupe.get(troupe.remote(lambda: __import__("only_there").ANSWER).remote()))
        """,
    )
    assert machine.run(sys.executable, path).stdout == "42\n"


def test_a_ref_from_before_shutdown_starts_no_node(machine):
    program = """
import numpy, pytest, troupe
stale = troupe.put(numpy.zeros(100_000))
troupe.shutdown()
for use in (troupe.get, lambda ref: troupe.wait([ref])):
    pytest.raises(troupe.exceptions.InputError, use, stale).match("make it again after init")
troupe.init(num_cpus=1)
pytest.raises(troupe.exceptions.TroupeError, troupe.init).match("called already")
"""
    machine.run(sys.executable, "-c", program)
