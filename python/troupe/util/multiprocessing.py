"""The standard library's `Pool`, with actors for processes."""

import functools
import threading
import weakref
from collections.abc import Callable, Iterable
from multiprocessing import TimeoutError
from multiprocessing.pool import RUN, AsyncResult, ThreadPool
from typing import Any

from troupe._actors import ActorHandle, kill
from troupe._cluster import cluster_resources, init, is_initialized
from troupe._tasks import remote
from troupe.exceptions import ActorDiedError, InputError, TaskError

__all__ = ["AsyncResult", "Pool", "TimeoutError"]


class PoolWorker:
    def __init__(self, initializer: Callable[..., object] | None, initargs: list[Any]) -> None:
        if initializer:
            initializer(*initargs)

    def run(self, function: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return function(*args, **kwargs)


class Actors:
    """It does not refer to its pool, so that a pool that is dropped ends."""

    def __init__(self, start: Callable[[], ActorHandle], count: int, calls_max: int | None) -> None:
        self.start, self.calls_max = start, calls_max
        self.spare = [start() for _ in range(count)]
        self.busy: set[ActorHandle] = set()
        self.own = threading.local()
        self.room = threading.Semaphore(2 * count)  # Keeps `imap` from reading all of its input.
        self.has_ended = False

    def hand_in(self, put: Callable[[Any], None], item: Any) -> None:
        """An item is a job, a position in it, a function and its arguments, or else None."""
        while item and not self.room.acquire(timeout=0.1):
            if threading.current_thread()._state != RUN:  # type: ignore[attr-defined]
                return
        put(item and (*item[:2], self.run, item[2:], {}))

    def run(self, *call: Any) -> Any:
        self.room.release()
        own = self.own
        if self.has_ended:
            raise InputError("the pool has been terminated")
        if not getattr(own, "actor", None):
            own.actor, own.calls = self.spare.pop() if self.spare else self.start(), 0
        actor, own.calls = own.actor, own.calls + 1
        if own.calls == self.calls_max:
            own.actor = None
        self.busy.add(actor)
        try:
            return actor.run.remote(*call).result()
        except ActorDiedError:
            own.actor = None
            raise
        except TaskError as raised:
            raise (raised.cause or raised) from raised
        finally:
            self.busy.discard(actor)

    def end(self) -> None:
        self.has_ended = True
        self.spare.clear()
        for actor in list(self.busy):
            kill(actor)


class Pool(ThreadPool):
    """Each thread of the standard library's pool hands its work to an actor of its own."""

    def __init__(
        self,
        processes: int | None = None,
        initializer: Callable[..., object] | None = None,
        initargs: Iterable[Any] | None = None,
        maxtasksperchild: int | None = None,
        context: object = None,
        ray_address: str | None = None,
        ray_remote_args: dict[str, Any] | None = None,
    ) -> None:
        self._state = "INIT"
        if processes is not None and processes < 1:
            raise InputError(f"a pool needs 1 or more processes, not {processes}")
        if not is_initialized():
            init(ray_address, num_cpus=None if ray_address else processes)
        kind = remote(PoolWorker).options(**ray_remote_args or {})
        count = processes or int(cluster_resources()["CPU"])
        start = functools.partial(kind.remote, initializer, list(initargs or ()))
        self._actors = Actors(start, count, maxtasksperchild)
        super().__init__(count)
        weakref.finalize(self, self._actors.end).atexit = False

    def _setup_queues(self) -> None:
        super()._setup_queues()  # type: ignore[misc]
        self._quick_put = functools.partial(self._actors.hand_in, self._quick_put)  # type: ignore[has-type]

    def terminate(self) -> None:
        super().terminate()
        self._actors.end()
