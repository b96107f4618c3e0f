"""What one job does cannot end its node, or cost a bystander."""

import sys

import pytest

from harness import TROUPE, eventually
from test_programs import script, submit


def heap_of_head(machine):
    return machine.process_of(machine.head()).usage()[0]


def test_the_actor_that_holds_the_memory_dies_and_bystanders_live(machine):
    machine.troupe("start", "--cpus", "2", "--memory-limit", "400MB")
    main = script(
        machine,
        """
        import os, time, troupe
        @troupe.remote
        class Cache:
            def ping(self):
                pass
            def grow(self, size):
                self.kept = b"x" * size
                return os.getpid()
        @troupe.remote(max_retries=1)
        def bystander():
            open("attempts", "a").write(".")
            while not os.path.exists("release"):
                time.sleep(0.01)
            return open("attempts").read()
        small, leaky = Cache.remote(), Cache.options(name="leaky").remote()
        pid, task = troupe.get(small.grow.remote(20_000_000)), bystander.remote()
        leaky.grow.remote(600_000_000)
        try:
            for _ in range(6000):
                troupe.get(leaky.ping.remote())
                time.sleep(0.01)
        except troupe.exceptions.RayActorError as death:
            print(death)
        open("release", "w")
        print(troupe.get(task), troupe.get(small.grow.remote(1)) == pid)
        """,
    )
    death, others = machine.run(*submit(main)).stdout.splitlines()
    assert "Cache 'leaky' died" in death
    assert "short of memory" in death
    assert others == ". True"


def test_tasks_that_each_fit_all_finish(machine):
    machine.troupe("start", "--cpus", "6", "--memory-limit", "500MB")
    main = script(
        machine,
        """
        import time, troupe
        @troupe.remote
        def hold():
            kept = b"x" * 200_000_000
            time.sleep(0.7)
            return len(kept)
        print(sum(troupe.get([hold.remote() for _ in range(10)])))
        """,
    )
    assert machine.run(*submit(main)).stdout == "2000000000\n"


def test_idle_workers_make_room_on_a_node_that_is_short_of_descriptors(machine):
    text = """
        import pytest, troupe
        @troupe.remote
        def nest(depth):
            return depth and troupe.get(nest.remote(depth - 1))
        pytest.raises(troupe.exceptions.TroupeError, troupe.get, nest.remote(50)).match("ulimit -n")
        Wide = troupe.remote(type("Wide", (), dict(ping=lambda self: "pong")))
        print(troupe.get(Wide.options(num_cpus=0).remote().ping.remote()))
        """
    # On two CPUs the actor's worker gets two threads, so none of the idle ones will do.
    machine.run("prlimit", "--nofile=100", TROUPE, "start", "--cpus", "2")
    assert machine.run(*submit(script(machine, text))).stdout == "pong\n"


def test_a_program_that_holds_the_memory_is_told_so(machine):
    machine.troupe("start", "--memory-limit", "200MB")
    main = script(machine, "import time\nkept = b'x' * 400_000_000\ntime.sleep(50)")
    assert "short of memory" in machine.run(*submit(main), status=137).stderr


BACKLOG = """
import os, sys, time, troupe
from troupe.dag import InputNode
@troupe.remote
class Sink:
    def __init__(self):
        self.seen = []
    def take(self, number, content):
        while not os.path.exists("release"):
            time.sleep(0.01)
        self.seen.append(number)
        return len(self.seen)
    def is_in_order(self):
        return self.seen == sorted(self.seen)
sink, content = Sink.remote(), bytes(90_000)
with InputNode() as given:
    dag = sink.take.bind(given[0], given[1])
run = dag.execute if sys.argv[1] == "inputs" else lambda *args: sink.take.bind(*args).execute()
results = [run(number, content) for number in range(3000)]
troupe.cancel(results.pop(-2))
print(troupe.get(troupe.remote(abs).bind(-1).execute()), flush=True)
print(troupe.get(results)[-1], troupe.get(sink.is_in_order.remote()))
"""


@pytest.mark.parametrize("carrier", ["inputs", "constants"])
def test_a_backlog_of_executions_stays_in_the_program(machine, carrier):
    machine.troupe("start", "--cpus", "2")
    job = machine.spawn(sys.executable, script(machine, BACKLOG), carrier, TROUPE_ADDRESS="auto")
    eventually(lambda: job.stdout == "1\n", "an unrelated DAG to overtake the backlog")
    assert heap_of_head(machine) < 150e6
    (job.folder / "release").touch()
    assert job.wait() == 0, job.stderr
    assert job.stdout == "1\n2999 True\n"


def test_small_objects_past_the_nodes_limit_are_refused(machine):
    machine.troupe("start", "--store-bytes", "50MB")
    main = script(
        machine,
        """
        import troupe
        read = troupe.remote(lambda refs: len(troupe.get(refs[-1])))
        refs = [troupe.put(bytes(90_000)) for _ in range(3500)]
        try:
            troupe.get(read.remote(refs))
        except troupe.exceptions.TroupeError as refusal:
            print(refusal)
        """,
    )
    assert "of small objects" in machine.run(*submit(main)).stdout
    assert machine.submit("visit_nodes").stdout


def test_the_arguments_of_actors_that_wait_stay_out_of_the_nodes_heap(machine):
    machine.troupe("start", "--cpus", "1")
    main = script(
        machine,
        """
        import time, troupe
        Big = troupe.remote(num_cpus=1)(type("Big", (), dict(__init__=lambda self, *parts: None)))
        actors = [Big.remote(*(bytes(15_000) for _ in range(8))) for _ in range(1500)]
        print(troupe.get(troupe.remote(num_cpus=0)(abs).remote(1)), flush=True)
        time.sleep(100)
        """,
    )
    job = machine.spawn(sys.executable, main, TROUPE_ADDRESS="auto")
    eventually(lambda: job.stdout, "the actors to be asked for")
    assert heap_of_head(machine) < 100e6


def test_calls_to_a_frozen_node_pile_up_in_the_program(machine):
    machine.troupe("start", "--nodes", "2")
    here, far = machine.nodes()
    main = script(
        machine,
        f"""
        import os, signal, threading, troupe
        from troupe.util.scheduling_strategies import NodeAffinitySchedulingStrategy as On
        def on(node):
            return dict(scheduling_strategy=On(node, soft=False))
        @troupe.remote
        def flood(sinks):
            troupe.get([each.size.remote(b"") for each in sinks])
            heaps = []
            def thaw():
                heaps.append(open("/proc/{here["pid"]}/status").read().split("RssAnon:")[1].split()[0])
                os.kill({far["pid"]}, signal.SIGCONT)
            os.kill({far["pid"]}, signal.SIGSTOP)
            # A node that stayed frozen until a slow machine had made all the calls would count as lost.
            threading.Timer(1.5, thaw).start()
            sizes = [each.size.remote(bytes(90_000)) for each in sinks for _ in range(1000)]
            total = sum(troupe.get(sizes))
            return int(heaps[0]) * 1024, total
        Sink = troupe.remote(type("Sink", (), dict(size=lambda self, content: len(content))))
        sinks = [Sink.options(**on("{far["id"]}")).remote() for _ in range(4)]
        print(*troupe.get(flood.options(**on("{here["id"]}")).remote(sinks)))
        """,
    )
    heap, total = map(int, machine.run(*submit(main)).stdout.split())
    assert heap < 250e6
    assert total == 4000 * 90_000
