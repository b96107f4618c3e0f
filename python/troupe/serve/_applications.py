"""Serving deployments and DAGs under a name."""

import functools
import os
import socket
import sys
from collections.abc import Mapping
from typing import Any

from troupe import _core, _options
from troupe._code import Shipped
from troupe._options import Options, flag, real, text, whole
from troupe.dag import DAGNode
from troupe.dag._inputs import Selector
from troupe.dag._reach import Reach
from troupe.exceptions import InputError
from troupe.serve import _http
from troupe.serve._deployments import Application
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
}
RUN: _options.Table = {**HTTP, "detached": ("detached", flag), "start_timeout_s": ("start_timeout", real)}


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


def start(*, http_options: Mapping[str, Any] | None = None, **others: Any) -> None:
    """Sets where and how this program's later applications listen."""
    _options.refuse("serve.start", others)
    served().defaults = _options.translated("http_options", http_options or {}, HTTP)


def request_route(path: str, target: Application) -> _core.Route:
    traits = target._methods.get("__call__", {})
    streams = traits.get("returns") == "streaming"
    function = functools.partial(
        _http.stream if streams else _http.answer, takes_request=target._takes_request
    )
    answer = Shipped(function, f"{target._label}.__call__", _core.Role.ON_INSTANCE)
    request = _core.Node.inputs().item(0, "request")
    root = _core.Binding((request,), {}, "").method(target._node, answer.name, {}, answer.code())
    return _core.Route(path, root, 1, [], is_raw=True, streams=streams, has_outputs=False)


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


def exists(name: str) -> bool:
    try:
        _core.find_deployment(name, "")
    except InputError:
        return name in served().versions
    return True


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
    chosen = served().defaults | _options.translated(
        "serve.run", options, RUN, ("blocking", "name", "route_prefix")
    )
    chosen = {"name": name, "route": route_prefix or "/", "detached": _core.has_head()} | chosen
    if route_prefix is None:
        # An application always listens, so it gets a token that nobody knows.
        chosen |= {"token": os.urandom(32).hex(), "port": 0}
    takes_rays_port = "port" not in chosen and not exists(name)
    if takes_rays_port and is_free(str(chosen.get("host", "127.0.0.1")), RAYS_PORT):
        chosen["port"] = RAYS_PORT

    routes = []
    root = None
    for path, node in target.items() if isinstance(target, Mapping) else [("/", target)]:
        if not isinstance(node, DAGNode):
            raise TypeError(
                f"serve.run takes what bind returns, such as Model.bind(), not a {type(node).__name__}"
            )
        root = node._as_argument(is_for_constructor=True)
        routes.append(request_route(path, root) if isinstance(root, Application) else json_route(path, root))
    application = _core.serve(routes, chosen)
    served().versions[name] = [*served().versions.get(name, [])[-1:], application]
    if takes_rays_port and "port" not in chosen:
        print(f"troupe: port {RAYS_PORT} is taken, so '{name}' is at {url(name)}", file=sys.stderr)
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


def delete(name: str) -> None:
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
