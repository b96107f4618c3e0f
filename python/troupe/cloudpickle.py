"""cloudpickle with the registered serializers. Refs and handles in its pickles live as long as the job."""

import io
from pickle import HIGHEST_PROTOCOL, PickleError, PicklingError, load, loads
from typing import IO, Any

from cloudpickle import register_pickle_by_value, unregister_pickle_by_value

from troupe import _core, _pickling, _workers
from troupe._actors import ActorHandle
from troupe._tasks import remote

__all__ = [
    "HIGHEST_PROTOCOL",
    "CloudPickler",
    "PickleError",
    "Pickler",
    "PicklingError",
    "dump",
    "dumps",
    "load",
    "loads",
    "register_pickle_by_value",
    "unregister_pickle_by_value",
]


class PickledRefs:
    """Holds what pickles refer to, since nothing tells when those are gone."""

    def __init__(self) -> None:
        self.held: dict[str, list[object]] = {}

    def add(self, key: str, boxed: list[object]) -> None:
        self.held[key] = boxed

    def find(self, key: str) -> list[object]:
        return self.held[key]


holders: dict[int, ActorHandle] = {}


def holder() -> ActorHandle:
    _core.require_cluster()
    if _core.session_id() not in holders:
        holders.clear()
        named = remote(PickledRefs).options(
            name=f"pickled refs of {_workers.run}",
            namespace="troupe",
            get_if_exists=True,
            scheduling_strategy="DEFAULT",
        )
        holders[_core.session_id()] = named.remote()
    return holders[_core.session_id()]


def held_under(key: str) -> object:
    return holder().find.remote(key).result()[0]


class Pickler(_pickling.pickler_class()):  # type: ignore[misc]
    def reducer_override(self, item: object) -> Any:
        if not isinstance(item, _core.ObjectRef | _core.ActorReference):
            return super().reducer_override(item)
        key = repr(item)
        holder().add.remote(key, [item]).result()
        return held_under, (key,)


CloudPickler = Pickler


def dump(obj: object, file: IO[bytes], protocol: int | None = None, buffer_callback: Any = None) -> None:
    Pickler(file, protocol=protocol, buffer_callback=buffer_callback).dump(obj)


def dumps(obj: object, protocol: int | None = None, buffer_callback: Any = None) -> bytes:
    stream = io.BytesIO()
    dump(obj, stream, protocol, buffer_callback)
    return stream.getvalue()
