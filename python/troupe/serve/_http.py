"""A replica's side of HTTP: its `__call__` gets a request, and what that returns becomes a response."""

import dataclasses
import json
from collections.abc import Awaitable, Iterator, Mapping
from types import CoroutineType
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode, urlunsplit

from troupe.exceptions import InputError


class Headers(Mapping[str, str]):
    """Names match in any case."""

    def __init__(self, lowered: dict[str, str]) -> None:
        self._lowered = lowered

    def __getitem__(self, name: str) -> str:
        return self._lowered[name.lower()]

    def __iter__(self) -> Iterator[str]:
        return iter(self._lowered)

    def __len__(self) -> int:
        return len(self._lowered)


class Url(NamedTuple):
    netloc: str
    path: str
    query: str

    def __str__(self) -> str:
        """Without a scheme, which a replica is not told."""
        return urlunsplit(("", self.netloc, quote(self.path), self.query, ""))


class Request:
    """The common part of Starlette's class of that name."""

    def __init__(self, fields: dict[str, Any]) -> None:
        self._fields = fields
        self.method: str = fields["method"]
        self.query_params: dict[str, str] = fields["query"]

    @property
    def headers(self) -> Headers:
        return Headers(self._fields["headers"])

    @property
    def url(self) -> "Url":
        return Url(self.headers.get("host", ""), self._fields["path"], urlencode(self.query_params))

    @property
    def content(self) -> bytes:
        """The body, for a method that is not `async`."""
        return str(self._fields["body"]).encode(errors="surrogateescape")

    async def body(self) -> bytes:
        return self.content

    async def json(self) -> Any:
        try:
            return json.loads(self.content)
        except (ValueError, RecursionError) as cause:
            raise InputError(f"the body is not JSON: {cause}") from None


class Response:
    """A reply with a status and headers of its own. Starlette's plain responses work too."""

    def __init__(
        self,
        content: str | bytes = b"",
        status_code: int = 200,
        headers: Mapping[str, str] | None = None,
        media_type: str | None = None,
    ) -> None:
        self.body = content
        self.status_code = status_code
        self.headers = dict(headers or {}) | ({"Content-Type": media_type} if media_type else {})


def plain(item: Any) -> Any:
    if hasattr(item, "tolist"):
        return item.tolist()
    if dataclasses.is_dataclass(item) and not isinstance(item, type):
        return dataclasses.asdict(item)
    if hasattr(item, "model_dump"):
        return item.model_dump(mode="json")
    if isinstance(item, set | frozenset):
        return list(item)
    raise TypeError(f"a {type(item).__name__} cannot be sent as JSON")


def response_for(result: Any) -> dict[str, Any]:
    if isinstance(result, str):
        return {"body": result}
    if isinstance(result, bytes):
        return {"body": result, "headers": {"Content-Type": "application/octet-stream"}}
    if hasattr(result, "status_code"):
        if not hasattr(result, "body"):
            raise TypeError(
                f"troupe cannot send a {type(result).__name__}: to stream, make __call__ a generator"
            )
        return {"status": int(result.status_code), "body": result.body, "headers": dict(result.headers)}
    body = json.dumps(result, default=plain, separators=(",", ":"), allow_nan=False)
    return {"body": body, "headers": {"Content-Type": "application/json"}}


async def response_after(result: Awaitable[Any]) -> dict[str, Any]:
    return response_for(await result)


def answer(replica: Any, request: dict[str, Any], takes_request: bool) -> Any:
    if not callable(replica):
        return response_for(Response("this deployment has no __call__ to answer requests", 404))
    result = stream(replica, request, takes_request)
    return response_after(result) if type(result) is CoroutineType else response_for(result)


def stream(replica: Any, request: dict[str, Any], takes_request: bool) -> Any:
    return replica(Request(request)) if takes_request else replica()
