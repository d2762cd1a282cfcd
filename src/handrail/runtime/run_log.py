"""One process's view of one run: its folded state, and the only way to add to it."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import msgspec

from handrail.journal.base import Journal, RunSummary
from handrail.protocol import events as e
from handrail.protocol.data import encode
from handrail.protocol.errors import NotFound, Revoked, StoreError
from handrail.protocol.fold import apply, fold
from handrail.protocol.interfaces import Meter, Observer
from handrail.protocol.results import TaskStatus
from handrail.protocol.state import Run

Decide = Callable[[Run], e.Event | None]
"""Looks at the state and returns the event to record, or `None`, or raises. It may be asked again."""
POLL = 0.2
"""Seconds between looks at the journal, while waiting, for decisions made by other processes."""
announcing: ContextVar[str | None] = ContextVar("handrail_announcing", default=None)
"""The run whose event an `on_event` function is being given. That run stands still until it returns."""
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
        self.calls_in_flight: dict[int, Meter] = {}
        """The attempt of each model call that this process has reserved and not yet settled."""
        self._observer = observer
        self._indexed: object = None
        self._broken: BaseException | None = None

    def begin(self, event: e.RunStarted) -> bool:
        """Record a new run. `False` if the id is taken."""
        if (begun := self._append(event)) and self._observer:
            self._announce(event)
        return begun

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
            if self._broken or self.epoch != self.run.epoch:
                self.check_owner()
            event = decide(self.run)
            if event is not None and not self._append(event):
                event = self._record_after_losing(decide)
            if event is not None and self._observer:
                self._announce(event)
            return event is not None

    def _record_after_losing(self, decide: Decide) -> e.Event | None:
        while True:
            # Folding anew takes long, and a busy run would win every race that followed it.
            try:
                self.refresh()
            except BaseException as error:  # the state is blank until it has been folded
                self._broken = error
                raise
            with self._holding():
                self.refresh()
                self.check_owner()
                event = decide(self.run)
                if event is None or self._append(event):
                    return event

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
        return True

    @contextmanager
    def _holding(self) -> Iterator[None]:
        try:
            with self.journal.hold():
                yield
        except StoreError as error:  # the commit comes only now
            self._broken = error
            raise

    def _announce(self, event: e.Event) -> None:
        assert self._observer
        token = announcing.set(self.run.id)
        try:
            self._observer(event_as_dict(self.run.id, self.run.length, event))
        except Exception:
            logging.getLogger("handrail").exception("An on_event function raised; the run goes on.")
        finally:
            announcing.reset(token)


def event_as_dict(run_id: str, number: int, event: e.Event) -> dict[str, Any]:
    return {"run_id": run_id, "number": number, **msgspec.json.decode(encode(event))}


def _index_key(run: Run) -> tuple[TaskStatus, bool, float | None]:
    if run.main.active and not run.main.waiting:
        return _WORKING
    if run.main.waiting:
        proposal = run.next_to_expire()
        return run.status, True, proposal.expires_at if proposal else None
    return run.status, bool(run.unknown_writes()), None
