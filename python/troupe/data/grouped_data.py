"""Where Ray has this class."""

from troupe.data._groups import GroupedData

__all__ = ["GroupedData"]
