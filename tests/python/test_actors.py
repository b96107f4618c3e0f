import asyncio
import os
import threading

import pytest

import troupe
from harness import WAIT_LIMIT, eventually
from troupe import exceptions

pytestmark = pytest.mark.usefixtures("node")


@troupe.remote
class Counter:
    STEP = 1

    def __init__(self, start=0):
        self.count = int(start)

    def bump(self, by=None):
        self.count += by or Counter.STEP
        return self.count

    @troupe.method(num_returns=2)
    def halves(self):
        return self.count // 2, self.count - self.count // 2

    def upwards(self):
        yield from range(self.count)

    def crash(self):
        os._exit(1)


@troupe.remote
class Gate:
    def __init__(self):
        self.is_open = asyncio.Event()
        self.loop = asyncio.get_running_loop()
        self.waiting = self.cancelled = 0

    async def enter(self, name):
        self.waiting += 1
        try:
            await self.is_open.wait()
        except asyncio.CancelledError:
            self.cancelled += 1
            raise
        return name

    def open(self):
        assert asyncio.get_running_loop() is self.loop
        self.is_open.set()

    def counts(self):
        return self.waiting, self.cancelled, threading.active_count()

    async def relay(self, counter):
        return await counter.bump.remote(by=5)

    async def letters(self):
        for each in "abc":
            await asyncio.sleep(0)
            yield each

    async def fail(self):
        raise KeyError("gone")


def test_calls_run_in_order_and_handles_travel():
    counter = Counter.remote(start=troupe.put(10))
    assert troupe.get([counter.bump.remote() for _ in range(3)]) == [11, 12, 13]
    assert troupe.get(troupe.remote(lambda given: troupe.get(given.bump.remote(2))).remote(counter)) == 15
    assert troupe.get(troupe.remote(lambda: troupe.get(counter.bump.remote())).remote()) == 16
    with pytest.raises(AttributeError, match="Counter has no method 'jump'"):
        counter.jump.remote()


def test_an_actor_found_by_name_has_its_methods_options():
    made = Counter.options(name="named").remote(3)
    found = troupe.get_actor("named")
    assert found == made == Counter.options(name="named", get_if_exists=True).remote(99)
    assert troupe.get(found.halves.remote()) == [1, 2]
    assert troupe.get(list(found.upwards.remote())) == [0, 1, 2]
    troupe.kill(found)
    with pytest.raises(exceptions.RayActorError):
        troupe.get(made.bump.remote())
    with pytest.raises(ValueError, match="no living actor is named 'named'"):
        troupe.get_actor("named")


def test_a_failed_constructor_shows_its_traceback():
    with pytest.raises(exceptions.ActorDiedError, match=r"(?s)ValueError.*int\(start\)"):
        troupe.get(Counter.remote("many").bump.remote())


def test_a_restart_constructs_it_again():
    counter = Counter.options(max_restarts=1).remote(5)
    with pytest.raises(exceptions.ActorDiedError, match=r"Counter\.crash"):
        troupe.get([counter.bump.remote(), counter.crash.remote()])
    assert troupe.get(counter.bump.remote()) == 6


def test_threads_keep_their_locals_and_run_together():
    @troupe.remote(max_concurrency=3)
    class Meeting:
        def __init__(self):
            self.barrier = threading.Barrier(3)
            self.local = threading.local()

        def meet(self):
            self.barrier.wait(WAIT_LIMIT)
            self.local.meetings = getattr(self.local, "meetings", 0) + 1
            return self.local.meetings

    meeting = Meeting.remote()
    assert max(troupe.get([meeting.meet.remote() for _ in range(30)])) > 1


def test_an_async_actor_holds_many_calls_without_a_thread_for_each():
    gate = Gate.remote()
    entries = [gate.enter.remote(index) for index in range(500)]
    waiting, _, threads = troupe.get(gate.counts.remote())
    assert waiting == 500
    assert threads < 10
    gate.open.remote()
    assert troupe.get(entries) == list(range(500))


def test_cancelling_reaches_the_coroutine():
    gate = Gate.remote()
    entry = gate.enter.remote("a")
    troupe.get(gate.counts.remote())
    troupe.cancel(entry)
    eventually(lambda: troupe.get(gate.counts.remote())[1] == 1, "the coroutine to be cancelled")


def test_an_async_actor_awaits_streams_and_fails():
    gate = Gate.remote()
    assert troupe.get(gate.relay.remote(Counter.remote())) == 5
    assert troupe.get(list(gate.letters.remote())) == ["a", "b", "c"]
    with pytest.raises(KeyError, match="in fail"):
        troupe.get(gate.fail.remote())


def test_an_actor_ends_with_its_last_handle(tmp_path):
    @troupe.remote
    class Mortal:
        def __del__(self):
            (tmp_path / "ended").touch()

        def ping(self):
            return 1

    assert troupe.get(Mortal.remote().ping.remote()) == 1
    eventually((tmp_path / "ended").exists, "its destructor")


def test_a_pool_keeps_order():
    pool = troupe.util.ActorPool([Counter.remote(), Counter.remote()])
    echo = troupe.remote(lambda item: item)
    assert list(pool.map(lambda _, item: echo.remote(item), range(7))) == list(range(7))
    assert len(list(pool.map_unordered(lambda actor, item: actor.bump.remote(item), range(5)))) == 5


def test_a_rendezvous_gives_distinct_ranks_and_one_address():
    meeting = troupe.util.Rendezvous(3)
    members = troupe.get([troupe.remote(lambda: meeting.join()).remote() for _ in range(3)])
    assert sorted(each.rank for each in members) == [0, 1, 2]
    assert len({each.init_method for each in members}) == 1


def test_the_call_that_an_actor_dies_in_gives_its_name():
    @troupe.remote
    class Fragile:
        def crash(self):
            os._exit(1)

    with pytest.raises(exceptions.ActorDiedError, match="actor Fragile 'vase' died"):
        troupe.get(Fragile.options(name="vase").remote().crash.remote())
