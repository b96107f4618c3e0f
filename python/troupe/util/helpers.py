"""Small conveniences."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from troupe import _core, _workers
from troupe._core import ObjectRef
from troupe._objects import wait

logged: set[object] = set()


def log_once(key: object) -> bool:
    """Whether this is the first time that this process asks about the key."""
    is_new = key not in logged
    logged.add(key)
    return is_new


def list_named_actors(all_namespaces: bool = False) -> list[Any]:
    """The names in this job's namespace, or a dict with the name and the namespace of each."""
    named = [each for each in _core.list_actors() if each["name"] and each["state"] != "dead"]
    if all_namespaces:
        return [{"name": each["name"], "namespace": each["name_space"]} for each in named]
    return [each["name"] for each in named if each["name_space"] == _workers.namespace]


def as_completed(
    refs: Sequence[ObjectRef[Any]], *, chunk_size: int = 10, yield_obj_refs: bool = False
) -> Iterator[Any]:
    pending = list(refs)
    while pending:
        (ready,), pending = wait(pending)
        yield ready if yield_obj_refs else ready.result()


def map_unordered(
    fn: Any,
    items: Iterable[Any],
    *,
    backpressure_size: int | None = 100,
    chunk_size: int = 10,
    yield_obj_refs: bool = False,
) -> Iterator[Any]:
    """Calls a remote function on each item, with at most `backpressure_size` calls under way."""
    calls = map(fn.remote, items)
    pending = list(islice(calls, backpressure_size))
    while pending:
        (ready,), pending = wait(pending)
        pending += islice(calls, 1)
        yield ready if yield_obj_refs else ready.result()
