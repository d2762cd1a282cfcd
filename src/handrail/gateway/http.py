"""The gateway for many clients, over HTTP, behind tokens."""

import asyncio
import resource
import signal
import socket
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import uvicorn
from mcp.server import ServerRequestContext
from mcp.server.auth.middleware.bearer_auth import AuthenticatedUser
from mcp.server.auth.provider import AccessToken
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import Message, Receive, Scope, Send

from handrail.gateway.caller import Caller, Identity
from handrail.gateway.running import Gateway, Plan
from handrail.gateway.transports import LOOPBACK

PATH = "/mcp"
MOST_CONNECTIONS = 10_000
LARGEST_REQUEST = 16_000_000
Identify = Callable[[str], tuple[str, dict[str, Any]] | None]
"""From a bearer token to its name and its scope, or `None` if it may not call."""
_EXCHANGE = "handrail.exchange"


def serve(plan: Plan, listener: socket.socket, identify: Identify, on_ready: Callable[[], object]) -> None:
    """Serve until a signal comes."""
    _allow_many_connections()
    # Uvicorn raises the signal again once it has stopped. Dying of it would leave the servers running.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(plan, listener, identify, on_ready))


async def _serve(
    plan: Plan, listener: socket.socket, identify: Identify, on_ready: Callable[[], object]
) -> None:
    async with Gateway(plan, has_one_client=False).running(_caller_of, ["sampling", "elicitation"]) as front:
        manager = StreamableHTTPSessionManager(
            front, security_settings=_security(listener), max_request_body_size=LARGEST_REQUEST
        )
        config = uvicorn.Config(
            _Door(manager, identify),
            lifespan="off",
            log_config=None,
            access_log=False,
            timeout_graceful_shutdown=1,
        )
        async with manager.run():
            on_ready()
            await uvicorn.Server(config).serve([listener])
            await asyncio.sleep(0)  # the signal cancels this task here, and not in the middle of stopping


def _allow_many_connections() -> None:
    """Each held call keeps one open, and a process is often allowed only 256 or 1,024 files unless it asks."""
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < allowed < MOST_CONNECTIONS:
        wanted = MOST_CONNECTIONS if most == resource.RLIM_INFINITY else min(most, MOST_CONNECTIONS)
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, most))


def _security(listener: socket.socket) -> TransportSecuritySettings | None:
    """On loopback, a web page must not reach us by giving its own name our address."""
    if listener.getsockname()[0] not in LOOPBACK:
        return None
    hosts = ["127.0.0.1:*", "localhost:*", "[::1]:*"]
    return TransportSecuritySettings(
        allowed_hosts=hosts, allowed_origins=[f"http://{host}" for host in hosts]
    )


@dataclass
class _Exchange:
    """One HTTP request, watched to learn whether its answer left while the client was still there."""

    identity: Identity
    _receive: Receive
    _send: Send
    after_answer: list[Callable[[], None]] = field(default_factory=list)
    _is_gone: bool = False

    async def receive(self) -> Message:
        message = await self._receive()
        self._is_gone = self._is_gone or message["type"] == "http.disconnect"
        return message

    async def send(self, message: Message) -> None:
        await self._send(message)
        # Progress may still go first. Quotes inside its text are escaped, so it cannot pass for the answer.
        body = message.get("body", b"") if self.after_answer else b""
        if (b'"result":' in body or b'"error":' in body) and not self._is_gone:
            self.after_answer.pop()()


class _Door:
    def __init__(self, manager: StreamableHTTPSessionManager, identify: Identify) -> None:
        self._manager, self._identify = manager, identify

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return
        scheme, _, secret = Headers(scope=scope).get("authorization", "").partition(" ")
        found = (
            await asyncio.to_thread(self._identify, secret.strip()) if scheme.lower() == "bearer" else None
        )
        if found is None:
            problem = {"error": "This needs a Handrail token with the right `start`, as a bearer token."}
            await JSONResponse(problem, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
        elif scope["path"].rstrip("/") not in (PATH, ""):
            await JSONResponse({"error": f"The gateway is at {PATH}."}, 404)(scope, receive, send)
        else:
            exchange = scope[_EXCHANGE] = _Exchange(Identity(*found), receive, send)
            # The SDK lets only the user who began a session use it.
            scope["user"] = AuthenticatedUser(AccessToken(token="", client_id=found[0], scopes=[]))
            await self._manager.handle_request(scope, exchange.receive, exchange.send)


def _caller_of(context: ServerRequestContext[Any]) -> Caller:
    assert context.request is not None
    exchange: _Exchange = context.request.scope[_EXCHANGE]
    client = exchange.identity.name, context.request.headers.get("mcp-session-id")
    return Caller(exchange.identity, client, context, exchange.after_answer.append)
