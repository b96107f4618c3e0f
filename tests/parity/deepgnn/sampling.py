import sys
import tarfile

import numpy as np

from troupe.graph import SamplingStrategy
from troupe.graph.snark.local import Client

with tarfile.open(f"{sys.argv[1]}/cora/deepgnn/binary-p1.tar.xz") as packed:
    packed.extractall("cora")

graph = Client("cora", [0])
nodes = np.array([0, 1, 99999])


def shapes(arrays):
    return [(str(each.dtype), each.shape) for each in arrays]


for strategy in ("byweight", "random", "randomwithoutreplacement"):
    found = graph.sample_neighbors(nodes, 0, 300, strategy, default_node=-7)
    print("=", shapes(found), [sorted(set(row)) for row in found[0].tolist()])
ranked = graph.sample_neighbors(nodes[:1], 0, 3, "ppr-go")
print("=", shapes(ranked), ranked[0].tolist(), [round(each, 2) for each in ranked[1][0].tolist()])
for strategy in (SamplingStrategy.Weighted, SamplingStrategy.Random):
    print("=", sorted(set(graph.sample_nodes(10_000, 0, strategy).tolist())) == list(range(140)))
    print(
        "=",
        shapes(graph.sample_nodes(9, np.array([1, 2], np.int32), strategy)),
        shapes([graph.sample_edges(9, 0, strategy)]),
    )
walks = graph.random_walk(nodes, np.array([0], np.int32), 4, 1.0, 1.0)
print("=", shapes([walks]), walks[:, 0].tolist(), walks[2].tolist())
