"""DeepGNN's low-level modules, under the names that it gives them."""
