import sys
import tarfile

import numpy as np

from troupe.graph.snark.distributed import Client as DistributedClient
from troupe.graph.snark.distributed import Server

with tarfile.open(f"{sys.argv[1]}/cora/deepgnn/binary-p1.tar.xz") as packed:
    packed.extractall("cora")

servers = [Server(f"localhost:{9000 + index}", "cora", index, 1) for index in range(2)]
graph = DistributedClient(["localhost:9000", "localhost:9001"])
nodes = np.arange(2708)
print(
    "=",
    graph.node_features(nodes, np.array([[1, 1]]), np.float32).sum(),
    graph.neighbor_count(nodes, 0).max(),
)
print("=", graph.node_features(nodes[:1], np.array([[0, 1433]]), np.float32).nonzero()[1].tolist())
graph.reset()
for server in servers:
    server.reset()
