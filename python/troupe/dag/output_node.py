"""Where Ray has `MultiOutputNode`."""

from troupe.dag._nodes import MultiOutputNode

__all__ = ["MultiOutputNode"]
