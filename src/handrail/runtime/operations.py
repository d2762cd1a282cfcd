"""What a person can do to a run, from any process that builds the same coordinator."""

from __future__ import annotations

import time
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypedDict, Unpack

from handrail.concurrency.pace import Blocking, Cooperative, Pace, finish
from handrail.journal.base import Release
from handrail.protocol import events as e
from handrail.protocol.budget import Budget, checked_budget
from handrail.protocol.errors import DecisionError
from handrail.protocol.interfaces import Dispatcher, Observer, current_turn
from handrail.protocol.proposals import Proposal, snapshot
from handrail.protocol.report import RunResult, result_of
from handrail.runtime.attempt import current_attempt
from handrail.runtime.driver import own_and_drive
from handrail.runtime.gate import Gate, expire
from handrail.runtime.records import Records
from handrail.runtime.run_log import RunLog, announcing
from handrail.runtime.team import Team

PATIENCE = 3.0
"""Seconds to wait for the outcome of a decision when another process is driving the run."""


class Signed(TypedDict, total=False):
    """What every decision takes, for the record."""

    by: str | None
    """Who decided. By default, the login name."""
    via: str
    """By which means. By default, `library`."""


class Operations(Records):
    """Each one that drives the run has an async twin, with the same arguments."""

    _team: Team
    _observer: Observer | None
    _dispatcher: Dispatcher | None
    _has_warned = False

    def approve(
        self, id: str, *, digest: str, only: Iterable[str] | None = None, **signed: Unpack[Signed]
    ) -> RunResult:
        """Approve the proposal that has this digest, or `only` some of its writes, and send them."""
        log = self._decide(id, signed, Gate.approve, id, digest, _listed(only))
        return finish(self._go_on(log, Blocking()))

    async def aapprove(
        self, id: str, *, digest: str, only: Iterable[str] | None = None, **signed: Unpack[Signed]
    ) -> RunResult:
        log = self._decide(id, signed, Gate.approve, id, digest, _listed(only))
        return await self._go_on(log, Cooperative())

    def reject(
        self, id: str, reason: str = "", *, digest: str | None = None, **signed: Unpack[Signed]
    ) -> RunResult:
        """Decline every write. The proposal's `then` agent, if it has one, reads the reason."""
        return finish(self._go_on(self._decide(id, signed, Gate.reject, id, reason, digest), Blocking()))

    async def areject(
        self, id: str, reason: str = "", *, digest: str | None = None, **signed: Unpack[Signed]
    ) -> RunResult:
        return await self._go_on(self._decide(id, signed, Gate.reject, id, reason, digest), Cooperative())

    def edit(
        self, id: str, changes: Mapping[Any, Any], *, digest: str | None = None, **signed: Unpack[Signed]
    ) -> Proposal:
        """Replace the proposal by one with `{write id: {argument: value}}` changed. That needs approval too."""
        log = self._decide(id, signed, Gate.edit, id, changes, digest)
        return snapshot(next(reversed(log.run.proposals.values())))

    def answer(self, id: str, text: str, **signed: Unpack[Signed]) -> RunResult:
        """Answer a question or an escalation, and go on."""
        return finish(self._go_on(self._decide(id, signed, Gate.answer, id, text), Blocking()))

    async def aanswer(self, id: str, text: str, **signed: Unpack[Signed]) -> RunResult:
        return await self._go_on(self._decide(id, signed, Gate.answer, id, text), Cooperative())

    def resolve(
        self,
        write_id: str,
        happened: bool,
        *,
        receipt: Any = None,
        sent_at: float | None = None,
        **signed: Unpack[Signed],
    ) -> RunResult:
        """Say what became of an `unknown` write, and go on. If it did not happen, it is sent.

        Give the write's `last_sent_at` as `sent_at`, so that what you saw is not applied to a later attempt.
        """
        return finish(self._go_on(self._resolve(write_id, happened, receipt, sent_at, signed), Blocking()))

    async def aresolve(
        self,
        write_id: str,
        happened: bool,
        *,
        receipt: Any = None,
        sent_at: float | None = None,
        **signed: Unpack[Signed],
    ) -> RunResult:
        return await self._go_on(self._resolve(write_id, happened, receipt, sent_at, signed), Cooperative())

    def resume(
        self,
        run_id: str,
        *,
        budget: Budget | None = None,
        skip: bool | Iterable[str] = False,
        **signed: Unpack[Signed],
    ) -> RunResult:
        """Go on after a crash or a stop. `budget` is the run's new total. `skip` leaves refused writes out."""
        return finish(self._go_on(self._resume(run_id, budget, skip, signed), Blocking()))

    async def aresume(
        self,
        run_id: str,
        *,
        budget: Budget | None = None,
        skip: bool | Iterable[str] = False,
        **signed: Unpack[Signed],
    ) -> RunResult:
        return await self._go_on(self._resume(run_id, budget, skip, signed), Cooperative())

    def undo(self, run_id: str, **signed: Unpack[Signed]) -> RunResult:
        """Propose to take the run's writes back, last first. Approving that also ends the run."""
        return _result(self._decide(run_id, signed, Gate.undo))

    async def aundo(self, run_id: str, **signed: Unpack[Signed]) -> RunResult:
        return self.undo(run_id, **signed)

    def cancel(self, run_id: str, **signed: Unpack[Signed]) -> RunResult:
        """Let no new call or write start. A write in flight is recorded when it ends."""
        return _result(self._decide(run_id, signed, Gate.cancel))

    async def acancel(self, run_id: str, **signed: Unpack[Signed]) -> RunResult:
        return self.cancel(run_id, **signed)

    def drive(self, run_id: str) -> RunResult:
        """Do, in this process, the work that is ready. Unlike `resume`, it leaves a stopped write stopped."""
        return finish(self._drive(self._open(run_id, self._observer), Blocking(), patience=0))

    async def adrive(self, run_id: str) -> RunResult:
        return await self._drive(self._open(run_id, self._observer), Cooperative(), patience=0)

    def _decide(
        self, any_id: str, signed: Signed, decision: Callable[..., e.Event | None], *arguments: Any
    ) -> RunLog:
        gate, log = Gate(self._team, **signed), self._open(any_id, self._observer)
        attempt = current_attempt()
        if attempt and attempt.log.run.id == log.run.id and decision is not Gate.cancel:
            raise DecisionError(f"{attempt.agent} cannot take a person's decision about its own run.")
        if decision is Gate.undo:
            expire(log)
        log.record(lambda run: decision(gate, run, *arguments))
        return log

    def _resolve(
        self, write_id: str, happened: bool, receipt: Any, sent_at: float | None, signed: Signed
    ) -> RunLog:
        self._check(write_id)
        release = self._journal.claim(write_id)
        if release is None:
            raise DecisionError(f"Write {write_id} is being sent right now. Wait for its outcome.")
        try:
            return self._decide(write_id, signed, Gate.resolve, write_id, happened, receipt, sent_at)
        finally:
            release()

    def _resume(
        self, run_id: str, budget: Budget | None, skip: bool | Iterable[str], signed: Signed
    ) -> RunLog:
        budget = None if budget is None else checked_budget(budget)
        return self._decide(
            run_id, signed, Gate.resume, budget, skip if isinstance(skip, bool) else _listed(skip)
        )

    async def _go_on(self, log: RunLog, pace: Pace) -> RunResult:
        if self._dispatcher is None:
            patience = 0 if announcing.get() == log.run.id else PATIENCE + self._journal.lease
            return await self._drive(log, pace, patience)
        if log.run.main.active:
            self._dispatcher(log.run.id)
        return _result(log)

    async def _drive(
        self, log: RunLog, pace: Pace, patience: float, release: Release | None = None
    ) -> RunResult:
        deadline = time.monotonic() + patience
        # A run is its own world, even when a turn of another one resumes it.
        token = current_turn.set(None)
        try:
            while not await own_and_drive(log, self._team, pace, release):
                if time.monotonic() >= deadline:
                    log.refresh()
                    break
                await pace.sleep(0.02)
                log, release = self._open(log.run.id, self._observer), None
        finally:
            current_turn.reset(token)
        if log.run.proposals and not self._journal.durable and not self._has_warned:
            self._has_warned = True
            warnings.warn(
                f"Coordinator {self._app!r} keeps its journal in memory, so its proposals will not survive a "
                "crash. Give it a store, such as store='runs.db'.",
                stacklevel=1,
            )
        return _result(log)


def _result(log: RunLog) -> RunResult:
    with log.lock:
        return result_of(log.run, log.run.main)


def _listed(ids: Iterable[str] | None) -> list[str] | None:
    return None if ids is None else [ids] if isinstance(ids, str) else list(ids)
