"""How values of your own classes travel."""

import sys
from collections.abc import Callable
from typing import IO, Any, NamedTuple

from troupe import _pickling


def register_serializer(
    cls: type, *, serializer: Callable[[Any], Any], deserializer: Callable[[Any], Any]
) -> None:
    """Holds in this process. The deserializer travels with each value."""
    _pickling.serializers[cls] = lambda item: (deserializer, (serializer(item),))


def deregister_serializer(cls: type) -> None:
    _pickling.serializers.pop(cls, None)


class FailureTuple(NamedTuple):
    name: str
    kind: type


def inspect_serializability(
    base_obj: Any, name: str | None = None, depth: int = 3, print_file: IO[str] | None = None
) -> tuple[bool, set[FailureTuple]]:
    """Says whether it can be pickled, and if not, which part of it cannot."""
    title = name or getattr(base_obj, "__name__", "it")
    if _pickling.can_pickle(base_obj):
        print(f"{title} can be pickled", file=print_file or sys.stdout)
        return True, set()
    path, culprit = _pickling.find_culprit(base_obj)
    place = " → ".join([title, *path])
    print(f"{place} is a {type(culprit).__name__}, which cannot be pickled", file=print_file or sys.stdout)
    return False, {FailureTuple(place, type(culprit))}
