"""Work under random faults. `./dev chaos` runs it with many more."""

import os
import random
import signal
import threading
import time
from collections import Counter
from contextlib import suppress

from harness import BUILD, WAIT_LIMIT, eventually
from lasting import CLUSTER_SCENARIOS, FIRST_COUNT, attempt, bump, deploy
from serving import listed

FAULTS = int(os.environ.get("TROUPE_CHAOS_FAULTS", "8"))
SEED = int(os.environ.get("TROUPE_CHAOS_SEED", "1"))
WORK = BUILD / "tests/chaos_scenarios"
NAMES_MAX = 10

# How a job may end that was on a node when that was lost, or on its way there.
EXCUSES = (
    "was lost with node",
    "did not arrive",
    "was cancelled before it started",
    "its node was stopping",
    "SIGTERM",
)


class Faults:
    """Each method strikes, and returns what undoes it."""

    def __init__(self, network):
        self.network = network
        self.chance = random.Random(SEED)
        self.struck = Counter()

    def workers(self):
        everyone = (process for host in self.network.servers for process in host.processes())
        return sorted(
            (each for each in everyone if each.variable("TROUPE_WORKER")), key=lambda each: each.pid
        )

    def kill(self, victims):
        for each in victims:
            each.kill()
        return self.repair

    def freeze(self, victims):
        for each in victims:
            each.kill(signal.SIGSTOP)
        return lambda: [each.kill(signal.SIGCONT) for each in victims]

    def partition(self):
        switch = self.network.switch
        switch.cut_off = {
            each.address for each in self.chance.sample(self.network.servers, self.chance.choice([1, 1, 2]))
        }
        return lambda: setattr(switch, "cut_off", set())

    def repair(self):
        with suppress(AssertionError):
            self.network.up()

    def strike(self):
        kind = self.chance.choice(["kill", "kill", "freeze", "freeze", "partition"])
        whom = "" if kind == "partition" else self.chance.choice(["a worker", "a node", "the head"])
        self.struck[f"{kind} {whom}".strip()] += 1
        draw = self.chance.random()
        head, *members = self.network.servers
        if whom == "a worker":
            workers = self.workers()
            return getattr(self, kind)(workers[int(draw * len(workers)) :][:1])
        if whom:
            host = head if whom == "the head" else members[int(draw * len(members))]
            return getattr(self, kind)(host.node_processes())
        return self.partition()

    def run(self):
        """Faults overlap, and some last longer than it takes to give up on a node."""
        repairs = []
        for _ in range(FAULTS):
            repairs.append(threading.Timer(self.chance.choice([0.5, 1, 2, 6]), self.strike()))
            repairs[-1].start()
            time.sleep(self.chance.uniform(0.5, 4))
        for each in repairs:
            each.join()


class Users:
    """They go on submitting, and note all that the cluster acknowledges. Every second job has restarts."""

    def __init__(self, laptop):
        self.laptop = laptop
        self.jobs, self.names = [], []
        self.is_over = threading.Event()
        self.thread = threading.Thread(target=self.work)
        self.thread.start()

    def work(self):
        while not self.is_over.wait(0.5):
            with suppress(AssertionError):
                running = {each["id"] for each in listed(self.laptop, "jobs") if each["state"] == "running"}
                if len(running.intersection(self.jobs)) < 2:
                    flags = ["--restarts", "1000"] if len(self.jobs) % 2 else []
                    submitted = self.laptop.troupe("submit", "--detach", *flags, WORK, "work", "10")
                    self.jobs.append(submitted.stdout.strip())
                elif len(self.names) < min(NAMES_MAX, len(self.jobs)):
                    name = f"actor {time.monotonic()}"
                    self.laptop.troupe("submit", CLUSTER_SCENARIOS, "detach", name, "-1")
                    self.names.append(name)

    def stop(self):
        self.is_over.set()
        self.thread.join()


def test_nothing_is_wrong_lost_or_left_over(network, ring):
    laptop = network.laptop
    network.up()
    network.servers[1].troupe("graph", "serve", "ring", ring, "--replicas", "2")
    deploy(laptop, "host=0.0.0.0")
    faults, users = Faults(network), Users(laptop)
    try:
        eventually(lambda: users.jobs and attempt(laptop, "logs", users.jobs[0]), "the first round")
        faults.run()
    finally:
        users.stop()

    def is_whole():
        faults.repair()
        return set(network.states().values()) == {"alive"}

    eventually(is_whole, "every host to be back")
    rounds = []
    for place, job in enumerate(users.jobs):
        output = laptop.troupe("logs", "-f", job, wait_limit=3 * WAIT_LIMIT)
        (info,) = (each for each in listed(laptop, "jobs") if each["id"] == job)
        is_excused = place % 2 == 0 and any(each in info["reason"] for each in EXCUSES)
        assert info["status"] == 0 or is_excused, (info, output)
        finished = [int(line) for line in output.stdout.splitlines()]
        assert all(each in (1, before + 1) for before, each in zip([0, *finished], finished, strict=False))
        assert finished.count(1) <= info["restarts"] + 1
        rounds += finished
    assert rounds

    def application_answers():
        urls = [url for each in listed(laptop, "applications") for url in each["urls"]]
        with suppress(AssertionError):
            return urls and laptop.run("curl", "-sf", "--noproxy", "*", urls[0] + "/?ms=0").stdout
        return False

    patient = {"wait_limit": 4 * WAIT_LIMIT}
    eventually(application_answers, "the application", **patient)
    for name in users.names:
        assert eventually(lambda name=name: bump(laptop, name), name, **patient) == FIRST_COUNT
    assert laptop.troupe("submit", WORK, "work", "0", **patient).stdout == "1\n"

    laptop.troupe("undeploy", "shop")
    network.servers[1].troupe("graph", "stop", "ring")
    for each in listed(laptop, "actors"):
        if each["name"] and each["state"] != "dead":
            laptop.troupe("submit", CLUSTER_SCENARIOS, "end", each["name"])
    eventually(lambda: all(each["state"] != "running" for each in listed(laptop, "jobs")), "every job to end")
    eventually(lambda: not listed(laptop, "objects") and not faults.workers(), "empty stores and no workers")
    ended = Counter(each["state"] for each in listed(laptop, "jobs") if each["id"] in users.jobs)
    print(f"\nseed {SEED}: {dict(faults.struck)}; jobs {dict(ended)}; {len(users.names)} detached actors")
    print(f"{len(rounds)} rounds; {sum(each['restarts'] for each in listed(laptop, 'jobs'))} restarts")
