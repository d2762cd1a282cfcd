"""The record of reads. They are answered first and recorded in batches, so that none waits for the disk.

A batch is a finished run for each caller, whose one turn made those calls. It says who asked what of which server,
and whether it failed. What was read is not kept.
"""

import asyncio
import logging
import os
from dataclasses import dataclass
from functools import partial

from handrail.concurrency.pace import Cooperative
from handrail.gateway.caller import Identity, Json
from handrail.host.gateway_runs import APP
from handrail.journal import background
from handrail.journal.base import Entry, Journal, RunSummary
from handrail.protocol import events as e
from handrail.protocol.budget import Budget
from handrail.protocol.data import digest_of, to_json
from handrail.protocol.errors import HandrailError, InputError
from handrail.protocol.state import MAIN
from handrail.protocol.status import TaskStatus
from handrail.text.display import clipped, counted

logger = logging.getLogger("handrail.gateway")
BATCH_SECONDS = 1.0
MOST_UNRECORDED = 100_000
"""While the journal is away, this many reads are kept for it, and then the oldest are dropped."""
_LARGEST_BATCH = 1000


@dataclass(frozen=True, slots=True)
class Read:
    identity: Identity
    server: str
    name: str
    arguments: Json
    began: float
    ended: float
    error: str | None


class ReadRecord:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._unrecorded: list[Read] = []
        self._is_failing = False

    def add(self, read: Read) -> None:
        self._unrecorded.append(read)

    async def keep_recording(self) -> None:
        while True:
            await asyncio.sleep(BATCH_SECONDS)
            await self.flush()

    async def flush(self) -> None:
        for _ in range(0, len(self._unrecorded), _LARGEST_BATCH):
            batch, self._unrecorded = self._unrecorded[:_LARGEST_BATCH], self._unrecorded[_LARGEST_BATCH:]
            try:
                await background.call(Cooperative(), self._journal, partial(self._record, batch))
            except HandrailError as error:
                if not self._is_failing:
                    logger.warning("Reads cannot be recorded for now: %s", error)
                self._unrecorded, self._is_failing = (batch + self._unrecorded)[-MOST_UNRECORDED:], True
                return
            self._is_failing = False

    def _record(self, batch: list[Read]) -> None:
        by_caller: dict[tuple[str, str], list[Read]] = {}
        for read in batch:
            by_caller.setdefault((read.identity.name, read.server), []).append(read)
        self._journal.append_many([entry for reads in by_caller.values() for entry in _as_run(reads)])


def _as_run(reads: list[Read]) -> list[Entry]:
    caller, server = reads[0].identity, reads[0].server
    began, ended = min(read.began for read in reads), reads[-1].ended
    names = ", ".join(dict.fromkeys(read.name for read in reads))
    task = clipped(f"{counted(len(reads), 'read')}: {names}", 200)
    events: list[e.Event] = [
        e.RunStarted(
            APP, task, server, Budget(None, None, None), by=caller.name, metadata=caller.metadata, at=began
        )
    ]
    for number, read in enumerate(reads):
        events += _as_call(number, read)
    events.append(e.TurnEnded(MAIN, server, ended - began, e.Finish(TaskStatus.COMPLETED), at=ended))
    run_id = os.urandom(6).hex()
    row = RunSummary(
        run_id, APP, task, TaskStatus.COMPLETED, False, None, began, ended, caller.name, caller.metadata
    )
    return [Entry(run_id, place, event, None if place else row) for place, event in enumerate(events)]


def _as_call(number: int, read: Read) -> tuple[e.CallReserved, e.CallSettled]:
    try:
        arguments = to_json(read.arguments, "arguments")
    except InputError as error:
        arguments = {"unrecorded": str(error)}
    key = f"{digest_of(number)[:16]}:1"
    failure = None if read.error is None else e.Failure(HandrailError.__module__, "HandrailError", read.error)
    return (
        e.CallReserved(number, MAIN, read.server, "tool", read.name, key, arguments, at=read.began),
        e.CallSettled(number, None if failure else "(not kept)", failure, at=read.ended),
    )
