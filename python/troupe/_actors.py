"""Classes as actors."""

import json
from collections.abc import Callable
from typing import Any, NoReturn, TypeVar

from troupe import _core, _options, _workers
from troupe._code import Shipped
from troupe._objects import submitter
from troupe._options import Options
from troupe.dag._nodes import BoundMethod, ClassNode
from troupe.exceptions import InputError

F = TypeVar("F", bound=Callable[..., Any])

ASYNC_CONCURRENCY = 1000


def method(**options: Any) -> Callable[[F], F]:
    """Gives a method of an actor its own options, such as `num_returns`."""
    chosen = _options.translated("a method", options, _options.METHOD)

    def decorate(function: F) -> F:
        vars(function)["_troupe_options"] = chosen
        return function

    return decorate


def methods_of(kind: type, defaults: Options) -> dict[str, Options]:
    """What a caller must know of the class: its methods' names and options."""
    members = {name: getattr(kind, name, None) for base in kind.__mro__[:-1] for name in vars(base)}
    return {
        name: defaults
        | ({"returns": "streaming"} if _workers.is_generator(member) else {})
        | getattr(member, "_troupe_options", {})
        for name, member in members.items()
        if callable(member) and name != "__init__"
    }


class ActorClass:
    def __init__(self, shipped: Shipped, options: Options) -> None:
        self._shipped = shipped
        self._options = options
        self.__name__ = shipped.name
        self.__doc__ = shipped.function.__doc__

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(f"{self.__name__} is an actor class: call {self.__name__}.remote(...)")

    def __mro_entries__(self, bases: object) -> NoReturn:
        raise TypeError(
            f"{self.__name__} is an actor class: inherit from a plain class, and make the result remote"
        )

    def __getattr__(self, name: str) -> Any:
        """Forwards to the class, since methods reach its constants through its name, which now means this."""
        if name.startswith("__") or name == "_shipped":
            raise AttributeError(name)
        return getattr(self._shipped.function, name)

    def options(self, **options: Any) -> "ActorClass":
        """The same class with these options on top of its own."""
        return ActorClass(
            self._shipped, self._options | _options.translated("an actor", options, _options.ACTOR)
        )

    def remote(self, *args: Any, **kwargs: Any) -> "ActorHandle":
        """Constructs an instance in a worker of its own. A failure shows in the first call."""
        _core.require_cluster()
        methods = self._methods()
        name = self._options.get("name")
        if self._options.get("get_if_exists") and not name:
            raise InputError("get_if_exists needs a name")
        try:
            return ActorHandle(self._pattern(methods).start(args, kwargs), self.__name__, methods)
        except InputError as refusal:
            if not self._options.get("get_if_exists"):
                raise
            try:
                return get_actor(str(name), self._options.get("name_space"))
            except InputError:
                raise refusal from None

    def bind(self, *args: Any, **kwargs: Any) -> ClassNode:
        """Makes the actor a node of a DAG. It starts with the first execution that reaches it."""
        methods = self._methods()
        return ClassNode(args, kwargs, self._pattern(methods), self.__name__, methods)

    def _troupe_definition(self) -> object:
        return self._shipped.function

    def _methods(self) -> dict[str, Options]:
        kind = self._shipped.function
        assert isinstance(kind, type)
        return methods_of(kind, {name: each for name, each in self._options.items() if name == "max_retries"})

    def _pattern(self, methods: dict[str, Options]) -> _core.ActorPattern:
        options = _options.placed(
            _options.without(self._options, "max_retries", "get_if_exists"), default_cpus=0
        )
        if _workers.is_async(self._shipped.function) and not options.get("durable"):
            options.setdefault("max_concurrency", ASYNC_CONCURRENCY)
        if "name" in options:
            options.setdefault("name_space", _workers.namespace)
        traits = json.dumps(methods) if "name" in options else ""
        return _core.ActorPattern.actor(self._shipped.code(), self.__name__, traits, options)


class ActorMethod:
    def __init__(self, reference: _core.ActorReference, name: str, options: Options) -> None:
        self._reference = reference
        self._name = name
        self._options = options
        pattern = _core.CallPattern.method(
            reference, name, _options.for_method(options), options.get("batched", False)
        )
        self._submit = submitter(pattern, options.get("returns", 1))
        if options.get("returns", 1) == 1:
            # The method below would add a tenth to the cost of a call.
            vars(self)["remote"] = pattern.remote

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(f"{self._name} is an actor's method: call it with .remote(...)")

    def options(self, **options: Any) -> "ActorMethod":
        chosen = _options.translated("a method", options, _options.METHOD)
        return ActorMethod(self._reference, self._name, self._options | chosen)

    def remote(self, *args: Any, **kwargs: Any) -> Any:
        """Queues the call. An actor starts one caller's calls in the order made."""
        return self._submit(args, kwargs)

    def bind(self, *args: Any, **kwargs: Any) -> Any:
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
        if name not in self._methods if self._methods is not None else name.startswith("_"):
            raise AttributeError(f"the actor class {self._label} has no method {name!r}")
        found = ActorMethod(self._reference, f"{self._label}.{name}", (self._methods or {}).get(name, {}))
        vars(self)[name] = found
        return found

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
    reference, label, traits = _core.find_actor(name, namespace or _workers.namespace)
    return ActorHandle(reference, label, json.loads(traits) if traits else None)


def kill(actor: ActorHandle, *, no_restart: bool = True) -> None:
    """Ends an actor at once and for good. Its unfinished calls fail with `ActorDiedError`."""
    if not isinstance(actor, ActorHandle):
        raise InputError(f"kill takes an actor's handle, not {actor!r:.60}")
    if not no_restart:
        raise InputError("troupe does not support the option no_restart=False of kill")
    actor._reference.kill()
