"""Reading runs. It needs a journal, but none of the app's code."""

import re
import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from heapq import merge
from itertools import islice
from typing import Any, TypeVar

from handrail.concurrency.pace import Blocking, Pace, finish
from handrail.journal import Store, background, open_journal
from handrail.journal.base import RunFilter, RunSummary
from handrail.journal.threads import fold_stored
from handrail.protocol.context import HandoffContext
from handrail.protocol.errors import InputError, NotFound, StoreError
from handrail.protocol.fold import apply, fold
from handrail.protocol.interfaces import Observer
from handrail.protocol.proposals import Proposal, Question, Write, run_id_of, snapshot
from handrail.protocol.report import RunResult, result_of, waits
from handrail.protocol.results import TaskStatus
from handrail.protocol.state import MAIN, Run
from handrail.runtime import proposals
from handrail.runtime.long_runs import LazyResult, LongRuns, is_long
from handrail.runtime.run_log import RunLog, event_as_dict
from handrail.runtime.team import as_seconds

T = TypeVar("T")
RUN_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,99}")


class Records:
    """The runs in a store: those of the coordinator named `app`, or all of them."""

    def __init__(self, store: Store, app: str | None = None) -> None:
        self.journal = open_journal(store)
        self._app = app
        self._long_runs = LongRuns()

    def result(self, run_id: str) -> RunResult:
        """The run as it stands. The id of one of its proposals, questions or writes will do."""
        return self.read(run_id, lambda run: result_of(run, run.main))

    def proposal(self, id: str) -> Proposal:
        """The proposal, if it can still be decided. Otherwise the error says what became of it."""
        return self.read(id, lambda run: snapshot(proposals.open_proposal(run, id)))

    def runs(
        self, status: TaskStatus | str | None = None, *, limit: int | None = 50, before: str | None = None
    ) -> list[RunSummary]:
        """A page of runs, newest first. For the next page, pass the last one's id as `before`."""
        status = None if status is None else TaskStatus(status)
        return self.matching(RunFilter(self._app, status, before=before, limit=limit))

    def matching(self, wanted: RunFilter) -> list[RunSummary]:
        """As the journal lists them, but with each overdue proposal counted as expired."""
        now, limit = time.time(), wanted.limit
        if wanted.status is None:
            return [self._up_to_date(row, now) for row in self.journal.runs(wanted)]
        # Until its expiry is recorded, the index has an overdue run under the status that it had.
        overdue = self.journal.runs(replace(wanted, status=None, expires_before=now, limit=None))
        stale = {row.run_id for row in overdue}
        filed = self.journal.runs(replace(wanted, limit=limit and limit + len(stale)))
        rows = merge(
            (row for row in filed if row.run_id not in stale), overdue, key=lambda row: -row.started_at
        )
        current = (self._up_to_date(row, now) for row in rows)
        return list(islice((row for row in current if row.status is wanted.status), limit))

    def pending(self) -> list[Proposal | Question]:
        """The proposals and questions that a person can decide now, oldest run first."""
        return [wait for _, found in self.inbox()[::-1] for wait in found if not isinstance(wait, Write)]

    def inbox(
        self,
        *,
        limit: int | None = None,
        before: str | None = None,
        on_damage: Callable[[StoreError], object] | None = None,
    ) -> list[tuple[RunSummary, list[Proposal | Question | Write]]]:
        """A page of the runs that need a person, newest first, each with what it waits for, stuck writes too.

        That list is empty if the run needs only to be resumed, or has expired. A run that cannot be read is left
        out, and named in a warning, or in the error that is given to `on_damage`.
        """
        page = []
        for row in self.journal.runs(RunFilter(self._app, needs_person=True, before=before, limit=limit)):
            try:
                status, waiting = self.read(row.run_id, lambda run: (run.status, waits(run)))
            except NotFound:  # finished and pruned meanwhile
                continue
            except StoreError as error:
                (on_damage or _warn_of_damage)(error)
            else:
                page.append((replace(row, status=status), waiting))
        return page

    def ready(self) -> list[str]:
        """The ids of runs that `drive` would move on, unless a live process is already driving them."""
        working = self.journal.runs(RunFilter(self._app, TaskStatus.IN_PROGRESS))
        overdue = self.journal.runs(RunFilter(self._app, expires_before=time.time()))
        return list(dict.fromkeys(row.run_id for row in reversed(working + overdue)))

    def events(self, run_id: str, after: int = 0) -> list[dict[str, Any]]:
        """The run's events as JSON data, each with its `type` and its `number`, from 1."""
        run_id, after = self.find(run_id).run_id, max(after, 0)
        stored = self.journal.read(run_id, after)
        return [event_as_dict(run_id, number, event) for number, event in enumerate(stored, after + 1)]

    def context(self, run_id: str, after: int | None = None) -> HandoffContext:
        """The whole context just after the event with this number, on that event's branch."""
        run_id = self.find(run_id).run_id
        stored = self.journal.read(run_id)
        if after is not None and not 1 <= after <= len(stored):
            raise InputError(f"Run {run_id} has events 1 to {len(stored)}, and no event {after}.")
        run = fold_stored(self.journal, run_id, stored[:after])
        branch = run.branches[MAIN if after is None else getattr(stored[after - 1], "branch", MAIN)]
        return branch.copy_context(None).context

    def prune(self, older_than: timedelta | float = timedelta(days=30)) -> list[str]:
        """Delete the runs that finished longer ago than this, and return their ids. One that needs a person stays."""
        cutoff = time.time() - as_seconds(older_than)
        for row in self.journal.runs(RunFilter(self._app, expires_before=cutoff)):
            try:
                finish(proposals.expire(Blocking(), finish(self.open(Blocking(), row.run_id))))
            except NotFound:  # pruned by someone else
                continue
            except StoreError as error:
                _warn_of_damage(error)
        return self.journal.prune(self._app, cutoff)

    def close(self) -> None:
        """Let go of the store's connections. A later call opens them again."""
        self.journal.close()

    async def open(self, pace: Pace, any_id: str, observer: Observer | None = None) -> RunLog:
        """The log of the run that this id belongs to, up to date."""
        row = await background.call(pace, self.journal, partial(self.find, any_id))
        log = self._long_runs.take(row.run_id, row.started_at) or RunLog(self.journal, row.run_id)
        log.observer = observer
        await log.refresh(pace)
        return log

    async def result_and_close(self, pace: Pace, log: RunLog) -> RunResult:
        """The result of a log that the caller has finished with."""
        return await self.read_and_close(
            pace, log, lambda run: LazyResult.of(log) if is_long(run) else result_of(run, run.main)
        )

    async def read_and_close(self, pace: Pace, log: RunLog, take: Callable[[Run], T]) -> T:
        found = await log.look(pace, take)
        self._long_runs.give_back(log)
        return found

    def _up_to_date(self, row: RunSummary, now: float) -> RunSummary:
        if row.expires_at and row.expires_at <= now:
            with suppress(NotFound, StoreError):  # a run that is pruned or damaged must not stop a listing
                return replace(row, status=self.read(row.run_id, lambda run: run.status))
        return row

    def find(self, any_id: str) -> RunSummary:
        """The run's row, if it exists and is ours."""
        run_id = run_id_of(any_id.strip()) if isinstance(any_id, str) else ""
        found = self.journal.runs(RunFilter(run_id=run_id)) if RUN_ID.fullmatch(run_id) else []
        if not found:
            raise NotFound(f"Nothing in this journal has the id {any_id!r}.")
        if self._app not in (None, found[0].app):
            raise NotFound(f"Run {run_id} belongs to the coordinator {found[0].app!r}, not to {self._app!r}.")
        return found[0]

    def read(self, any_id: str, take: Callable[[Run], T]) -> T:
        """What `take` makes of the run. A proposal whose time has passed counts as expired, recorded or not."""
        log = finish(self.open(Blocking(), any_id))
        with log.lock:
            if not log.run.main.waiting or proposals.overdue(log.run) is None:
                try:
                    return take(log.run)
                finally:
                    self._long_runs.give_back(log)
        run = fold(Run(log.run.id, past=log.run.past), log.events)
        while run.main.waiting and (expiry := proposals.overdue(run)):
            apply(run, expiry)
        return take(run)


def _warn_of_damage(error: StoreError) -> None:
    warnings.warn(f"{error} That run is left out.", stacklevel=4)
