"""Ray's side of the workloads in on_either.py. Usage: on_ray.py --only WORKLOAD [--far-nodes N] [--quick]."""

import argparse
import logging
import os
from pathlib import Path
from typing import Any

import ray
from ray.cluster_utils import Cluster

from meter import Meter
from on_either import WORKLOADS

QUIET = {"log_to_driver": False, "logging_level": logging.ERROR}


def start_nodes(far_nodes: int, store_bytes: int | None) -> dict[str, Any]:
    """A head without CPUs, and others that have them all. Returns the arguments for `ray.init`."""
    each = {"object_store_memory": store_bytes, "node_ip_address": "127.0.0.1"}
    head = {"num_cpus": 0, "include_dashboard": False, **each}
    nodes = Cluster(True, head_node_args=head, enable_token_auth=False)
    for _ in range(far_nodes):
        nodes.add_node(num_cpus=len(os.sched_getaffinity(0)), **each)
    return {"address": nodes.address, "_node_ip_address": "127.0.0.1", **QUIET}


def start_ray(far_nodes: int = 0, store_bytes: int | None = None) -> None:
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)
    if far_nodes:
        ray.init(**start_nodes(far_nodes, store_bytes))
        require_program_on_head()
    else:
        cpus = len(os.sched_getaffinity(0))
        ray.init("local", num_cpus=cpus, include_dashboard=False, _node_ip_address="127.0.0.1", **QUIET)


def require_program_on_head() -> None:
    own = ray.get_runtime_context().get_node_id()
    if any(node["NodeID"] == own and node["Resources"].get("CPU") for node in ray.nodes()):
        raise RuntimeError("the program has attached to a node with CPUs, so its calls would not cross")


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--only", choices=WORKLOADS, required=True)
    parser.add_argument("--far-nodes", type=int, default=0)
    parser.add_argument("--store-bytes", type=int)
    args, _ = parser.parse_known_args()
    start_ray(args.far_nodes, args.store_bytes)
    WORKLOADS[args.only](Meter(args.only, "ray", ray.__version__), ray)
    ray.shutdown()
