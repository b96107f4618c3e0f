"""Programs that import `ray` and `deepgnn`, unchanged."""

import sys

import pytest

from harness import TROUPE

LIBRARY = """
import importlib.metadata
import importlib.util

import ray
from ray.util.placement_group import placement_group

assert importlib.metadata.version("ray") == ray.__version__
assert importlib.util.find_spec("ray.tune") is None and ray.util.placement_group is placement_group

def square(number):
    from deepgnn.graph_engine import graph_ops
    return number * number, graph_ops.__name__
"""
PROGRAM = """
import subprocess, sys
import ray
import library

subprocess.run([sys.executable, "-c", "import ray; assert ray.get"], check=True)
print(__name__, sys.argv[1:], ray.get(ray.remote(library.square).remote(3)))
"""
OUTPUT = "__main__ ['--flag'] (9, 'troupe.graph.graph_ops')\n"
LABELLED = """
import ray
from ray.cluster_utils import Cluster

nodes = Cluster(initialize_head=True)
north, south = (nodes.add_node(labels={"zone": zone}) for zone in ("north", "south"))
ray.init(nodes.address)
where = ray.remote(lambda: ray.get_runtime_context().get_node_labels().get("zone"))
zones = "south", "!in(south, north)"
print([ray.get(where.options(label_selector={"zone": each}).remote()) for each in zones])
north = [{"zone": "north"}]
group = ray.util.placement_group([{"CPU": 1}], name="kept", lifetime="detached", bundle_label_selector=north)
group.wait()
ray.shutdown()
ray.init(nodes.address)
print(ray.get(where.options(placement_group=ray.util.get_placement_group("kept")).remote()))
"""
ANY_BUNDLE = """
import ray
from ray.cluster_utils import Cluster

nodes = Cluster(initialize_head=True, head_node_args={"num_cpus": 2})
nodes.add_node(num_cpus=2)
ray.init(nodes.address)
group = ray.util.placement_group([{"CPU": 1}] * 4)
where = lambda *self: ray.get_runtime_context().get_node_id()
Holder = ray.remote(num_cpus=1, placement_group=group)(type("Holder", (), {"where": where}))
task = ray.remote(placement_group=group)(where)
ray.get(group.ready())
places = ray.util.placement_group_table(group)["bundles_to_node_id"]
for free in range(4):
    holders = [Holder.options(placement_group_bundle_index=each).remote() for each in {0, 1, 2, 3} - {free}]
    ray.get([each.where.remote() for each in holders], timeout=60)
    seen = ray.get([task.remote() for _ in range(20)], timeout=60)
    holders.append(Holder.remote())
    print({*seen, ray.get(holders[-1].where.remote(), timeout=60)} == {places[free]})
    for each in holders:
        ray.kill(each)
"""


@pytest.fixture
def program(tmp_path):
    (tmp_path / "library.py").write_text(LIBRARY)
    (tmp_path / "program.py").write_text(PROGRAM)
    return tmp_path / "program.py"


def test_a_script_its_library_and_their_workers_get_troupe(machine, program):
    assert machine.run(sys.executable, "-m", "troupe", program, "--flag").stdout == OUTPUT


def test_so_does_a_submitted_one(cluster, program):
    assert cluster.run(TROUPE, "submit", "--python", sys.executable, program, "--flag").stdout == OUTPUT


def test_and_a_notebook_that_loads_the_extension(machine):
    code = "import troupe; troupe.load_ipython_extension(None); import ray; print(ray.get is troupe.get)"
    assert machine.run(sys.executable, "-c", code).stdout == "True\n"


@pytest.mark.parametrize("use", ["from ray import tune", "import ray.tune.search", "import ray; ray.tune"])
def test_a_missing_name_says_what_to_use(machine, use):
    ended = machine.run(sys.executable, "-m", "troupe", "-c", use, status=1)
    assert "troupe has no 'tune': run each trial as a task" in ended.stderr
    assert "runpy" not in ended.stderr


def test_labels_choose_nodes_and_a_detached_group_outlives_its_job(machine):
    ended = machine.run(sys.executable, "-m", "troupe", "-c", LABELLED, PATH=f"{TROUPE.parent}:/usr/bin:/bin")
    assert ended.stdout == "['south', None]\nnorth\n"


def test_a_call_without_an_index_finds_the_one_bundle_with_room(machine):
    ended = machine.run(
        sys.executable, "-m", "troupe", "-c", ANY_BUNDLE, PATH=f"{TROUPE.parent}:/usr/bin:/bin"
    )
    assert ended.stdout == "True\n" * 4
