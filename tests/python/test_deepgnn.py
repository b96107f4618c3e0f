"""DeepGNN's converter, decoders and samplers. `./dev parity` compares them with DeepGNN's own."""

import json

import numpy as np
import pytest

from troupe.exceptions import InputError
from troupe.graph import FileNodeSampler, RangeNodeSampler, graph_ops
from troupe.graph.data.mooc import MOOC
from troupe.graph.snark import client, decoders
from troupe.graph.snark.convert import MultiWorkersConverter
from troupe.graph.snark.converter.writers import BinaryWriter
from troupe.graph.snark.local import Client

pytestmark = pytest.mark.usefixtures("node")


class Pairs(decoders.Decoder):
    def decode(self, line):
        source, target = map(int, line.split("->"))
        yield source, -1, 0, source, None, None, [np.array([source], np.int16), None, "text"]
        yield source, target, 0, 1.0, None, None, [(np.array([3]), np.array([0.5], np.float32))]


@pytest.mark.parametrize(
    ("file", "decoder"),
    [
        ("basic/graph.csv", decoders.EdgeListDecoder),
        ("basic/graph.tsv", decoders.TsvDecoder),
        ("sparse/graph.json", decoders.JsonDecoder),
    ],
)
def test_a_subclass_of_a_decoder_gives_the_graph_that_the_decoder_does(cora, tmp_path, file, decoder):
    def content(decoder):
        MultiWorkersConverter(cora.parents[1] / "deepgnn" / file, tmp_path, decoder).convert()
        graph = client.MemoryGraph(tmp_path)
        nodes = np.arange(12)
        return [
            each.tolist()
            for each in (
                *graph.neighbors(nodes, [0, 1, 2]),
                *graph.node_string_features(nodes, [0, 1, 2], np.uint8),
            )
        ]

    assert content(type("Own", (decoder,), {})) == content(decoder)


def test_a_custom_decoder_converts_beside_its_input(tmp_path):
    (tmp_path / "pairs.txt").write_text("0->1\n1->2\n3->0\n")
    MultiWorkersConverter(tmp_path / "pairs.txt", tmp_path, Pairs()).convert()
    graph = client.MemoryGraph(tmp_path)
    assert graph.node_features([3, 1], [[0, 1]], np.int16).tolist() == [[3], [1]]
    assert graph.edge_sparse_features([1], [2], [0], [0], np.float32)[0][0].tolist() == [[0, 3]]
    shares = np.bincount(client.NodeSampler(graph, 0).sample(4000, seed=1)[0]) / 4000
    assert shares == pytest.approx([0, 0.25, 0, 0.75], abs=0.03)
    nodes, edges, seeds = graph_ops.sub_graph(Client(tmp_path), np.array([3]), [0], 2, False, False, True)
    assert (nodes[edges].tolist(), nodes[seeds].tolist()) == ([[0, 1], [3, 0]], [3])

    (tmp_path / "pairs.txt").write_text("0->1\nnothing\n")
    with pytest.raises(ValueError, match="nothing") as raised:
        MultiWorkersConverter(tmp_path / "pairs.txt", tmp_path, Pairs()).convert()
    assert raised.value.__notes__ == [f"while decoding {tmp_path}/pairs.txt:2"]
    assert client.MemoryGraph(tmp_path).meta.node_count == 3


def test_a_writers_folder_loads(tmp_path):
    writer = BinaryWriter(tmp_path, "0")
    writer.add(Pairs().decode("4->5"))
    with pytest.raises(InputError, match="node 4 must ascend by type"):
        writer.add([(4, 6, 2, 1, None, None, []), (4, 7, 1, 1, None, None, [])])
    writer.close()
    (tmp_path / "meta.json").write_text(json.dumps(writer.meta()))
    assert client.MemoryGraph(tmp_path, [(tmp_path, 0)]).neighbors([4], [0, 2])[0].tolist() == [5, 6]


def test_mooc_has_a_version_for_each_action(tmp_path, monkeypatch):
    rows = "user,item,time,label,features\n0,1,30,0,3,0,0,0\n0,1,10,0,1,0,0,0\n0,2,20,0,2,0,0,0\n"
    (tmp_path / "actions.csv").write_text(rows)
    monkeypatch.setenv("TROUPE_MOOC", str(tmp_path / "actions.csv"))
    graph = MOOC(tmp_path / "mooc")
    assert graph.neighbors([0], 0, timestamps=15)[0].tolist() == [graph.min_dst_idx]
    edge = [0, graph.min_dst_idx, 0]
    assert graph.edge_features([edge, edge], [[0, 1]], timestamps=[29, 30]).tolist() == [[1], [3]]


def test_samplers_give_every_id_once_and_name_a_bad_line(tmp_path):
    shares = [RangeNodeSampler(3, 20, 2, worker, 2, -1, 3, part) for worker in range(2) for part in range(3)]
    assert sorted(id for each in shares for batch in each for id in batch if id >= 0) == list(range(3, 20))
    (tmp_path / "nodes").write_text("\ufeff1\r\n\r\n2\r\n3\r\n")
    assert [each.tolist() for each in FileNodeSampler(f"{tmp_path}/nodes", 2)] == [[1, 2], [3, -1]]
    (tmp_path / "nodes").write_text("1\ntwo\n3\n")
    with pytest.raises(InputError, match="nodes:2"):
        FileNodeSampler(f"{tmp_path}/nodes", 2)
