from troupe.graph._loading import Client

__all__ = ["Client"]
