"""A journal that lasts as long as the process."""

import math
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from decimal import Decimal
from functools import partial
from itertools import dropwhile, islice

from handrail import forks
from handrail.journal import shares, terms
from handrail.journal.base import Journal, Release, RunFilter, RunSummary, ThreadKey, spends_key
from handrail.protocol.events import Event
from handrail.protocol.history import Item
from handrail.protocol.status import UNFINISHED
from handrail.protocol.threads import Mark


@dataclass
class _Thread:
    """A thread's record, and indexes of its runs, so that a message costs no more in a long thread."""

    marks: list[Mark] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)
    runs: dict[str, int] = field(default_factory=dict)
    """The place of each, oldest first."""
    unfinished: set[str] = field(default_factory=set)
    labelled: dict[str, set[str]] = field(default_factory=dict)

    def run_ids(self, wanted: RunFilter) -> Iterator[str]:
        """Newest first: all that the filter could match."""
        if wanted.label is None and not wanted.unfinished:
            found: Iterable[str] = reversed(self.runs)
        else:
            few = self.unfinished if wanted.label is None else self.labelled.get(wanted.label, set())
            found = sorted(few, key=self.runs.__getitem__, reverse=True)
        end = len(self.runs) if wanted.before is None else self.runs.get(wanted.before, 0)
        return (run_id for run_id in found if self.runs[run_id] < end)


class MemoryJournal(Journal):
    """Keeps every unfinished run, and the newest `keep_finished` of the others. A whole thread counts as one."""

    durable = False

    def __init__(self, keep_finished: int = 1000) -> None:
        self._keep_finished = keep_finished
        self._lock = forks.Guard()
        self._events: dict[str, list[Event]] = {}
        self._index: dict[str, RunSummary] = {}
        self._shares = shares.MemoryShares()
        self._threads: dict[ThreadKey, _Thread] = {}
        self._finished: dict[str | ThreadKey, None] = {}
        self._claims: set[str] = set()
        self._keyed_ids: set[str] = set()

    def append(self, run_id: str, position: int, event: Event, summary: RunSummary | None) -> bool:
        with self._lock:
            events = self._events.get(run_id) or []
            if position != len(events):
                return False
            if spends_key(event):
                if run_id in self._keyed_ids:
                    return False
                self._keyed_ids.add(run_id)
            if taken := shares.taken_by(event):
                if shares.full_limit(taken, self.used):
                    return False
                for share in taken:
                    self._shares.take(share, time.time())
            for counter, write_key in event.returns:
                self._shares.give_back(counter, write_key)
            events.append(event)
            if summary:
                self._events[run_id] = events
                self._update_index(summary)
            if self._threads:
                self._note_labels(self._index[run_id], event)
            if summary and len(self._finished) > self._keep_finished:
                self._delete(next(iter(self._finished)))
            return True

    def _update_index(self, summary: RunSummary) -> None:
        self._index[summary.run_id] = summary
        unit: str | ThreadKey = summary.run_id
        is_finished = not _is_unfinished(summary)
        if summary.thread is not None:
            unit = ThreadKey(summary.app, summary.thread)
            thread = self._threads.setdefault(unit, _Thread())
            thread.runs.setdefault(summary.run_id, len(thread.runs))
            if is_finished:
                thread.unfinished.discard(summary.run_id)
            else:
                thread.unfinished.add(summary.run_id)
            is_finished = not thread.unfinished
        self._finished.pop(unit, None)
        if is_finished:
            self._finished[unit] = None

    def _note_labels(self, row: RunSummary, event: Event) -> None:
        if row.thread is not None and (found := terms.brought_by(event, row)):
            labelled = self._threads[ThreadKey(row.app, row.thread)].labelled
            for label in found.labels:
                labelled.setdefault(label, set()).add(row.run_id)

    def read(self, run_id: str, position: int = 0) -> Sequence[Event]:
        return self._events.get(run_id, [])[position:]

    def runs(self, wanted: RunFilter) -> list[RunSummary]:
        with self._lock:
            rows = (row for row in self._candidates(wanted) if _matches(row, wanted))
            if needed := terms.wanted_by(wanted):
                rows = (row for row in rows if self._has_terms(row.run_id, needed))
            return list(islice(rows, wanted.limit))

    def _candidates(self, wanted: RunFilter) -> Iterator[RunSummary]:
        rows: Iterator[RunSummary] = reversed(self._index.values())
        if wanted.run_id is not None:
            rows = filter(None, [self._index.get(wanted.run_id)])
        elif wanted.app is not None and wanted.thread is not None:
            thread = self._threads.get(ThreadKey(wanted.app, wanted.thread), _Thread())
            return map(self._index.__getitem__, thread.run_ids(wanted))
        if wanted.before is not None:
            rows = islice(dropwhile(lambda row: row.run_id != wanted.before, rows), 1, None)
        return rows

    def _has_terms(self, run_id: str, needed: terms.Terms) -> bool:
        """There is no index of them, as this journal holds few runs."""
        words, labels = set(needed.words), set(needed.labels)
        for event in self._events[run_id]:
            if found := terms.brought_by(event, self._index[run_id]):
                words.difference_update(found.words)
                labels.difference_update(found.labels)
        return not words and not labels

    def used(self, counter: str, seconds: float) -> Decimal:
        with self._lock:
            return self._shares.used(counter, time.time() - seconds)

    def add_to_thread(self, thread: ThreadKey, position: int, mark: Mark, items: Sequence[Item]) -> bool:
        with self._lock:
            record = self._threads.setdefault(thread, _Thread())
            if position != len(record.marks):
                return False
            record.marks.append(mark)
            record.items += items
            return True

    def last_mark(self, thread: ThreadKey) -> tuple[int, Mark] | None:
        with self._lock:
            marks = self._threads.get(thread, _Thread()).marks
            return (len(marks) - 1, marks[-1]) if marks else None

    def thread_marks(self, thread: ThreadKey, newest: int | None = None) -> list[Mark]:
        marks = self._threads.get(thread, _Thread()).marks
        return marks[:] if newest is None else marks[-newest:]

    def thread_items(self, thread: ThreadKey, numbers: Sequence[int]) -> dict[int, Item]:
        items = self._threads.get(thread, _Thread()).items
        return {number: items[number] for number in numbers if number < len(items)}

    def claim(self, name: str) -> Release | None:
        with self._lock:
            if name in self._claims:
                return None
            self._claims.add(name)
        # A forked child has a copy of the runs, and must leave those that its parent is driving alone.
        return forks.only_here(partial(self._claims.discard, name))

    def is_claimed(self, name: str) -> bool:
        return name in self._claims

    def prune(self, app: str | None, updated_before: float) -> list[str]:
        with self._lock:
            pruned = []
            for unit in list(self._finished):
                rows = [self._index[run_id] for run_id in self._runs_of(unit)]
                if all(row.updated_at < updated_before and app in (None, row.app) for row in rows):
                    pruned += [row.run_id for row in rows]
                    self._delete(unit)
            self._shares.forget_old(time.time())
            return pruned

    def hold(self) -> AbstractContextManager[object]:
        return self._lock

    def _runs_of(self, unit: str | ThreadKey) -> list[str]:
        return [unit] if isinstance(unit, str) else list(self._threads[unit].runs)

    def _delete(self, unit: str | ThreadKey) -> None:
        for run_id in self._runs_of(unit):
            del self._events[run_id], self._index[run_id]
        if isinstance(unit, ThreadKey):
            del self._threads[unit]
        del self._finished[unit]


def _is_unfinished(row: RunSummary) -> bool:
    return row.status in UNFINISHED or row.needs_person


def _matches(row: RunSummary, wanted: RunFilter) -> bool:
    expires_at = math.inf if row.expires_at is None else row.expires_at
    return (
        wanted.app in (None, row.app)
        and (wanted.expires_before is None or expires_at <= wanted.expires_before)
        and wanted.thread in (None, row.thread)
        and (not wanted.unfinished or _is_unfinished(row))
        and wanted.status in (None, row.status)
        and wanted.needs_person in (None, row.needs_person)
    )
