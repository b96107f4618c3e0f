import hashlib
import json
import sys
from pathlib import Path

import numpy as np

from troupe.graph.snark import client, convert, decoders
from troupe.graph.snark.converter.writers import BinaryWriter

DATA = Path(sys.argv[1], "deepgnn")


def plain(value):
    if isinstance(value, np.ndarray):
        return str(value.dtype), value.shape, value.tolist()
    return [plain(each) for each in value] if isinstance(value, (list, tuple)) else value


class Doubled(decoders.JsonDecoder):
    def decode(self, line):
        for source, target, kind, weight, *rest in super().decode(line):
            yield (source, target, kind, 2 * weight, *rest)


CASES = [
    ("basic/graph.csv", decoders.EdgeListDecoder(), None),
    ("basic/graph.json", decoders.JsonDecoder(), None),
    ("basic/graph.tsv", decoders.TsvDecoder(), None),
    ("sparse/graph.csv", decoders.EdgeListDecoder(), None),
    ("sparse/graph.json", decoders.JsonDecoder(), None),
    ("temporal/graph.csv", decoders.EdgeListDecoder(is_temporal=True), 100),
    ("temporal/graph.json", decoders.JsonDecoder(is_temporal=True), 100),
    (
        "condensed/graph.csv",
        decoders.EdgeListDecoder(
            **json.loads((DATA / "condensed/expected.json").read_text())["edgelist_options"]
        ),
        None,
    ),
]
for file, decoder, watermark in CASES:
    folder = Path(file.replace("/", "-"))
    folder.mkdir()
    writer = BinaryWriter(str(folder), 0, watermark=watermark)
    for line in (DATA / file).read_text().splitlines():
        print("=", plain(list(decoder.decode(line))))
        writer.add(decoder.decode(line))
    writer.close()
    print("=", writer.node_type_count, writer.edge_weight, writer.edge_type_num, writer.node_feature_count)
    # Alias tables may pair their items differently.
    print(
        "=",
        [
            (
                each.name,
                each.stat().st_size
                if each.suffix == ".alias"
                else hashlib.sha1(each.read_bytes()).hexdigest(),
            )
            for each in sorted(folder.iterdir())
        ],
    )

for number, decoder in enumerate([decoders.JsonDecoder, Doubled()]):
    Path(folder := f"converted-{number}").mkdir()
    convert.MultiWorkersConverter(
        str(DATA / "basic/graph.json"), folder, decoder, partition_count=2
    ).convert()
    graph = client.MemoryGraph(folder, [0, 1])
    nodes, types = np.arange(12), [0, 1, 2]
    print("=", graph.meta.node_count, graph.meta.edge_count_per_type, graph.get_node_type_count([0, 1]))
    print(
        "=",
        plain(
            [graph.node_types(nodes, -7), graph.neighbor_counts(nodes, types), graph.neighbors(nodes, types)]
        ),
    )
    print("=", plain(graph.node_features(nodes, [[0, 8], [1, 4]], np.uint8)))
    for drawn in (
        graph.weighted_sample_neighbors(nodes, types, 2),
        graph.uniform_sample_neighbors(True, nodes, types, 2),
        graph.ppr_neighbors(nodes, types, 2),
        client.NodeSampler(graph, [0, 1], "uniform").sample(3, seed=1),
        client.EdgeSampler(graph, 0).sample(3),
    ):
        print("=", [(str(each.dtype), each.shape) for each in drawn])
