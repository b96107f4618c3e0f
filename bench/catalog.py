"""Every workload: where it runs, who else runs it, and what troupe aims for."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

import peers
from peers import DASK, RAY, Peer


@dataclass(frozen=True)
class Target:
    """How many times better than Ray troupe aims to be, or where Ray takes no part, than the best peer."""

    cpp: float | None = None
    python: float | None = None
    percent: float | None = None  # Or, in C++, the figure itself.


@dataclass(frozen=True)
class Floor:
    """What the machine does without troupe, and the share of that to aim for."""

    workload: str
    share: float | None = None


@dataclass(frozen=True)
class Workload:
    program: str
    variants: dict[str, Target] = field(default_factory=lambda: {"": Target()})
    peers: tuple[Peer, ...] = (RAY, DASK)
    has_python: bool = True
    floor: Floor | None = None
    # With any, the program runs on a node without CPUs, and these have the machine's.
    far_nodes: int = 0
    store_bytes: int | None = None
    # A script that writes troupe's input first, with the Python that the package is built for.
    input_script: str | None = None
    # Its targets are against the best peer, although Ray takes part.
    is_against_best: bool = False


def simple(program: str, cpp: float, python: float, floor: Floor | None = None) -> Workload:
    return Workload(program, {"": Target(cpp, python)}, floor=floor)


def table(program: str, share: float) -> Workload:
    return Workload(
        program,
        {"": Target(share, share)},
        peers.TABLE_ENGINES,
        input_script="sales.py",
        is_against_best=True,
    )


def across(local: Workload, target: float | None = None) -> Workload:
    variants = dict.fromkeys(local.variants, Target(target, target))
    return replace(local, variants=variants, peers=(RAY,), floor=None, far_nodes=1)


ROUND_TRIP = Floor("socket_round_trip", 1 / 3)
SAMPLES = ("uniform", "uniform_features", "weighted", "weighted_features")
HTTP = {
    "c1_rate": Target(40, 20),
    "c1_p50": Target(),
    "c1_p99": Target(),
    "c32_rate": Target(100, 30),
    "c32_p50": Target(),
    "c32_p99": Target(100, 30),
}
TASK_LENGTHS = {f"{us}us": Target(percent=90 if us == 50 else None) for us in (1, 10, 50, 100, 1000, 10_000)}

ON_ONE_NODE = [
    simple("startup", 40, 10),
    simple("task_sync", 25, 10, ROUND_TRIP),
    simple("task_async", 200, 30),
    simple("actor_sync", 12, 6, ROUND_TRIP),
    simple("actor_async", 200, 20),
    simple("put_get_small", 500, 50),
    simple("put_large", 1, 1, Floor("memcpy")),
    Workload("pass_large", {"by_value": Target(3, 3), "by_ref": Target(20, 8)}),
    Workload("dag_models", {"plain": Target(50, 20), "compiled": Target(10, 4)}),
    simple("dag_chain", 30, 15),
    simple("dag_fan", 100, 20),
    simple("data_map", 30, 15),
    simple("data_shuffle", 10, 8),
    Workload("data_first_batch", dict.fromkeys(("cold", "warm"), Target(20, 8))),
    Workload("serve_handle", {"sync": Target(50, 20), "100_in_flight": Target(300, 50)}, (RAY,)),
    Workload("serve_http", HTTP, (RAY,)),
    simple("idle_memory", 20, 6),
    Workload("sample_2hop", dict.fromkeys(SAMPLES, Target(4, 3)), (*peers.SAMPLERS, peers.DEEPGNN_SAMPLER)),
    Workload("graph_convert", {"": Target(20)}, (peers.DEEPGNN,), has_python=False),
    Workload("read_csv", {"": Target(0.95)}, (peers.PYARROW,), has_python=False),
    table("table_group", 0.8),
    table("table_join", 0.5),
    table("table_rewrite", 0.6),
    Workload("many_to_many", dict.fromkeys(("sync", "async"), Target()), (peers.RAY_ON_OURS,)),
    Workload("task_length", TASK_LENGTHS, (peers.RAY_ON_OURS,)),
    Workload("epoch", dict.fromkeys(("default", "by_messages"), Target(10, 10)), (peers.RAY_WITH_DEEPGNN,)),
]
WORKLOADS = {each.program: each for each in ON_ONE_NODE}

CROSSING = (
    *(
        "task_sync",
        "task_async",
        "actor_sync",
        "actor_async",
        "pass_large",
        "dag_models",
        "dag_chain",
        "dag_fan",
    ),
    *("data_map", "data_shuffle", "data_first_batch", "serve_handle", "serve_http"),
)
WORKLOADS |= {f"{name}_across": across(WORKLOADS[name], 2 if "_sync" in name else None) for name in CROSSING}
WORKLOADS |= {
    f"sample_2hop_on_{shards}": replace(across(WORKLOADS["sample_2hop"]), peers=(), far_nodes=shards)
    for shards in (2, 4)
}
WORKLOADS |= {
    name: Workload(
        name, peers=(peers.RAY_ON_OURS,), floor=Floor("tls_stream", share), far_nodes=nodes, store_bytes=store
    )
    for name, nodes, share, store in (("transfer", 1, 0.7, 3 << 30), ("broadcast", 8, None, 3 << 29))
}
