"""A replica's side of HTTP: an ASGI application, or a handler from Starlette's requests to any result."""

import dataclasses
import datetime
import decimal
import enum
import functools
import json
import os
import traceback
import uuid
from collections.abc import AsyncIterator, Iterator, Mapping
from types import AsyncGeneratorType, CoroutineType, GeneratorType
from typing import Any, NamedTuple

import starlette.requests
from starlette.concurrency import iterate_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse, Response, StreamingResponse

from troupe import _context
from troupe._futures import in_thread
from troupe.exceptions import InputError
from troupe.serve._exchanges import Exchange, Fields, WebSocket, Whole, scope_of, serve
from troupe.serve._ingress import Ingress

TEXT = [(b"content-type", b"text/plain; charset=utf-8")]
BYTES = [(b"content-type", b"application/octet-stream")]
JSON = [(b"content-type", b"application/json")]


class Request(starlette.requests.Request):
    """Starlette's request. It can be passed on to another deployment."""

    def __init__(self, fields: Fields, root_path: str = "") -> None:
        self._exchange = Exchange(fields)
        super().__init__(scope_of(fields, root_path), self._exchange.receive)
        self._body = fields[9]

    @property
    def content(self) -> bytes:
        """The body, for a method that is not `async`."""
        return self._body

    async def json(self) -> Any:
        try:
            return await super().json()
        except (ValueError, RecursionError) as cause:
            raise InputError(f"the body is not JSON: {cause}") from None

    def __reduce__(self) -> tuple[Any, ...]:
        return Request, (self._exchange.fields, self.scope["root_path"])


def plain(item: Any) -> Any:
    """What JSON has no type for, as FastAPI would write it."""
    if hasattr(item, "tolist"):
        return item.tolist()
    if hasattr(item, "model_dump"):
        return item.model_dump(mode="json", by_alias=True)
    if dataclasses.is_dataclass(item) and not isinstance(item, type):
        return dataclasses.asdict(item)
    match item:
        case datetime.date() | datetime.time():
            return item.isoformat()
        case datetime.timedelta():
            return item.total_seconds()
        case decimal.Decimal():
            return int(item) if item == item.to_integral_value() else float(item)
        case enum.Enum():
            return item.value
        case bytes():
            return item.decode()
        case uuid.UUID() | os.PathLike():
            return str(item)
        case Mapping():
            return dict(item)
        case set() | frozenset() | Iterator():
            return list(item)
    raise TypeError(f"a {type(item).__name__} cannot be sent as JSON")


as_json = json.JSONEncoder(default=plain, separators=(",", ":")).encode


async def events_of(items: Any) -> Response:
    """The first item comes before the head, so that a failure there still sets the status."""
    source = items if type(items) is AsyncGeneratorType else iterate_in_threadpool(items)
    first = [await anext(source, source)]

    async def events() -> AsyncIterator[str]:
        try:
            if first[0] is not source:
                yield f"data: {as_json(first.pop())}\n\n"
                async for item in source:
                    yield f"data: {as_json(item)}\n\n"
        except Exception as raised:
            traceback.print_exc()
            told = str(raised) if isinstance(raised, InputError) else "internal error"
            yield f"event: error\ndata: {as_json({'error': told})}\n\n"

    return StreamingResponse(events(), headers={"cache-control": "no-cache"}, media_type="text/event-stream")


def whole_of(result: Any) -> Whole | None:
    """None for a response that has to run."""
    if isinstance(result, str):
        return 200, TEXT, result.encode()
    if isinstance(result, Response):
        is_plain = type(result).__call__ is Response.__call__ and result.background is None
        return (int(result.status_code), result.raw_headers, bytes(result.body)) if is_plain else None
    if isinstance(result, bytes):
        return 200, BYTES, result
    if result is None:
        return 200, TEXT, b""
    return (
        None if type(result) in (GeneratorType, AsyncGeneratorType) else (200, JSON, as_json(result).encode())
    )


def refusal_of(raised: HTTPException) -> Response:
    return JSONResponse({"detail": raised.detail}, raised.status_code, raised.headers)


class Handler(NamedTuple):
    """What the ingress calls on a replica."""

    root_path: str
    takes_request: bool
    is_async: bool
    """The replica runs on the event loop."""
    may_block: bool

    def __call__(self, replica: Any, fields: Fields) -> Any:
        for name, text in fields[7]:
            if name == b"serve_multiplexed_model_id":
                return _context.call_within({"model": text.decode("latin-1")}, self.answer, replica, fields)
        return self.answer(replica, fields)

    def answer(self, replica: Any, fields: Fields) -> Any:
        if isinstance(replica, Ingress):
            scope = scope_of(fields, self.root_path)
            if not fields[2].startswith("ws"):
                return serve(Exchange(fields), replica, scope)
            socket = WebSocket(fields)
            return serve(socket, replica, socket.upgraded(scope))
        if not callable(replica):
            return 404, TEXT, b"this deployment has no __call__ to answer requests"
        given = (Request(fields, self.root_path),) if self.takes_request else ()
        try:
            is_blocking = self.is_async and self.may_block
            result = in_thread(functools.partial(replica, *given)) if is_blocking else replica(*given)
        except HTTPException as raised:
            result = refusal_of(raised)
        if self.is_async:
            return self.respond(result, fields)
        if whole := whole_of(result):
            return whole
        from troupe import _event_loop  # Importing it starts the loop.

        return _event_loop.run(self.respond, [result, fields], None)

    async def respond(self, result: Any, fields: Fields) -> Whole | None:
        try:
            while type(result) is CoroutineType:
                result = await result
            if type(result) in (GeneratorType, AsyncGeneratorType):
                result = await events_of(result)
        except HTTPException as raised:
            result = refusal_of(raised)
        return whole_of(result) or await serve(Exchange(fields), result, scope_of(fields, self.root_path))
