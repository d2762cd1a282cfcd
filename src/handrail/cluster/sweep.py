"""Giving a workflow to each due run that has none."""

import time
from functools import partial

from handrail import TaskStatus
from handrail.cluster.client import Temporal
from handrail.concurrency.pace import Blocking, finish
from handrail.host.sweeper import Routine, Sweeper
from handrail.journal.base import Journal, Release, RunSummary

INTERVAL = 1.0
PAGE = 100
HEAD_START = 3.0
"""Seconds for which a run is left to the process that recorded it."""
AGAIN_AFTER = 30.0
"""Seconds before a run that has not changed is looked at again."""


class WorkflowSweep:
    """Every worker has one, and whichever holds the app's claim does the sweeping."""

    def __init__(self, temporal: Temporal, journal: Journal, app: str) -> None:
        self._temporal, self._journal, self._app = temporal, journal, app
        self._sweeper = Sweeper(journal, [app], self._take_up, PAGE)
        self._routine = Routine("The sweep", self._sweep, INTERVAL)
        self._release: Release | None = None
        self._seen: dict[RunSummary, float] = {}

    def start(self) -> None:
        self._routine.start()

    def stop(self) -> None:
        self._routine.stop(INTERVAL)
        self._let_go()

    def _sweep(self) -> None:
        now = time.monotonic()
        self._seen = {run: at for run, at in self._seen.items() if now - at < AGAIN_AFTER}
        # Claimed afresh each time, because the claim may have passed to another worker while this one was frozen.
        self._let_go()
        self._release = self._journal.claim(f"sweep {self._app}")
        if self._release:
            self._sweeper.sweep()

    def _take_up(self, run: RunSummary) -> None:
        is_fresh = run.status is TaskStatus.IN_PROGRESS and abs(time.time() - run.updated_at) <= HEAD_START
        if run not in self._seen and not is_fresh:
            finish(Blocking().call(partial(self._see_to_workflow, run)))

    async def _see_to_workflow(self, run: RunSummary) -> None:
        # Most are merely queued, and describing a workflow costs Temporal far less than signalling it.
        if not await self._temporal.has_workflow(self._app, run.run_id):
            await self._temporal.start(self._app, run.run_id)
        elif run.status is TaskStatus.WAITING:
            return  # its workflow is ending, and may not have seen the expiry
        self._seen[run] = time.monotonic()

    def _let_go(self) -> None:
        release, self._release = self._release, None
        if release:
            release()
