"""Finding deployments by name."""

import contextlib
from collections.abc import Iterator
from typing import Any

from troupe import _core, _options
from troupe.exceptions import InputError
from troupe.serve.handle import OPTIONS, DeploymentHandle

DEFAULT_NAME = "default"

is_constructing = False


@contextlib.contextmanager
def constructing() -> Iterator[None]:
    global is_constructing
    is_constructing = True
    try:
        yield
    finally:
        is_constructing = False


class UnknownNameError(InputError, LookupError):
    """A plain `InputError` from a replica would be blamed on the HTTP client, and not be logged."""


def find(application: str, deployment: str) -> _core.ActorReference:
    try:
        return _core.find_deployment(application, deployment)
    except InputError as refusal:
        raise UnknownNameError(*refusal.args) from None


class LateHandle(DeploymentHandle):
    """Finds its deployment at its first use, since an application has none by name until all have started."""

    def __init__(self, application: str, deployment: str, options: _options.Options) -> None:
        self._names = application, deployment
        self._options = options

    def options(self, **options: Any) -> DeploymentHandle:
        return LateHandle(*self._names, self._options | _options.translated("a handle", options, OPTIONS))

    def __getattr__(self, name: str) -> Any:
        if name in ("_reference", "_submit"):
            super().__init__(find(*self._names), self._options)
            return vars(self)[name]
        return super().__getattr__(name)


def get_app_handle(name: str) -> DeploymentHandle:
    """The handle of the deployment that was given to `run`. It follows updates."""
    return DeploymentHandle(find(name, ""))


def get_deployment_handle(
    deployment_name: str, app_name: str | None = None, _check_exists: bool = True
) -> DeploymentHandle:
    """The handle of any deployment of an application, in Python or C++. It follows updates.

    Without `app_name`, a replica looks in its own application, and any other caller in `default`.
    """
    own = _core.this_application()
    application = app_name or own or DEFAULT_NAME
    if not _check_exists or (is_constructing and application == own):
        return LateHandle(application, deployment_name, {})
    return DeploymentHandle(find(application, deployment_name))
