"""Finding the runs that have work and may have no workflow.

A proposal may have expired, or a process may have died between recording a decision and handing it over.
"""

import asyncio
import logging
import time
from dataclasses import replace

from handrail.cluster.client import Temporal
from handrail.concurrency.pace import Cooperative
from handrail.journal.base import Journal, Release, RunFilter, RunSummary
from handrail.protocol.results import TaskStatus
from handrail.text import failures

INTERVAL = 1.0
"""Seconds between sweeps."""
PAGE = 100
"""Runs of each kind that one sweep looks at, so that a long queue costs no more than a short one."""
HEAD_START = 3.0
"""Seconds for which a run is left to the process that recorded it."""
AGAIN_AFTER = 30.0
"""Seconds before a run that has not changed is looked at again."""

log = logging.getLogger("handrail")


class Sweeper:
    """Every worker has one, and whichever holds the app's claim does the sweeping."""

    def __init__(self, temporal: Temporal, journal: Journal, app: str) -> None:
        self._temporal, self._journal, self._app = temporal, journal, app
        self._release: Release | None = None
        self._pages: dict[str, str | None] = {}  # for each kind of run, where the next sweep goes on
        self._seen: dict[RunSummary, float] = {}

    async def run(self) -> None:
        failing = False
        try:
            while True:
                try:
                    await self._sweep()
                    failing = False
                except Exception as error:
                    if not failing:
                        log.warning("The sweep failed, and will try again: %s", failures.describe(error))
                    failing = True
                await asyncio.sleep(INTERVAL)
        finally:
            await Cooperative().call(self._let_go)

    async def _sweep(self) -> None:
        now = time.monotonic()
        self._seen = {row: at for row, at in self._seen.items() if now - at < AGAIN_AFTER}
        for row in await Cooperative().call(self._due):
            if row in self._seen:
                continue
            # Most are merely queued, and describing a workflow costs Temporal far less than signalling it.
            if not await self._temporal.has_workflow(self._app, row.run_id):
                await self._temporal.start(self._app, row.run_id)
            elif row.status is TaskStatus.WAITING:
                continue  # its workflow is ending, and may not have seen the expiry
            self._seen[row] = now

    def _due(self) -> list[RunSummary]:
        # Taken afresh each time, because it may have passed to another worker while this one was frozen.
        self._let_go()
        self._release = self._journal.claim(f"sweep {self._app}")
        if self._release is None:
            return []
        now = time.time()
        overdue = self._next_page("overdue", RunFilter(self._app, expires_before=now))
        working = self._next_page("working", RunFilter(self._app, TaskStatus.IN_PROGRESS))
        return overdue + [row for row in working if abs(now - row.updated_at) > HEAD_START]

    def _next_page(self, kind: str, wanted: RunFilter) -> list[RunSummary]:
        page = self._journal.runs(replace(wanted, before=self._pages.get(kind), limit=PAGE))
        self._pages[kind] = page[-1].run_id if len(page) == PAGE else None
        return page

    def _let_go(self) -> None:
        release, self._release = self._release, None
        if release:
            release()
