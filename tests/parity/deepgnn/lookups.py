import sys

import numpy as np

from troupe.graph.snark.local import Client


def show(*arrays):
    print("=", [(str(each.dtype), each.shape, each.tolist()) for each in arrays])


graph = Client(f"{sys.argv[1]}/deepgnn/basic/json-p1", [0])
nodes, types = np.arange(12), np.array([0, 1, 2], np.int32)
print("=", graph.node_count(types), graph.node_count(0), graph.edge_count(types))
show(graph.node_types(nodes), graph.neighbor_count(nodes, types), graph.neighbor_count(nodes, 0))
show(*graph.neighbors(nodes, types))
show(graph.node_features(nodes, np.array([[0, 3], [1, 5], [40, 1]]), feature_type=np.uint8))
ids, _, kinds, counts = graph.neighbors(nodes, types)
edges = np.column_stack([np.repeat(nodes, counts.astype(int)), ids, kinds])
show(graph.edge_features(edges, np.array([[0, 4]]), feature_type=np.uint8))
show(*graph.graph.node_string_features(nodes, np.array([2, 3], np.int32), np.uint8))
