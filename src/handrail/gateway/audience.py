"""The clients that are connected, and handing each the servers' news that it should have."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from mcp import MCPError, types
from mcp.server import ServerRequestContext, subscriptions
from mcp.server.session import ServerSession

from handrail.gateway.caller import Json
from handrail.gateway.catalogue import KINDS, Catalogue
from handrail.gateway.upstream import Upstream
from handrail.protocol.errors import HandrailError

_CHANGES: dict[str, subscriptions.ServerEvent] = {
    "tools": subscriptions.ToolsListChanged(),
    "prompts": subscriptions.PromptsListChanged(),
    "resources": subscriptions.ResourcesListChanged(),
}
_Notification = types.Notification[Json | None, str]
_Place = tuple[Upstream, str]


@dataclass
class _Subscription:
    uri: str
    """As clients know it."""
    clients: set[object] = field(default_factory=set)


class Audience:
    """Clients that shook hands are sent news unasked. Stateless ones ask for it, and get it from the bus."""

    def __init__(self, catalogue: Catalogue, has_one_client: bool) -> None:
        self._catalogue, self._has_one_client = catalogue, has_one_client
        self._sessions: dict[object, ServerSession] = {}
        self._subscriptions: dict[_Place, _Subscription] = {}
        self._bus = subscriptions.InMemorySubscriptionBus()
        self._listen = subscriptions.ListenHandler(self._bus)

    def welcome(self, client: object, session: ServerSession) -> None:
        self._sessions[client] = session
        session._connection.exit_stack.callback(self._forget, client)

    def _forget(self, client: object) -> None:
        self._sessions.pop(client, None)
        for place, subscription in list(self._subscriptions.items()):
            subscription.clients.discard(client)
            if not subscription.clients:
                del self._subscriptions[place]

    async def listen(self, context: ServerRequestContext[Any], params: Any) -> Any:
        stream = object()
        try:
            for uri in params.notifications.resource_subscriptions or ():
                with suppress(MCPError, HandrailError):  # it is then a subscription that never fires
                    await self.subscribe(stream, uri)
            return await self._listen(context, params)
        finally:
            self._forget(stream)

    async def subscribe(self, client: object, uri: str) -> Json:
        places = await self._catalogue.places_of(uri)
        asked = (server.request("resources/subscribe", {"uri": own_uri}) for server, own_uri in places)
        answers = await asyncio.gather(*asked, return_exceptions=True)
        refusals = [answer for answer in answers if isinstance(answer, BaseException)]
        if refusals and len(refusals) == len(places):
            raise refusals[0]
        for place in places:
            self._subscriptions.setdefault(place, _Subscription(uri)).clients.add(client)
        return {}

    async def unsubscribe(self, client: object, uri: str) -> Json:
        for (server, own_uri), subscription in list(self._subscriptions.items()):
            if subscription.uri == uri:
                subscription.clients.discard(client)
                if not subscription.clients:
                    self._subscriptions.pop((server, own_uri), None)
                    with suppress(MCPError, HandrailError):  # its updates reach nobody in any case
                        await server.request("resources/unsubscribe", {"uri": own_uri})
        return {}

    async def server_is_back(self, server: Upstream) -> None:
        """It has forgotten its subscriptions, and may offer other things than before."""
        for own_uri in [own_uri for subscribed, own_uri in self._subscriptions if subscribed is server]:
            with suppress(MCPError, HandrailError):
                await server.request("resources/subscribe", {"uri": own_uri})
        for capability in _CHANGES:
            if server in self._catalogue.able_to(capability):
                await self._list_changed(capability)

    async def hand_on(self, server: Upstream, news: Json) -> None:
        _, subject, *what = news["method"].split("/")
        params = news.get("params") or {}
        if what == ["list_changed"] and subject in _CHANGES:
            await self._list_changed(subject)
        elif subject == "resources" and (subscription := self._subscriptions.get((server, params["uri"]))):
            await self._bus.publish(subscriptions.ResourceUpdated(subscription.uri))
            await self._tell(subscription.clients, news["method"], {"uri": subscription.uri})
        elif subject == "message" and (caller := server.sole_caller()):
            await caller.log(params)
        elif subject == "message" and self._has_one_client:  # among several, it could be about another's call
            await self._tell(self._sessions, news["method"], params)

    async def _list_changed(self, capability: str) -> None:
        for kind in KINDS:
            if kind.capability == capability and self._catalogue.offers[kind]:
                await self._catalogue.refresh(kind)
        await self._bus.publish(_CHANGES[capability])
        await self._tell(self._sessions, f"notifications/{capability}/list_changed", None)

    async def _tell(self, clients: Any, method: str, params: Json | None) -> None:
        notification: Any = _Notification(method=method, params=params)
        sessions = [self._sessions[client] for client in clients if client in self._sessions]
        await asyncio.gather(
            *(one.send_notification(notification) for one in sessions), return_exceptions=True
        )
