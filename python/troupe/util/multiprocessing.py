"""The standard library's `Pool`, with actors for processes."""

import threading
from collections.abc import Callable, Iterable
from multiprocessing import TimeoutError
from multiprocessing.pool import AsyncResult, ThreadPool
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
        self._start: Callable[[], ActorHandle] = lambda: kind.remote(initializer, list(initargs or ()))
        self._calls_max = maxtasksperchild
        self._spare = [self._start() for _ in range(processes or int(cluster_resources()["CPU"]))]
        self._busy: set[ActorHandle] = set()
        self._own = threading.local()
        super().__init__(len(self._spare))

    def _setup_queues(self) -> None:
        super()._setup_queues()  # type: ignore[misc]
        put = self._quick_put  # type: ignore[has-type]
        # An item is a job, a position in it, a function and its arguments, or else None.
        self._quick_put = lambda item: put(item and (*item[:2], self._run, item[2:], {}))

    def _run(self, *call: Any) -> Any:
        own = self._own
        if not getattr(own, "actor", None):
            own.actor, own.calls = self._spare.pop() if self._spare else self._start(), 0
        actor, own.calls = own.actor, own.calls + 1
        if own.calls == self._calls_max:
            own.actor = None
        self._busy.add(actor)
        try:
            return actor.run.remote(*call).result()
        except ActorDiedError:
            own.actor = None
            raise
        except TaskError as raised:
            raise (raised.cause or raised) from raised
        finally:
            self._busy.discard(actor)

    def terminate(self) -> None:
        super().terminate()
        self._spare.clear()
        for actor in list(self._busy):
            kill(actor)
