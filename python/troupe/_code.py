"""Functions and classes, as they are sent to workers."""

import os
from collections.abc import Callable
from typing import Any

from troupe import _core


def name_of(function: object) -> str:
    function = getattr(function, "func", function)
    return str(getattr(function, "__name__", type(function).__name__)).strip("<>")


def new_key() -> int:
    return int.from_bytes(os.urandom(8))


class Shipped:
    """Pickles a function at its first use in each cluster, so that it may use globals defined after it."""

    def __init__(
        self, function: Callable[..., Any], name: str, role: _core.Role = _core.Role.FUNCTION
    ) -> None:
        self.function = function
        self.name = name
        self._role = role.value
        self._key = new_key()
        self._is_copy = False
        self._pickled: tuple[int, _core.Code] | None = None

    def code(self) -> _core.Code:
        session = _core.session_id()
        if self._pickled is None or self._pickled[0] != session:
            if self._pickled:  # Its globals may have changed since.
                self._key = new_key()
            self._pickled = session, _core.Code(self.function, self.name, self._key, _core.Role(self._role))
        return self._pickled[1]

    def __getstate__(self) -> dict[str, Any]:
        # A copy captures the globals at that moment, so it gets a new key. Copies of the copy share that key,
        # so a worker unpickles a recursive function only twice.
        key = self._key if self._is_copy else new_key()
        return vars(self) | {"_pickled": None, "_key": key, "_is_copy": True}
