"""Ray's options for tasks and actors, and what a call can ask about itself."""

import asyncio
import atexit
import contextlib
import contextvars
import json
import os
import sys
import threading
import time

import pytest

import troupe
from harness import WAIT_LIMIT, eventually
from troupe.exceptions import ActorDiedError, TaskCancelledError
from troupe.util import state

pytestmark = pytest.mark.usefixtures("node")


def get(refs):
    return troupe.get(refs, timeout=WAIT_LIMIT)


@troupe.remote
def call(function, *args):
    return function(*args)


@troupe.remote
class Caller:
    def call(self, function, *args):
        return function(*args)


def test_wrong_arguments_are_refused_where_the_call_is_made():
    for wrong in (
        call.remote,
        lambda: call.remote(len, unknown=1),
        Caller.remote().call.remote,
        lambda: Caller.remote(1),
    ):
        with pytest.raises(TypeError, match=r"argument"):
            wrong()


def test_only_the_listed_exceptions_are_retried(tmp_path):
    def fail(kind):
        with (tmp_path / kind.__name__).open("a") as file:
            file.write(".")
        raise kind

    retrying = call.options(max_retries=2, retry_exceptions=[LookupError])
    for kind in (KeyError, OSError):
        with pytest.raises(kind):
            get(retrying.remote(fail, kind))
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"KeyError": "...", "OSError": "."}


def test_max_calls_gives_each_call_a_new_worker():
    assert len({get(call.options(max_calls=1).remote(os.getpid)) for _ in range(4)}) == 4


def test_dynamic_returns_end_with_the_error():
    def items():
        yield from (1, 2)
        raise KeyError("third")

    *values, last = get(troupe.remote(items).options(num_returns="dynamic").remote())
    assert get(values) == [1, 2]
    with pytest.raises(KeyError, match="third"):
        get(last)


@pytest.mark.parametrize("way", ["exit_actor", "terminate", "last handle"])
def test_an_actor_that_ends_in_order_runs_its_hooks(tmp_path, way):
    @troupe.remote(max_restarts=5)
    class Tidy:
        def __init__(self):
            atexit.register((tmp_path / "atexit").touch)

        def __ray_shutdown__(self):
            (tmp_path / "hook").touch()

        def leave(self):
            troupe.actor.exit_actor()

    actor = Tidy.remote()
    assert get(actor.__ray_ready__.remote())
    if way != "last handle":
        for ending in (actor.leave if way == "exit_actor" else actor.__ray_terminate__, actor.__ray_ready__):
            with pytest.raises(ActorDiedError):
                get(ending.remote())
        del ending
    del actor
    eventually(lambda: {each.name for each in tmp_path.iterdir()} == {"atexit", "hook"}, "both to run")


def test_a_kill_that_allows_restarts_counts_as_one():
    actor = Caller.options(max_restarts=1).remote()
    first = get(actor.call.remote(os.getpid))
    troupe.kill(actor, no_restart=False)
    assert get(actor.call.remote(os.getpid)) != first
    assert get(actor.call.remote(lambda: troupe.get_runtime_context().was_current_actor_reconstructed))
    troupe.kill(actor, no_restart=False)
    with pytest.raises(ActorDiedError):
        get(actor.call.remote(os.getpid))


@pytest.mark.parametrize("is_async", [False, True])
def test_a_blocked_concurrency_group_holds_up_no_other(is_async):
    class Gate:
        def __init__(self):
            self.opened = threading.Event()

        @troupe.method(concurrency_group="slow")
        def wait(self):
            return self.opened.wait(WAIT_LIMIT)

        def open(self):
            self.opened.set()

    async def marker(self):
        pass

    kind = type("Gate", (Gate,), {"marker": marker} if is_async else {})
    gate = troupe.remote(concurrency_groups={"slow": 1})(kind).remote()
    waits = [gate.wait.remote() for _ in range(3)]
    gate.open.remote()
    assert get(waits) == [True] * 3
    with pytest.raises(ValueError, match="no concurrency group 'fast'"):
        get(gate.open.options(concurrency_group="fast").remote())


def test_cancelling_interrupts_a_task_and_keeps_its_worker(tmp_path):
    began = tmp_path / "began"

    def sleep():
        try:
            began.write_text(str(os.getpid()))
            time.sleep(WAIT_LIMIT)
        except KeyboardInterrupt:
            (tmp_path / "interrupted").touch()
            raise

    ref = call.remote(sleep)
    worker = int(eventually(lambda: began.exists() and began.read_text(), "it to begin"))
    troupe.cancel(ref)
    with pytest.raises(TaskCancelledError):
        get(ref)
    eventually((tmp_path / "interrupted").exists, "the interrupt")
    eventually(
        lambda: worker in get([call.remote(os.getpid) for _ in range(20)]), "its worker to run another"
    )


@pytest.mark.parametrize("recursive", [True, False])
def test_cancelling_a_coroutine_reaches_its_children_on_request(tmp_path, recursive):
    def child():
        (tmp_path / "began").touch()
        while not (tmp_path / "go").exists():
            time.sleep(0.01)

    @troupe.remote
    class Parent:
        async def run(self):
            self.child = call.remote(child)
            await asyncio.sleep(WAIT_LIMIT)

        async def outcome(self):
            return await self.child

    parent = Parent.remote()
    ref = parent.run.remote()
    eventually((tmp_path / "began").exists, "the child to begin")
    troupe.cancel(ref, recursive=recursive)
    if recursive:
        with pytest.raises(TaskCancelledError):
            get(parent.outcome.remote())
    else:
        get(parent.__ray_ready__.remote())
        (tmp_path / "go").touch()
        assert get(parent.outcome.remote()) is None


def test_an_async_generator_runs_in_one_task():
    @troupe.remote
    class Counting:
        async def items(self):
            variable = contextvars.ContextVar("number")
            token = variable.set(1)
            async with asyncio.timeout(WAIT_LIMIT):
                yield variable.get()
                yield variable.get()
            variable.reset(token)

    assert get(list(Counting.remote().items.remote())) == [1, 1]


def test_a_call_knows_itself_and_its_actor():
    def about():
        own = troupe.get_runtime_context()
        return own.get_job_id(), own.get_task_id(), own.get_actor_name(), own.get_assigned_resources()

    job = troupe.get_runtime_context().get_job_id()
    assert troupe.get_runtime_context().get_task_id() is None
    ref = call.options(num_cpus=0.5, resources={"licence": 1}).remote(about)
    assert get(ref) == (job, ref.hex(), None, {"CPU": 0.5, "licence": 1})
    actor = Caller.options(name="knowing").remote()
    assert get(actor.call.remote(about))[2:] == ("knowing", {})
    assert get(actor.call.remote(lambda: troupe.get_runtime_context().current_actor)) == actor


def test_variables_hold_from_a_workers_start_and_for_its_calls_only():
    def seen():
        with open("/proc/self/environ") as started:  # noqa: PTH123
            return "MARK=1" in started.read().split("\0")

    marked = call.options(runtime_env={"env_vars": {"MARK": "1"}})
    assert get([marked.remote(seen), marked.remote(lambda: get(call.remote(seen))), call.remote(seen)]) == [
        True,
        True,
        False,
    ]


def test_resources_actors_and_tasks_are_listed(tmp_path):
    actor = Caller.options(name="listed", resources={"licence": 0.25}).remote()
    get(actor.call.remote(int))
    assert troupe.available_resources()["licence"] == 0.75
    (row,) = state.list_actors(filters=[("name", "=", "listed")])
    assert (row.class_name, row["state"]) == ("Caller", "ALIVE")
    ref = call.options(name="rare").remote(int)
    eventually(
        lambda: (
            [
                each.task_id
                for each in state.list_tasks(filters=[("name", "=", "rare"), ("state", "=", "FINISHED")])
            ]
            == [ref.hex()]
        ),
        "its end",
    )
    troupe.timeline(tmp_path / "trace.json")
    assert "rare" in {each["name"] for each in json.loads((tmp_path / "trace.json").read_text())}


def test_a_compiled_dag_is_awaited_and_drawn(tmp_path):
    with troupe.dag.InputNode() as given:
        plan = Caller.bind().call.bind(abs, given).experimental_compile(enable_asyncio=True)

    async def run():
        return await (await plan.execute_async(-3))

    assert asyncio.run(run()) == 3
    assert "Caller" in plan.visualize(str(tmp_path / "plan"), format="svg")
    assert "<svg" in (tmp_path / "plan.svg").read_text()


@pytest.mark.parametrize("is_async", [False, True])
def test_an_exit_holds_even_if_it_is_caught(is_async):
    def leave(self):
        with contextlib.suppress(SystemExit):
            troupe.actor.exit_actor()

    async def marker(self):
        pass

    actor = troupe.remote(
        type("Leaving", (), {"leave": leave} | ({"marker": marker} if is_async else {}))
    ).remote()
    with pytest.raises(ActorDiedError):
        get(actor.leave.remote())


def test_termination_waits_for_the_default_groups_calls():
    @troupe.remote(concurrency_groups={"io": 1})
    class Working:
        def work(self, number):
            time.sleep(0.01)
            return number

    actor = Working.remote()
    refs = [actor.work.remote(each) for each in range(4)]
    actor.__ray_terminate__.remote()
    assert get(refs) == [0, 1, 2, 3]


def test_a_blocked_default_group_holds_up_no_other_and_another_can_exit():
    @troupe.remote(concurrency_groups={"io": 1})
    class Blocking:
        async def block(self):
            threading.Event().wait()

        @troupe.method(concurrency_group="io")
        async def run(self, function):
            return function()

    actor = Blocking.remote()
    actor.block.remote()
    assert get(actor.run.remote(int)) == 0
    with pytest.raises(ActorDiedError):
        get(actor.run.remote(lambda: sys.exit(1)))


def test_a_task_that_reads_a_cancelled_result_counts_as_cancelled():
    troupe.cancel(ref := call.remote(lambda: time.sleep(WAIT_LIMIT)))
    with pytest.raises(TaskCancelledError) as raised:
        get(call.remote(lambda: troupe.get(ref)))
    assert isinstance(raised.value, troupe.exceptions.RayTaskError)


def test_a_ref_names_its_task():
    ref = call.remote(lambda: troupe.get_runtime_context().get_task_id())
    assert get(ref) == ref.task_id().hex()


def test_thousands_of_coroutines_wait_at_once():
    @troupe.remote(max_concurrency=8000)
    class Meeting:
        def __init__(self):
            self.everyone = asyncio.Barrier(4000)

        async def meet(self):
            return await self.everyone.wait()

    meeting = Meeting.remote()
    assert sorted(get([meeting.meet.remote() for _ in range(4000)])) == list(range(4000))


@pytest.mark.parametrize("way", ["raised", "caught", "in a generator"])
@pytest.mark.parametrize("is_async", [False, True])
def test_a_shared_actor_exits_alone(tmp_path, is_async, way):
    class Neighbour:
        def __init__(self, name):
            self.name = name

        def __ray_shutdown__(self):
            (tmp_path / self.name).touch()

        def call(self, function):
            return function()

        def leave(self):
            with contextlib.suppress(SystemExit if way == "caught" else KeyError):
                troupe.actor.exit_actor()

        def items(self):
            yield troupe.actor.exit_actor()

    async def marker(self):
        pass

    kind = troupe.remote(shared=True)(type("Neighbour", (Neighbour,), {"marker": marker} if is_async else {}))
    leaving, staying = kind.remote("leaving"), kind.remote("staying")
    worker = get(staying.call.remote(os.getpid))
    assert get(leaving.call.remote(os.getpid)) == worker
    last = next(leaving.items.remote()) if way == "in a generator" else leaving.leave.remote()
    with pytest.raises(ActorDiedError):
        get(last)
    with pytest.raises(ActorDiedError):
        get(leaving.call.remote(os.getpid))
    eventually((tmp_path / "leaving").exists, "its hook")
    assert get(staying.call.remote(os.getpid)) == worker
    assert not (tmp_path / "staying").exists()


def test_an_actor_has_no_more_threads_than_its_concurrency():
    def thread():
        time.sleep(0.002)
        return threading.get_native_id()

    actor = Caller.options(max_concurrency=3).remote()
    for _ in range(3):
        seen = set(get([actor.call.remote(thread) for _ in range(100)]))
        assert 1 < len(seen) <= 3


def test_a_generators_end_is_awaited_without_blocking(tmp_path):
    @troupe.remote
    def items():
        yield from range(100)
        (tmp_path / "yielded").touch()
        eventually((tmp_path / "go").exists, "the go-ahead")
        raise KeyError("last")

    generator = items.remote()
    assert get(next(generator)) == 0
    end = generator.completed()
    eventually((tmp_path / "yielded").exists, "it to run ahead of its buffer")
    assert troupe.wait([end], timeout=0) == ([], [end])
    (tmp_path / "go").touch()
    with pytest.raises(KeyError, match="last"):
        get(end)
    *values, last = generator
    assert get(values) == list(range(1, 100))
    with pytest.raises(KeyError, match="last"):
        get(last)
    assert generator.is_finished()


def test_dynamic_returns_must_be_yielded():
    with pytest.raises(ValueError, match="must yield, not return a str"):
        get(call.options(num_returns="dynamic").remote(str, 123))


def test_an_invocation_decorator_runs_in_the_caller():
    def double(*args):
        return args[-1] * 2

    double.__ray_invocation_decorator__ = lambda submit: (
        lambda args, kwargs: (submit([kwargs["x"]], {}), os.getpid())
    )
    actor = troupe.remote(type("Doubler", (), {"double": double})).options(name="doubler").remote()
    for doubling in (troupe.remote(double), actor.double, troupe.get_actor("doubler").double):
        ref, process = doubling.remote(x=4)
        assert (get(ref), process) == (8, os.getpid())


def test_an_actor_is_listed_after_its_last_handle():
    actor = Caller.remote()
    get(actor.call.remote(int))
    filters = [("actor_id", "=", actor._actor_id.hex()), ("state", "=", "DEAD")]
    assert not state.list_actors(filters=filters)
    del actor
    (row,) = eventually(lambda: state.list_actors(filters=filters), "its end")
    assert row.class_name == "Caller"


def test_wait_refuses_a_repeated_ref():
    ref = troupe.put(1)
    with pytest.raises(ValueError, match="twice"):
        troupe.wait([ref, troupe.put(2), ref])
    assert troupe.wait([ref]) == ([ref], [])
