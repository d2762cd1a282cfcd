"""Finding the runs that have work to do and may have nobody doing it.

A proposal may have expired, or a process may have died while it drove a run, or between recording a decision and
handing the run over. The journal knows of them all, so no queue of runs needs to survive a crash.
"""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import replace

from handrail import TaskStatus, forks
from handrail.journal.base import Journal, RunFilter, RunSummary
from handrail.text import failures

PAGE = 500
"""How many runs of each kind one sweep looks at, so that a long queue costs no more than a short one."""


class Sweeper:
    """Gives each due run of these apps to `take_up`, which must not mind being given one that has a driver."""

    def __init__(
        self, journal: Journal, apps: list[str], take_up: Callable[[RunSummary], object], page: int = PAGE
    ) -> None:
        self._journal, self._apps, self._take_up, self._page = journal, apps, take_up, page
        self._places: dict[tuple[str, str], str | None] = {}  # for each app and kind, where to go on

    def sweep(self) -> None:
        for app in self._apps:
            overdue = self._next_page((app, "overdue"), RunFilter(app, expires_before=time.time()))
            working = self._next_page((app, "working"), RunFilter(app, TaskStatus.IN_PROGRESS))
            for run in reversed(working + overdue):
                self._take_up(run)

    def _next_page(self, kind: tuple[str, str], wanted: RunFilter) -> list[RunSummary]:
        page = self._journal.runs(replace(wanted, before=self._places.get(kind), limit=self._page))
        self._places[kind] = page[-1].run_id if len(page) == self._page else None
        return page


class Routine:
    """Work that is done at once, and then every few seconds, on a thread of its own. A failure does not end it."""

    def __init__(self, purpose: str, work: Callable[[], object], seconds: float) -> None:
        self._purpose, self._work, self._seconds = purpose, work, seconds
        self._running = forks.PerProcess(self._begin)

    def start(self) -> None:
        """Unless it is running in this process."""
        self._running.get()

    def stop(self, patience: float = 0) -> None:
        if running := self._running.peek():
            thread, stopping = running
            stopping.set()
            thread.join(patience)

    def _begin(self) -> tuple[threading.Thread, threading.Event]:
        stopping = threading.Event()
        thread = threading.Thread(target=self._repeat, args=[stopping], name="handrail-routine", daemon=True)
        thread.start()
        return thread, stopping

    def _repeat(self, stopping: threading.Event) -> None:
        was_failing = False
        while not stopping.is_set():
            try:
                self._work()
                was_failing = False
            except Exception as error:
                if not was_failing:  # an outage is reported once
                    logging.getLogger("handrail").warning(
                        "%s failed, and will be tried again: %s", self._purpose, failures.describe(error)
                    )
                was_failing = True
            stopping.wait(self._seconds)
