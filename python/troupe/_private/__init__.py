"""The few private names of Ray's that widely used libraries import."""

from troupe._missing import refuser

__getattr__ = refuser(__name__)
