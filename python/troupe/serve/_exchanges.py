"""A replica as an ASGI server. `actors/messages/exchanges.hpp` has its protocol with the ingress."""

import asyncio
import functools
import traceback
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Any

from troupe import _core
from troupe._futures import current_reply

Message = dict[str, Any]
App = Callable[..., Awaitable[Any]]
Fields = tuple[int, int, str, bool, str, str, bytes, list[tuple[bytes, bytes]], list[Any], bytes]
Whole = tuple[int, Any, bytes]
"""A status, headers and a body."""

HEAD, BODY, TEXT, BINARY, CLOSE, CREDIT = range(6)
PART_BYTES_MAX = _core.ExchangePort.part_bytes_max
WINDOW_BYTES = _core.ExchangePort.window_bytes
EMPTY_WEIGHT = _core.ExchangePort.empty_weight
BACKGROUND_BYTES_MAX = 256 << 20
TASK_BYTES = 64 << 10
ABNORMAL_CLOSURE = 1006
# With this version, an application learns from `send` that its client has gone.
VERSIONS = {"version": "3.0", "spec_version": "2.4"}

in_parts: dict[tuple[int, int], "Exchange"] = {}
after_response: dict[Any, int] = {}
"""The tasks that have answered and still run background work, each with the bytes that it counts as."""
background_bytes = 0


@functools.cache
def port() -> _core.ExchangePort:
    made = _core.ExchangePort(False)
    asyncio.get_running_loop().add_reader(made.fileno(), take_parts)
    return made


def take_parts() -> None:
    for ingress, part in port().take():
        if part is None:
            for (own, _), exchange in in_parts.items():
                if own == ingress:
                    exchange.on_part({"kind": CLOSE, "number": ABNORMAL_CLOSURE, "bytes": b""})
        elif exchange_found := in_parts.get((ingress, part["exchange"])):
            exchange_found.on_part(part)


def scope_of(fields: Fields, root_path: str) -> Message:
    _, _, scheme, is_old, method, path, target, headers, (client, server), _ = fields
    raw_path, _, query = target.partition(b"?")
    return {
        "type": "http",
        "asgi": VERSIONS,
        "http_version": "1.0" if is_old else "1.1",
        "scheme": scheme,
        "method": method,
        "path": path,
        "raw_path": raw_path,
        "query_string": query,
        "root_path": root_path,
        "headers": headers,
        "client": client,
        "server": server,
    }


class Exchange:
    """One request. What only streams need is made when they begin."""

    start: Message | None = None
    has_given_body = has_sent_head = is_complete = is_closed = False
    uncredited = 0
    changed: "asyncio.Event | None" = None

    def __init__(self, fields: Fields) -> None:
        self.fields = fields

    async def run(self, app: App, scope: Message, finish: Callable[[Whole | None], object]) -> None:
        """Calls `finish` as soon as the response is complete. The application may go on after that."""
        global background_bytes
        while background_bytes > BACKGROUND_BYTES_MAX:
            await asyncio.wait(after_response, return_when=asyncio.FIRST_COMPLETED)
        self.finish, self.task = finish, asyncio.current_task()
        try:
            await app(scope, self.receive, self.send)
            await self.on_return()
        except Exception:
            if not self.is_complete:
                await self.until_credited()
                raise
            traceback.print_exc()
        finally:
            if self.has_sent_head:
                del in_parts[self.fields[0], self.fields[1]]
            background_bytes -= after_response.pop(self.task, 0)
            del self.finish, self.task

    async def on_return(self) -> None:
        if not self.is_complete:
            await self.until_credited()

    async def receive(self) -> Message:
        if not self.has_given_body:
            self.has_given_body = True
            return {"type": "http.request", "body": self.fields[9], "more_body": False}
        # If the client goes first, the call is cancelled.
        await self.until(lambda: self.is_complete or self.is_closed)
        return {"type": "http.disconnect"}

    async def send(self, message: Message) -> None:
        kind = message["type"]
        if kind.endswith("http.response.start") and not self.start:
            self.start = message
            return
        if not kind.endswith("http.response.body") or not self.start or self.is_complete:
            raise RuntimeError(f"an application cannot send {kind!r} at this point of its response")
        body, has_more = bytes(message.get("body", b"")), message.get("more_body", False)
        if not self.has_sent_head:
            status, headers = int(self.start["status"]), list(self.start.get("headers", ()))
            if not has_more:
                self.complete((status, headers, body))
                return
            self.send_head(status, headers)
        await self.send_in_parts(BODY, body, has_more)
        if not has_more:
            await self.until_credited()
            self.complete(None)

    def complete(self, whole: Whole | None) -> None:
        global background_bytes
        self.is_complete = True
        self.finish(whole)
        after_response[self.task] = weight = TASK_BYTES + len(self.fields[9])
        background_bytes += weight
        if self.changed:
            self.changed.set()

    def send_head(self, status: int, headers: list[Any]) -> None:
        self.has_sent_head = True
        in_parts[self.fields[0], self.fields[1]] = self
        self.send_part(HEAD, b"", number=status, headers=headers)

    def send_part(self, kind: int, data: bytes, **others: Any) -> None:
        self.uncredited += 0 if kind == CREDIT else len(data) + EMPTY_WEIGHT
        port().send(self.fields[0], {"exchange": self.fields[1], "kind": kind, "bytes": data, **others})

    async def send_in_parts(self, kind: int, data: bytes, has_more: bool) -> None:
        for first in range(0, len(data) or 1, PART_BYTES_MAX):
            await self.until(lambda: self.uncredited < WINDOW_BYTES or self.is_closed)
            if self.is_closed:
                raise ConnectionResetError("the client has gone")
            last = first + PART_BYTES_MAX
            self.send_part(kind, data[first:last], has_more=has_more or last < len(data))

    def on_part(self, part: Message) -> None:
        self.uncredited -= part["number"] if part["kind"] == CREDIT else 0
        self.is_closed |= part["kind"] == CLOSE
        if self.changed:
            self.changed.set()

    async def until(self, holds: Callable[[], object]) -> None:
        while not holds():
            self.changed = self.changed or asyncio.Event()
            self.changed.clear()
            await self.changed.wait()

    async def until_credited(self) -> None:
        await self.until(lambda: self.uncredited == 0 or self.is_closed)


class WebSocket(Exchange):
    def __init__(self, fields: Fields) -> None:
        super().__init__(fields)
        self.arrived: deque[Message] = deque()
        self.pieces: list[bytes] = []
        self.sending = asyncio.Lock()  # The parts of two messages must not mix.

    def upgraded(self, scope: Message) -> Message:
        offered = b",".join(text for name, text in scope["headers"] if name == b"sec-websocket-protocol")
        del scope["method"]
        return scope | {
            "type": "websocket",
            "subprotocols": [each.strip() for each in offered.decode("latin-1").split(",") if each],
            "extensions": {"websocket.http.response": {}},
        }

    def on_part(self, part: Message) -> None:
        if part["kind"] != CREDIT:
            self.arrived.append(part)
        super().on_part(part)

    async def on_return(self) -> None:
        if not self.has_sent_head and not self.is_complete:
            self.complete((403, [], b""))
        await super().on_return()

    async def receive(self) -> Message:
        if not self.has_given_body:
            self.has_given_body = True
            return {"type": "websocket.connect"}
        while True:
            await self.until(lambda: self.arrived or self.is_complete)
            if not self.arrived:
                return {"type": "websocket.disconnect", "code": ABNORMAL_CLOSURE}
            if (part := self.arrived[0])["kind"] == CLOSE:
                reason = part["bytes"].decode(errors="replace")
                return {"type": "websocket.disconnect", "code": part["number"], "reason": reason}
            self.pieces.append(self.arrived.popleft()["bytes"])
            self.send_part(CREDIT, b"", number=len(part["bytes"]) + EMPTY_WEIGHT)
            if not part["has_more"]:
                data, self.pieces = b"".join(self.pieces), []
                content = {"text": data.decode()} if part["kind"] == TEXT else {"bytes": data}
                return {"type": "websocket.receive", **content}

    async def send(self, message: Message) -> None:
        kind, is_open = message["type"], self.has_sent_head and not self.start
        if kind == "websocket.accept" and not self.has_sent_head:
            chosen = message.get("subprotocol")
            protocol = [(b"sec-websocket-protocol", chosen.encode())] if chosen else []
            self.send_head(101, [*protocol, *(message.get("headers") or ())])
        elif kind == "websocket.send" and is_open:
            text = message.get("text")
            form, data = (BINARY, bytes(message["bytes"])) if text is None else (TEXT, text.encode())
            await self.sending.acquire()
            sent = self.send_and_release(form, data)
            # The next message would go on where a cancelled one stopped.
            await (asyncio.shield(sent) if len(data) > PART_BYTES_MAX else sent)
        elif kind == "websocket.close" and is_open:
            async with self.sending:
                if not self.is_closed:
                    self.send_part(
                        CLOSE, (message.get("reason") or "").encode(), number=message.get("code", 1000)
                    )
        elif kind == "websocket.close":
            self.complete((403, [], b""))
        else:
            await super().send(message)

    async def send_and_release(self, form: int, data: bytes) -> None:
        try:
            await self.send_in_parts(form, data, False)
        finally:
            self.sending.release()


async def serve(exchange: Exchange, app: App, scope: Message) -> Whole | None:
    """Returns the result of the call, unless it has replied with that already."""
    if reply := current_reply.get():
        await exchange.run(app, scope, reply.finish)
        return None
    # A thread waits for the result, and should not wait for what follows it.
    result: asyncio.Future[Whole | None] = asyncio.get_running_loop().create_future()
    task = asyncio.create_task(exchange.run(app, scope, result.set_result))
    try:
        await asyncio.wait(list[asyncio.Future[Any]]([result, task]), return_when=asyncio.FIRST_COMPLETED)
    except asyncio.CancelledError:
        task.cancel()
        raise
    return result.result() if result.done() else task.result()


async def finish_background_work() -> None:
    if pending := [each for each in after_response if not each.done()]:
        await asyncio.wait(pending)
