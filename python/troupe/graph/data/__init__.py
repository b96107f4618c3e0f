"""Public graphs that prepare themselves."""
