"""What the servers offer, as one list of each kind, and which server each name leads to."""

import asyncio
import logging
import re
from collections import Counter
from dataclasses import dataclass

from mcp import MCPError, types
from mcp.shared.uri_template import UriTemplate

from handrail.gateway.caller import Json
from handrail.gateway.settings import is_named
from handrail.gateway.upstream import Upstream
from handrail.protocol.errors import HandrailError

logger = logging.getLogger("handrail.gateway")
_PATIENCE = 10.0
"""Seconds for which one busy server may hold up a list that has others in it. Its last list is then used."""


@dataclass(frozen=True)
class Kind:
    method: str
    key: str
    """Under which an answer has the list."""
    name: str
    """The field by which a client asks for one."""
    capability: str


TOOLS = Kind("tools/list", "tools", "name", "tools")
PROMPTS = Kind("prompts/list", "prompts", "name", "prompts")
RESOURCES = Kind("resources/list", "resources", "uri", "resources")
TEMPLATES = Kind("resources/templates/list", "resourceTemplates", "uriTemplate", "resources")
KINDS = (TOOLS, PROMPTS, RESOURCES, TEMPLATES)


@dataclass(frozen=True)
class Offer:
    """A tool, prompt or resource of one server."""

    server: Upstream
    name: str
    """As clients know it."""
    own_name: str
    spec: Json

    @property
    def is_read(self) -> bool:
        trust = self.server.settings.trust
        is_hinted = (self.spec.get("annotations") or {}).get("readOnlyHint") is True
        return (trust.hints and is_hinted) or is_named(trust.read, self.name, self.own_name)


class Catalogue:
    def __init__(self, servers: list[Upstream]) -> None:
        self.servers = servers
        self.offers: dict[Kind, dict[str, Offer]] = {kind: {} for kind in KINDS}
        # A server that is away keeps its last lists, so that the others' names do not change meanwhile.
        self._lists: dict[tuple[Upstream, Kind], list[Json]] = {}
        self._fetching: dict[tuple[Upstream, Kind], asyncio.Task[list[Json]]] = {}

    def able_to(self, capability: str) -> list[Upstream]:
        return [
            server for server in self.servers if getattr(server.capabilities, capability, None) is not None
        ]

    async def listing(self, kind: Kind) -> Json:
        await self.refresh(kind)
        return {kind.key: [offer.spec | {kind.name: name} for name, offer in self.offers[kind].items()]}

    async def refresh(self, kind: Kind) -> None:
        """Ask every server that is there."""
        fetching = [self._fetch(server, kind) for server in self.able_to(kind.capability) if server.client]
        if fetching:
            await asyncio.wait(fetching, timeout=_PATIENCE if len(self.servers) > 1 else None)

    async def current(self, server: Upstream, kind: Kind) -> list[Json]:
        """What the server lists at this moment. Raises if it cannot say."""
        return await asyncio.shield(self._fetch(server, kind))

    def _fetch(self, server: Upstream, kind: Kind) -> asyncio.Task[list[Json]]:
        """Those who ask together share one request, but nobody is given a list that was asked for before they came."""
        place = server, kind

        async def fetch() -> list[Json]:
            del self._fetching[place]
            listed = self._lists[place] = await server.listing(kind.method, kind.key)
            self.offers[kind] = self._merged(kind)
            return listed

        if place not in self._fetching:
            self._fetching[place] = asyncio.create_task(fetch())
            self._fetching[place].add_done_callback(_report_failure)
        return self._fetching[place]

    def _merged(self, kind: Kind) -> dict[str, Offer]:
        listed = {
            (server, spec[kind.name]): spec
            for server in self.servers
            for spec in self._lists.get((server, kind), [])
        }
        servers_with = Counter(own_name for _, own_name in listed)
        offers: dict[str, Offer] = {}
        for (server, own_name), spec in listed.items():
            name = own_name
            if servers_with[own_name] > 1:
                while name in servers_with or name in offers:
                    name = _prefix(server, kind) + name
            offers[name] = Offer(server, name, own_name, spec)
        return offers

    async def find(self, kind: Kind, name: str) -> Offer:
        if name not in self.offers[kind]:
            await self.refresh(kind)
        if name in self.offers[kind]:
            return self.offers[kind][name]
        away = [
            f" The server {one.name!r} is not available: {one.problem}" for one in self.servers if one.problem
        ]
        raise MCPError(types.INVALID_PARAMS, f"Unknown {kind.key[:-1]}: {name}.{''.join(away)}")

    async def places_of(self, uri: str) -> list[tuple[Upstream, str]]:
        """The servers that may have this resource, each with its own URI for it."""
        able = self.able_to("resources")
        if len(able) > 1 and not self._known_place(uri):
            await asyncio.gather(self.refresh(RESOURCES), self.refresh(TEMPLATES))
        # A tool's result may link to a resource that no list has.
        return self._known_place(uri) or [(server, uri) for server in able]

    def _known_place(self, uri: str) -> list[tuple[Upstream, str]]:
        if offer := self.offers[RESOURCES].get(uri) or self.offers[TEMPLATES].get(uri):
            return [(offer.server, offer.own_name)]
        for offer in self.offers[TEMPLATES].values():
            prefix = offer.name.removesuffix(offer.own_name)
            if uri.startswith(prefix) and _fits(offer.own_name, uri.removeprefix(prefix)):
                return [(offer.server, uri.removeprefix(prefix))]
        return []


def _prefix(server: Upstream, kind: Kind) -> str:
    """Made only of what a tool's name, or a URI's scheme, may have."""
    if kind.capability == "resources":
        return re.sub(r"[^a-z0-9]", "-", server.name.lower()) + "+"
    return re.sub(r"[^A-Za-z0-9-]", "_", server.name) + "_"


def _fits(template: str, uri: str) -> bool:
    try:
        return UriTemplate.parse(template).match(uri) is not None
    except ValueError:
        return False


def _report_failure(fetching: asyncio.Task[list[Json]]) -> None:
    error = None if fetching.cancelled() else fetching.exception()
    if isinstance(error, MCPError) and error.code == types.METHOD_NOT_FOUND:
        return  # many servers have resources and no templates
    if isinstance(error, HandrailError | MCPError):
        logger.warning("A list could not be fetched: %s", error)
    elif error:
        logger.error("A list could not be fetched.", exc_info=error)
