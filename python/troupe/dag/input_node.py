"""Another place where Ray has `InputNode`."""

from troupe.dag._nodes import InputNode

__all__ = ["InputNode"]
