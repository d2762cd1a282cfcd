"""Putting the gateway's parts together, starting them, and stopping them in order."""

import asyncio
import logging
import warnings
from collections.abc import AsyncIterator, Callable, Collection
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from mcp.shared.exceptions import MCPDeprecationWarning

from handrail.approval.rulebook import Rulebook
from handrail.gateway.audience import Audience
from handrail.gateway.caller import Json
from handrail.gateway.catalogue import TOOLS, Catalogue
from handrail.gateway.child import Child
from handrail.gateway.front import CallerOf, Front
from handrail.gateway.reads import ReadRecord
from handrail.gateway.sending import Sender
from handrail.gateway.settings import ServerSettings, is_named
from handrail.gateway.upstream import Unavailable, Upstream
from handrail.gateway.writes import Writes
from handrail.journal.base import Journal
from handrail.protocol.errors import InputError

logger = logging.getLogger("handrail.gateway")
LAGGARD_SECONDS = 10.0
"""How long the others are waited for once one server has started. A later one joins when it is ready."""
STOP_SECONDS = 10.0
"""How long writes that are on their way are waited for at the end."""


@dataclass(frozen=True)
class Plan:
    """All that the command line has settled."""

    servers: list[ServerSettings]
    children: dict[str, Child]
    """The servers' processes that are already started."""
    journal: Journal
    rules: Rulebook | None
    wait: float
    timeout: float
    attach: Callable[[Any], Any]


class Gateway:
    def __init__(self, plan: Plan, has_one_client: bool) -> None:
        self._plan = plan
        self._servers = [
            Upstream(settings, plan.timeout, self._on_news, plan.children.get(settings.name))
            for settings in plan.servers
        ]
        self._catalogue = Catalogue(self._servers)
        self._audience = Audience(self._catalogue, has_one_client)
        self._sender = Sender(plan.journal, self._catalogue, plan.rules, plan.attach)
        self._writes = Writes(plan.journal, self._sender, plan.wait)
        self._reads = ReadRecord(plan.journal)
        self._is_open = False

    @asynccontextmanager
    async def running(self, caller_of: CallerOf, client_offers: Collection[str]) -> AsyncIterator[Front]:
        # Clients and servers of the handshake era still log, sample and subscribe, and we hand that on.
        warnings.filterwarnings("ignore", category=MCPDeprecationWarning)
        tasks = [asyncio.create_task(server.keep_connected(client_offers)) for server in self._servers]
        try:
            await self._wait_for_servers()
            self._is_open = True
            chores = self._sender.keep_sweeping(), self._reads.keep_recording(), self._check_names()
            tasks += map(asyncio.create_task, chores)
            yield Front(self._catalogue, self._audience, self._writes, self._reads, caller_of)
        finally:
            await self._writes.finish()
            await self._reads.flush()
            await self._sender.stop(STOP_SECONDS)
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)

    async def _wait_for_servers(self) -> None:
        async def connect(server: Upstream) -> None:
            with suppress(Unavailable):
                await server.connected()

        waiting = {asyncio.create_task(connect(server)) for server in self._servers}
        while waiting and not any(server.client for server in self._servers):
            _, waiting = await asyncio.wait(waiting, return_when=asyncio.FIRST_COMPLETED)
        if waiting:
            await asyncio.wait(waiting, timeout=LAGGARD_SECONDS)
        if all(server.capabilities is None for server in self._servers):
            raise InputError(f"No server would start: {', '.join(server.name for server in self._servers)}.")

    async def _on_news(self, server: Upstream, news: Json | None) -> None:
        if news is not None:
            await self._audience.hand_on(server, news)
        elif self._is_open:
            await self._audience.server_is_back(server)

    async def _check_names(self) -> None:
        """Warn of a name in the options or the rules that fits no tool, since it is probably misspelt."""
        await self._catalogue.refresh(TOOLS)
        offers = self._catalogue.offers[TOOLS].values()
        names = [name for offer in offers for name in (offer.name, offer.own_name)]
        trusts = [settings.trust for settings in self._plan.servers]
        for pattern in {pattern for trust in trusts for pattern in (*trust.read, *trust.repeatable)}:
            if not is_named([pattern], *names):
                logger.warning("No tool is named %r.", pattern)
        if self._plan.rules is not None:
            writes = {name for offer in offers if not offer.is_read for name in (offer.name, offer.own_name)}
            self._plan.rules.check_tools(writes, "these servers")
