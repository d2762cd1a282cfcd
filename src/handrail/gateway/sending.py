"""Doing the work of the runs that are meant for this gateway's servers, whoever began or approved them."""

import asyncio
import logging
import time
from collections.abc import Callable, Collection
from contextvars import Context, ContextVar
from dataclasses import replace
from functools import partial
from typing import Any
from weakref import WeakValueDictionary

from mcp import MCPError

from handrail.approval.rulebook import Matches, Rulebook
from handrail.approval.rules import ProposedWrite
from handrail.concurrency.pace import Cooperative
from handrail.gateway.caller import Caller, Json
from handrail.gateway.catalogue import TOOLS, Catalogue
from handrail.gateway.settings import is_named
from handrail.gateway.upstream import Unavailable, Upstream
from handrail.host.gateway_runs import APP, Origin, ServerGate, call_of
from handrail.journal import background
from handrail.journal.base import Journal, RunFilter
from handrail.protocol.data import digest_of
from handrail.protocol.errors import HandrailError, WriteAnsweredInError, WriteNotSent, WriteRefused
from handrail.protocol.status import TaskStatus
from handrail.runtime.attempt import current_attempt
from handrail.runtime.records import Records
from handrail.text import failures
from handrail.text.display import clipped

logger = logging.getLogger("handrail.gateway")
SWEEP_SECONDS = 0.2
MOST_AT_ONCE = 100
"""How many runs of one server are driven at once."""
_REST_SECONDS = 5.0
"""How long the sweep leaves a run alone that it could not move."""
_run_id: ContextVar[str] = ContextVar("handrail_gateway_run")


class _Callers(list[Caller]):
    """A plain list cannot be referred to weakly."""


class _RulesForTool(Rulebook):
    """A `Deny` or `Require` that names a tool must still hold when a second server has given that tool a prefix."""

    def __init__(self, rules: Rulebook, own_name: str) -> None:
        super().__init__(list(rules))
        self._own_name = own_name

    def check_tools(self, write_tools: Collection[str], whose: str = "") -> None:
        """The gateway checks the rules against all its tools together."""

    def match(self, write: ProposedWrite) -> Matches:
        found = super().match(write)
        if write.tool == self._own_name:
            return found
        seen = write.arguments, write.destination, write.by, write.metadata, write.agent
        bare = super().match(ProposedWrite(self._own_name, *seen))
        return replace(found, requires=found.requires + bare.requires, denies=found.denies + bare.denies)


class Sender:
    """`attach` gives a gate whatever observer the command line has."""

    def __init__(
        self,
        journal: Journal,
        catalogue: Catalogue,
        rules: Rulebook | None,
        attach: Callable[[ServerGate], Any],
    ) -> None:
        self._journal, self._catalogue, self._rules, self._attach = journal, catalogue, rules, attach
        self._records, self._loop = Records(journal, APP), asyncio.get_running_loop()
        self._servers = {server.settings.destination: server for server in catalogue.servers}
        self._places = {server: asyncio.Semaphore(MOST_AT_ONCE) for server in catalogue.servers}
        self._gates: dict[str, asyncio.Future[ServerGate]] = {}
        self._not_before: dict[str, float] = {}
        self._is_stopping = False
        self.driving: dict[str, asyncio.Task[None]] = {}
        self._held: WeakValueDictionary[str, _Callers] = WeakValueDictionary()

    def callers_of(self, run_id: str) -> list[Caller]:
        """The calls that wait for this run. The sender and they share the list for as long as any of them has it."""
        return self._held.setdefault(run_id, _Callers())

    async def gate_of(self, name: str, origin: Origin) -> ServerGate:
        key = digest_of([name, vars(origin)])
        if key not in self._gates:  # on a thread, because checking a schema is slow
            self._gates[key] = asyncio.ensure_future(asyncio.to_thread(self._make_gate, name, origin))
        return await asyncio.shield(self._gates[key])

    def _make_gate(self, name: str, origin: Origin) -> ServerGate:
        server = self._servers[origin.destination]

        async def send(**arguments: Any) -> Json:
            return await self._send(server, origin.tool, arguments)

        async def check() -> None:
            if current_attempt() is None:  # while it is being proposed, the schema has only just been read
                await self._check_unchanged(server, origin)

        gate = ServerGate(
            name,
            origin,
            self._journal,
            send=send,
            check=check,
            dispatcher=lambda run_id: self._loop.call_soon_threadsafe(self._drive_soon, run_id),
            rules=None if self._rules is None else _RulesForTool(self._rules, origin.tool),
            repeatable=is_named(server.settings.trust.repeatable, name, origin.tool),
        )
        attached: ServerGate = self._attach(gate)
        return attached

    async def _check_unchanged(self, server: Upstream, origin: Origin) -> None:
        """Asking also finds a dead server while it is certain that nothing was sent."""
        try:
            tools = await self._catalogue.current(server, TOOLS)
        except (HandrailError, MCPError) as error:
            raise WriteRefused(str(error)) from None
        schemas = {tool["name"]: tool["inputSchema"] for tool in tools}
        if origin.tool not in schemas:
            raise WriteRefused(f"The server no longer has the tool {origin.tool}.")
        if digest_of(schemas[origin.tool]) != digest_of(origin.schema):
            raise WriteRefused(f"The schema of {origin.tool} has changed since this call was proposed.")

    async def _send(self, server: Upstream, tool: str, arguments: Json) -> Json:
        """No error proves that the tool did not run: the official SDKs send even "invalid params" after it has."""
        callers = self.callers_of(_run_id.get())
        try:
            result = await server.request("tools/call", {"name": tool, "arguments": arguments}, callers)
        except Unavailable as error:
            raise WriteNotSent(str(error)) from None
        except MCPError as error:
            answer = {"error": error.error.model_dump(mode="json", exclude_none=True)}
            raise WriteAnsweredInError(clipped(error.message, 300), answer) from None
        if result.get("resultType") == "input_required":
            raise WriteAnsweredInError(
                "The server asked for more input, which a gated write cannot give.", None
            )
        if result.get("isError"):
            raise WriteAnsweredInError(text_in(result), result)
        return result

    async def keep_sweeping(self) -> None:
        """Find what was approved by another process, or left by one that died."""
        was_failing = False
        while True:
            try:
                for run_id in await background.call(Cooperative(), self._journal, self._due):
                    self._drive_soon(run_id)
                was_failing = False
            except HandrailError as error:
                if not was_failing:
                    logger.warning("The journal cannot be read for now: %s", error)
                was_failing = True
            await asyncio.sleep(SWEEP_SECONDS)

    def _due(self) -> list[str]:
        working = self._journal.runs(RunFilter(APP, TaskStatus.IN_PROGRESS))
        overdue = self._journal.runs(RunFilter(APP, expires_before=time.time()))
        ready, now = [row.run_id for row in reversed(working + overdue)], time.monotonic()
        for run_id in self._not_before.keys() - set(ready):
            self._not_before.pop(run_id, None)
        return [run_id for run_id in ready if self._not_before.get(run_id, 0) <= now]

    def _drive_soon(self, run_id: str) -> None:
        if run_id not in self.driving and not self._is_stopping:
            # In a context of its own, so that nothing of the request that led here is kept or cancelled with it.
            task = self.driving[run_id] = self._loop.create_task(self._drive(run_id), context=Context())
            task.add_done_callback(lambda _: self.driving.pop(run_id))

    async def _drive(self, run_id: str) -> None:
        _run_id.set(run_id)
        try:
            rest = await self._drive_if_ours(run_id)
        except Exception as error:
            if run_id not in self._not_before:
                logger.warning("Run %s cannot go on for now: %s", run_id, failures.describe(error))
            rest = _REST_SECONDS
        if rest:
            await background.call(Cooperative(), self._journal, partial(self._rest, run_id, rest))

    def _rest(self, run_id: str, seconds: float) -> None:
        """On the journal's thread, like `_due`, which goes through these times."""
        self._not_before[run_id] = time.monotonic() + seconds

    async def _drive_if_ours(self, run_id: str) -> float:
        """Returns the seconds for which it is no use trying again."""
        call = await background.call(
            Cooperative(), self._journal, partial(self._records.read, run_id, call_of)
        )
        destination = call.origin.get("destination", "") if call else ""
        if call is None or destination not in self._servers:
            self._warn_if_nearly_ours(run_id, destination)
            return float("inf")
        server = self._servers[destination]
        if server.problem:  # an approved write keeps until its server can be started
            return SWEEP_SECONDS
        await server.connected()
        if server.settings.url:  # only asking shows that a remote server is there
            await self._catalogue.current(server, TOOLS)
        gate = await self.gate_of(call.tool, Origin(**call.origin))
        async with self._places[server]:
            if self._is_stopping:
                return 0
            run = await gate.adrive(run_id)
        if run.status is TaskStatus.IN_PROGRESS and run.error:  # it has rules, and we were given none
            return _REST_SECONDS
        return 0

    def _warn_if_nearly_ours(self, run_id: str, destination: str) -> None:
        """After a change of settings, no gateway may be left to send it."""
        if destination.rpartition(" (")[0] in (ours.rpartition(" (")[0] for ours in self._servers):
            logger.warning(
                "Run %s is for this server with other settings, so this gateway leaves it.", run_id
            )

    async def stop(self, patience: float) -> None:
        """Begin nothing more, and give the writes that are on their way some seconds to be answered."""
        self._is_stopping = True
        if self.driving:
            await asyncio.wait(self.driving.values(), timeout=patience)


def text_in(result: Json) -> str:
    """The start of what a tool's error says."""
    texts = (part.get("text", "") for part in result.get("content", []))
    return clipped(" ".join(texts).strip(), 300) or "The tool failed, and gave no reason."
