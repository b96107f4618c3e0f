"""The type of tasks, where Ray has it."""

from troupe._tasks import RemoteFunction

__all__ = ["RemoteFunction"]
