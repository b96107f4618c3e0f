"""Where Ray has `DAGNode`."""

from troupe.dag._nodes import DAGNode

__all__ = ["DAGNode"]
