"""Far workers pass results straight to each other, which changes nothing but the time that calls take."""

import sys
import textwrap

import pytest

DELAY = 0.05

PRELUDE = """
import os, time, numpy as np, troupe
from troupe.dag import InputNode

@troupe.remote
class Stage:
    def __init__(self):
        self.seen = []
    def stamp(self, *earlier):
        return [*earlier, time.time()]
    def note(self, given):
        self.seen.append(given)
        return self.seen
    def do(self, action):
        return action()

stamp = troupe.remote(lambda *earlier: [*earlier, time.time()])
first, second, last = (Stage.remote() for _ in range(3))
for each in first.stamp, second.stamp, last.stamp, stamp:
    troupe.get(each.remote())
    troupe.get(each.remote())
"""


@pytest.fixture
def run_far(network):
    near, far = network.servers[:2]
    near.troupe("start", "--cpus=0", f"--listen={near.address}")
    joining = "--join", near.head()["address"], "--credentials", near.credentials
    far.troupe("start", "--cpus=2", f"--listen={far.address}", *joining)
    network.switch.delay = DELAY
    return lambda text: (
        near.run(sys.executable, "-c", PRELUDE + textwrap.dedent(text), TROUPE_ADDRESS="auto").stdout
    )


@pytest.mark.parametrize("consumer", ["stamp", "last.stamp"])
def test_a_call_starts_before_its_arguments_could_have_reached_the_caller(run_far, consumer):
    # A busy machine may make a worker give a call back, so the program tries until one is forwarded.
    output = run_far(
        f"""
        with InputNode() as given:
            dag = {consumer}.bind(first.stamp.bind(given), second.stamp.bind(given))
        for number in range(100):
            (one, made), (other, made_too), used = troupe.get(dag.execute(number))
            assert one == other == number
            if used - max(made, made_too) < {DELAY}:
                print("forwarded")
                break
        """
    )
    assert output == "forwarded\n"


def test_a_call_that_waits_for_its_argument_goes_to_the_restarted_actor(run_far):
    output = run_far(
        """
        again = Stage.options(max_restarts=1).remote()
        worker, _ = (troupe.get(again.do.remote(os.getpid)) for _ in range(2))
        late = first.do.remote(lambda: os.kill(worker, 9) or time.sleep(1) or 1)
        print(troupe.get(again.note.remote(late)))
        """
    )
    assert output == "[1]\n"


def test_calls_run_once_and_in_order_whatever_their_arguments_turn_out_to_be(run_far):
    output = run_far(
        """
        actions = dict(
            plain=lambda: 1, slow=lambda: time.sleep(0.2) or 2, failing=lambda: 1 / 0,
            stored=lambda: np.full(100_000, 3), nested=lambda: [troupe.put(4)], crashing=lambda: os._exit(1),
        )
        for name, action in actions.items():
            noted = last.note.remote(first.do.remote(action))
            after = troupe.get(last.note.remote(name))
            try:
                assert len(troupe.get(noted)) == len(after) - 1
            except (ZeroDivisionError, troupe.exceptions.RayActorError):
                print(name, "failed")
        after[5], after[7] = int(after[5][-1]), troupe.get(after[7][0])
        print(after)
        """
    )
    assert output == (
        "failing failed\ncrashing failed\n"
        "[1, 'plain', 2, 'slow', 'failing', 3, 'stored', 4, 'nested', 'crashing']\n"
    )
