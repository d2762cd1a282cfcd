"""Waiting for runs to change, whichever process changes them.

However many callers wait on a journal, one thread asks it about all their runs at once. It ends when nobody waits.
"""

from __future__ import annotations

import threading
import time
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from handrail import forks
from handrail.concurrency.pace import Pace
from handrail.journal.base import Journal, RunSummary

SHORTEST_REST = 0.05
"""Seconds between two looks at the journal."""
REST_FOR_EACH_RUN = 0.0002
"""A look costs more when many runs are watched, so it is then made less often."""


@dataclass(eq=False)
class _Waiter:
    run: RunSummary
    wake: Callable[[], object]


_lock = forks.Guard()
_waiters: weakref.WeakKeyDictionary[Journal, set[_Waiter]] = weakref.WeakKeyDictionary()
"""A journal is in here for as long as its thread runs."""
forks.in_child(_waiters.clear)


async def wait_for_change(pace: Pace, journal: Journal, run: RunSummary, seconds: float | None) -> None:
    """Wait until the run's row in the index is no longer this one, or the time has passed."""
    waiter = _Waiter(run, pace.waker())
    with _lock:
        if journal not in _waiters:
            _waiters[journal] = set()
            threading.Thread(target=partial(_watch, journal), name="handrail-watcher", daemon=True).start()
        waiting = _waiters[journal]
        waiting.add(waiter)
    try:
        await pace.pause(seconds)
    finally:
        with _lock:
            waiting.discard(waiter)


def _watch(journal: Journal) -> None:
    waiting: list[_Waiter] = []
    while True:
        time.sleep(max(SHORTEST_REST, REST_FOR_EACH_RUN * len(waiting)))
        with _lock:
            waiting = list(_waiters[journal])
            if not waiting:
                del _waiters[journal]
                return
        try:
            updated = journal.updated_at({waiter.run.run_id for waiter in waiting})
        except Exception:
            updated = {}  # everyone is woken, and meets the fault when they read their run
        for waiter in waiting:
            if updated.get(waiter.run.run_id) != waiter.run.updated_at:
                waiter.wake()
