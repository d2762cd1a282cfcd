"""One server behind the gateway: a connection that is made again whenever it is lost."""

import asyncio
import logging
import time
import warnings
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Any

from mcp import Client, MCPError, types
from mcp.client import MCPMessage, SendNext
from mcp.shared.exceptions import ConnectionClosedError, RequestTimeoutError, SessionNotFoundError
from pydantic import TypeAdapter

from handrail.gateway import transports
from handrail.gateway.caller import Caller, Json
from handrail.gateway.child import Child
from handrail.gateway.settings import ServerSettings
from handrail.protocol.errors import HandrailError
from handrail.text import failures

logger = logging.getLogger("handrail.gateway")
START_SECONDS = 120.0
"""How long a server may take to start. It may have to be downloaded first."""
_LONGEST_REST = 60.0
_MOST_PAGES = 1000
_AS_IT_IS: Any = TypeAdapter(Json)
_RawRequest = types.Request[Json, str]


class Unavailable(HandrailError):
    """The server is not there, so the request was not made."""


class NoAnswer(HandrailError):
    """The request may have reached the server, but no usable answer came."""


class Upstream:
    """Whatever it returns or raises is free of the server's secrets. An `MCPError` is the server's own answer.

    `on_news` gets the server's notifications, and `None` each time that it has been connected.
    """

    def __init__(
        self,
        settings: ServerSettings,
        timeout: float,
        on_news: Callable[["Upstream", Json | None], Awaitable[None]],
        child: Child | None,
    ) -> None:
        self.settings, self.name = settings, settings.name
        self.client: Client | None = None
        self.problem = ""
        """Why the last try to connect failed, until one succeeds."""
        self.capabilities: types.ServerCapabilities | None = None
        """As it last gave them."""
        self._timeout, self._on_news, self._child = timeout, on_news, child
        self._lost, self._wanted, self._tried = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._in_flight: dict[object, Collection[Caller]] = {}

    async def keep_connected(self, client_offers: Collection[str]) -> None:
        """`client_offers` says which of sampling and elicitation the server may ask for."""
        rest = 0.0
        while True:
            began, self._lost = time.monotonic(), asyncio.Event()
            await self._connect_until_lost(client_offers)
            is_failing = time.monotonic() - began < _LONGEST_REST
            rest = min(max(2 * rest, 0.1), _LONGEST_REST) if is_failing else 0.0
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wanted.wait(), rest)

    async def connected(self) -> Client:
        """Wait for the try that is under way, or bring the next one forward."""
        if self.client is None or self._lost.is_set():
            self._wanted.set()
            await self._tried.wait()
        if self.client is None:
            raise Unavailable(f"The server {self.name!r} is not available: {self.problem}")
        return self.client

    async def request(self, method: str, params: Json, callers: Collection[Caller] = ()) -> Json:
        """`callers` are given the request's progress, logs and questions. They may come and go meanwhile."""

        async def on_progress(progress: float, total: float | None, message: str | None) -> None:
            for caller in list(callers):
                await caller.progress(progress, total, self.settings.secrets.hide(message))

        async def send(client: Client) -> Json:
            is_wanted = method == "tools/call" or any(caller.wants_progress for caller in callers)
            answer: Json = await client.session.send_request(
                _RawRequest(method=method, params=params),
                _AS_IT_IS,
                progress_callback=on_progress if is_wanted else None,
            )
            return answer

        if method in ("tools/call", "resources/read", "prompts/get"):
            self._in_flight[send] = callers
        try:
            answer: Json = await self._use(send)
            return answer
        finally:
            self._in_flight.pop(send, None)

    async def listing(self, method: str, key: str) -> list[Json]:
        """All the pages of a list. It is safe to ask twice, so a server that has just died is given a second try."""
        try:
            return await self._pages(method, key)
        except NoAnswer:
            if not self._lost.is_set():
                raise
        return await self._pages(method, key)

    async def _pages(self, method: str, key: str) -> list[Json]:
        found: list[Json] = []
        cursor = None
        for _ in range(_MOST_PAGES):
            page = await self._page(method, cursor)
            found += page[key]
            if not (cursor := page.get("nextCursor")):
                return found
        raise NoAnswer(f"The server {self.name!r} has more than {_MOST_PAGES} pages of {key}.")

    async def _page(self, method: str, cursor: str | None) -> Json:
        async def tools(client: Client) -> Json:
            """The SDK learns from its own listing which arguments it must also send as HTTP headers."""
            listed = await client.list_tools(cursor=cursor)
            return listed.model_dump(mode="json", by_alias=True, exclude_unset=True)

        if method != "tools/list":
            return await self.request(method, {"cursor": cursor} if cursor else {})
        page: Json = await self._use(tools)
        return page

    async def _use(self, action: Callable[[Client], Awaitable[Json]]) -> Any:
        client, hide = await self.connected(), self.settings.secrets.hide
        lost = self._lost
        try:
            return hide(await action(client))
        except (ConnectionClosedError, SessionNotFoundError):
            lost.set()
            raise NoAnswer(
                f"The connection to the server {self.name!r} was lost before it answered."
            ) from None
        except RequestTimeoutError:
            raise NoAnswer(f"The server {self.name!r} did not answer in {self._timeout:g} s.") from None
        except MCPError as error:
            raise MCPError(error.code, hide(error.message), hide(error.data)) from None
        except ValueError:  # its text would quote the answer
            raise NoAnswer(f"The answer of the server {self.name!r} is not valid MCP.") from None

    async def _connect_until_lost(self, client_offers: Collection[str]) -> None:
        try:
            try:
                await self._serve(client_offers, "legacy")
            except* MCPError as refusal:
                # The handshake comes first because only it lets a server ask the client things in mid-call.
                if self.client or refusal.subgroup((ConnectionClosedError, RequestTimeoutError)):
                    raise
                self._child, self._lost = None, asyncio.Event()
                await self._serve(client_offers, "auto")
        except Exception as error:
            if self.client is None:
                self._report_failure(error)
        if self.client:
            logger.warning("The server %r has gone, and will be started again.", self.name)
        self.client = self._child = None

    async def _serve(self, client_offers: Collection[str], mode: str) -> None:
        if self.settings.url:
            transport = transports.to_url(self.settings)
        else:
            self._child = self._child or Child(self.settings)
            transport = transports.to_child(self._child, self._lost.set)
        client = Client(
            transport,
            mode=mode,
            read_timeout_seconds=self._timeout,
            cache=None,
            middleware=[self._mend_tools],
            message_handler=self._pass_on,
            sampling_callback=self._sample if "sampling" in client_offers else None,
            elicitation_callback=self._elicit if "elicitation" in client_offers else None,
            log_level="debug",
        )
        async with asyncio.timeout(START_SECONDS) as starting, client:
            starting.reschedule(None)
            self.client, self.capabilities, self.problem = client, client.server_capabilities, ""
            self._end_try()
            following = asyncio.create_task(self._follow_changes(client))
            try:
                await self._lost.wait()
            finally:
                self._lost.set()
                following.cancel()

    async def _follow_changes(self, client: Client) -> None:
        await self._on_news(self, None)
        if client.session.discover_result is None:
            return
        # Without a handshake, a server tells of changes only if it is asked. They still come to `_pass_on`.
        with suppress(Exception):
            async with client.listen(
                tools_list_changed=True, prompts_list_changed=True, resources_list_changed=True
            ) as changes:
                async for _ in changes:
                    pass

    def _end_try(self) -> None:
        self._wanted.clear()
        self._tried.set()
        self._tried = asyncio.Event()

    def _report_failure(self, error: BaseException) -> None:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        cause = str(error) if isinstance(error, MCPError) else failures.describe(error)
        if self._child and self._child.last_words:
            cause += f". Its last words were: {self._child.last_words}"
        if not self.problem:
            logger.warning("The server %r would not start: %s", self.name, self.settings.secrets.hide(cause))
        self.problem = self.settings.secrets.hide(cause)
        self._end_try()

    async def _mend_tools(self, message: MCPMessage[Any], send: SendNext) -> Json:
        """The SDK refuses a whole list of tools for a flaw in one, so each is mended or left out before it looks."""
        result = await send(message)
        if message.method != "tools/list" or not isinstance(result.get("tools"), list):
            return result
        usable = []
        for tool in result["tools"]:
            try:
                tool["inputSchema"].setdefault("type", "object")  # a union of objects often comes without it
                types.methods.validate_server_result("tools/list", "2025-11-25", {"tools": [tool]})
            except (ValueError, LookupError, TypeError, AttributeError):
                name = tool.get("name") if isinstance(tool, dict) else None
                warnings.warn(
                    f"The tool {name!r} of {self.name!r} is not valid, and is left out.", stacklevel=1
                )
            else:
                usable.append(tool)
        return {**result, "tools": usable}

    def sole_caller(self) -> Caller | None:
        """A server does not say which call a log or a question is about. It is known if one client has them all."""
        in_flight = list(self._in_flight.values())
        callers = [caller for waiting in in_flight for caller in waiting]
        if all(in_flight) and len({caller.client for caller in callers}) == 1:
            return callers[-1]
        return None

    async def _pass_on(self, message: Any) -> None:
        if not isinstance(message, Exception):
            news = message.model_dump(mode="json", by_alias=True, exclude_none=True)
            await self._on_news(self, self.settings.secrets.hide(news))

    async def _sample(self, context: object, params: types.CreateMessageRequestParams) -> Any:
        answer = types.CreateMessageResultWithTools if params.tools else types.CreateMessageResult
        return await self._ask("sampling/createMessage", params, answer)

    async def _elicit(self, context: object, params: types.ElicitRequestParams) -> Any:
        return await self._ask("elicitation/create", params, types.ElicitResult)

    async def _ask(self, method: str, params: types.RequestParams, answer: type[types.Result]) -> Any:
        caller = self.sole_caller()
        if caller is None:
            return types.ErrorData(
                code=types.INVALID_REQUEST, message="The gateway has no one client to ask."
            )
        asked = self.settings.secrets.hide(params.model_dump(mode="json", by_alias=True, exclude_none=True))
        try:
            return await caller.ask(_RawRequest(method=method, params=asked), answer)
        except MCPError as error:
            return error.error
