"""Nodes. Each wraps one of the core's, and knows which inputs it reaches."""

import functools
import itertools
import weakref
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NoReturn, Self

from troupe import _call_options, _core, _options
from troupe._code import Shipped
from troupe._core import ObjectRef
from troupe._drawing import Drawable
from troupe._objects import put
from troupe._options import Options
from troupe.dag._inputs import Inputs, Selector
from troupe.dag._plans import Plan
from troupe.dag._reach import Reach
from troupe.exceptions import InputError

NESTING_MAX = 8
PARENT_CLASS_NODE_KEY = "parent_class_node"
PREV_CLASS_METHOD_CALL_KEY = "prev_class_method_call"
# Every plan can be awaited, and takes values of any size.
COMPILING = _options.ignored(
    "enable_asyncio",
    "_buffer_size_bytes",
    "_default_communicator",
    "_max_buffered_results",
    "_overlap_gpu_communication",
    "_submit_timeout",
)


class InputKeyError(_options.InputTypeError, AssertionError):
    """Ray checks an input's key with an assertion."""


class DAGNode(Drawable):
    """Stands for a value that each execution computes once. Pass it to `bind` in place of the value."""

    _has_outputs = False
    _has_run = False
    _previous_call: "DAGNode | None" = None
    """The call that was bound last before this one on the same bound actor."""
    _actor: "weakref.ref[ClassNode] | None" = None
    _reach: Reach | None = None
    _given: Options | None = None
    _arguments: tuple[tuple[Any, ...], dict[str, Any]] = (), {}
    _bound_after: "weakref.ref[DAGNode] | None" = None
    """Outlasts `_previous_call`, for as long as a root reaches that call."""

    def __init__(self, node: _core.Node, sources: Iterable["DAGNode"] = (), streams: bool = False) -> None:
        self._node = node
        self._streams = streams
        self._inputs: Inputs | None = None
        self._used = 0
        self._sources = list(sources)
        for source in self._sources:
            self._inputs = self._inputs or source._inputs

    def execute(self, *args: Any, **kwargs: Any) -> Any:
        """Runs this node and what it depends on, and at once returns a ref, or a list for several outputs."""
        values = self._reached().start(self, args, kwargs)
        return self._results(self._node.execute(values))

    def optimize(self, *, disable: Sequence[str] = ()) -> Plan:
        """Runs the passes, but for those named. This starts nothing."""
        return Plan(self._subject().optimize(names_in(disable)), self)

    def compile(self, *, max_in_flight: int = 64, disable: Sequence[str] = (), **others: Any) -> Plan:
        """Runs the passes, starts the actors and links their workers straight to each other."""
        max_in_flight = others.pop("_max_inflight_executions", max_in_flight)
        _options.translated("compile", others, COMPILING)
        return Plan(self._subject().compile(max_in_flight, names_in(disable)), self)

    experimental_compile = compile

    def get_options(self) -> Options:
        """As they were given to `remote` and `options`."""
        return dict(self._given or {})

    def get_args(self) -> tuple[Any, ...]:
        """As they were given to `bind`."""
        return self._arguments[0]

    def get_kwargs(self) -> dict[str, Any]:
        return dict(self._arguments[1])

    def get_other_args_to_resolve(self) -> dict[str, Any]:
        """For a call on a bound actor, that actor's node and the call that was bound before on it."""
        if not self._actor:
            return {}
        return {
            PARENT_CLASS_NODE_KEY: self._actor(),
            PREV_CLASS_METHOD_CALL_KEY: self._bound_after and self._bound_after(),
        }

    def with_tensor_transport(self, *args: Any, **kwargs: Any) -> Self:
        _options.notice("with_tensor_transport", "tensors go through shared memory or the network")
        return self

    def with_name(self, name: str) -> Self:
        """Renames this node, for drawings and `troupe dump --root`."""
        self._node.rename(name)
        return self

    def after(self, *earlier: "DAGNode") -> Self:
        """Makes this call wait until those have succeeded, without taking their values."""
        for each in earlier:
            if not isinstance(each, DAGNode):
                raise TypeError(f"after takes what bind returns, not a {type(each).__name__}")
            if each._streams:
                raise InputError("a generator can only be the root of a DAG")
            self._node.after(each._node)
            self._sources.append(each)
            Reach.generation += 1
        return self

    def _reached(self) -> Reach:
        if self._reach is None or not self._reach.is_final():
            self._reach = Reach(self, self._reach)
        return self._reach

    def _subject(self) -> _core.Node:
        self._reached()
        return self._node

    def _results(self, refs: list[_core.ObjectRef[Any]]) -> Any:
        return refs if self._has_outputs else refs[0]

    def _as_argument(self, is_for_constructor: bool) -> "DAGNode":
        return self

    def __reduce__(self) -> NoReturn:
        raise TypeError("a node can be an argument of bind, or be in a list, tuple or dict that is one")


def names_in(given: Sequence[str]) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


class InputNode(DAGNode):
    """The arguments of `execute`: a lone one whole, or each by `[position]`, `["name"]` or `.name`."""

    def __init__(self, *args: Any, input_type: object = None, **others: Any) -> None:
        if args or others:
            raise InputError("an InputNode takes no arguments: give them to execute")
        self._all = Inputs()
        super().__init__(self._all.whole)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *raised: object) -> None:
        pass

    def __getitem__(self, key: int | str) -> DAGNode:
        if not isinstance(key, int | str):
            raise InputKeyError(f"an input is chosen by a number or a name, not by {key!r:.60}")
        return self._select(Selector(key))

    def __getattr__(self, name: str) -> DAGNode:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._select(Selector(name, is_attribute=True))

    @property
    def after(self) -> Any:
        """An input of that name, since only calls can be ordered."""
        return self.__getattr__("after")

    def __iter__(self) -> NoReturn:
        raise TypeError("an InputNode has no length: pick its items as node[0], node[1]")

    def execute(self, *args: Any, **kwargs: Any) -> Any:
        return self._as_argument(False).execute(*args, **kwargs)

    def _as_argument(self, is_for_constructor: bool) -> DAGNode:
        return self._select(Selector())

    def _select(self, selector: Selector) -> DAGNode:
        position = self._all.position_of(selector)
        item = DAGNode(self._all.items[selector])
        item._inputs, item._used = self._all, 1 << position
        return item


class MultiOutputNode(DAGNode):
    """A root whose `execute` gives a list with a ref for each of these nodes."""

    _has_outputs = True

    def __init__(self, args: Iterable[DAGNode]) -> None:
        given = list(args) if isinstance(args, Iterable) and not isinstance(args, DAGNode) else []
        if not given or not all(isinstance(each, DAGNode) for each in given):
            raise InputError("MultiOutputNode takes a list of one or more nodes")
        sources = [each._as_argument(False) for each in given]
        super().__init__(_core.Node.outputs([each._node for each in sources]), sources)
        self._arguments = tuple(given), {}


def constant(value: Any) -> DAGNode:
    """A value as a node. Many calls can read it, where each `bind` would make a copy of its own."""
    return DAGNode(_core.Node.constant(value, _core.source_line()))


def continuation(result: Any) -> _core.Continuation:
    """What a task returns in order to end now, and have the result of a node or a ref as its own."""
    if isinstance(result, DAGNode):
        if result._streams or result._has_outputs or isinstance(result, InputNode):
            raise InputError("a continuation has one result and no inputs: return a node that bind gave")
        if result._sources or result._previous_call:
            result._reached().claim(result)
        return _core.Continuation(result._node)
    if isinstance(result, ObjectRef):
        return _core.Continuation(result)
    return _core.Continuation(constant(result)._node)


def part(whole: Any, index: int, count: int, name: str) -> Any:
    if not hasattr(whole, "__len__") or len(whole) != count:
        given = f"{len(whole)} results" if hasattr(whole, "__len__") else f"one {type(whole).__name__}"
        raise InputError(f"{name} gave {given}, and its num_returns is {count}")
    return next(itertools.islice(whole, index, None))


PART = Shipped(part, "part")


def parts_of(call: DAGNode, returns: int | str, name: str) -> DAGNode | list[DAGNode]:
    if returns == 0:
        raise InputError("a node of a DAG has a result: leave out num_returns=0")
    if isinstance(returns, str) or returns == 1:
        return call
    return [
        bind_call((call, index, returns, name), {}, lambda binding: binding.task(PART.code(), {"pure": True}))
        for index in range(returns)
    ]


class Hole:
    def __init__(self, index: int) -> None:
        self.index = index


def replaced(item: Any, kind: type, replace: Callable[[Any], Any], depth: int = 0) -> Any:
    """Copies `item`, replacing each `kind` inside its lists, tuples and dicts."""
    if isinstance(item, kind):
        return replace(item)
    if depth < NESTING_MAX and type(item) in (list, tuple):
        return type(item)(replaced(each, kind, replace, depth + 1) for each in item)
    if depth < NESTING_MAX and type(item) is dict:
        return {key: replaced(each, kind, replace, depth + 1) for key, each in item.items()}
    return item


def gather(template: Any, *values: Any) -> Any:
    """As in Ray, a call finds refs where nodes were inside its argument."""
    return replaced(template, Hole, lambda hole: put(values[hole.index]))


GATHER = Shipped(gather, "gather")


def prepared(given: Any, is_for_constructor: bool) -> Any:
    if isinstance(given, DAGNode):
        return given._as_argument(is_for_constructor)
    inner: list[DAGNode] = []

    def set_aside(node: DAGNode) -> Hole:
        inner.append(node)
        return Hole(len(inner) - 1)

    template = replaced(given, DAGNode, set_aside)
    if not inner:
        return given
    if is_for_constructor:
        raise InputError("a constructor takes nodes only as arguments of their own, not inside a container")
    return bind_call((template, *inner), {}, lambda binding: binding.task(GATHER.code(), {"pure": True}))


def binding_of(
    args: tuple[Any, ...], kwargs: dict[str, Any], is_for_constructor: bool = False
) -> tuple[_core.Binding, list[DAGNode]]:
    sources: list[DAGNode] = []

    def for_core(given: Any) -> Any:
        if not isinstance(argument := prepared(given, is_for_constructor), DAGNode):
            return argument
        if argument._streams or argument._has_outputs:
            raise InputError("a generator or a MultiOutputNode can only be the root of a DAG")
        sources.append(argument)
        return argument._node

    positional = tuple(map(for_core, args))
    return _core.Binding(
        positional, {name: for_core(each) for name, each in kwargs.items()}, _core.source_line()
    ), sources


def bind_call(
    args: tuple[Any, ...],
    kwargs: dict[str, Any],
    bind: Callable[[_core.Binding], _core.Node],
    streams: bool = False,
    context: Options | None = None,
) -> DAGNode:
    binding, sources = binding_of(args, kwargs)
    if context:
        binding.carry(context)
    call = DAGNode(bind(binding), sources, streams)
    call._arguments = args, kwargs
    return call


class BoundMethod:
    def __init__(
        self,
        target: "ClassNode | _core.ActorReference",
        name: str,
        options: Options,
        given: Options | None = None,
    ) -> None:
        self._given = given or {}
        self._target = target
        self._name = name
        self._options = options

    def options(self, **options: Any) -> "BoundMethod":
        chosen = _options.translated("a method", options, _call_options.METHOD)
        return BoundMethod(self._target, self._name, self._options | chosen, self._given | options)

    def bind(self, *args: Any, **kwargs: Any) -> Any:
        """Makes the call a node. Within an execution, the calls on one actor run in the order bound."""
        returns = self._options.get("returns", 1)
        if self._options.get("batched"):
            raise InputError("a node of a DAG cannot be batched")
        actor = self._target
        target = actor._node if isinstance(actor, ClassNode) else actor
        bind = functools.partial(
            _core.Binding.method,
            target=target,
            name=self._name,
            options=_call_options.for_call(self._options),
        )
        call = bind_call(args, kwargs, bind, returns == "streaming", _call_options.context_of(self._options))
        call._given = self._given
        if isinstance(actor, ClassNode) and actor._orders_calls and not call._streams:
            call._previous_call, actor._last_call = actor._last_call, call
            call._actor = weakref.ref(actor)
            call._bound_after = weakref.ref(call._previous_call) if call._previous_call else None
        return parts_of(call, returns, self._name)


class ClassNode(DAGNode):
    """An actor or deployment, whose value is its handle. It starts when an execution first reaches it."""

    _orders_calls = True
    _last_call: DAGNode | None = None

    def __init__(
        self,
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
        pattern: _core.ActorPattern,
        label: str,
        methods: dict[str, Options],
        context: Options | None = None,
    ) -> None:
        binding = binding_of(args, kwargs, is_for_constructor=True)[0]
        if context:
            binding.carry(context)
        super().__init__(binding.instance(pattern))
        self._arguments = args, kwargs
        self._label = label
        self._methods = methods

    def __getattr__(self, name: str) -> BoundMethod:
        if name not in self._methods:
            raise AttributeError(f"the class {self._label} has no method {name!r}")
        return BoundMethod(self, f"{self._label}.{name}", self._methods[name])

    @property
    def after(self) -> Any:
        """A method of that name, since only calls can be ordered."""
        return self.__getattr__("after")

    def _results(self, refs: list[_core.ObjectRef[Any]]) -> Any:
        handle = refs[0].result()
        # The handle of a deployment needs no list of methods.
        return handle if handle._reference.is_deployment else handle._described(self._label, self._methods)
