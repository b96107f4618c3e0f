"""What datasets raise."""

from troupe._missing import refuser
from troupe.exceptions import InputError, TaskError

__all__ = ["MissingColumnError", "RayDataUserCodeException", "UserCodeException"]
__getattr__ = refuser(__name__)

UserCodeException = RayDataUserCodeException = TaskError


class MissingColumnError(InputError, KeyError):
    """An operator names a column that the rows lack."""

    __str__ = InputError.__str__
