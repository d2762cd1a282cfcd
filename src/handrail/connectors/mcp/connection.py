"""A lasting connection to an MCP server, for plain code on any thread."""

import atexit
import re
import shlex
import tempfile
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AsyncExitStack, ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, TextIO, TypeVar, cast

import anyio
import httpx2
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, StdioServerParameters, stdio_client, types
from mcp.client import MCPMessage, SendNext
from mcp.client.streamable_http import streamable_http_client

from handrail import forks
from handrail.connectors.address import Address, is_loopback
from handrail.connectors.credentials import basic, bearer
from handrail.connectors.scrubbing import Scrubber
from handrail.protocol.errors import HandrailError, InputError, PassingFault

T = TypeVar("T")
_SECRET_NAME = re.compile("KEY|TOKEN|SECRET|PASSW|CREDENTIAL", re.IGNORECASE)
_MOST_PAGES = 100


class Unreachable(PassingFault):
    """No call was made."""


class NoSuchTool(HandrailError):
    """The server has stopped offering the tool, so no call was made."""


@dataclass(frozen=True)
class _Session:
    portal: BlockingPortal
    client: Client
    stack: ExitStack
    """Closes the client, the portal's thread and the command's process."""


class Connection:
    def __init__(
        self, server: str | Sequence[str], token: str | None, env: Mapping[str, str], timeout: float
    ) -> None:
        self.scrubber, self._timeout = Scrubber(), timeout
        self._lock = forks.Lock()
        self._session = forks.PerProcess(self._connect)
        self._command: StdioServerParameters | None = None
        for name, value in env.items():
            if _SECRET_NAME.search(name):
                self.scrubber.add(value)
        if isinstance(server, str):
            if "://" not in server:
                raise InputError('An MCP server is a URL, or a command as a list: ["python", "server.py"].')
            address = Address.parse(server, "The MCP server's URL")
            self.name = address.url + ("/" if server.endswith("/") else "")
            login = address.username and basic(address.username, address.password, self.scrubber)
            self._authorization = bearer(token, self.scrubber) if token else login
        elif server and not token:
            words = [str(word) for word in server]
            self._command = StdioServerParameters(command=words[0], args=words[1:], env=dict(env))
            self.name = self.scrubber.text(shlex.join(words))
        else:
            raise InputError("A command needs at least one word, and gets its secrets in `env`, not `token`.")

    def tools(self) -> list[types.Tool]:
        """Asked afresh, so it also shows that the server is alive. One that has gone is started again."""
        with self._lock:
            if self._session.peek():
                with suppress(Exception):
                    return self._run(_list_tools)
                self.close()
            self._session.get()
            try:
                return self._run(_list_tools)
            except Exception as error:
                raise Unreachable(f"{self.name} does not list its tools: {self.describe(error)}") from None

    def call(self, name: str, arguments: dict[str, Any]) -> types.CallToolResult:
        """Raises `Unreachable` or `NoSuchTool` if no call was made. After any other error, one may have been."""
        # Asking first finds a dead server or a withdrawn tool while it is certain that nothing was sent.
        if all(spec.name != name for spec in self.tools()):
            raise NoSuchTool(f"{self.name} no longer has the tool {name}")
        return self._run(lambda client: client.call_tool(name, arguments))

    def close(self) -> None:
        with self._lock, suppress(Exception):  # a broken connection raises its fault again as it closes
            atexit.unregister(self.close)
            if session := self._session.take():
                session.stack.close()

    def describe(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return f"timed out after {self._timeout:g} s"
        return self.scrubber.line(str(error) or type(error).__name__)

    def _run(self, action: Callable[[Client], Awaitable[T]]) -> T:
        async def in_time(client: Client) -> T:
            with anyio.fail_after(self._timeout):
                return await action(client)

        if (session := self._session.peek()) is None:
            raise Unreachable(f"the connection to {self.name} was closed")
        return session.portal.call(partial(in_time, session.client))

    def _connect(self) -> _Session:
        stack = ExitStack()
        # What a server logs may hold its secrets, so it does not go straight to our terminal.
        log = stack.enter_context(tempfile.TemporaryFile("a+b"))  # noqa: SIM115 - the stack closes it
        try:
            portal = stack.enter_context(start_blocking_portal())
            client = stack.enter_context(portal.wrap_async_context_manager(self._client(log)))
        except Exception as error:
            log.seek(max(log.seek(0, 2) - 10_000, 0))
            last_words = log.read().decode(errors="replace").strip().splitlines()[-1:]
            cause = "; ".join([self.describe(error), *map(self.scrubber.line, last_words)])
            with suppress(Exception):
                stack.close()
            raise Unreachable(f"cannot connect to {self.name}: {cause}") from None
        atexit.register(self.close)
        return _Session(portal, client, stack)

    @asynccontextmanager
    async def _client(self, log: IO[bytes]) -> AsyncIterator[Client]:
        async with AsyncExitStack() as stack:
            if self._command:
                transport = stdio_client(self._command, cast(TextIO, log))
            else:
                http = httpx2.AsyncClient(
                    headers={"Authorization": self._authorization} if self._authorization else {},
                    timeout=self._timeout,
                    max_redirects=0,
                    trust_env=not is_loopback(httpx2.URL(self.name).host),
                )
                transport = streamable_http_client(
                    self.name, http_client=await stack.enter_async_context(http)
                )
            client = Client(
                transport, read_timeout_seconds=self._timeout, cache=None, middleware=[_mend_listing]
            )
            yield await stack.enter_async_context(client)


async def _mend_listing(message: MCPMessage[Any], send: SendNext) -> dict[str, Any]:
    """The SDK refuses a whole list of tools for a flaw in one, so each is mended or left out before it looks."""
    result = await send(message)
    if message.method != "tools/list" or not isinstance(result.get("tools"), list):
        return result
    usable = []
    for spec in result["tools"]:
        # The SDK would check each result against this, and fail on a JavaScript pattern after the tool has run.
        spec.pop("outputSchema", None)
        if isinstance(schema := spec.get("inputSchema"), dict):
            schema.setdefault("type", "object")  # a union of objects often comes without it
        if _has_outline_of_arguments(schema):
            usable.append(spec)
        else:
            problem = "Its schema does not describe a JSON object."
            warnings.warn(f"The MCP tool {spec.get('name')!r:.100} is left out. {problem}", stacklevel=1)
    return {**result, "tools": usable}


def _has_outline_of_arguments(schema: object) -> bool:
    if not isinstance(schema, dict) or schema["type"] != "object":
        return False
    return isinstance(schema.get("properties", {}), dict) and isinstance(schema.get("required", []), list)


async def _list_tools(client: Client) -> list[types.Tool]:
    tools, cursor = [], None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if not (cursor := page.next_cursor):
            return tools
    raise ValueError(f"the list has more than {_MOST_PAGES} pages")
