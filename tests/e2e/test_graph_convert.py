"""`troupe graph convert` turns a graph's files into a folder, with no cluster."""

import gzip
import json
import lzma
import re

TRIANGLE = b"".join(b"%d,-1,0,1.0,float32,1,0.5\n%d,0,%d,1.0\n" % (i, i, (i + 1) % 3) for i in range(3))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_cora_has_all_its_nodes_and_edges(machine, cora):
    result = machine.troupe("graph", "convert", cora / "graph.csv.xz", "cora", "--shards", "2")
    assert re.search(r"2,?708 nodes.*10,?556 edges", result.stdout + result.stderr)


def test_plain_gzip_and_xz_give_the_same_folder(machine):
    folders = []
    for name, encode in (
        ("edges.csv", bytes),
        ("edges.csv.gz", gzip.compress),
        ("edges.csv.xz", lzma.compress),
    ):
        (machine.folder / name).write_bytes(encode(TRIANGLE))
        machine.troupe("graph", "convert", name, f"from {name}")
        folders.append(contents(machine.folder / f"from {name}"))
    assert folders[0]
    assert folders[0] == folders[1] == folders[2]


def test_a_bad_line_is_named_and_the_earlier_result_is_kept(machine):
    (machine.folder / "edges.csv").write_bytes(TRIANGLE)
    machine.troupe("graph", "convert", "edges.csv", "graph")
    before = contents(machine.folder / "graph")

    (machine.folder / "edges.csv").write_bytes(TRIANGLE + b"3,-1,0,heavy\n")
    error = machine.troupe("graph", "convert", "edges.csv", "graph", status=1).stderr
    assert re.search(r"edges\.csv(:|, line )7\b", error)
    assert contents(machine.folder / "graph") == before


def test_tables_with_text_ids_are_converted_inspected_and_queried(machine):
    (machine.folder / "links.txt").write_text("ann bob 2 x\nbob cy 0.5 y\n")
    (machine.folder / "people.csv").write_text("name;age\nann;31\nbob;45\n")
    flags = ["--nodes", "people.csv", "--edge-columns", "from,to,weight,-", "--node-features", "0=int8"]
    machine.troupe("graph", "convert", "links.txt", "graph", *flags, "--undirected", "--memory-bytes", "1MB")
    info = json.loads(machine.troupe("graph", "info", "graph", "--json", "--check").stdout)
    assert (info["nodes"], info["edges"], info["node_features"][0]["dtype"]) == (3, 4, "int8")

    def query(*arguments):
        return json.loads(machine.troupe("graph", "query", "graph", *arguments).stdout)

    assert query("node", "bob") == {"id": "bob", "type": 0, "degree": 2, "features": {"age": [45]}}
    assert query("neighbors", "cy") == {"id": "cy", "neighbors": ["bob"], "weights": [0.5], "types": [0]}
    assert query("sample", "bob", "--strategy", "top_k", "--count", "1")["neighbors"] == ["ann"]
    assert query("walk", "ann", "--count", "1")["walk"] == ["ann", "bob"]


def test_a_missing_input_is_named(machine):
    assert "missing.csv" in machine.troupe("graph", "convert", "missing.csv", "graph", status=1).stderr
    assert not (machine.folder / "graph").exists()


def test_a_query_takes_its_time_as_a_date(machine):
    (machine.folder / "visits.csv").write_text("source,target,time\n1,2,2020-01-01\n1,3,2020-03-01\n")
    machine.troupe("graph", "convert", "visits.csv", "graph")
    asking = "graph", "query", "graph", "neighbors", "1", "--timestamp"
    for time, expected in [("2020-02-01", [2]), ("2020-03-01 00:00:01", [2, 3]), ("0", [])]:
        assert json.loads(machine.troupe(*asking, time).stdout)["neighbors"] == expected
    assert "a date such as" in machine.troupe(*asking, "01/02/2020", status=1).stderr
