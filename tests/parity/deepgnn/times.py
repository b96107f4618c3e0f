import sys

import numpy as np

from troupe.graph.snark.local import Client


def show(*arrays):
    print("=", [(str(each.dtype), each.shape, each.tolist()) for each in arrays])


graph = Client(f"{sys.argv[1]}/deepgnn/temporal/json-p1", [0])
nodes, types = np.arange(3), np.array([0, 1], np.int32)
for time in (0, 15, 49, 51, 99):
    times = np.full(len(nodes), time)
    ids, _, _, counts, created = graph.neighbors(nodes, types, timestamps=times, return_edge_created_ts=True)
    show(np.sort(ids), counts, np.sort(created), graph.neighbor_count(nodes, types, timestamps=times))
    newest = graph.sample_neighbors(nodes, types, 2, "lastn", timestamps=times)
    print("=", len(newest), np.sort(newest[0]).tolist())
