"""A task is sent behind the one that makes its argument, and producers wait for slow consumers."""

import os
import time

import numpy as np
import pytest

import troupe
from harness import WAIT_LIMIT, eventually
from scripts import submit_script
from troupe.dag import InputNode, MultiOutputNode

pytestmark = pytest.mark.usefixtures("node")


@troupe.remote
def step(count, marks=None, at=-1, mishap=None):
    if count == at and not (marks / "happened").exists():
        (marks / "happened").touch()
        mishap()
    if marks:
        with (marks / "runs").open("a") as runs:
            runs.write(f"{count}\n")
    return count + 1


def chain(function, length, *arguments):
    links = [function.remote(0, *arguments)]
    while len(links) < length:
        links.append(function.remote(links[-1], *arguments))
    return links


def runs_in(marks):
    return [int(each) for each in (marks / "runs").read_text().split()]


@pytest.mark.parametrize("mishap", [lambda: os._exit(1), lambda: 1 / 0, lambda: time.sleep(0.2)])
def test_each_link_runs_once_whatever_holds_one_up(tmp_path, mishap):
    links = chain(step.options(retry_exceptions=True, max_retries=1), 300, tmp_path, 150, mishap)
    assert troupe.get(links, timeout=WAIT_LIMIT) == list(range(1, 301))
    assert runs_in(tmp_path) == list(range(300))


def test_no_link_runs_after_one_that_failed(tmp_path):
    links = chain(step, 300, tmp_path, 150, lambda: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        troupe.get(links[-1], timeout=WAIT_LIMIT)
    assert troupe.get(chain(step, 10)[-1]) == 10
    assert runs_in(tmp_path) == list(range(150))


def test_no_link_runs_after_one_that_was_cancelled(tmp_path):
    def hold(folder=tmp_path):
        while not (folder / "release").exists():
            time.sleep(0.01)

    links = chain(step, 300, tmp_path, 150, hold)
    eventually((tmp_path / "happened").exists, "the slow link")
    troupe.cancel(links[150])
    with pytest.raises(troupe.exceptions.TaskCancelledError):
        troupe.get(links[-1], timeout=WAIT_LIMIT)
    assert troupe.get(chain(step, 10)[-1]) == 10
    assert runs_in(tmp_path) == list(range(150))


@pytest.mark.parametrize("wrap", [lambda count: [troupe.put(count)], lambda count: [np.full(50_000, count)]])
def test_links_pass_on_refs_and_stored_values(wrap):
    def count_in(held):
        return troupe.get(held[0]) if isinstance(held[0], troupe.ObjectRef) else int(held[0][-1])

    onward = troupe.remote(lambda held: wrap(count_in(held) + 1 if held else 1))
    assert count_in(troupe.get(chain(onward, 200)[-1], timeout=WAIT_LIMIT)) == 200


def test_a_dags_calls_keep_their_order_with_plain_calls_on_the_same_actor():
    @troupe.remote
    class Box:
        content = None

        def fill(self, content):
            self.content = content

        def read(self):
            return self.content

    box, slow = Box.remote(), troupe.remote(lambda given: time.sleep(0.2) or given)
    with InputNode() as given:
        dag = box.fill.bind(slow.bind(given))
    dag.execute("filled")
    assert troupe.get(box.read.remote()) == "filled"


def test_cancelling_an_output_that_is_an_input_spares_the_inputs_call(tmp_path):
    slow = troupe.remote(lambda: eventually((tmp_path / "release").exists, "the release")).remote()
    with InputNode() as given:
        passed_on, _ = MultiOutputNode([given, step.bind(given)]).execute(slow)
    troupe.cancel(passed_on)
    (tmp_path / "release").touch()
    assert troupe.get(slow, timeout=WAIT_LIMIT) is True


def test_a_slow_consumer_holds_back_no_unrelated_task(tmp_path):
    @troupe.remote
    class Reader:
        def use(self, block):
            time.sleep(0 if (tmp_path / "release").exists() else 1)

    reader, make = Reader.remote(), troupe.remote(lambda: bytes(64_000))
    blocks = [make.remote() for _ in range(1000)]
    troupe.wait(blocks, num_returns=len(blocks))
    reads = [reader.use.remote(each) for each in blocks]
    assert troupe.get(chain(step.options(num_cpus=0.5), 3)[-1], timeout=WAIT_LIMIT) == 3
    (tmp_path / "release").touch()
    troupe.get(reads)


def test_an_execution_outlives_the_worker_that_started_it(tmp_path):
    @troupe.remote
    def late(given, folder=tmp_path):
        while not (folder / "release").exists():
            time.sleep(0.01)
        return given

    @troupe.remote
    class Starter:
        def start(self):
            with InputNode() as given:
                dag = troupe.remote(len).bind(late.bind(given))
            return [dag.execute(bytes(90_000)) for _ in range(1000)]

    starter = Starter.remote()
    results = troupe.get(starter.start.remote())
    troupe.kill(starter)
    (tmp_path / "release").touch()
    assert troupe.get(results, timeout=WAIT_LIMIT) == [90_000] * 1000


@pytest.mark.parametrize(
    "consumer",
    [
        "troupe.remote(type('Reader', (), {'use': lambda self, block: use(block)})).remote().use",
        "troupe.remote(num_cpus=0, resources={'licence': 1})(use)",
    ],
)
def test_producers_wait_for_a_slow_consumer_and_nothing_is_spilled(machine, consumer):
    machine.troupe("start", "--cpus", "2", "--store-bytes", "150MB", "--resource", "licence=1")
    job = submit_script(
        machine,
        f"""
        import numpy as np
        def use(block):
            time.sleep(0.03)
            return int(block[-1])
        make, consumer = troupe.remote(lambda number: np.full(1_000_000, number)), {consumer}
        troupe.get(consumer.remote([0]))
        print(troupe.get([consumer.remote(make.remote(each)) for each in range(100)]) == list(range(100)))
        """,
    )
    assert job.stdout == "True\n"
    assert machine.head()["ever_spilled_bytes"] == 0
