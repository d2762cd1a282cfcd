"""One process's view of one run: its folded state, and the only way to add to it.

`record` asks a function what event the state calls for, folds that event, and appends it at the next position. If
another process has taken the position, the state is folded anew from the journal and the function is asked again.

Two locks keep this safe without ever blocking an event loop. `lock` guards the state, and is never held during I/O.
The turnstile admits one recorder at a time, and is held until the journal has answered. In between, the state is one
event ahead of the journal, so whatever acts on the state reads it with `look`, which waits its turn.
"""

import logging
import os
import threading
import time
from collections import deque
from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any, TypeVar

import msgspec

from handrail import forks
from handrail.concurrency.pace import Pace
from handrail.concurrency.turnstile import Turnstile
from handrail.journal import background
from handrail.journal.base import Entry, Journal, RunSummary, spends_key
from handrail.journal.rows import check_readable
from handrail.journal.terms import proposal_in
from handrail.journal.threads import fold_stored, past_for
from handrail.protocol import events as e
from handrail.protocol.data import encode
from handrail.protocol.errors import NotFound, Revoked, StoreError
from handrail.protocol.fold import apply, fold
from handrail.protocol.interfaces import Meter, Observer, current_turn
from handrail.protocol.prompts import Earlier
from handrail.protocol.state import Run
from handrail.protocol.status import TaskStatus
from handrail.runtime import live

T = TypeVar("T")
Decide = Callable[[Run], e.Event | None]
"""Looks at the state and returns the event to record, or `None`, or raises. It may be asked again."""
POLL = 0.2
"""Seconds between looks at the journal, while waiting, for decisions made by other processes."""
_SMALLEST_STEP = 0.25
"""Seconds. The wall clock and the steady one part by less than this in ordinary running."""
announcing: ContextVar[str | None] = ContextVar("handrail_announcing", default=None)
"""The run whose event an `on_event` function is being given. That run stands still until it returns."""

# A child that a turn forks is no part of that turn, just as if it had been spawned.
forks.in_child(lambda: current_turn.set(None))


class Fenced(Revoked):
    """Another process has taken the run over."""


class RunLog:
    def __init__(self, journal: Journal, run_id: str, observer: Observer | None = None) -> None:
        self.journal, self.observer = journal, observer
        self.lock = threading.RLock()
        self.run = Run(run_id)
        """Read it under `lock`, and keep ids instead of its parts: losing a race replaces it."""
        self.events: list[e.Event] = []
        """Those that the journal is known to have."""
        self.epoch: int | None = None
        """Set while this process drives the run. Its appends are then refused once another has taken over."""
        self.calls_in_flight: dict[int, Meter] = {}
        """The attempt of each model call that this process has reserved and not yet settled."""
        self._process = os.getpid()
        self.last_prompts: dict[str, Earlier] = {}
        """For each agent, the latest that this process has recorded. The next is recorded as a change of it."""
        self._turnstile = Turnstile()
        self._put_off: deque[Decide] = deque()
        self._unannounced: deque[tuple[int, e.Event]] = deque()
        self._announcing = threading.RLock()
        self._indexed: object = None
        self._broken: BaseException | None = None
        self._clock_offset = 0.0

    async def begin(self, pace: Pace, event: e.RunStarted) -> bool:
        """Record a new run. `False` if the id is taken."""
        return await self.record(pace, lambda run: None if run.length else event)

    async def refresh(self, pace: Pace) -> Run:
        """Take in what other processes have recorded, and record what was put off."""
        if self._put_off:
            await self.record(pace, lambda run: None)
        if not self._enter_if_free():
            await self._turnstile.enter(pace)
        await background.call(pace, self.journal, self._refresh_and_leave)
        if not self.run.length:
            raise NotFound(f"There is no run {self.run.id!r}.")
        return self.run

    async def look(self, pace: Pace, read: Callable[[Run], T]) -> T:
        """Read the state at a moment when the journal has all of it."""
        if not self._enter_if_free():
            await self._turnstile.enter(pace)
        try:
            with self.lock:
                return read(self.run)
        finally:
            self._turnstile.leave()

    async def record(self, pace: Pace, decide: Decide) -> bool:
        """Record what `decide` makes of the latest state, atomically. `False` if it makes nothing of it."""
        while True:
            if not self._enter_if_free():
                await self._turnstile.enter(pace)
            due = self._put_off.popleft() if self._put_off else decide
            entry = None
            try:
                entry = self._next_entry(due)
            finally:
                if entry is None:
                    self._turnstile.leave()
            if entry is None:
                recorded = False
            elif pace.blocks or not self.journal.durable:
                recorded = self._settle(entry, due, self.journal.append)
            else:
                recorded = await background.append(self.journal, entry, partial(self._settle, entry, due))
            if self._unannounced:
                self._announce()
            for reader in live.readers_of(self.run):
                reader.wake()
            if due is decide:
                return recorded

    def record_later(self, decide: Decide) -> None:
        """For a caller that cannot wait. It is recorded before the run's next event, or at the driver's next look."""
        self._put_off.append(decide)

    def own(self) -> None:
        """Say that this process drives the run from its latest claim on."""
        self.epoch = self.run.epoch

    def check_owner(self) -> None:
        self._check_whole()
        if self.epoch is not None and self.epoch != self.run.epoch:
            raise Fenced(f"Another process has taken over run {self.run.id}.")

    def now(self) -> float:
        """For the driver: the time on the run's own clock, which no step of the wall clock moves."""
        return time.monotonic() + self._clock_offset - self.run.clock_steps

    def _enter_if_free(self) -> bool:
        # A turn or a tool may fork, and return in both processes. Only the parent goes on with the run.
        if os.getpid() != self._process:
            raise Revoked(f"Run {self.run.id} is left to the process that this one was forked from.")
        return self._turnstile.enter_if_free()

    def _next_entry(self, decide: Decide) -> Entry | None:
        """The event that is due, already folded, because the index must change in the same transaction."""
        with self.lock:
            if self._broken or self.epoch != self.run.epoch:
                self.check_owner()
            run, position = self.run, self.run.length
            event = decide(run)
            if event is None:
                return None
            if self.journal.durable:
                check_readable(event)
            if isinstance(event, (e.RunStarted, e.Claimed)):
                self._clock_offset = event.at - time.monotonic()
            elif self.epoch is not None and abs(self._clock_step_at(event.at)) >= _SMALLEST_STEP:
                event = self._with_clock_step(event)
            try:
                apply(run, event)
            except BaseException as error:
                self._broken = error
                raise
            if run.returning:  # the journal gives them back in the same transaction
                event = msgspec.structs.replace(event, returns=run.returning)
            return Entry(run.id, position, event, self._new_summary(event))

    def _clock_step_at(self, wall_time: float) -> float:
        """How far the wall clock has jumped against the steady one, if it shows this time at present."""
        return wall_time - time.monotonic() - self._clock_offset

    def _with_clock_step(self, event: e.Event) -> e.Event:
        """The clock is read again, because the event may only have been made a while ago."""
        step = self._clock_step_at(time.time())
        if abs(step) < _SMALLEST_STEP:
            return event
        self._clock_offset += step
        return msgspec.structs.replace(event, at=time.time(), clock_step=step)

    def _new_summary(self, event: e.Event) -> RunSummary | None:
        run, standing = self.run, _standing(self.run)
        thread = run.thread.message.id if run.thread else None
        # A journal indexes the writes of a thread's proposals, and knows them for that by the summary.
        if standing == self._indexed and not (thread and proposal_in(event)):
            return None
        self._indexed = standing
        status, needs_person, expires_at, undone = standing
        state = status, needs_person, expires_at, run.started_at, event.at
        return RunSummary(run.id, run.app, run.task[:200], *state, run.by, run.metadata, undone, thread)

    def _settle(self, entry: Entry, decide: Decide, append: background.Append) -> bool:
        try:
            return self._accept(entry, append) or self._record_after_losing(entry, decide)
        finally:
            self._turnstile.leave()

    def _accept(self, entry: Entry, append: background.Append) -> bool:
        try:
            if not append(*entry):
                return False
        except BaseException as error:
            # The state is ahead of the journal, so nothing more may be done on the strength of it.
            self._broken = error
            raise
        self.events.append(entry.event)
        if self.observer:
            self._unannounced.append((len(self.events), entry.event))
        return True

    def _record_after_losing(self, lost: Entry, decide: Decide) -> bool:
        while True:
            self._fold_anew(lost)
            # Folding anew takes long, and a busy run would win every race that followed it.
            try:
                with self.journal.hold():
                    self._catch_up()
                    entry = self._next_entry(decide)
                    if entry is None or self._accept(entry, self.journal.append):
                        return entry is not None
            except StoreError as error:  # the commit comes only at the end of the hold
                self._broken = error
                raise
            lost = entry

    def _fold_anew(self, lost: Entry) -> None:
        """Forget the event that lost its place. The journal is read from the start, as the run may be pruned."""
        try:
            events = list(self.journal.read(self.run.id))
            if not events and (lost.position or spends_key(lost.event)):
                raise NotFound(f"There is no run {self.run.id!r}.")
            run = fold_stored(self.journal, self.run.id, events)
        except BaseException as error:
            self._broken = error
            raise
        with self.lock:
            self.run, self.events, self._indexed = run, events, _standing(run) if events else None
            self._clock_offset -= lost.event.clock_step

    def _refresh_and_leave(self) -> None:
        try:
            self._check_whole()
            self._catch_up()
        finally:
            self._turnstile.leave()

    def _catch_up(self) -> None:
        if news := self.journal.read(self.run.id, self.run.length):
            past = past_for(self.journal, (self.events or news)[0], news)
            with self.lock:
                self.run.past.update(past)
                self._indexed = _standing(fold(self.run, news))
                self.events += news

    def _check_whole(self) -> None:
        if self._broken:
            raise StoreError(str(self._broken) or "Recording was interrupted.") from self._broken

    def _announce(self) -> None:
        """Events are announced in order, whichever threads recorded them."""
        with self._announcing:
            token = announcing.set(self.run.id)
            try:
                while self._unannounced:
                    _tell(self.observer, event_as_dict(self.run.id, *self._unannounced.popleft()))
            finally:
                announcing.reset(token)


def event_as_dict(run_id: str, number: int, event: e.Event) -> dict[str, Any]:
    return {"run_id": run_id, "number": number, **msgspec.json.decode(encode(event))}


def _tell(observer: Observer | None, event: dict[str, Any]) -> None:
    try:
        if observer:
            observer(event)
    except Exception:
        logging.getLogger("handrail").exception("An on_event function raised; the run goes on.")


def _standing(run: Run) -> tuple[TaskStatus, bool, float | None, bool]:
    """What the index shows of a run: its status, whether it needs a person, its next expiry, and any undo."""
    if run.main.waiting:
        proposal = run.next_to_expire()
        return run.status, True, proposal.expires_at if proposal else None, run.undone
    if run.main.active:
        return TaskStatus.IN_PROGRESS, run.driverless, None, run.undone
    return run.status, bool(run.unknown), None, run.undone
