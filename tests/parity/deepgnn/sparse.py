import sys

import numpy as np

from troupe.graph.snark.local import Client


def show(*arrays):
    print("=", [(str(each.dtype), each.shape, each.tolist()) for each in arrays])


graph = Client(f"{sys.argv[1]}/deepgnn/sparse/json-p2", [0, 1])
indices, values, dimensions = graph.graph.node_sparse_features(
    np.arange(9, 14), np.array([0, 11], np.int32), np.float32
)
show(*indices, *values, dimensions)
