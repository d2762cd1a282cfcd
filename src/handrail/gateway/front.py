"""The MCP server that clients see. Nothing that it offers can decide a proposal."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from typing import Any

from mcp import MCPError, types
from mcp.server import NotificationOptions, Server, ServerRequestContext
from mcp.server.caching import CacheHint
from mcp.types.version import MODERN_PROTOCOL_VERSIONS

from handrail import extras
from handrail.gateway import answers
from handrail.gateway.audience import Audience
from handrail.gateway.caller import Caller, Json
from handrail.gateway.catalogue import KINDS, PROMPTS, TOOLS, Catalogue, Kind
from handrail.gateway.reads import Read, ReadRecord
from handrail.gateway.sending import text_in
from handrail.gateway.upstream import Upstream
from handrail.gateway.writes import Writes
from handrail.protocol.errors import HandrailError
from handrail.text import failures

CallerOf = Callable[[ServerRequestContext[Any]], Caller]
Handler = Callable[[Caller, Json], Awaitable[Json]]


class Front(Server[Any]):
    """It claims what its servers can do between them. In front of one server, it goes by that one's name."""

    def __init__(
        self, catalogue: Catalogue, audience: Audience, writes: Writes, reads: ReadRecord, caller_of: CallerOf
    ) -> None:
        self._catalogue, self._audience, self._writes, self._reads = catalogue, audience, writes, reads
        self._caller_of = caller_of
        never_cached: Any = {
            method: CacheHint() for method in ("resources/read", *(kind.method for kind in KINDS))
        }
        super().__init__(
            **_introduction(catalogue.servers),
            cache_hints=never_cached,
            get_tool_input_schema=self._schema_of,
            on_subscriptions_listen=audience.listen,
        )
        self.middleware.clear()  # the SDK's spans would only repeat those of the runs
        self.add_notification_handler("notifications/initialized", types.NotificationParams, self._welcome)
        for method, (capability, handler) in self._handlers().items():
            if self._may_have(capability):
                self.add_request_handler(method, types.RequestParams, partial(self._answer, handler))

    def create_initialization_options(self, *_: Any, **__: Any) -> Any:
        """Any list may change, if only because a server has come back."""
        return super().create_initialization_options(NotificationOptions(True, True, True))

    def _handlers(self) -> dict[str, tuple[str, Handler]]:
        """For each method, the capability that it belongs to and its handler."""
        return {
            **{kind.method: (kind.capability, partial(self._list, kind)) for kind in KINDS},
            "tools/call": ("tools", self._call_tool),
            "prompts/get": ("prompts", self._get_prompt),
            "resources/read": ("resources", self._read_resource),
            "resources/subscribe": ("resources", self._subscribe),
            "resources/unsubscribe": ("resources", self._unsubscribe),
            "completion/complete": ("completions", self._complete),
            "logging/setLevel": ("logging", self._set_log_level),
        }

    def _may_have(self, capability: str) -> bool:
        """A server that has not started yet may turn out to have anything."""
        is_one_unknown = any(server.capabilities is None for server in self._catalogue.servers)
        return is_one_unknown or bool(self._catalogue.able_to(capability))

    def _schema_of(self, name: str) -> Json | None:
        offer = self._catalogue.offers[TOOLS].get(name)
        return offer.spec["inputSchema"] if offer else None

    async def _welcome(self, context: ServerRequestContext[Any], _: object) -> None:
        self._audience.welcome(self._caller_of(context).client, context.session)

    async def _answer(self, handler: Handler, context: ServerRequestContext[Any], _: object) -> Json:
        try:
            result = await handler(self._caller_of(context), _for_server(context))
        except HandrailError as error:
            if context.method != "tools/call":
                raise MCPError(types.INTERNAL_ERROR, failures.describe(error)) from None
            result = answers.error(failures.describe(error))
        # The server may be of the other era, which must have this field or must not.
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            return {"resultType": "complete"} | result
        return {name: value for name, value in result.items() if name != "resultType"}

    async def _list(self, kind: Kind, caller: Caller, params: Json) -> Json:
        return await self._catalogue.listing(kind)

    async def _call_tool(self, caller: Caller, params: Json) -> Json:
        offer, arguments = await self._catalogue.find(TOOLS, params["name"]), params.get("arguments") or {}
        if offer.is_read:
            return await self._read(
                caller, offer.server, params | {"name": offer.own_name}, offer.name, arguments
            )
        return await self._writes.call(caller, offer, arguments)

    async def _get_prompt(self, caller: Caller, params: Json) -> Json:
        offer = await self._catalogue.find(PROMPTS, params["name"])
        asked = {"name": offer.name, "arguments": params.get("arguments")}
        return await self._read(caller, offer.server, params | {"name": offer.own_name}, "prompts/get", asked)

    async def _read_resource(self, caller: Caller, params: Json) -> Json:
        uri = params["uri"]
        refusal: Exception = MCPError(types.INVALID_PARAMS, f"Unknown resource: {uri}.")
        for server, own_uri in await self._catalogue.places_of(uri):
            try:
                result = await self._read(
                    caller, server, params | {"uri": own_uri}, "resources/read", {"uri": uri}
                )
            except (MCPError, HandrailError) as error:
                refusal = error
                continue
            for content in result.get("contents", ()):
                if content["uri"] == own_uri:
                    content["uri"] = uri
            return result
        raise refusal

    async def _read(self, caller: Caller, server: Upstream, params: Json, name: str, arguments: Json) -> Json:
        """Pass a read through. If its caller cancels it, the SDK tells the server."""
        began = time.time()
        problem: str | None = "It was cancelled."
        try:
            result = await server.request(caller.context.method, params, [caller])
            problem = text_in(result) if result.get("isError") else None
            return result
        except (MCPError, HandrailError) as error:
            problem = failures.clean(error)
            raise
        finally:
            arguments = server.settings.secrets.hide(arguments)
            self._reads.add(Read(caller.identity, server.name, name, arguments, began, time.time(), problem))

    async def _subscribe(self, caller: Caller, params: Json) -> Json:
        return await self._audience.subscribe(caller.client, params["uri"])

    async def _unsubscribe(self, caller: Caller, params: Json) -> Json:
        return await self._audience.unsubscribe(caller.client, params["uri"])

    async def _complete(self, caller: Caller, params: Json) -> Json:
        reference = params["ref"]
        if reference["type"] == "ref/prompt":
            offer = await self._catalogue.find(PROMPTS, reference["name"])
            places = [(offer.server, {"name": offer.own_name})]
        else:
            places = [
                (server, {"uri": uri}) for server, uri in await self._catalogue.places_of(reference["uri"])
            ]
        for server, own_reference in places:
            if server in self._catalogue.able_to("completions"):
                return await server.request(
                    "completion/complete", params | {"ref": reference | own_reference}
                )
        return {"completion": {"values": []}}

    async def _set_log_level(self, caller: Caller, params: Json) -> Json:
        for server in self._catalogue.able_to("logging"):
            if server.client:
                with suppress(MCPError, HandrailError):
                    await server.request("logging/setLevel", params)
        return {}


def _introduction(servers: list[Upstream]) -> Json:
    first = servers[0].client
    if len(servers) == 1 and first and first.server_info:
        return vars(first.server_info) | {
            "instructions": servers[0].settings.secrets.hide(first.instructions)
        }
    told = [
        f"{server.name}: {server.settings.secrets.hide(server.client.instructions)}"
        for server in servers
        if server.client and server.client.instructions
    ]
    return {"name": "handrail", "version": extras.version(), "instructions": "\n\n".join(told) or None}


def _for_server(context: ServerRequestContext[Any]) -> Json:
    """A request's parameters, without those that are about the client's connection to us."""
    params = {name: value for name, value in (context.params or {}).items() if name not in ("_meta", "task")}
    meta = {
        name: value
        for name, value in ((context.params or {}).get("_meta") or {}).items()
        if name != "progressToken" and not name.startswith("io.modelcontextprotocol/")
    }
    return params | {"_meta": meta} if meta else params
