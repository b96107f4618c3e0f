"""Classes as actors."""

import json
import pickle
import sys
import threading
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from troupe import _call_options, _context, _core, _options, _placement, _shutdown, _workers
from troupe._code import Shipped
from troupe._objects import decorated, decorator_of, submitter
from troupe._options import Options
from troupe._signatures import checker, signature_of_method
from troupe.dag._nodes import BoundMethod, ClassNode
from troupe.exceptions import AsyncioActorExit, InputError

F = TypeVar("F", bound=Callable[..., Any])

ASYNC_CONCURRENCY = 1000
# Calls that wait for their concurrency group count too, and must not keep out those of another.
LANE_CALLS_MAX = 100_000


def method(function: Any = None, /, **options: Any) -> Any:
    """Gives a method of an actor its own options, such as `num_returns`."""
    chosen = _options.translated("a method", options, _call_options.METHOD)

    def decorate(function: F) -> F:
        vars(function)["_troupe_options"] = chosen
        return function

    return decorate if function is None else function


def methods_of(kind: type, defaults: Options) -> dict[str, Options]:
    """What a caller must know of the class: its methods' names and options."""
    members = {name: getattr(kind, name, None) for base in kind.__mro__[:-1] for name in vars(base)}
    return {
        name: defaults
        | ({"returns": "streaming"} if _workers.is_generator(member) else {})
        | {"signature": signature_of_method(kind, name)}
        | ({"around": around} if (around := decorator_of(member)) else {})
        | getattr(member, "_troupe_options", {})
        for name, member in members.items()
        if callable(member) and name != "__init__"
    }


class ActorClassInheritanceException(TypeError):
    """A class has an actor class as its base."""


class ActorClass:
    def __init__(self, shipped: Shipped, options: Options, given: Options | None = None) -> None:
        self._given = given or {}
        self._shipped = shipped
        self._options = options
        self.__name__ = shipped.name
        self.__doc__ = shipped.function.__doc__
        self.__ray_actor_class__ = shipped.function

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(f"{self.__name__} is an actor class: call {self.__name__}.remote(...)")

    def __mro_entries__(self, bases: object) -> NoReturn:
        raise ActorClassInheritanceException(
            f"{self.__name__} is an actor class: inherit from a plain class, and make the result remote"
        )

    def __getattr__(self, name: str) -> Any:
        """Forwards to the class, since methods reach its constants through its name, which now means this."""
        if name.startswith("__") or name == "_shipped":
            raise AttributeError(name)
        return getattr(self._shipped.function, name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self._methods()]

    def options(self, **options: Any) -> "ActorClass":
        """The same class with these options on top of its own."""
        return ActorClass(
            self._shipped,
            _options.layered(self._options, "an actor", options, _call_options.ACTOR),
            self._given | options,
        )

    def remote(self, /, *args: Any, **kwargs: Any) -> "ActorHandle":
        """Constructs an instance in a worker of its own. A failure shows in the first call."""
        _core.require_cluster()
        methods = self._methods()
        name = self._options.get("name")
        if self._options.get("get_if_exists") and not name:
            raise InputError("get_if_exists needs a name")
        if signature := signature_of_method(self._class(), "__init__"):
            checker(*signature)(*args, **kwargs)
        elif (args or kwargs) and not any(
            {"__init__", "__new__"} & vars(base).keys() for base in self._class().__mro__[:-1]
        ):
            raise TypeError(f"{self.__name__} takes no arguments")
        pattern, context = self._pattern(methods)
        try:
            return ActorHandle(pattern.start(args, kwargs, context), self.__name__, methods)
        except InputError as refusal:
            if not self._options.get("get_if_exists"):
                raise
            try:
                return get_actor(str(name), self._options.get("name_space"))
            except InputError:
                raise refusal from None

    def _remote(self, args: Any = None, kwargs: Any = None, **options: Any) -> "ActorHandle":
        """Ray's older spelling, which libraries still use."""
        return self.options(**options).remote(*args or (), **kwargs or {})

    def bind(self, /, *args: Any, **kwargs: Any) -> ClassNode:
        """Makes the actor a node of a DAG. It starts with the first execution that reaches it."""
        methods = self._methods()
        pattern, context = self._pattern(methods)
        node = ClassNode(args, kwargs, pattern, self.__name__, methods, context)
        node._given = self._given
        return node

    def _troupe_definition(self) -> object:
        return self._shipped.function

    def _class(self) -> type:
        assert isinstance(self._shipped.function, type)
        return self._shipped.function

    def _methods(self) -> dict[str, Options]:
        defaults = {name: each for name, each in self._options.items() if name == "max_retries"}
        return methods_of(self._class(), defaults | ({"lane": ""} if self._options.get("lanes") else {}))

    def _pattern(self, methods: dict[str, Options]) -> tuple[_core.ActorPattern, _context.Context]:
        options, context = _placement.placed(
            _options.without(self._options, "max_retries", "get_if_exists", "lanes"), default_cpus=0
        )
        shipped = self._shipped
        if _workers.is_async(shipped.function) and not options.get("durable"):
            options.setdefault("max_concurrency", ASYNC_CONCURRENCY)
        if lanes := self._options.get("lanes"):
            from troupe._lanes import DEFAULT, Constructor

            sizes = lanes | {DEFAULT: options.get("max_concurrency", 1)}
            shipped = Shipped(Constructor(self._class(), sizes), self.__name__, _core.Role.CONSTRUCTOR)
            options["max_concurrency"] = LANE_CALLS_MAX
        if options.get("name") == "":
            raise InputError("an actor's name cannot be empty")
        traits = ""
        if "name" in options:
            options.setdefault("name_space", _workers.namespace)
            traits = json.dumps(methods, default=pickled)
        pattern = _core.ActorPattern.actor(shipped.code(), self.__name__, traits, options)
        return pattern, context | {
            "is_actor": True,
            "is_shared": bool(options.get("shared")),
            "label": self.__name__,
            "methods": methods,
        }


def pickled(code: object) -> dict[str, str]:
    import cloudpickle

    return {"pickle": cloudpickle.dumps(code).hex()}


def unpickled(fields: dict[str, Any]) -> Any:
    return pickle.loads(bytes.fromhex(fields["pickle"])) if isinstance(fields.get("pickle"), str) else fields


def described(traits: str) -> dict[str, Options]:
    methods: dict[str, Options] = json.loads(traits, object_hook=unpickled)
    for options in methods.values():
        if isinstance(options.get("retried"), list):
            options["retried"] = tuple(options["retried"])
    return methods


def is_ready(actor: object) -> bool:
    return True


def call_with(actor: object, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    return function(actor, *args, **kwargs)


def terminate(actor: object) -> NoReturn:
    raise SystemExit(0)


BUILT_IN = {
    name: Shipped(function, name, _core.Role.ON_INSTANCE)  # type: ignore[arg-type]
    for name, function in {
        "__ray_ready__": is_ready,
        "__ray_call__": call_with,
        "__ray_terminate__": terminate,
    }.items()
}


class ActorMethod:
    def __init__(self, reference: _core.ActorReference, name: str, options: Options) -> None:
        self._reference = reference
        self._name = name
        self._options = options
        if name in BUILT_IN:
            pattern = _core.on_instance(reference, BUILT_IN[name].code())
        else:
            pattern = _core.CallPattern.method(
                reference, name, _call_options.for_call(options), options.get("batched", False)
            )
        context = _call_options.context_of(options) or None
        pattern.configure(context, 0, bool(options.get("retried")), options.get("model", ""))
        if (signature := options.get("signature")) and "around" not in options:
            pattern.check_with(checker(*signature))
        self._submit = submitter(pattern, options.get("returns", 1))
        if around := options.get("around"):
            self._submit = decorated(self._submit, around)
        elif options.get("returns", 1) == 1:
            # The method below would add a tenth to the cost of a call.
            vars(self)["remote"] = pattern.remote

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(f"{self._name} is an actor's method: call it with .remote(...)")

    def options(self, **options: Any) -> "ActorMethod":
        chosen = _options.translated("a method", options, _call_options.METHOD)
        return ActorMethod(self._reference, self._name, self._options | chosen)

    def remote(self, /, *args: Any, **kwargs: Any) -> Any:
        """Queues the call. An actor starts one caller's calls in the order made."""
        return self._submit(args, kwargs)

    def _remote(self, args: Any = None, kwargs: Any = None, **options: Any) -> Any:
        return self.options(**options).remote(*args or (), **kwargs or {})

    def bind(self, /, *args: Any, **kwargs: Any) -> Any:
        return BoundMethod(self._reference, self._name, self._options).bind(*args, **kwargs)

    def __reduce__(self) -> tuple[type["ActorMethod"], tuple[Any, ...]]:
        return ActorMethod, (self._reference, self._name, self._options)


class ActorHandle:
    """Keeps an actor alive, and has its methods as attributes. It can be passed to tasks and other actors."""

    def __init__(
        self, reference: _core.ActorReference, label: str, methods: dict[str, Options] | None
    ) -> None:
        self._reference = reference
        self._label = label
        self._methods = methods  # Unknown for a C++ class.

    def __getattr__(self, name: str) -> ActorMethod:
        if name in BUILT_IN and name not in (self._methods or ()):
            has_lanes = any("lane" in each for each in (self._methods or {}).values())
            return ActorMethod(self._reference, name, {"lane": ""} if has_lanes else {})
        if name not in self._methods if self._methods is not None else name.startswith("_"):
            raise AttributeError(f"the actor class {self._label} has no method {name!r}")
        found = ActorMethod(self._reference, f"{self._label}.{name}", (self._methods or {}).get(name, {}))
        vars(self)[name] = found
        return found

    @property
    def _actor_id(self) -> _core.ActorReference:
        """Libraries use it as a key, and for its `hex()`."""
        return self._reference

    def __dir__(self) -> list[str]:
        return ["__init__", *BUILT_IN, *(self._methods or ())]

    def _described(self, label: str, methods: dict[str, Options]) -> "ActorHandle":
        return ActorHandle(self._reference, label, methods)

    def __reduce__(self) -> tuple[type["ActorHandle"], tuple[Any, ...]]:
        return ActorHandle, (self._reference, self._label, self._methods)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ActorHandle) and self._reference == other._reference

    def __hash__(self) -> int:
        return hash(self._reference)

    def __repr__(self) -> str:
        return f"Actor({self._label}, {self._reference.hex()})"


def get_actor(name: str, namespace: str | None = None) -> ActorHandle:
    """The living actor of that name, in Python or C++. Raises `InputError` if there is none."""
    if not name:
        raise InputError("get_actor needs a name")
    reference, label, traits = _core.find_actor(name, namespace or _workers.namespace)
    return ActorHandle(reference, label, described(traits) if traits else None)


def kill(actor: ActorHandle, *, no_restart: bool = True) -> None:
    """Kills an actor at once, which fails its running calls. Without `no_restart`, it is like a crash."""
    if not isinstance(actor, ActorHandle):
        raise InputError(f"kill takes an actor's handle, not {actor!r:.60}")
    actor._reference.kill() if no_restart else actor._reference.kill_worker()


def exit_actor() -> NoReturn:
    """Ends the actor that calls it, for good. That call and those behind it fail with `ActorDiedError`."""
    if not _shutdown.is_shared and not (_workers.is_worker and _core.own_call()["actor"]):
        raise TypeError("exit_actor is for an actor's methods")
    is_on_loop = threading.current_thread().name == "troupe-loop"
    if not _core.own_call()["call"] and not is_on_loop:
        _shutdown.end_actor()
    _core.exit_after_this_call()
    if not _shutdown.is_shared:
        _shutdown.is_exiting = True
    elif is_on_loop and (task := sys.modules["asyncio"].current_task()):
        _shutdown.exiting_tasks.add(task)
    raise AsyncioActorExit(0)
