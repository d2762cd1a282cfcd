"""One process's view of one run: its folded state, and the only way to add to it."""

import logging
import threading
from collections.abc import Callable
from typing import Any

import msgspec

from handrail.journal.base import Journal, RunSummary
from handrail.protocol import events as e
from handrail.protocol.data import encode
from handrail.protocol.errors import NotFound, Revoked, StoreError
from handrail.protocol.fold import apply, fold
from handrail.protocol.interfaces import Observer
from handrail.protocol.results import TaskStatus
from handrail.protocol.state import Run

Decide = Callable[[Run], e.Event | None]
"""Looks at the state and returns the event to record, or `None`, or raises. It may be asked again."""
_WORKING = (TaskStatus.IN_PROGRESS, False, None)


class Fenced(Revoked):
    """Another process has taken the run over."""


class RunLog:
    def __init__(self, journal: Journal, run_id: str, observer: Observer | None = None) -> None:
        self.journal = journal
        self.lock = threading.RLock()
        self.run = Run(run_id)
        """Read it under `lock`, and keep ids instead of its parts: losing a race replaces it."""
        self.epoch: int | None = None
        """Set once this process drives the run. From then on its appends are fenced."""
        self._observer = observer
        self._indexed: object = None
        self._broken: BaseException | None = None

    def begin(self, event: e.RunStarted) -> bool:
        """Record a new run. `False` if the id is taken."""
        return self._append(event)

    def refresh(self) -> Run:
        with self.lock:
            if self._broken:
                raise StoreError(str(self._broken) or "Recording was interrupted.") from self._broken
            if news := self.journal.read(self.run.id, self.run.length):
                self._indexed = _index_key(fold(self.run, news))
            if not self.run.length:
                raise NotFound(f"There is no run {self.run.id!r}.")
            return self.run

    def record(self, decide: Decide) -> bool:
        """Record what `decide` makes of the latest state, atomically. `False` if it makes nothing of it."""
        with self.lock:
            while True:
                self.check_owner()
                event = decide(self.run)
                if event is None:
                    return False
                if self._append(event):
                    return True
                self.refresh()

    def check_owner(self) -> None:
        if self._broken:
            self.refresh()
        if self.epoch is not None and self.epoch != self.run.epoch:
            raise Fenced(f"Another process has taken over run {self.run.id}.")

    def _append(self, event: e.Event) -> bool:
        run, position = self.run, self.run.length
        try:
            # Folded first, because the index must change in the same transaction as the event.
            apply(run, event)
            key = _index_key(run)
            summary = None
            if key != self._indexed:
                summary = RunSummary(run.id, run.app, run.task[:200], *key, run.started_at, event.at)
            recorded = self.journal.append(run.id, position, event, summary)
        except BaseException as error:
            # The state is now ahead of the journal, so nothing more may be done on the strength of it.
            self._broken = error
            raise
        if not recorded:
            self.run = Run(run.id)
            return False
        self._indexed = key
        if self._observer:
            try:
                self._observer(event_as_dict(run.id, position + 1, event))
            except Exception:
                logging.getLogger("handrail").exception("An on_event function raised; the run goes on.")
        return True


def event_as_dict(run_id: str, number: int, event: e.Event) -> dict[str, Any]:
    return {"run_id": run_id, "number": number, **msgspec.json.decode(encode(event))}


def _index_key(run: Run) -> tuple[TaskStatus, bool, float | None]:
    if run.main.active and not run.main.waiting:
        return _WORKING
    if run.main.waiting:
        return run.status, True, min((proposal.expires_at for proposal in run.open_proposals()), default=None)
    return run.status, bool(run.unknown_writes()), None
