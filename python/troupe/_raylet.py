"""Ray's manual imports these from here."""

from troupe._core import ObjectRef
from troupe._generators import ObjectRefGenerator

__all__ = ["ObjectRef", "ObjectRefGenerator"]
