"""Functions as tasks."""

import functools
from collections.abc import Callable
from typing import Any, NoReturn, overload

from troupe import _call_options, _context, _core, _options, _placement, _workers
from troupe._actors import ActorClass
from troupe._code import Shipped, name_of
from troupe._objects import Submit, decorated, decorator_of, submitter
from troupe._signatures import checker, signature_of
from troupe.dag._nodes import bind_call, parts_of
from troupe.exceptions import InputError


class RemoteFunction:
    def __init__(self, shipped: Shipped, options: _options.Options, given: _options.Options) -> None:
        functools.update_wrapper(self, shipped.function, updated=())
        self._shipped = shipped
        self._options = options
        self._given = given
        self._submit: Submit | None = None
        self._session = 0

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        name = self._shipped.name
        raise TypeError(f"{name} is a remote function: call {name}.remote(...)")

    def options(self, **options: Any) -> "RemoteFunction":
        """The same function with these options on top of its own."""
        chosen = _options.layered(self._options, "a task", options, _call_options.TASK)
        shipped = renamed(self._shipped, name) if (name := chosen.pop("name", None)) else self._shipped
        return RemoteFunction(shipped, chosen, self._given | options)

    def remote(self, /, *args: Any, **kwargs: Any) -> Any:
        """Starts the task and at once returns a ref, a list of `num_returns` refs, or a generator of refs."""
        if self._submit and self._session == _core.session_id() and not _context.may_capture:
            return self._submit(args, kwargs)
        _core.require_cluster()
        options, context = self._for_core()
        pattern = _core.CallPattern.task(self._shipped.code(), options)
        pattern.configure(context or None, self._options.get("calls_max", 0))
        submit = submitter(pattern, self._returns())
        if around := decorator_of(self._shipped.function):
            submit = decorated(submit, around)
        elif signature := signature_of(self._shipped.function, False):
            pattern.check_with(checker(*signature))
        if not _placement.is_chosen_anew(self._options):
            self._submit, self._session = submit, _core.session_id()
        return submit(args, kwargs)

    def _remote(self, args: Any = None, kwargs: Any = None, **options: Any) -> Any:
        """Ray's older spelling, which libraries still use."""
        return self.options(**options).remote(*args or (), **kwargs or {})

    def bind(self, /, *args: Any, **kwargs: Any) -> Any:
        """Makes the call a node of a DAG instead of starting it, or a list of `num_returns` nodes."""
        code, (options, context), returns = self._shipped.code(), self._for_core(), self._returns()
        if isinstance(returns, int) and _workers.is_generator(self._shipped.function):
            raise InputError(f"{self._shipped.name} is a generator, so it cannot be bound with num_returns")
        call = bind_call(
            args, kwargs, lambda binding: binding.task(code, options), returns == "streaming", context
        )
        call._given = self._given
        return parts_of(call, returns, self._shipped.name)

    def _troupe_definition(self) -> object:
        """What a cached task that calls this one depends on."""
        return self._shipped.function, self._options.get("cache")

    def _returns(self) -> int | str:
        default = "streaming" if _workers.is_generator(self._shipped.function) else 1
        returns: int | str = self._options.get("returns", default)
        return returns

    def _for_core(self) -> tuple[_options.Options, _context.Context]:
        options, context = _placement.placed(_call_options.for_call(self._options), default_cpus=1)
        if self._options.get("retried"):
            options["retry_exceptions"] = True
        return options, context | _call_options.context_of(self._options)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_submit": None}


@functools.lru_cache(64)
def renamed(shipped: Shipped, name: str) -> Shipped:
    return Shipped(shipped.function, name)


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
        raise _options.InputTypeError(
            f"a task cannot be `async def`: call asyncio.run in {name_of(code)}, or use an actor"
        )
    return RemoteFunction(Shipped(code, name_of(code)), {}, {}).options(**options)
