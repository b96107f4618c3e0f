"""Where Ray 2.0 had `InputNode`."""

from troupe.dag import InputNode

__all__ = ["InputNode"]
