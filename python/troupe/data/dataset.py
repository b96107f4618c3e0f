"""Where Ray has these classes."""

from troupe._missing import refuser
from troupe.data._dataset import Dataset, MaterializedDataset
from troupe.data._schemas import Schema

__all__ = ["Dataset", "MaterializedDataset", "Schema"]
__getattr__ = refuser(__name__)
