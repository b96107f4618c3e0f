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
    # Or the most that it may cost, in multiples of the workload's floor, in C++ and in Python.
    floors: tuple[float, float] | None = None
    share_of_others: float = 1  # What it must reach of each other peer.

    def share_of_floor(self, is_cpp: bool) -> float | None:
        return 1 / self.floors[0 if is_cpp else 1] if self.floors else None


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
    has_cpp: bool = True
    floor: Floor | None = None
    # With any, the program runs on a node without CPUs, and these have the machine's.
    far_nodes: int = 0
    store_bytes: int | None = None
    # A script that writes troupe's input first, with the Python that the package is built for.
    input_script: str | None = None
    # Its targets are against the best peer, although Ray takes part.
    is_against_best: bool = False
    # The program starts a node of its own, with no head, instead of attaching to a started one.
    is_private: bool = False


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


def across(local: Workload, targets: dict[str, Target] | None = None) -> Workload:
    variants = targets or dict.fromkeys(local.variants, Target())
    floor = Floor("tls_round_trip") if any(each.floors for each in variants.values()) else None
    return replace(local, variants=variants, peers=(RAY,), floor=floor, far_nodes=1)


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
    replace(simple("startup", 40, 10), is_private=True),
    simple("task_sync", 25, 10, ROUND_TRIP),
    simple("task_async", 200, 30),
    replace(simple("actor_sync", 12, 6, ROUND_TRIP), peers=(RAY, DASK, peers.MONARCH)),
    replace(simple("actor_async", 200, 20), peers=(RAY, DASK, peers.MONARCH)),
    simple("put_get_small", 500, 50),
    simple("put_large", 1, 1, Floor("memcpy")),
    Workload("pass_large", {"by_value": Target(3, 3), "by_ref": Target(20, 8)}),
    Workload("dag_models", {"plain": Target(150, 20), "compiled": Target(10, 4)}),
    simple("dag_chain", 30, 15),
    simple("dag_fan", 100, 20),
    Workload("continuation_loop", peers=()),
    Workload("fan_in", dict.fromkeys(("10000", "100000"), Target()), ()),
    Workload("cache_hit", dict.fromkeys(("plain", "cached"), Target()), (), far_nodes=1),
    Workload(
        "durable_counter",
        dict.fromkeys(("plain_sync", "plain_async", "sync", "async"), Target()),
        (),
        far_nodes=1,
    ),
    simple("data_map", 30, 15),
    simple("data_shuffle", 10, 8),
    Workload("data_first_batch", dict.fromkeys(("cold", "warm"), Target(20, 8))),
    Workload("serve_handle", {"sync": Target(50, 20), "100_in_flight": Target(300, 50)}, (RAY,)),
    Workload("serve_http", HTTP, (RAY,)),
    Workload(
        "serve_fastapi",
        {"c32_rate": Target(python=10, share_of_others=0.8), "c32_p50": Target(), "c32_p99": Target()},
        (peers.RAY_ON_OURS, peers.UVICORN),
        has_cpp=False,
    ),
    replace(simple("idle_memory", 20, 6), is_private=True),
    Workload(
        "sample_2hop",
        dict.fromkeys(SAMPLES, Target(4, 3)) | {"uniform": Target(4.5, 3)},
        (*peers.SAMPLERS, peers.DEEPGNN_SAMPLER),
    ),
    Workload("graph_convert", {"": Target(20)}, (peers.DEEPGNN,), has_python=False),
    Workload("graph_inputs", dict.fromkeys(("text", "parquet", "append"), Target()), (), has_python=False),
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
CROSSING_TARGETS = {
    "task_sync": {"": Target(floors=(1, 1.5))},
    "actor_sync": {"": Target(floors=(1, 1.5))},
    "dag_models": {"plain": Target(floors=(4, 4)), "compiled": Target(floors=(2, 2))},
    "dag_chain": {"": Target(80, 80)},
}
WORKLOADS |= {f"{name}_across": across(WORKLOADS[name], CROSSING_TARGETS.get(name)) for name in CROSSING}
WORKLOADS["result_sizes"] = Workload(
    "result_sizes",
    {
        f"{kib}KiB": Target(floors=(1.25, 1.25) if kib >= 1024 else None)
        for kib in (128, 512, 1024, 4096, 16_384)
    },
    (peers.RAY_ON_OURS,),
    floor=Floor("tls_stream"),
    far_nodes=1,
)
WORKLOADS["sample_2hop_on_2"] = Workload(
    "sample_2hop",
    {name: Target(1.25, 1.25) if "features" in name else Target(2.5, 2.5) for name in SAMPLES},
    (peers.SAMPLERS[0],),
    far_nodes=2,
)
WORKLOADS["sample_2hop_on_4"] = Workload("sample_2hop", dict.fromkeys(SAMPLES, Target()), (), far_nodes=4)
WORKLOADS["uncached_features"] = Workload(
    "uncached_features",
    dict.fromkeys(("uniform", "weighted"), Target()),
    (),
    floor=Floor("tls_stream", 0.8),
    far_nodes=2,
)
WORKLOADS |= {
    name: Workload(
        name, peers=(peers.RAY_ON_OURS,), floor=Floor("tls_stream", share), far_nodes=nodes, store_bytes=store
    )
    for name, nodes, share, store in (("transfer", 1, 0.9, 3 << 30), ("broadcast", 8, None, 3 << 29))
}
WORKLOADS["all_reduce"] = Workload("all_reduce", {"": Target(1, 1)}, (peers.GLOO,), far_nodes=4)
WORKLOADS["all_reduce_on_1"] = Workload("all_reduce", peers=(peers.GLOO,))
