"""A backend for joblib, and so for scikit-learn's `n_jobs`."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import joblib
from joblib.parallel import AutoBatchingMixin, ParallelBackendBase

from troupe._cluster import cluster_resources
from troupe._core import ObjectRef
from troupe._tasks import remote
from troupe.exceptions import InputError, TaskError


def run_batch(batch: Callable[[], Any]) -> Any:
    return batch()


class RayBackend(AutoBatchingMixin, ParallelBackendBase):  # type: ignore[misc]
    """Runs each batch as a task, with the options in `ray_remote_args`."""

    supports_retrieve_callback = True
    default_n_jobs = -1

    def __init__(self, ray_remote_args: dict[str, Any] | None = None, **options: Any) -> None:
        super().__init__(**options)
        self.task = remote(run_batch).options(**ray_remote_args or {})
        self.running: set[ObjectRef[Any]] = set()

    def effective_n_jobs(self, n_jobs: int | None) -> int:
        if n_jobs == 0:
            raise InputError("n_jobs cannot be 0")
        n_jobs = n_jobs or -1
        return n_jobs if n_jobs > 0 else max(int(cluster_resources().get("CPU", 0)) + 1 + n_jobs, 1)

    def configure(self, n_jobs: int = 1, parallel: Any = None, **options: Any) -> int:
        self.parallel = parallel
        return self.effective_n_jobs(n_jobs)

    def submit(self, func: Callable[[], Any], callback: Callable[[Future[Any]], None]) -> Future[Any]:
        ref = self.task.remote(func)
        self.running.add(ref)
        future: Future[Any] = ref.future()
        future.add_done_callback(lambda _: self.running.discard(ref))
        future.add_done_callback(callback)
        return future

    apply_async = submit  # Its name before joblib 1.5.

    def retrieve_result_callback(self, out: Future[Any]) -> Any:
        try:
            return out.result()
        except TaskError as raised:
            raise (raised.cause or raised) from raised

    def abort_everything(self, ensure_ready: bool = True) -> None:
        for ref in list(self.running):
            ref.cancel()

    def terminate(self) -> None:
        self.reset_batch_stats()


def register_ray() -> None:
    """Afterwards, `with joblib.parallel_config("ray")` runs jobs on the cluster. So does `"troupe"`."""
    for name in ("ray", "troupe"):
        joblib.register_parallel_backend(name, RayBackend)
