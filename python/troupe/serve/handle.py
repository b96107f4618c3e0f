"""Calling deployments."""

from collections.abc import AsyncIterator, Iterator
from typing import Any, NoReturn

from troupe import _call_options, _core, _options
from troupe._actors import ActorHandle, ActorMethod
from troupe._generators import ObjectRefGenerator
from troupe._objects import cancel

DeploymentResponse = _core.ObjectRef


async def own_ref(response: DeploymentResponse[Any]) -> DeploymentResponse[Any]:
    return response


# Ray's manual shows these names, since its responses are not refs.
setattr(DeploymentResponse, "_to_object_ref", own_ref)  # noqa: B010
setattr(DeploymentResponse, "_to_object_ref_sync", lambda response, **options: response)  # noqa: B010

OPTIONS: _options.Table = {
    **_options.without(dict(_call_options.METHOD), "num_returns"),
    "method_name": ("method", _options.text),
    "multiplexed_model_id": ("model", _options.text),
    **_options.ignored("_by_reference", "_prefer_local_routing", "use_new_handle_api"),
    "stream": ("returns", lambda wanted: "streaming" if _options.flag(wanted) else 1),
}
SCALING: _options.Table = {
    "num_replicas": ("replicas", _options.whole),
    "max_ongoing_requests": ("max_ongoing", _options.whole),
    "max_queued_requests": ("max_queued", _options.whole),
    "min_replicas": ("min_replicas", _options.whole),
    "max_replicas": ("max_replicas", _options.whole),
}


class DeploymentResponseGenerator:
    """The items of a streamed call, for `for` or `async for`."""

    def __init__(self, refs: ObjectRefGenerator[Any]) -> None:
        self._refs = refs

    def __iter__(self) -> Iterator[Any]:
        return self

    def __next__(self) -> Any:
        return next(self._refs).result()

    def __aiter__(self) -> AsyncIterator[Any]:
        return self

    async def __anext__(self) -> Any:
        return (await anext(self._refs)).result()

    def cancel(self) -> None:
        cancel(self._refs)

    async def _to_object_ref_gen(self) -> ObjectRefGenerator[Any]:
        return self._refs


class DeploymentHandle:
    """Sends each call to one of the replicas. An attribute is a handle for the method of that name."""

    def __init__(self, reference: _core.ActorReference, options: _options.Options | None = None) -> None:
        self._reference = reference
        self._options = options or {}
        name = self._options.get("method", "__call__")
        self._submit = ActorMethod(reference, name, _options.without(self._options, "method"))._submit

    def remote(self, /, *args: Any, **kwargs: Any) -> Any:
        """Returns a ref, which has `result()` and can be awaited, or with `stream=True` a generator."""
        started = self._submit(args, kwargs)
        return started if type(started) is DeploymentResponse else DeploymentResponseGenerator(started)

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("this is a deployment's handle: call its .remote(...)")

    def options(self, **options: Any) -> "DeploymentHandle":
        return DeploymentHandle(
            self._reference, self._options | _options.translated("a handle", options, OPTIONS)
        )

    def __getattr__(self, name: str) -> "DeploymentHandle":
        if name.startswith("_"):
            raise AttributeError(name)
        found = vars(self)[name] = self.options(method_name=name)
        return found

    def __reduce__(self) -> tuple[type["DeploymentHandle"], tuple[Any, ...]]:
        return DeploymentHandle, (self._reference, self._options)


def scale(handle: DeploymentHandle, **changes: Any) -> None:
    """Changes a live deployment, and returns without waiting for replicas to start or drain."""
    _core.scale(handle._reference, _options.translated("scale", changes, SCALING))


def reconfigure(handle: DeploymentHandle, user_config: Any) -> None:
    """Calls the class's `reconfigure` on one replica after another, and on each that starts later."""
    _core.reconfigure(handle._reference, user_config)


def handle_for(reference: _core.ActorReference) -> object:
    """For a handle that came from C++, or from a node of a DAG."""
    return DeploymentHandle(reference) if reference.is_deployment else ActorHandle(reference, "actor", None)
