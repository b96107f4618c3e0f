"""No failure goes unseen, and each ends as it does on Ray."""

import os
import signal
import sys
import time

import pytest

import troupe
from harness import FAILED, WAIT_LIMIT
from observing import Dashboard
from serving import listed
from test_programs import script, submit
from troupe.exceptions import RayActorError, WorkerCrashedError


def stderr_of(machine, text):
    return machine.run(sys.executable, script(machine, text)).stderr


@pytest.mark.parametrize("timeout", [None, WAIT_LIMIT])
def test_get_raises_the_first_failure_without_waiting_for_the_rest(node, timeout):
    slow = troupe.remote(lambda: time.sleep(2 * WAIT_LIMIT)).remote()
    with pytest.raises(ZeroDivisionError):
        troupe.get([slow, troupe.remote(lambda: 1 / 0).remote()], timeout=timeout)
    assert troupe.wait([slow], timeout=0)[0] == []
    troupe.cancel(slow, force=True)


@pytest.mark.parametrize(
    "call",
    [
        "fail.remote()",
        "troupe.remote(abs).remote(fail.remote())",
        "fail.bind().execute()",
        "Failing.remote().fail.remote()",
        "troupe.get(troupe.remote(lambda: [fail.remote()]).remote())[0]",
    ],
)
def test_a_failure_that_nobody_reads_is_printed_once(machine, call):
    said = stderr_of(
        machine,
        f"""
        import time, troupe
        def look_up(*_):
            return {{}}["lost" + " key"]
        fail, Failing = troupe.remote(look_up), troupe.remote(type("Failing", (), dict(fail=look_up)))
        ref = {call}
        troupe.wait([ref])
        del ref
        time.sleep(1)
        """,
    )
    assert said.count("nobody read this error") == 1
    assert "lost key" in said
    assert "in look_up" in said


def test_a_failure_that_was_read_or_intended_is_not_printed(machine):
    text = """
        import contextlib, time, troupe
        failed = troupe.remote(lambda: 1 / 0).remote()
        with contextlib.suppress(ZeroDivisionError):
            troupe.get(troupe.remote(abs).remote(failed))
        troupe.cancel(troupe.remote(time.sleep).remote(60), force=True)
        actor = troupe.remote(type("Sleeper", (), dict(nap=lambda self: time.sleep(60)))).remote()
        nap = actor.nap.remote()
        troupe.kill(actor)
        troupe.wait([nap])
        """
    assert stderr_of(machine, text) == ""


def test_many_unread_failures_are_counted_rather_than_printed(machine):
    text = """
        import troupe
        def throw(number):
            raise type(f"Error{number % 20}", (Exception,), {})
        fail = troupe.remote(throw)
        troupe.wait([fail.remote(n) for n in range(500)], num_returns=500)
        """
    said = stderr_of(machine, text)
    assert said.count("nobody read this error") == 10
    assert "nobody read 490 more errors" in said


def test_a_restart_is_printed_with_its_cause_and_counted(machine):
    machine.troupe("start")
    main = script(
        machine,
        """
        import os, troupe
        @troupe.remote(max_restarts=2, max_task_retries=1)
        class Ledger:
            def pid(self):
                return os.getpid()
        ledger = Ledger.options(name="books", lifetime="detached").remote()
        for _ in range(2):
            os.kill(troupe.get(ledger.pid.remote()), 9)
        troupe.get(ledger.pid.remote())
        """,
    )
    said = machine.run(*submit(main)).stderr
    for count in (1, 2):
        assert f"actor Ledger 'books' restarts without its state (restart {count})" in said
    assert "SIGKILL" in said
    assert [each["restarts"] for each in listed(machine, "actors")] == [2]


def test_a_native_crash_shows_the_python_frames(node):
    def parse_header():
        os.kill(os.getpid(), signal.SIGSEGV)

    with pytest.raises(WorkerCrashedError, match=r"at parse_header \(.*test_failures.py:\d+\)"):
        troupe.get(troupe.remote(max_retries=0)(lambda: parse_header()).remote())


def test_the_record_of_a_job_keeps_the_traceback(machine):
    machine.troupe("start")
    main = script(
        machine,
        """
        import troupe
        def innermost():
            raise KeyError("row")
        try:
            troupe.get(troupe.remote(lambda: innermost()).remote())
        except KeyError:
            raise SystemExit(1)
        """,
    )
    machine.run(*submit(main), status=FAILED)
    assert "in innermost" in Dashboard(machine).api("jobs/last")["failures"][0]["error"]


def test_a_500_is_logged_with_the_deployment_that_threw_and_where(machine):
    text = """
        import contextlib, time, urllib.request, troupe
        from troupe import serve
        @serve.deployment
        class Scorer:
            def score(self):
                raise KeyError("weights")
        @serve.deployment
        class Front:
            def __init__(self, scorer):
                self.scorer = scorer
            async def __call__(self, request):
                return await self.scorer.score.remote()
        serve.run(Front.bind(Scorer.bind()), port=0)
        with contextlib.suppress(OSError):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(serve.url())
        serve.shutdown()
        """
    said = stderr_of(machine, text)
    assert "/ of 'default' failed in Scorer" in said
    assert 'raise KeyError("weights")' in said


def test_a_deadlock_names_the_actors(node):
    @troupe.remote
    class Peer:
        def ask(self, names):
            return troupe.get(troupe.get_actor(names[0]).ask.remote(names[1:])) if names else 0

    ring = [Peer.options(name=name).remote() for name in ("north", "south")]
    with pytest.raises(troupe.exceptions.TroupeError, match="deadlock") as raised:
        troupe.get(ring[0].ask.remote(["south", "north"]))
    assert "Peer.ask of 'north'" in str(raised.value)
    assert "Peer.ask of 'south'" in str(raised.value)


def test_results_yielded_before_a_failure_stay(node):
    @troupe.remote(num_returns=2)
    def halves():
        yield "first"
        raise KeyError("second")

    first, second = halves.remote()
    assert troupe.get(first) == "first"
    with pytest.raises(KeyError):
        troupe.get(second)


@pytest.mark.parametrize(("status", "restarts"), [(0, False), (1, True)])
def test_exit_ends_an_actor(node, status, restarts):
    @troupe.remote(max_restarts=1)
    class Quitter:
        def leave(self):
            sys.exit(status)

        def pid(self):
            return os.getpid()

    quitter = Quitter.remote()
    before = troupe.get(quitter.pid.remote())
    with pytest.raises(RayActorError):
        troupe.get(quitter.leave.remote())
    if restarts:
        assert troupe.get(quitter.pid.remote()) != before
    else:
        with pytest.raises(RayActorError):
            troupe.get(quitter.pid.remote())


def test_a_constructor_may_be_async(node):
    @troupe.remote
    class Late:
        async def __init__(self, word):
            self.word = word

        async def read(self):
            return self.word

    assert troupe.get(Late.remote("ready").read.remote()) == "ready"
