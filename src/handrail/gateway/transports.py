"""The streams of messages to and from a server, as the SDK's client takes them."""

import asyncio
import json
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, Self

import anyio
import httpx2
from anyio.abc import ObjectSendStream
from mcp import types
from mcp.client.sse import sse_client
from mcp.client.streamable_http import streamable_http_client
from mcp.shared.message import SessionMessage

from handrail.gateway.child import Child
from handrail.gateway.pipes import LineWriter, lines_of
from handrail.gateway.settings import ServerSettings

logger = logging.getLogger("handrail.gateway")
LOOPBACK = ("127.0.0.1", "localhost", "::1")
_CONNECT_SECONDS = 30.0


class MessageWriter:
    """The SDK's write stream, straight onto a pipe. `on_sent` is given each message that the other end took."""

    def __init__(self, pipe: LineWriter, on_sent: Callable[[Any], object] = lambda message: None) -> None:
        self._pipe, self._on_sent = pipe, on_sent

    async def send(self, item: SessionMessage, /) -> None:
        line = item.message.model_dump_json(by_alias=True, exclude_unset=True).encode()
        if not await self._pipe.write(line):
            raise anyio.BrokenResourceError
        self._on_sent(item.message)

    async def aclose(self) -> None:
        self._pipe.stop()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


@asynccontextmanager
async def to_child(child: Child, on_end: Callable[[], object]) -> AsyncIterator[Any]:
    """`on_end` is called when the server has gone. Leaving the context stops it."""
    incoming, messages = anyio.create_memory_object_stream[SessionMessage | Exception]()
    pipe = LineWriter(child.input)
    reading = asyncio.create_task(_read_messages(child, incoming))
    # Its own children may keep its output open after it has died.
    dying = asyncio.create_task(child.ended(every=0.5))
    relaying = asyncio.create_task(child.relay_errors())
    for task in (reading, dying):
        task.add_done_callback(lambda task: task.cancelled() or on_end())
    try:
        yield messages, MessageWriter(pipe)
    finally:
        pipe.stop()
        reading.cancel()
        dying.cancel()
        with anyio.CancelScope(shield=True):
            await child.stop()
            await asyncio.wait([relaying], timeout=0.2)
            relaying.cancel()
            await asyncio.wait([reading, relaying])
        child.close()


async def _read_messages(child: Child, incoming: ObjectSendStream[SessionMessage | Exception]) -> None:
    with suppress(anyio.BrokenResourceError):  # the client has closed
        async with incoming:
            async for line in lines_of(child.output):
                try:
                    message = _parsed(line)
                except (ValueError, RecursionError):
                    logger.warning("A server wrote a line of %d bytes that is no MCP message.", len(line))
                else:
                    await incoming.send(SessionMessage(message))


def _parsed(line: bytes) -> types.JSONRPCMessage:
    try:
        return types.jsonrpc_message_adapter.validate_json(line, by_name=False)
    except ValueError:
        # JavaScript cuts text between the halves of an emoji. Dropping such an answer would leave its call hanging.
        message = json.loads(line.decode(errors="replace"))
        mended = json.dumps(message, ensure_ascii=False).encode(errors="replace")
        return types.jsonrpc_message_adapter.validate_json(mended, by_name=False)


@asynccontextmanager
async def to_url(settings: ServerSettings) -> AsyncIterator[Any]:
    def http_client(**_: object) -> httpx2.AsyncClient:
        return httpx2.AsyncClient(
            headers=dict(settings.headers),
            timeout=httpx2.Timeout(_CONNECT_SECONDS, read=None),  # each request has a time limit of its own
            limits=httpx2.Limits(max_connections=None),
            max_redirects=0,
            trust_env=httpx2.URL(settings.url).host not in LOOPBACK,
        )

    if settings.uses_sse:
        factory: Any = http_client
        async with sse_client(settings.url, httpx_client_factory=factory) as streams:
            yield streams
    else:
        async with http_client() as http, streamable_http_client(settings.url, http_client=http) as streams:
            yield streams
