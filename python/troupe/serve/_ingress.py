"""`serve.ingress`: a class whose replicas run an ASGI application, such as FastAPI's."""

import asyncio
import contextlib
import inspect
import threading
import typing
from collections.abc import Callable, Iterator
from types import MethodType
from typing import Any

from troupe.exceptions import InputError

LOCKS: dict[type, Callable[[], Any]] = {
    type(threading.Lock()): threading.Lock,
    type(threading.RLock()): threading.RLock,
}


class FreshLock:
    def __init__(self, is_reentrant: bool) -> None:
        self.is_reentrant = is_reentrant

    def __reduce__(self) -> tuple[Any, ...]:
        return new_lock, (self.is_reentrant,)


def new_lock(is_reentrant: bool) -> Any:
    return threading.RLock() if is_reentrant else threading.Lock()


def fill(item: object, state: dict[str, Any]) -> None:
    vars(item).update(state)


def reduction_of(item: Any) -> Any:
    """For the parts of an application that pickle cannot handle: those with a lock, and its `state`."""
    state = getattr(item, "__dict__", {})
    if type(item).__name__ != "State" and not any(type(each) in LOCKS for each in state.values()):
        return NotImplemented
    fresh = {
        name: FreshLock(LOCKS[type(each)] is threading.RLock)
        for name, each in state.items()
        if type(each) in LOCKS
    }
    return object.__new__, (type(item),), state | fresh, None, None, fill


def routes_in(app: Any) -> Iterator[tuple[list[Any], Any]]:
    """Each route with an endpoint, and the list that it is in."""
    routes = getattr(app, "routes", [])
    for route in list(routes):
        if inspect.isfunction(getattr(route, "endpoint", None)):
            yield routes, route
        else:
            yield from routes_in(getattr(route, "original_router", route))


def class_of(endpoint: Callable[..., Any]) -> str | None:
    """The qualified name of the class in whose body it was defined."""
    outer = endpoint.__qualname__.rpartition(".")[0]
    is_method = (
        outer
        and not outer.endswith("<locals>")
        and list(inspect.signature(endpoint).parameters)[:1] == ["self"]
    )
    return outer if is_method else None


def bind_routes(app: Any, instance: object, own: set[str]) -> None:
    """Makes the routes of methods anew, so that `self` is no parameter of theirs."""
    for routes, route in routes_in(app):
        if class_of(route.endpoint) is None:
            continue
        place = next(index for index, each in enumerate(routes) if each is route)
        if class_of(route.endpoint) not in own:  # It belongs to another deployment of this application.
            del routes[place]
            continue
        names = inspect.signature(type(route)).parameters
        given = {name: getattr(route, name) for name in names if hasattr(route, name)}
        routes[place] = type(route)(**given | {"endpoint": MethodType(route.endpoint, instance)})


class Lifespan:
    def __init__(self, app: Any) -> None:
        self.state: dict[str, Any] = {}
        self.asked: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self.told: asyncio.Queue[dict[str, Any]] = asyncio.Queue()
        self.task = asyncio.create_task(self.run(app))

    async def run(self, app: Any) -> None:
        # An application that raises without a word has no lifespan.
        with contextlib.suppress(Exception):
            scope = {
                "type": "lifespan",
                "asgi": {"version": "3.0", "spec_version": "2.0"},
                "state": self.state,
            }
            await app(scope, self.asked.get, self.told.put)
        self.told.put_nowait({"type": "ended"})

    async def go_through(self, step: str) -> None:
        if self.task.done():
            return
        self.asked.put_nowait({"type": f"lifespan.{step}"})
        if (told := await self.told.get())["type"].endswith("failed"):
            raise RuntimeError(f"the application's {step} failed: {told.get('message', '')}")


class Ingress:
    """The base that `ingress` adds. An instance is an ASGI application."""

    _troupe_apps: list[Any]
    _troupe_classes: set[str]
    """The qualified names of its classes, which pickling does not keep."""
    app: Any

    async def _troupe_start(self) -> None:
        (app,) = self._troupe_apps
        if app is None:
            app = self.__serve_build_asgi_app__()  # type: ignore[attr-defined]
        elif inspect.isfunction(app) and not inspect.signature(app).parameters:
            app = app()
        self._troupe_app = await app if inspect.isawaitable(app) else app
        vars(self).setdefault("app", self._troupe_app)
        bind_routes(self._troupe_app, self, self._troupe_classes)
        self._troupe_lifespan = Lifespan(self._troupe_app)
        await self._troupe_lifespan.go_through("startup")

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        scope["state"] = self._troupe_lifespan.state.copy()
        await self._troupe_app(scope, receive, send)


class Bare:
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        pass


def ingress(app: Any = None) -> Callable[..., Any]:
    """Has a class's replicas answer with an ASGI application, or with the one that a function returns.

    FastAPI's decorators may be on the class's methods.
    """

    def decorate(kind: type = Bare) -> type:
        if not isinstance(kind, type):
            raise InputError("serve.ingress takes a class, and goes below serve.deployment")
        if "__call__" in dir(kind) and not issubclass(kind, Ingress):
            raise InputError(
                f"{kind.__name__} has a __call__, but with serve.ingress its application answers"
            )
        for _, route in routes_in(app):
            # A worker gets only the globals that a function's body uses.
            with contextlib.suppress(NameError):
                route.endpoint.__annotations__ = typing.get_type_hints(route.endpoint, include_extras=True)
        about = {"__module__": kind.__module__, "__qualname__": kind.__qualname__, "__doc__": kind.__doc__}
        bases = (kind,) if issubclass(kind, Ingress) else (kind, Ingress)
        return type(kind)(
            kind.__name__,
            bases,
            about | {"_troupe_apps": [app], "_troupe_classes": {base.__qualname__ for base in kind.__mro__}},
        )

    return decorate
