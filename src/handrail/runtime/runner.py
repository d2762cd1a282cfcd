"""Setting runs going: starting one, taking a decision on one, and then driving it here or sending it to a worker."""

from __future__ import annotations

import asyncio
import os
import time
import warnings
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from handrail.concurrency.pace import Pace
from handrail.journal import background
from handrail.journal.base import Release
from handrail.models.base import Model
from handrail.protocol import events as e
from handrail.protocol.data import digest_of
from handrail.protocol.errors import DecisionError, HandrailError, InputError
from handrail.protocol.interfaces import Dispatcher, Observer, RemoteDispatcher, current_turn
from handrail.protocol.report import RunResult
from handrail.protocol.state import Run
from handrail.runtime.attempt import current_attempt
from handrail.runtime.decisions import Cancel, Decision
from handrail.runtime.ownership import own_and_drive
from handrail.runtime.records import RUN_ID, Records
from handrail.runtime.run_log import RunLog, announcing
from handrail.runtime.team import Team

PATIENCE = 3.0
"""Seconds to wait for the outcome of a decision when another process is driving the run."""


@dataclass
class Runner:
    team: Team
    records: Records
    observer: Observer | None
    dispatcher: Dispatcher | None
    _has_warned: bool = False

    async def start(self, pace: Pace, start: e.RunStarted, run_id: str | None) -> RunResult:
        """Start a run. If there is one with this id already, go on with it, provided that it is the same."""
        log, release = await self.begin(pace, start, run_id)
        return await self.go_on(pace, log, release)

    async def begin(
        self, pace: Pace, start: e.RunStarted, run_id: str | None
    ) -> tuple[RunLog, Release | None]:
        """Record the run, without driving it. The caller gets its claim if it is new and is to be driven here."""
        if run_id is not None and not (isinstance(run_id, str) and RUN_ID.fullmatch(run_id)):
            raise InputError(f"{run_id!r} is not a valid run id. Use up to 100 letters, digits, '-' and '_'.")
        journal = self.records.journal
        while True:
            log = RunLog(journal, run_id or os.urandom(6).hex(), self.observer)
            # Claimed before anyone can see it, which saves recording the claim.
            release = None if self.dispatcher else await background.claim(pace, journal, log.run.id)
            try:
                begun = await log.begin(pace, start)
            except asyncio.CancelledError:  # the run is recorded all the same
                await self.give_up(pace, log, release)
                raise
            except BaseException:
                if release:
                    await background.call(pace, journal, release)
                raise
            if begun:
                return log, release
            if release:
                await background.call(pace, journal, release)
            if run_id:
                log = await self.records.open(pace, run_id, self.observer)
                _check_same(log.run, start)
                return log, None

    async def give_up(self, pace: Pace, log: RunLog, release: Release | None) -> None:
        """Let go of a run that the caller will not drive after all. If it has work, that puts it in the inbox."""
        if release:
            await background.call(pace, log.journal, release)
        with suppress(HandrailError):  # it is then as after a crash, and `ready` lists it
            await _record_abandoned(pace, log)

    async def decide(self, pace: Pace, decision: Decision) -> RunLog:
        """Record the decision, and leave the run where that puts it."""
        log = await self.records.open(pace, decision.subject, self.observer)
        attempt = current_attempt()
        if attempt and attempt.log.run.id == log.run.id and not isinstance(decision, Cancel):
            raise DecisionError(f"{attempt.agent} cannot take a person's decision about its own run.")
        await self._unless_cancelled(pace, log, decision.take(pace, log, self.team))
        return log

    async def decide_and_go_on(self, pace: Pace, decision: Decision) -> RunResult:
        return await self.go_on(pace, await self.decide(pace, decision))

    async def decide_and_report(self, pace: Pace, decision: Decision) -> RunResult:
        return await self.records.result_and_close(pace, await self.decide(pace, decision))

    async def drive(self, pace: Pace, run_id: str) -> RunResult:
        """Drive the run in this process, whether or not there is a dispatcher."""
        log = await self.records.open(pace, run_id, self.observer)
        return await self._drive(pace, log, self._drive_or_wait(pace, log, 0, None, None))

    async def go_on(
        self, pace: Pace, log: RunLog, release: Release | None = None, summariser: Model | None = None
    ) -> RunResult:
        if self.dispatcher is None:
            # An `on_event` function that decides something would be waiting for the driver that it holds up.
            patience = 0 if announcing.get() == log.run.id else PATIENCE + log.journal.lease
            return await self._drive(pace, log, self._drive_or_wait(pace, log, patience, release, summariser))
        if log.run.main.active:
            if isinstance(self.dispatcher, RemoteDispatcher):
                await pace.call(partial(self.dispatcher, log.run.id))
            else:
                self.dispatcher(log.run.id)
        return await self.records.result_and_close(pace, log)

    async def _drive(self, pace: Pace, log: RunLog, driving: Awaitable[None]) -> RunResult:
        # A run is its own world, even when a turn of another one resumes it.
        token = current_turn.set(None)
        try:
            await self._unless_cancelled(pace, log, driving)
        finally:
            current_turn.reset(token)
        self._warn_if_not_durable(log)
        return await self.records.result_and_close(pace, log)

    async def _drive_or_wait(
        self, pace: Pace, log: RunLog, patience: float, release: Release | None, summariser: Model | None
    ) -> None:
        deadline = time.monotonic() + patience
        while not await own_and_drive(log, self.team, pace, release, summariser):
            release = None
            if time.monotonic() >= deadline:
                await log.refresh(pace)
                return
            await pace.sleep(0.02)
            await log.refresh(pace)

    async def _unless_cancelled(self, pace: Pace, log: RunLog, work: Awaitable[None]) -> None:
        """A cancelled caller may leave a run with work and no driver. Recording that puts it in the inbox."""
        try:
            await work
        except asyncio.CancelledError:
            await self.give_up(pace, log, None)
            raise

    def _warn_if_not_durable(self, log: RunLog) -> None:
        if log.run.proposals and not log.journal.durable and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"Coordinator {log.run.app!r} keeps its journal in memory, so its proposals will not survive a "
                "crash. Give it a store, such as store='runs.db'.",
                stacklevel=1,
            )


async def _record_abandoned(pace: Pace, log: RunLog) -> None:
    release = await background.claim(pace, log.journal, log.run.id)
    if release is None:  # someone else is driving it
        return
    try:
        await log.record(pace, lambda run: e.Abandoned() if run.main.active else None)
    finally:
        await background.call(pace, log.journal, release)


def _check_same(run: Run, start: e.RunStarted) -> None:
    if (run.task, run.main.root.task_type) != (start.task, start.task_type):
        raise InputError(f"The run id {run.id!r} was already used for another task.")
    if run.by != start.by or digest_of(run.metadata) != digest_of(start.metadata):
        raise InputError(f"The run id {run.id!r} was already used with another `by` or other metadata.")
