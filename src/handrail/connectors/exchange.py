"""One HTTP request and its reply, bounded in time and size. Nothing here retries or follows a redirect."""

import asyncio
import ssl
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import httpx

from handrail.concurrency.pace import Blocking, finish
from handrail.connectors.address import is_loopback

_LARGEST_REPLY = 10_000_000
_BOUNDED_ENCODINGS = ("identity", "gzip", "deflate")  # others, or two stacked, can swell without limit


class NoReply(Exception):
    def __init__(self, cause: str, sent: bool) -> None:
        super().__init__(cause)
        self.sent = sent
        """Whether any of the request may have reached the server."""


@dataclass(slots=True)
class RawReply:
    status: int
    headers: httpx.Headers
    body: bytes = b""
    flaw: str = ""
    """Why the body is missing, if it is. The status stands without it."""


def exchange(request: httpx.Request, timeout: float) -> RawReply:
    """Done as a task, which a deadline can stop at any point. A socket's time-out starts anew at each byte."""
    reply: RawReply = finish(Blocking().call(partial(_Exchange(request).run, timeout)))
    return reply


class _Exchange:
    def __init__(self, request: httpx.Request) -> None:
        self._request = request
        self._sent = False
        self._reply: RawReply | None = None
        request.extensions["trace"] = self._watch

    async def run(self, timeout: float) -> RawReply:
        try:
            async with asyncio.timeout(timeout):
                return await self._converse()
        except Exception as error:
            cause = f"timed out after {timeout:g} s" if isinstance(error, TimeoutError) else _cause(error)
        if self._reply is None:
            raise NoReply(cause, self._sent)
        self._reply.flaw = cause
        return self._reply

    async def _converse(self) -> RawReply:
        url = self._request.url
        # A connection of its own: on a reused one, "closed while idle" looks just like a lost reply.
        async with httpx.AsyncClient(
            verify=_tls(url.scheme), trust_env=not is_loopback(url.host), timeout=None
        ) as client:
            response = await client.send(self._request, stream=True)
            self._reply = RawReply(response.status_code, response.headers)
            self._reply.body = await _read(response)
            return self._reply

    async def _watch(self, step: str, details: dict[str, Any]) -> None:
        """httpx reports each step. Opening a tunnel through a proxy sends nothing of the request."""
        if step.endswith("send_request_headers.started") and details["request"].method != b"CONNECT":
            self._sent = True


async def _read(response: httpx.Response) -> bytes:
    if response.headers.get("Content-Encoding", "identity").lower() not in _BOUNDED_ENCODINGS:
        raise ValueError("its encoding was not asked for")
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > _LARGEST_REPLY:
            raise ValueError(f"it is larger than {_LARGEST_REPLY // 1_000_000} MB")
    return bytes(body)


@cache
def _tls(scheme: str) -> ssl.SSLContext:
    """Loading the certificate authorities is slow, so it is done once, and only for https."""
    return httpx.create_ssl_context() if scheme == "https" else ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _cause(error: BaseException) -> str:
    inner: BaseException | None = error
    while inner:
        if isinstance(inner, ConnectionRefusedError):
            return "connection refused"
        inner = inner.__cause__ or inner.__context__
    return str(error).rstrip(".") or "the connection was closed"
