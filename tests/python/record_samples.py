"""Records what this release stores and answers, for later ones to be tested with. `./dev samples` runs it."""

import contextlib
import json
import shutil
import sqlite3
import sys
import tarfile

import troupe
from harness import eventually
from releases import GRAPHS, PLANS, Release, commands_of, contents_of, fields_of, history_of, metrics_of
from surface import keywords, public_names

RELEASE = Release(".".join(troupe.__version__.split(".")[:2]))


def edge(source, target, kind, weight, created, **more):
    return {
        "src_id": source,
        "dst_id": target,
        "edge_type": kind,
        "weight": weight,
        "created_at": created,
        **more,
    }


def node(number, kind, weight, edges, **features):
    return json.dumps(
        {"node_id": number, "node_type": kind, "node_weight": weight, "edge": edges, **features}
    )


TIMED = [
    node(
        1,
        0,
        1,
        [
            edge(1, 2, 0, 1, 5, int64_feature={0: [7]}),
            edge(1, 3, 1, 3, 6, removed_at=20),
            edge(1, 1, 0, 2, 30),
        ],
        float_feature={0: [{"created_at": 0, "values": [1, 2]}, {"created_at": 10, "values": [3, 4]}]},
        binary_feature={1: "one"},
    ),
    node(2, 1, 2, [edge(2, 1, 0, 1, 1)], sparse_int32_feature={2: {"coordinates": [[1, 5]], "values": [9]}}),
    node(3, 1, 0.5, []),
]


def save(name, document):
    with (RELEASE.stored / f"{name}.json").open("x") as file:
        lines = document if isinstance(document, list) else [{key: each} for key, each in document.items()]
        first, last, cut = ("[", "]", slice(None)) if isinstance(document, list) else ("{", "}", slice(1, -1))
        print(first, ",\n".join(json.dumps(each)[cut] for each in lines), last, sep="\n", file=file)


def pack(name, folder, paths):
    def anonymous(entry):
        entry.uid, entry.gid, entry.uname, entry.gname, entry.mtime = 0, 0, "", "", 0
        return entry

    with tarfile.open(RELEASE.stored / f"{name}.tar.xz", "x:xz") as archive:
        for path in paths:
            archive.add(folder / path, path, recursive=path != "home", filter=anonymous)


def pack_home(name, machine, *others):
    files = [*machine.home.glob("*.json"), *machine.home.glob("head.db"), *machine.home.glob("head.db-wal")]
    pack(name, machine.folder, ["home", *(f"home/{each.name}" for each in files), *others])


def test_graphs(machine):
    (machine.folder / "timed.json").write_text("\n".join(TIMED))
    (machine.folder / "edges.csv").write_text("from,to,weight\nann,bob,1\nann,007,2.5\nbob,ann,1\n")
    (machine.folder / "nodes.csv").write_text("id,x1,x2,town\nann,1,2,Ulm\nbob,3,4,Köln\n")
    machine.troupe("graph", "convert", "timed.json", "timed")
    machine.troupe("graph", "convert", "edges.csv", "named", "--nodes", "nodes.csv")
    pack("graphs", machine.folder, GRAPHS)
    save("graphs", {graph: contents_of(machine, graph) for graph in GRAPHS})


def test_history(machine):
    """Without the private keys, which a start makes anew."""
    shutil.copy(RELEASE.program, machine.folder / "program")
    machine.troupe("start", "--nodes", "2", "--cpus", "1")
    for name in ("kept", "revoked"):
        machine.troupe("credentials", "issue", name)
    machine.troupe("credentials", "revoke", "revoked")
    machine.troupe("submit", "--credentials", "kept.pem", "./program", "unknown", status=1)
    machine.troupe("submit", "--credentials", "kept.pem", "./program", "history")
    machine.troupe("stop")
    machine.troupe("start")
    save("history", history_of(machine))
    machine.troupe("stop")
    pack_home("home", machine)


def test_killed_cluster(machine):
    """Without the program of its will, which no later release need be able to run."""
    shutil.copy(RELEASE.program, machine.folder / "program")
    machine.troupe("start")
    job = machine.troupe(
        "submit", "--detach", "--working-dir", machine.new_folder(), "./program", "will"
    ).stdout.strip()
    eventually(lambda: machine.troupe("logs", job).stdout, "its actor")
    save("killed", {"job": job, "node": {key: machine.head()[key] for key in ("id", "cpus", "store_bytes")}})
    machine.close()
    pack_home("killed", machine)


def test_what_is_kept(machine):
    """Without the will of its durable actor, as when a later release cannot run the stored program."""
    (machine.folder / "kept").mkdir()
    machine.troupe("start")
    shutil.copy(RELEASE.own_program, machine.folder / "program")
    machine.troupe("submit", "./program", "store")
    machine.troupe("stop")
    with contextlib.closing(sqlite3.connect(machine.home / "head.db")) as stored:
        stored.executescript("DELETE FROM wills; VACUUM")
    pack_home("kept", machine, "home/cache", "kept")


def test_positions(machine):
    def sample(*command):
        position = machine.run(*command).stdout.strip()
        return {"position": position, "rest": machine.run(*command, position).stdout}

    save(
        "positions",
        {plan: sample(RELEASE.program, "batches", plan) for plan in PLANS}
        | {"python": sample(sys.executable, RELEASE.script, "batches")},
    )


def test_names(machine):
    machine.troupe("start", "--nodes", "2", "--cpus", "1")
    save("commands", sorted(commands_of(machine)))
    save("fields", sorted(fields_of(machine, RELEASE)))
    eventually(
        lambda: {"troupe_pipeline_rows_total", "troupe_graph_queries_total"} <= metrics_of(machine),
        "the job's metrics",
    )
    save("metrics", sorted(metrics_of(machine)))
    save("keywords", {call: sorted(names) for call, names in keywords().items()})
    save("python", {name: " ".join(parameters) for name, parameters in sorted(public_names().items())})
