"""Writing DeepGNN's binary format."""
