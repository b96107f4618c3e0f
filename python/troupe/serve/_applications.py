"""Serving deployments and DAGs under a name."""

import inspect
import os
import socket
import sys
from collections.abc import Mapping
from typing import Any

from troupe import _core, _options, _workers
from troupe._code import Shipped
from troupe._options import Options, flag, real, text, whole
from troupe.dag import DAGNode
from troupe.dag._inputs import Selector
from troupe.dag._reach import Reach
from troupe.exceptions import InputError
from troupe.serve._deployments import Application, reconfigured
from troupe.serve._lookup import DEFAULT_NAME, get_app_handle

RAYS_PORT = 8000

HTTP: _options.Table = {
    "host": ("host", lambda host: "127.0.0.1" if host == "localhost" else text(host)),
    "port": ("port", whole),
    "request_timeout_s": ("timeout", real),
    "ssl_certfile": ("tls_certificate", os.fspath),
    "ssl_keyfile": ("tls_key", os.fspath),
    "token": ("token", text),
    "node": ("node", text),
    "every_node": ("every_node", flag),
    "max_body_bytes": ("max_body_bytes", whole),
    "location": ("every_node", lambda place: place == "EveryNode"),
    **_options.ignored("keep_alive_timeout_s", "num_cpus"),
    **_options.noticed("root_path", "give it to the FastAPI application", ""),
}
# As in Ray, a request may take any time, and be as large as the ingress can hold.
DEFAULTS = {"timeout": 1e6, "max_body_bytes": 1 << 30}
RUN: _options.Table = {
    **HTTP,
    "detached": ("detached", flag),
    "start_timeout_s": ("start_timeout", real),
    "logging_config": ("logging", dict),
    **_options.ignored("_local_testing_mode", "external_scaler_enabled"),
}
START: _options.Table = {
    "logging_config": ("logging", dict),
    **_options.ignored("detached", "controller_options", "tracing_config"),
    **_options.noticed("grpc_options", "applications are served over HTTP only"),
}


class Served:
    """What this program has served in one cluster."""

    def __init__(self) -> None:
        self.session = _core.session_id()
        self.defaults: Options = {}
        self.versions: dict[str, list[_core.Application]] = {}  # Keeps the previous version, for a rollback.


latest = Served()


def served() -> Served:
    global latest
    _core.require_cluster()
    if latest.session != _core.session_id():
        latest = Served()
    return latest


def start(
    proxy_location: str | None = None, http_options: Mapping[str, Any] | None = None, **others: Any
) -> None:
    """Sets where and how this program's later applications listen."""
    chosen = _options.translated("serve.start", others, START, ("http_options", "proxy_location"))
    given = {"location": proxy_location, **(http_options or {})}
    served().defaults = _options.translated("http_options", given, HTTP) | chosen


def request_route(prefix: str, path: str, target: Application) -> _core.Route:
    from troupe.serve._http import Handler

    code = target._bound.deployment.func_or_class
    function = inspect.getattr_static(code, "__call__") if isinstance(code, type) else code
    takes_request = (
        len(inspect.signature(function).parameters) > isinstance(code, type)
        if inspect.isfunction(function)
        else True
    )
    may_block = not _workers.is_async(function) and not _workers.is_generator(function)
    handler = Handler(
        (prefix.rstrip("/") + path).rstrip("/"), takes_request, _workers.is_async(code), may_block
    )
    answer = Shipped(handler, f"{target._label}.__call__", _core.Role.ON_INSTANCE)  # type: ignore[arg-type]
    request = _core.Node.inputs().item(0, "request")
    root = _core.Binding((request,), {}, "").method(target._node, answer.name, {}, answer.code())
    return _core.Route(path, root, 1, [], is_raw=True, streams=False, has_outputs=False)


def json_route(path: str, root: DAGNode) -> _core.Route:
    # Each route runs only what it reaches: the other calls on its actors belong to other routes.
    root._reach = Reach(root, adds_calls=False)
    inputs = root._reach.inputs
    selectors = inputs.selectors if inputs else []
    names = [str(each.key) for each in selectors]
    if selectors == [Selector()]:
        names = []
    elif inputs and not (inputs.are_indices or all(isinstance(each.key, str) for each in selectors)):
        raise InputError("a served DAG takes its input whole, or all by position, or all by name")
    return _core.Route(
        path,
        root._node,
        len(selectors),
        names,
        is_raw=False,
        streams=root._streams,
        has_outputs=root._has_outputs,
    )


def can_take_rays_port(chosen: Options, paths: set[str]) -> bool:
    """It is free, or other applications are there under other routes."""
    host, others = chosen.get("host", "127.0.0.1"), _core.list_applications()
    place = {
        "host": host,
        "port": RAYS_PORT,
        "node": chosen.get("node", ""),
        "every_node": chosen.get("every_node", False),
    }
    there = [each for each in others if each["listening"] == place]
    taken = {route["path"].rstrip("/") for each in there for route in each["routes"]}
    return not taken & paths if there else is_free(host, RAYS_PORT)


def is_free(host: str, port: int) -> bool:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError:
        return False
    return True


class DAGHandle:
    """Runs a served DAG from Python."""

    def __init__(self, root: DAGNode) -> None:
        self.remote = root.execute


def run(
    target: DAGNode | Mapping[str, DAGNode],
    blocking: bool = False,
    name: str = DEFAULT_NAME,
    route_prefix: str | None = "/",
    **options: Any,
) -> Any:
    """Serves a bound deployment or a DAG, or a dict of them by path, and returns the handle of the last.

    It returns once requests are taken. Serving under a name that is in use updates that application.
    """
    chosen: dict[str, Any] = served().defaults | _options.translated(
        "serve.run", options, RUN, ("blocking", "name", "route_prefix")
    )
    chosen = {"name": name, "route": route_prefix or "/", "detached": _core.has_head(), **DEFAULTS, **chosen}
    if route_prefix is None:
        # An application always listens, so it gets a token that nobody knows.
        chosen |= {"token": os.urandom(32).hex(), "port": 0}
    targets = target if isinstance(target, Mapping) else {"/": target}
    takes_rays_port = "port" not in chosen and all(each["name"] != name for each in _core.list_applications())
    if takes_rays_port and can_take_rays_port(
        chosen, {(chosen["route"].rstrip("/") + path).rstrip("/") for path in targets}
    ):
        chosen["port"] = RAYS_PORT
    logging = chosen.pop("logging", None)

    routes = []
    root = None
    for path, node in targets.items():
        if not isinstance(node, DAGNode):
            raise TypeError(
                f"serve.run takes what bind returns, such as Model.bind(), not a {type(node).__name__}"
            )
        node = reconfigured(node, {}, {"logging_config": logging}) if logging else node
        root = node._as_argument(is_for_constructor=True)
        routes.append(
            request_route(chosen["route"], path, root)
            if isinstance(root, Application)
            else json_route(path, root)
        )
    application = _core.serve(routes, chosen)
    served().versions[name] = [*served().versions.get(name, [])[-1:], application]
    if takes_rays_port and "port" not in chosen:
        print(
            f"troupe: port {RAYS_PORT} or its route there is taken, so '{name}' is at {url(name)}",
            file=sys.stderr,
        )
    if blocking:
        application.wait()
        return None
    assert root is not None
    return get_app_handle(name) if isinstance(root, Application) else DAGHandle(root)


def url(name: str = DEFAULT_NAME) -> str:
    """Where an application that this program has served listens, with its first route."""
    if name not in served().versions:
        raise InputError(f"this program serves no application named {name!r}")
    return served().versions[name][-1].urls()[0]


def rollback(name: str = DEFAULT_NAME) -> int:
    """Goes back to the version before the last update or rollback, and returns its number."""
    return _core.rollback(name)


def delete(name: str, _blocking: bool = True) -> None:
    """Stops listening, and returns once the requests under way have been answered."""
    _core.undeploy(name)
    served().versions.pop(name, None)


def shutdown() -> None:
    """Deletes the applications that this program has served."""
    if latest.session == _core.session_id():
        for name in list(latest.versions):
            try:
                delete(name)
            except InputError:  # Another program has deleted it.
                del latest.versions[name]
