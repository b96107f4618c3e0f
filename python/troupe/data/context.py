"""Settings for datasets. Each source takes a copy of the current ones, which its later operators use."""

import contextlib
import contextvars
import copy
import dataclasses
import enum
import math
from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from troupe import _options
from troupe._missing import refuser
from troupe.exceptions import InputError

__all__ = ["DataContext", "DatasetContext", "ExecutionOptions", "ExecutionResources", "ShuffleStrategy"]
__getattr__ = refuser(__name__)


class ShuffleStrategy(enum.StrEnum):
    """All are the same shuffle here."""

    SORT_SHUFFLE_PULL_BASED = "sort_shuffle_pull_based"
    SORT_SHUFFLE_PUSH_BASED = "sort_shuffle_push_based"
    HASH_SHUFFLE = "hash_shuffle"


@dataclasses.dataclass
class ExecutionResources:
    """Amounts of each kind, with memory in bytes."""

    cpu: float | None = None
    gpu: float | None = None
    object_store_memory: float | None = None
    memory: float | None = None

    @classmethod
    def for_limits(cls, *amounts: float | None, **named: float | None) -> "ExecutionResources":
        """What is not given has no limit."""
        given = dataclasses.astuple(cls(*amounts, **named))
        return cls(*(math.inf if each is None else each for each in given))

    @classmethod
    def zero(cls) -> "ExecutionResources":
        return cls(0, 0, 0, 0)

    @classmethod
    def inf(cls) -> "ExecutionResources":
        return cls.for_limits()

    def copy(self, **changes: float | None) -> "ExecutionResources":
        return dataclasses.replace(self, **{name: each for name, each in changes.items() if each is not None})


@dataclasses.dataclass
class ExecutionOptions:
    """The limit on `object_store_memory` bounds what is made ahead of the reader. Order is always kept."""

    resource_limits: ExecutionResources = dataclasses.field(default_factory=ExecutionResources.inf)
    exclude_resources: ExecutionResources = dataclasses.field(default_factory=ExecutionResources.zero)
    preserve_order: bool = False
    actor_locality_enabled: bool = True
    verbose_progress: bool | None = None
    label_selector: dict[str, str] | None = None
    locality_with_output: bool | list[str] = False


@dataclasses.dataclass
class DataContext:
    """Any other setting of Ray's may be assigned too, and has no effect."""

    execution_options: ExecutionOptions = dataclasses.field(default_factory=ExecutionOptions)
    max_errored_blocks: int = 0
    """How many failed calls of maps a run may leave out. A negative number means all."""
    actor_task_retry_on_errors: bool | Sequence[type[BaseException]] = False
    """The errors after which a pool calls its instance again, for as long as it takes."""
    retried_map_errors: bool | Sequence[str] = False
    """Patterns for the errors after which any map is called again, up to `max_map_retries` times."""
    max_map_retries: int = 0
    target_max_block_size: int | None = 128 << 20
    """Below 16 MiB, it is the size of the pieces in which files of text and arrays are read."""
    enable_progress_bars: bool = True
    scheduling_strategy: Any = "SPREAD"
    """For the maps that name none."""
    checkpoint_config: None = None

    # These only tune Ray's insides. They are here for programs that read them.
    target_min_block_size: int = 1 << 20
    target_shuffle_max_block_size: int = 1 << 30
    streaming_read_buffer_size: int = 32 << 20
    read_op_min_num_blocks: int = 200
    min_parallelism: int = 200
    default_hash_shuffle_parallelism: int = 200
    shuffle_strategy: ShuffleStrategy = ShuffleStrategy.HASH_SHUFFLE
    use_push_based_shuffle: bool = False
    use_polars: bool = False
    use_polars_sort: bool = False
    use_ray_tqdm: bool = True
    actor_prefetcher_enabled: bool = False
    enable_operator_progress_bars: bool = True
    enable_rich_progress_bars: bool = False
    enable_tensor_extension_casting: bool = True
    enable_fallback_to_arrow_object_ext_type: bool | None = None
    enable_auto_log_stats: bool = False
    verbose_stats_logs: bool = False
    print_on_execution_start: bool = True
    log_internal_stack_trace: bool = False
    raise_original_map_exception: bool = False
    op_resource_reservation_enabled: bool = True
    op_resource_reservation_ratio: float = 0.5
    max_tasks_in_flight_per_actor: int | None = None
    wait_for_min_actors_s: int = -1
    retried_io_errors: list[str] = dataclasses.field(default_factory=list)

    _configs: dict[str, Any] = dataclasses.field(default_factory=dict, repr=False)
    _of_process: ClassVar["DataContext | None"] = None
    _of_map: ClassVar[contextvars.ContextVar["DataContext"]] = contextvars.ContextVar("data_context")

    @staticmethod
    def get_current() -> "DataContext":
        """Inside a map, that of its dataset."""
        DataContext._of_process = DataContext._of_process or DataContext()
        return DataContext._of_map.get(DataContext._of_process)

    @staticmethod
    def _set_current(context: "DataContext") -> None:
        DataContext._of_process = context

    @staticmethod
    @contextlib.contextmanager
    def current(context: "DataContext") -> Iterator[None]:
        """Makes it the current one inside a `with` block."""
        token = DataContext._of_map.set(context)
        try:
            yield
        finally:
            DataContext._of_map.reset(token)

    def copy(self) -> "DataContext":
        # A strategy may hold a placement group, which is shared.
        return copy.deepcopy(self, {id(self.scheduling_strategy): self.scheduling_strategy})

    def get_config(self, key: str, default: Any = None) -> Any:
        return self._configs.get(key, default)

    def set_config(self, key: str, value: Any) -> None:
        self._configs[key] = value

    def remove_config(self, key: str) -> None:
        self._configs.pop(key, None)

    def _run_options(self) -> _options.Options:
        """The core's options for a whole plan."""
        if self.checkpoint_config is not None:
            raise InputError("troupe has no checkpoint_config: save an iterator's position() instead")
        limits, kept_free = self.execution_options.resource_limits, self.execution_options.exclude_resources
        if any(each not in (None, math.inf) for each in (limits.cpu, limits.gpu, limits.memory)):
            _options.notice("a limit on a dataset's CPUs, GPUs or memory", "give its maps a concurrency")
        if any(dataclasses.astuple(kept_free)):
            _options.notice("exclude_resources", "a dataset's tasks take their turns with all others")
        options: _options.Options = {} if self.enable_progress_bars else {"progress": False}
        if limits.object_store_memory and limits.object_store_memory != math.inf:
            options["budget_bytes"] = int(limits.object_store_memory)
        return options


DatasetContext = DataContext
