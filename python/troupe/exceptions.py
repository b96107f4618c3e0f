"""What troupe raises. The names at the end are Ray's for the same classes."""

__all__ = [
    "ActorAlreadyExistsError",
    "ActorDiedError",
    "ActorPlacementGroupRemoved",
    "ActorUnavailableError",
    "ActorUnschedulableError",
    "AsyncioActorExit",
    "BackPressureError",
    "CrossLanguageError",
    "DeadlockError",
    "GetTimeoutError",
    "InputError",
    "MissingColumnError",
    "NodeDiedError",
    "ObjectFetchTimedOutError",
    "ObjectFreedError",
    "ObjectLostError",
    "ObjectReconstructionFailedError",
    "ObjectStoreFullError",
    "OutOfDiskError",
    "OutOfMemoryError",
    "OverloadedError",
    "OwnerDiedError",
    "PendingCallsLimitExceeded",
    "RayActorError",
    "RayCgraphCapacityExceeded",
    "RayChannelError",
    "RayChannelTimeoutError",
    "RayError",
    "RaySystemError",
    "RayTaskError",
    "RuntimeEnvSetupError",
    "TaskCancelledError",
    "TaskError",
    "TaskPlacementGroupRemoved",
    "TaskUnschedulableError",
    "TroupeError",
    "UnschedulableError",
    "UserCodeException",
    "WorkerCrashedError",
]


class TroupeError(Exception):
    """The base of all of them."""


class TaskError(TroupeError):
    """Code raised inside a call. If it was Python, this is an instance of the original's class too."""

    function_name: str = ""
    traceback_str: str = ""
    cause: BaseException | None = None
    """The original, unless it came from C++ or could not be pickled."""

    def as_instanceof_cause(self) -> "TaskError":
        return self


class WorkerCrashedError(TroupeError):
    """A task's worker or node died, and the task had no retries left."""


class ActorDiedError(TroupeError):
    """An actor was killed, crashed, or failed to start."""


class ObjectLostError(TroupeError):
    """The node that held an object is gone."""


class GetTimeoutError(TroupeError, TimeoutError):
    """A wait or a call reached its deadline."""


class TaskCancelledError(TaskError):
    """The call was cancelled, or its job ended first."""


class DeadlockError(TroupeError):
    """A wait is part of a cycle that nothing could free."""


class UnschedulableError(TroupeError):
    """No node of the cluster could ever meet a request."""


class OverloadedError(TroupeError):
    """A bounded queue or store is full. Trying again later may work."""


class RuntimeEnvSetupError(TroupeError):
    """A worker could not get its `runtime_env`."""


class AsyncioActorExit(SystemExit):
    """What `exit_actor` raises."""


class InputError(TroupeError, ValueError):
    """A file, option or argument is wrong. Over HTTP, its message is sent with status 400."""


class MissingColumnError(InputError, KeyError):
    """An operator names a column that the rows lack."""

    __str__ = InputError.__str__


RayError = TroupeError
RayTaskError = TaskError
RaySystemError = RayChannelError = TroupeError
CrossLanguageError = UserCodeException = TaskError
RayActorError = ActorUnavailableError = ActorDiedError
OutOfMemoryError = NodeDiedError = WorkerCrashedError
ObjectFreedError = OwnerDiedError = ObjectReconstructionFailedError = ObjectFetchTimedOutError = (
    ObjectLostError
)
RayChannelTimeoutError = GetTimeoutError
TaskUnschedulableError = ActorUnschedulableError = UnschedulableError
TaskPlacementGroupRemoved = ActorPlacementGroupRemoved = UnschedulableError
BackPressureError = ObjectStoreFullError = OutOfDiskError = OverloadedError
PendingCallsLimitExceeded = RayCgraphCapacityExceeded = OverloadedError
ActorAlreadyExistsError = InputError
