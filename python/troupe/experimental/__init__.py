"""What Ray keeps under this name."""

from troupe._missing import refuser

__getattr__ = refuser(__name__)
