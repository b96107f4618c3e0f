"""Classes and functions as deployments."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, overload

from troupe import _call_options, _core, _options, _placement, _workers
from troupe._actors import methods_of
from troupe._code import Shipped, name_of
from troupe._options import Options, real, same, whole
from troupe.dag._nodes import ClassNode, DAGNode, Hole, binding_of, replaced
from troupe.exceptions import InputError
from troupe.serve._replicas import Constructor

ONGOING_DEFAULT = 5

AUTOSCALING: _options.Table = {
    "min_replicas": ("min_replicas", whole),
    "max_replicas": ("max_replicas", whole),
    "initial_replicas": ("replicas", whole),
    "target_ongoing_requests": ("target_load", real),
    "upscale_delay_s": ("upscale_delay", real),
    "downscale_delay_s": ("downscale_delay", real),
    "target_num_ongoing_requests_per_replica": ("target_load", real),
    **_options.ignored(
        "metrics_interval_s", "look_back_period_s", "aggregation_function", "downscale_to_zero_delay_s"
    ),
    **_options.ignored("smoothing_factor", "upscale_smoothing_factor", "downscale_smoothing_factor"),
    **_options.ignored("upscaling_factor", "downscaling_factor"),
    **_options.noticed("policy", "replicas follow target_ongoing_requests"),
}
REPLICA: _options.Table = {
    **_call_options.RESOURCES,
    **{name: _call_options.PLACEMENT[name] for name in ("runtime_env", "label_selector")},
}
LOGGING: _options.Table = {
    "log_level": ("log_level", same),
    **_options.ignored("enable_access_log", "additional_log_standard_attrs"),
    **_options.noticed("encoding", "a replica's log is text", "TEXT"),
    **_options.noticed("logs_dir", "`troupe logs` has an application's log"),
}
OPTIONS: _options.Table = {
    "name": ("name", _options.text),
    "num_replicas": ("replicas", lambda count: count if count == "auto" else whole(count)),
    "ray_actor_options": (
        "reserved",
        lambda given: _options.translated("a replica", given, REPLICA),
    ),
    "autoscaling_config": (
        "autoscaling",
        lambda given: _options.translated("autoscaling", given, AUTOSCALING),
    ),
    "max_ongoing_requests": ("max_ongoing", whole),
    "max_concurrent_queries": ("max_ongoing", whole),
    "max_queued_requests": ("max_queued", lambda count: 100_000 if count == -1 else whole(count)),
    "user_config": ("user_config", same),
    "health_check_period_s": ("health_period", real),
    "health_check_timeout_s": ("health_timeout", real),
    "graceful_shutdown_timeout_s": ("drain_timeout", real),
    "logging_config": ("logging", lambda given: _options.translated("logging_config", given, LOGGING)),
    **_options.ignored("graceful_shutdown_wait_loop_s", "max_constructor_retry_count", "version"),
    **_options.ignored("rolling_update_percentage", "max_surge_percent", "placement_group_strategy"),
    **_options.noticed("max_replicas_per_node", "replicas are spread over the nodes"),
    **_options.noticed("placement_group_bundles", "a replica can make a placement group of its own"),
    **_options.noticed("request_router_config", "a call goes to a replica with few calls"),
}


def for_core(options: Options) -> Options:
    made: Options = {"max_ongoing": ONGOING_DEFAULT}
    made |= _options.without(options, "name", "reserved", "autoscaling", "user_config", "logging")
    if made.get("replicas") == "auto" or "autoscaling" in options:
        if made.get("replicas", "auto") != "auto":
            raise InputError("give either a number as num_replicas or an autoscaling_config, not both")
        most = 100 if made.pop("replicas", None) else 1
        made |= {"min_replicas": 1, "max_replicas": most, "target_load": 2} | options.get("autoscaling", {})
        made.setdefault("replicas", max(made["min_replicas"], 1))
    return made


class Bound(NamedTuple):
    deployment: "Deployment"
    args: tuple[Any, ...]
    kwargs: dict[str, Any]


class Application(ClassNode):
    """A bound deployment. `serve.run` serves it, and another deployment's constructor gets its handle."""

    _bound: "Bound"
    _orders_calls = False


class DeployedCall(DAGNode):
    """A call of a function on replicas of its own. Without arguments, it can stand for those replicas too."""

    _replicas: Application | None = None

    def _as_argument(self, is_for_constructor: bool) -> DAGNode:
        return self._replicas if is_for_constructor and self._replicas else self


class Deployment:
    def __init__(self, func_or_class: Callable[..., Any], options: Options) -> None:
        self.func_or_class = func_or_class
        self.name: str = options.get("name", name_of(func_or_class))
        self._options = options
        self._scaling = for_core(options)
        if "user_config" in options and not hasattr(func_or_class, "reconfigure"):
            raise InputError(f"{self.name} has a user_config, but no method reconfigure to take it")

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(f"{self.name} is a deployment: give {self.name}.bind(...) to serve.run")

    @property
    def num_replicas(self) -> int:
        return int(self._scaling.get("replicas", 1))

    @property
    def max_ongoing_requests(self) -> int:
        return int(self._scaling["max_ongoing"])

    @property
    def user_config(self) -> Any:
        return self._options.get("user_config")

    def options(self, **options: Any) -> "Deployment":
        """The same code with these options on top of its own."""
        chosen = _options.translated("a deployment", options, OPTIONS)
        # The one way to size it takes the place of the other.
        is_fixed = isinstance(chosen.get("replicas"), int)
        earlier = _options.without(
            self._options, "autoscaling" if is_fixed else "replicas" if "autoscaling" in chosen else ""
        )
        return Deployment(self.func_or_class, earlier | chosen)

    def _for_core(self) -> tuple[Options, Options]:
        reserved, context = _placement.placed(self._options.get("reserved", {}) | {"strategy": "DEFAULT"}, 0)
        if "node" in reserved:
            raise InputError(
                f"{self.name}'s label_selector takes only plain values, and its resources no node"
            )
        return self._scaling | reserved, context | {"is_actor": True}

    def bind(self, /, *args: Any, **kwargs: Any) -> Any:
        """For a class, replicas that are constructed from the arguments. For a function, a call."""
        code = self.func_or_class
        if isinstance(code, type):
            return self._bind_replicas(args, kwargs, methods_of(code, {}))
        binding, sources = binding_of(args, kwargs)
        replicas = _core.ActorPattern.deployment(None, self.name, self._for_core()[0], False, False)
        node = binding.deployed_function(Shipped(code, self.name).code(), replicas)
        call = DeployedCall(node, sources, _workers.is_generator(code))
        if not args and not kwargs:
            call._replicas = self._bind_replicas(
                (), {}, {"__call__": {"returns": "streaming"} if call._streams else {}}
            )
        return call

    def _bind_replicas(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], methods: dict[str, Options]
    ) -> Application:
        bound = Bound(self, args, kwargs)
        constructor = Constructor(
            self.func_or_class, self.name, self.user_config, self._options.get("logging", {})
        )
        nodes: list[DAGNode] = []

        def set_aside(node: DAGNode) -> Hole:
            nodes.append(node)
            return Hole(len(nodes) - 1)

        template = replaced((args, kwargs), DAGNode, set_aside)
        if len(nodes) > sum(isinstance(each, DAGNode) for each in (*args, *kwargs.values())):
            constructor.template, args, kwargs = template, tuple(nodes), {}
        code = Shipped(constructor, self.name, _core.Role.CONSTRUCTOR).code()
        checks, reconfigures = "check_health" in methods, "reconfigure" in methods
        options, context = self._for_core()
        pattern = _core.ActorPattern.deployment(code, self.name, options, checks, reconfigures)
        made = Application(args, kwargs, pattern, self.name, methods, context)
        made._bound = bound
        return made


def reconfigured(root: DAGNode, changes: dict[str, Options], defaults: Options) -> DAGNode:
    """The application bound anew, with those options for the deployments that they name."""
    made: dict[int, DAGNode] = {}
    unused = set(changes)

    def again(node: DAGNode) -> DAGNode:
        node = node._as_argument(is_for_constructor=True)
        if isinstance(node, Application) and id(node) not in made:
            old, args, kwargs = node._bound
            unused.discard(old.name)
            own = Deployment(old.func_or_class, {}).options(**defaults)._options | old._options
            new = Deployment(old.func_or_class, own).options(**changes.get(old.name, {}))
            args, kwargs = replaced((args, kwargs), DAGNode, again)
            made[id(node)] = new.bind(*args, **kwargs)
        return made.get(id(node), node)

    result = again(root)
    if unused:
        raise InputError(f"the application has no deployment named {min(unused)!r}")
    return result


@overload
def deployment(func_or_class: Callable[..., Any], /, **options: Any) -> Deployment: ...
@overload
def deployment(**options: Any) -> Callable[[Callable[..., Any]], Deployment]: ...
def deployment(func_or_class: Any = None, /, **options: Any) -> Any:
    """Makes a class or a function a deployment. As a decorator it may be given options."""
    if func_or_class is None:
        return functools.partial(deployment, **options)
    return Deployment(func_or_class, {}).options(**options)
