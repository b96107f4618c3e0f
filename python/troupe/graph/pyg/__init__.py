"""PyTorch Geometric's loaders and stores, for a graph that troupe serves."""

from troupe.graph.pyg._loaders import LinkNeighborLoader, NeighborLoader
from troupe.graph.pyg._stores import FeatureStore, GraphStore

__all__ = ["FeatureStore", "GraphStore", "LinkNeighborLoader", "NeighborLoader"]
