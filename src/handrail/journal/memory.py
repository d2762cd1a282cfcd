"""A journal that lasts as long as the process."""

import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from functools import partial
from itertools import dropwhile, islice

from handrail import forks
from handrail.journal import shares, terms
from handrail.journal.base import Journal, Release, RunFilter, RunSummary, spends_key
from handrail.protocol.events import Event
from handrail.protocol.results import UNFINISHED


class MemoryJournal(Journal):
    """Keeps every unfinished run, and the newest `keep_finished` of the others."""

    durable = False

    def __init__(self, keep_finished: int = 1000) -> None:
        self._keep_finished = keep_finished
        self._lock = forks.Guard()
        self._events: dict[str, list[Event]] = {}
        self._index: dict[str, RunSummary] = {}
        self._finished: dict[str, None] = {}
        self._shares = shares.MemoryShares()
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
            return True

    def _update_index(self, summary: RunSummary) -> None:
        self._index[summary.run_id] = summary
        self._finished.pop(summary.run_id, None)
        if summary.status not in UNFINISHED and not summary.needs_person:
            self._finished[summary.run_id] = None
            if len(self._finished) > self._keep_finished:
                self._delete(next(iter(self._finished)))

    def read(self, run_id: str, position: int = 0) -> Sequence[Event]:
        return self._events.get(run_id, [])[position:]

    def runs(self, wanted: RunFilter) -> list[RunSummary]:
        with self._lock:
            rows: Iterator[RunSummary] = reversed(self._index.values())
            if wanted.run_id is not None:
                rows = filter(None, [self._index.get(wanted.run_id)])
            if wanted.before is not None:
                rows = islice(dropwhile(lambda row: row.run_id != wanted.before, rows), 1, None)
            rows = (row for row in rows if _matches(row, wanted))
            if needed := terms.wanted_by(wanted):
                rows = (row for row in rows if self._has_terms(row.run_id, needed))
            return list(islice(rows, wanted.limit))

    def _has_terms(self, run_id: str, needed: terms.Terms) -> bool:
        """There is no index of them, as this journal holds few runs."""
        words, labels = set(needed.words), set(needed.labels)
        for found in filter(None, map(terms.brought_by, self._events[run_id])):
            words.difference_update(found.words)
            labels.difference_update(found.labels)
        return not words and not labels

    def used(self, counter: str, seconds: float) -> Decimal:
        with self._lock:
            return self._shares.used(counter, time.time() - seconds)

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
            rows = [self._index[run_id] for run_id in self._finished]
            old = [row for row in rows if row.updated_at < updated_before and app in (None, row.app)]
            for row in old:
                self._delete(row.run_id)
            self._shares.forget_old(time.time())
            return [row.run_id for row in old]

    def hold(self) -> AbstractContextManager[object]:
        return self._lock

    def _delete(self, run_id: str) -> None:
        del self._events[run_id], self._index[run_id], self._finished[run_id]


def _matches(row: RunSummary, wanted: RunFilter) -> bool:
    if wanted.expires_before is not None and (
        row.expires_at is None or row.expires_at > wanted.expires_before
    ):
        return False
    return (
        wanted.app in (None, row.app)
        and wanted.thread in (None, row.thread)
        and wanted.status in (None, row.status)
        and wanted.needs_person in (None, row.needs_person)
    )
