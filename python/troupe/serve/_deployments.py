"""Classes and functions as deployments."""

import functools
import inspect
from collections.abc import Callable
from typing import Any, NoReturn, overload

from troupe import _core, _options, _workers
from troupe._actors import methods_of
from troupe._code import Shipped, name_of
from troupe._options import Options, real, same, whole
from troupe.dag._nodes import ClassNode, DAGNode, binding_of
from troupe.exceptions import InputError
from troupe.serve._lookup import constructing

ONGOING_DEFAULT = 5

AUTOSCALING: _options.Table = {
    "min_replicas": ("min_replicas", whole),
    "max_replicas": ("max_replicas", whole),
    "initial_replicas": ("replicas", whole),
    "target_ongoing_requests": ("target_load", real),
    "upscale_delay_s": ("upscale_delay", real),
    "downscale_delay_s": ("downscale_delay", real),
}
OPTIONS: _options.Table = {
    "name": ("name", _options.text),
    "num_replicas": ("replicas", lambda count: count if count == "auto" else whole(count)),
    "ray_actor_options": (
        "reserved",
        lambda given: _options.translated("a replica", given, _options.RESOURCES),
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
}


def for_core(options: Options) -> Options:
    made: Options = {"max_ongoing": ONGOING_DEFAULT} | options.get("reserved", {})
    made |= _options.without(options, "name", "reserved", "autoscaling", "user_config")
    if made.get("replicas") == "auto" or "autoscaling" in options:
        if made.get("replicas", "auto") != "auto":
            raise InputError("give either a number as num_replicas or an autoscaling_config, not both")
        most = 100 if made.pop("replicas", None) else 1
        made |= {"min_replicas": 1, "max_replicas": most, "target_load": 2} | options.get("autoscaling", {})
        made.setdefault("replicas", max(made["min_replicas"], 1))
    return made


class Constructor:
    """Makes a replica: a configured instance of a class, or the function itself."""

    def __init__(self, code: Callable[..., Any], user_config: Any) -> None:
        self.code = code
        self.user_config = user_config
        self._troupe_is_async = _workers.is_async(code)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not isinstance(self.code, type):
            return self.code
        if self._troupe_is_async:
            return self.construct_on_loop(args, kwargs)
        with constructing():
            instance = self.code(*args, **kwargs)
        if self.user_config is not None:
            instance.reconfigure(self.user_config)
        return instance

    async def construct_on_loop(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        from troupe._event_loop import construct  # Importing it starts the loop.

        with constructing():
            instance = await construct(self.code, *args, **kwargs)
        if self.user_config is not None and inspect.isawaitable(
            result := instance.reconfigure(self.user_config)
        ):
            await result
        return instance


class Application(ClassNode):
    """A bound deployment. `serve.run` serves it, and another deployment's constructor gets its handle."""

    _takes_request = True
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
        self._for_core = for_core(options)
        if "user_config" in options and not hasattr(func_or_class, "reconfigure"):
            raise InputError(f"{self.name} has a user_config, but no method reconfigure to take it")

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError(f"{self.name} is a deployment: give {self.name}.bind(...) to serve.run")

    def options(self, **options: Any) -> "Deployment":
        """The same code with these options on top of its own."""
        chosen = _options.translated("a deployment", options, OPTIONS)
        return Deployment(self.func_or_class, self._options | chosen)

    def bind(self, *args: Any, **kwargs: Any) -> Any:
        """For a class, replicas that are constructed from the arguments. For a function, a call."""
        code = self.func_or_class
        if isinstance(code, type):
            return self._bind_replicas(args, kwargs, methods_of(code, {}))
        binding, sources = binding_of(args, kwargs)
        replicas = _core.ActorPattern.deployment(None, self.name, self._for_core, False, False)
        node = binding.deployed_function(Shipped(code, self.name).code(), replicas)
        call = DeployedCall(node, sources, _workers.is_generator(code))
        if not args and not kwargs:
            call._replicas = self._bind_replicas(
                (), {}, {"__call__": {"returns": "streaming"} if call._streams else {}}
            )
            call._replicas._takes_request = bool(inspect.signature(code).parameters)
        return call

    def _bind_replicas(
        self, args: tuple[Any, ...], kwargs: dict[str, Any], methods: dict[str, Options]
    ) -> Application:
        constructor = Constructor(self.func_or_class, self._options.get("user_config"))
        code = Shipped(constructor, self.name, _core.Role.CONSTRUCTOR).code()
        checks, reconfigures = "check_health" in methods, "reconfigure" in methods
        pattern = _core.ActorPattern.deployment(code, self.name, self._for_core, checks, reconfigures)
        return Application(args, kwargs, pattern, self.name, methods)


@overload
def deployment(func_or_class: Callable[..., Any], /, **options: Any) -> Deployment: ...
@overload
def deployment(**options: Any) -> Callable[[Callable[..., Any]], Deployment]: ...
def deployment(func_or_class: Any = None, /, **options: Any) -> Any:
    """Makes a class or a function a deployment. As a decorator it may be given options."""
    if func_or_class is None:
        return functools.partial(deployment, **options)
    return Deployment(func_or_class, {}).options(**options)
