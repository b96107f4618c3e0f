"""Runs a random program of tasks, actors and puts, and notes what it did: `random_job.py SEED FOLDER`."""

import json
import os
import random
import sys
import uuid
from pathlib import Path

import troupe


def note(folder, **fact):
    with Path(folder, f"{os.getpid()}.jsonl").open("a") as file:
        file.write(json.dumps(fact) + "\n")


def run_step(plan, inner):
    """Makes further calls, which may use the refs that it was given, and then fails if it is meant to."""
    note(plan["folder"], ran=plan["key"])
    make_calls(plan["folder"], plan["key"], plan["seed"], plan["depth"], list(inner))
    if plan["fails"]:
        raise ValueError("as planned")


def task_named(name):
    return troupe.remote(lambda plan, inner, *_: run_step(plan, inner)).options(name=name)


@troupe.remote
class Worker:
    def __init__(self, *_):
        pass

    def work(self, plan, inner, *_):
        run_step(plan, inner)


def make_calls(folder, parent, seed, depth, refs):
    draws = random.Random(seed)
    actors, own = [], []
    for _ in range(draws.randrange([1, 3, 4, 30][depth]) + (5 if parent is None else 0)):
        arguments, inner = (
            [draws.choice(refs) for _ in range(draws.randrange(3) if refs else 0)] for _ in "ab"
        )
        edges = [[each.hex(), "argument"] for each in arguments] + [
            [each.hex(), "nested"] for each in set(inner)
        ]
        key, fails, choice = uuid.uuid4().hex, draws.random() < 0.12, draws.random()
        plan = {
            "folder": folder,
            "key": key,
            "seed": draws.random(),
            "depth": depth - 1,
            "fails": fails,
        }
        inner = list(set(inner))
        if choice < 0.15:
            function, made = "put", troupe.put(inner)
            edges = [[each.hex(), "nested"] for each in inner]
        elif choice < 0.25 and depth > 1 and len(actors) < 2:
            actors.append(Worker.remote(inner))
            edges = [[each.hex(), "nested"] for each in inner]
            note(folder, id=actors[-1]._reference.hex(), function="Worker", parent=parent, edges=edges)
            function, made = "Worker.work", actors[-1].work.remote(plan, [])
            edges = [[actors[-1]._reference.hex(), "callee"]]
        elif choice < 0.5 and actors:
            actor = draws.choice(actors)
            function, made = "Worker.work", actor.work.remote(plan, inner, *arguments)
            edges.append([actor._reference.hex(), "callee"])
        else:
            function = draws.choice(["first", "second", "third"])
            made = task_named(function).remote(plan, inner, *arguments)
        note(folder, id=made.hex(), key=key, function=function, parent=parent, edges=edges, fails=fails)
        refs.append(made)
        own.append(made)
    troupe.wait(own, num_returns=len(own))


if __name__ == "__main__":
    troupe.init(num_cpus=2)
    make_calls(sys.argv[2], None, int(sys.argv[1]), 3, [])
