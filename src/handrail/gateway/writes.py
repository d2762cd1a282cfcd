"""A client's call of a write: joining it to an earlier one or proposing it, holding it, and answering it.

MCP has no idempotency keys, and clients retry. So a call joins the latest identical one of the same caller, unless
that one's outcome has been delivered. Delivery is recorded only after the answer has left. A crash between the two
makes the next identical call get the old answer, where the other order would make a retry write twice.
"""

import asyncio
import logging
import time
from dataclasses import dataclass
from functools import partial
from weakref import WeakValueDictionary

import msgspec

from handrail.concurrency.pace import Cooperative
from handrail.gateway import answers
from handrail.gateway.caller import Caller, Identity, Json
from handrail.gateway.catalogue import Offer
from handrail.gateway.sending import Sender
from handrail.gateway.upstream import Unavailable
from handrail.host.gateway_runs import APP, Origin, ServerGate
from handrail.journal import background, terms
from handrail.journal.base import Journal, RunFilter
from handrail.protocol import events as e
from handrail.protocol.data import to_json
from handrail.protocol.errors import HandrailError, InputError
from handrail.protocol.fold import fold
from handrail.protocol.proposals import Write, run_id_of
from handrail.protocol.report import RunResult
from handrail.protocol.state import MAIN, Run
from handrail.runtime.gate import Call, KeyPruned
from handrail.runtime.records import Records

logger = logging.getLogger("handrail.gateway")
REPEAT_SECONDS = 600.0
BEAT_SECONDS = 5.0
DELIVERED = "delivered"
"""The name of the note that says that the caller has been given the run's outcome."""


@dataclass(frozen=True)
class _Earlier:
    """An identical call that is already in the journal."""

    run_id: str
    write: Write | None
    delivered_at: float | None


class Writes:
    def __init__(self, journal: Journal, sender: Sender, wait: float) -> None:
        self._journal, self._sender, self._wait = journal, sender, wait
        self._records = Records(journal, APP)
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._delivering: dict[str, asyncio.Task[None]] = {}

    async def call(self, caller: Caller, offer: Offer, arguments: Json) -> Json:
        began = time.time()
        origin = Origin(
            offer.server.name, offer.own_name, offer.server.settings.destination, offer.spec["inputSchema"]
        )
        try:
            call = Call(offer.name, to_json(arguments, "arguments"), origin=vars(origin))
            # What makes two calls identical. The prefix is left out, since another gateway may have none.
            label = terms.label(
                "call", vars(caller.identity), origin.destination, origin.tool, call.arguments
            )
            gate = await self._sender.gate_of(offer.name, origin)
            # Shielded, because a cancelled caller will try again, and must then find its proposal whole.
            run_id = await asyncio.shield(self._join_or_propose(offer, gate, call, label, caller.identity))
        except (InputError, Unavailable) as error:
            return answers.error(f"Nothing has happened. {error}")
        run = await self._hold(gate, run_id, caller, began + self._wait)
        if answers.is_outcome(run):
            caller.after_answer(partial(self._deliver, label, run_id))
        return answers.answer_to(run, offer, call.arguments, began)

    async def _join_or_propose(
        self, offer: Offer, gate: ServerGate, call: Call, label: str, caller: Identity
    ) -> str:
        async with self._turns.setdefault(label, asyncio.Lock()):
            if delivering := self._delivering.get(label):
                await delivering
            earlier, call.repeats = await background.call(
                Cooperative(), self._journal, partial(self._latest, label)
            )
            if earlier and earlier.delivered_at is None:
                return earlier.run_id
            if offer.server.problem:  # nobody should be asked to approve what cannot be sent
                await offer.server.connected()
            start = msgspec.structs.replace(
                gate._start_event(call, caller.name, caller.metadata), label=label
            )
            # The key names the call that this one follows, so gateways that race make the same run.
            follows = earlier.run_id if earlier else ""
            while True:
                try:
                    return (await gate._start(Cooperative(), call, start, f"{label}:{follows}")).run_id
                except KeyPruned as pruned:
                    follows = pruned.run_id

    def _latest(self, label: str) -> tuple[_Earlier | None, str | None]:
        """The latest identical call, and the id of the write that another would repeat."""
        rows = self._journal.runs(RunFilter(APP, label=label, limit=1))
        if not rows:
            return None, None
        latest = standing = self._read(rows[0].run_id)
        # A repeat that was rejected must not clear the way for the next.
        if latest.write and latest.write.state == "declined" and latest.write.repeats:
            standing = self._read(run_id_of(latest.write.repeats))
        is_recent = time.time() - (standing.delivered_at or 0) < REPEAT_SECONDS
        if is_recent and standing.write and standing.write.state != "declined":
            return latest, standing.write.id
        return latest, None

    def _read(self, run_id: str) -> _Earlier:
        events = self._journal.read(run_id)
        writes = list(fold(Run(run_id), events).writes.values())
        notes = (event.at for event in events if isinstance(event, e.Noted) and event.name == DELIVERED)
        if not writes:
            return _Earlier(run_id, None, next(notes, None))
        writes[-1].repeats = writes[0].repeats  # an edit makes a new write, which has forgotten it
        return _Earlier(run_id, writes[-1], next(notes, None))

    async def _hold(self, gate: ServerGate, run_id: str, caller: Caller, until: float) -> RunResult:
        waiting = self._sender.callers_of(run_id)
        waiting.append(caller)
        beating = None
        try:
            # A rule may be about to decide it, which even a caller who does not wait should hear of.
            if driving := self._sender.driving.get(run_id):
                await asyncio.wait([driving], timeout=max(until - time.time(), 1.0))
            if caller.wants_progress:
                beating = asyncio.create_task(self._beat(run_id, caller))
            return await gate._wait(Cooperative(), run_id, max(until - time.time(), 0), answers.is_settled)
        finally:
            waiting.remove(caller)
            if beating:
                beating.cancel()

    async def _beat(self, run_id: str, caller: Caller) -> None:
        await asyncio.sleep(0.2)  # a call that has its outcome already needs no progress
        while True:
            await caller.beat(f"Waiting for approval in Handrail, as run {run_id}.")
            await asyncio.sleep(BEAT_SECONDS)

    def _deliver(self, label: str, run_id: str) -> None:
        def forget(task: asyncio.Task[None]) -> None:
            if self._delivering.get(label) is task:  # a later delivery may have taken its place
                del self._delivering[label]

        self._delivering[label] = asyncio.create_task(self._record_delivery(run_id))
        self._delivering[label].add_done_callback(forget)

    async def _record_delivery(self, run_id: str) -> None:
        def note(run: Run) -> e.Noted | None:
            root = run.main.root
            if DELIVERED in root.notes:
                return None
            return e.Noted(MAIN, root.agent, DELIVERED, DELIVERED, f"to {run.by}")

        try:
            log = await self._records.open(Cooperative(), run_id)
            await log.record(Cooperative(), note)
        except HandrailError as error:
            logger.warning(
                "The delivery of run %s was not recorded, so its caller may get it again: %s", run_id, error
            )

    async def finish(self) -> None:
        await asyncio.gather(*self._delivering.values())
