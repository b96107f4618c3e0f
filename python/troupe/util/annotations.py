"""The marks that libraries put on their names. They change nothing."""

from typing import Any


def mark(*marked: Any, **about: Any) -> Any:
    return marked[0] if marked else mark


PublicAPI = DeveloperAPI = Deprecated = mark


class RayDeprecationWarning(DeprecationWarning):
    pass
