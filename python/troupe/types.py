"""The type of refs, where Ray has it."""

from troupe._core import ObjectRef

__all__ = ["ObjectRef"]
