"""What datasets raise."""

from troupe._missing import refuser
from troupe.exceptions import MissingColumnError, TaskError

__all__ = ["MissingColumnError", "RayDataUserCodeException", "UserCodeException"]
__getattr__ = refuser(__name__)

UserCodeException = RayDataUserCodeException = TaskError
