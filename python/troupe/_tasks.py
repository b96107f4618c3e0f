"""Functions as tasks."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn, overload

from troupe import _core, _options, _workers
from troupe._actors import ActorClass
from troupe._code import Shipped, name_of
from troupe._objects import Submit, submitter
from troupe.dag._nodes import bind_call, parts_of
from troupe.exceptions import InputError


class RemoteFunction:
    def __init__(self, shipped: Shipped, options: _options.Options) -> None:
        functools.update_wrapper(self, shipped.function, updated=())
        self._shipped = shipped
        self._options = options
        self._submit: Submit | None = None
        self._session = 0

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        name = self._shipped.name
        raise TypeError(f"{name} is a remote function: call {name}.remote(...)")

    def options(self, **options: Any) -> "RemoteFunction":
        """The same function with these options on top of its own."""
        return remote_function(self._shipped, self._options, options)

    def remote(self, *args: Any, **kwargs: Any) -> Any:
        """Starts the task and at once returns a ref, a list of `num_returns` refs, or a generator of refs."""
        if self._submit and self._session == _core.session_id():
            return self._submit(args, kwargs)
        _core.require_cluster()
        submit = submitter(_core.CallPattern.task(self._shipped.code(), self._for_core()), self._returns())
        if not _options.is_placed(self._options):
            self._submit, self._session = submit, _core.session_id()
        return submit(args, kwargs)

    def bind(self, *args: Any, **kwargs: Any) -> Any:
        """Makes the call a node of a DAG instead of starting it, or a list of `num_returns` nodes."""
        code, options, returns = self._shipped.code(), self._for_core(), self._returns()
        if returns != "streaming" and _workers.is_generator(self._shipped.function):
            raise InputError(f"{self._shipped.name} is a generator, so it cannot be bound with num_returns")
        call = bind_call(args, kwargs, lambda binding: binding.task(code, options), returns == "streaming")
        return parts_of(call, returns, self._shipped.name)

    def _troupe_definition(self) -> object:
        """What a cached task that calls this one depends on."""
        return self._shipped.function, self._options.get("cache")

    def _returns(self) -> int | str:
        default = "streaming" if _workers.is_generator(self._shipped.function) else 1
        returns: int | str = self._options.get("returns", default)
        return returns

    def _for_core(self) -> _options.Options:
        return _options.placed(_options.without(self._options, "returns"), default_cpus=1)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_submit": None}


@functools.lru_cache(64)
def renamed(shipped: Shipped, name: str) -> Shipped:
    return Shipped(shipped.function, name)


def remote_function(shipped: Shipped, earlier: _options.Options, given: dict[str, Any]) -> RemoteFunction:
    options = earlier | _options.translated("a task", given, _options.TASK)
    if "name" in options:
        shipped = renamed(shipped, options.pop("name"))
    return RemoteFunction(shipped, options)


@overload
def remote(code: type, /) -> ActorClass: ...  # type: ignore[overload-overlap]
@overload
def remote(code: Callable[..., Any], /) -> RemoteFunction: ...
@overload
def remote(**options: Any) -> Callable[[Callable[..., Any]], Any]: ...
def remote(code: Any = None, /, **options: Any) -> Any:
    """Makes a function a task, or a class an actor. As a decorator it may be given options."""
    if code is None:
        return functools.partial(remote, **options)
    if isinstance(code, type):
        return ActorClass(Shipped(code, name_of(code), _core.Role.CONSTRUCTOR), {}).options(**options)
    if not callable(code):
        raise TypeError(f"remote takes a function or a class, not {code!r:.60}")
    if _workers.is_async(code):
        raise TypeError(f"a task cannot be `async def`: call asyncio.run in {name_of(code)}, or use an actor")
    return remote_function(Shipped(code, name_of(code)), {}, options)
