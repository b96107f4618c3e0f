"""Where Ray has this class."""

from troupe._missing import refuser
from troupe.data._iteration import DataIterator

__all__ = ["DataIterator"]
__getattr__ = refuser(__name__)
