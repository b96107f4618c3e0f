"""What libraries call to help Ray with its memory."""

from typing import Any


def free(object_refs: Any, local_only: bool = False) -> None:
    """Does nothing: a value is freed with its last ref."""
