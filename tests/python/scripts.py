"""Submits short Python programs, and reads their graphs."""

import json
import sys
import textwrap
from collections import Counter

from harness import TROUPE

PRELUDE = """\
import os, sys, time
import troupe

def stall(folder=sys.argv[-1]):
    open(os.path.join(folder, "here"), "w").close()
    while not os.path.exists(os.path.join(folder, "release")):
        time.sleep(0.01)
"""


def command_for(machine, text):
    (machine.folder / "job.py").write_text(PRELUDE + textwrap.dedent(text))
    return TROUPE, "submit", "--python", sys.executable, machine.folder / "job.py"


def submit_script(machine, text, **options):
    return machine.run(*command_for(machine, text), **options)


def start_script(machine, text):
    """Returns once the program, or one of its calls, has reached `stall()`."""
    gate = machine.new_gate()
    job = machine.spawn(*command_for(machine, text), gate)
    gate.wait_for_nodes(1)
    return job, gate


def dumped(machine, *options):
    return json.loads(machine.troupe("dump", "last", "--calls", "--json", *options).stdout)


def groups_of(graph):
    return {each["name"]: each for each in graph["nodes"]}


def edges_of(graph, field):
    """Counts the edges by that field of their ends, and by their role."""
    names, counts = [each[field] for each in graph["nodes"]], Counter()
    for each in graph["edges"]:
        counts[names[each["from"]], names[each["to"]], each["role"]] += each["count"]
    return counts
