"""A worker: it takes one app's runs from Temporal and drives them."""

import asyncio
import logging
import math
import time
from contextlib import suppress
from datetime import timedelta
from functools import partial

import temporalio.worker
from temporalio import activity
from temporalio.api.workflowservice.v1 import DescribeNamespaceRequest
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory
from temporalio.service import RPCError

from handrail.cluster.client import Temporal, check_shared
from handrail.cluster.sweep import WorkflowSweep
from handrail.cluster.workflow import ACTIVITY, DriveRun, queue_of
from handrail.concurrency.pace import Cooperative
from handrail.journal import open_journal
from handrail.journal.sqlite import SQLiteJournal
from handrail.protocol.errors import HandrailError, NotFound
from handrail.protocol.results import TaskStatus
from handrail.runtime.coordinator import Coordinator
from handrail.runtime.rulings import MISSING_RULES
from handrail.text import failures

HEARTBEAT = 1.0
_GOODBYE = 5.0  # seconds to wait, after the grace, for a Temporal server that may be down

log = logging.getLogger("handrail")


class Worker:
    """Drives up to `concurrency` runs at once, each on a thread of its own."""

    def __init__(self, temporal: Temporal, app: Coordinator, *, concurrency: int, grace: float) -> None:
        check_shared(app)
        self._temporal, self._concurrency, self._grace = temporal, concurrency, grace
        self._journal = open_journal(app.store)
        self._app = app.using(store=self._journal)
        self._leave_at = math.inf

    async def run(self, stop: asyncio.Event) -> None:
        """Work until `stop` is set. Then take no more, and give the runs in hand `grace` seconds."""
        poller = await self._connect()
        polling = asyncio.create_task(poller.run())
        sweep = WorkflowSweep(self._temporal, self._journal, self._app.name)
        sweep.start()
        stopping = asyncio.create_task(stop.wait())
        log.info("Working for %r, on up to %d runs at once.", self._app.name, self._concurrency)
        if isinstance(self._journal, SQLiteJournal):
            log.warning("The store is a file, so this worker sees only the runs of this machine.")
        await asyncio.wait([polling, stopping], return_when=asyncio.FIRST_COMPLETED)
        sweeping = asyncio.create_task(asyncio.to_thread(sweep.stop))
        if polling.done() and (error := polling.exception()):
            raise _turned_away(error.__cause__ or error)
        log.info("Stopping. The runs in hand have %g s to finish.", self._grace)
        self._leave_at = time.monotonic() + self._grace
        await asyncio.wait([sweeping, asyncio.create_task(poller.shutdown())], timeout=self._grace + _GOODBYE)

    async def _connect(self) -> temporalio.worker.Worker:
        self._app.runs(limit=1)  # a wrong store stops the worker now, instead of failing every run
        client = await self._temporal.connect()
        try:
            await client.workflow_service.describe_namespace(
                DescribeNamespaceRequest(namespace=client.namespace)
            )
        except RPCError as error:
            raise _turned_away(error) from None
        return temporalio.worker.Worker(
            client,
            task_queue=queue_of(self._app.name),
            workflows=[DriveRun],
            activities=[self._drive],
            max_concurrent_activities=self._concurrency,
            # A cached workflow sticks to its worker, and would wait for it after it had died.
            max_cached_workflows=0,
            # An activity that skips the queue would also pass the runs that are being taken over.
            disable_eager_activity_execution=True,
            max_heartbeat_throttle_interval=timedelta(seconds=HEARTBEAT),
            graceful_shutdown_timeout=timedelta(seconds=self._grace),
        )

    @activity.defn(name=ACTIVITY)
    async def _drive(self, run_id: str) -> None:
        pace = Cooperative()
        job = pace.start(partial(self._app.drive, run_id))
        while not job.done:
            if time.monotonic() >= self._leave_at:
                log.warning("Run %s is left to another worker.", run_id)
                raise _try_again("Its worker has stopped.", self._journal.lease)
            # Temporal cancels an activity that it has lost sight of. The run goes on, and keeps its place here.
            with suppress(asyncio.CancelledError):
                await pace.pause(HEARTBEAT)
                if not job.done:
                    activity.heartbeat()
        error = job.error
        if isinstance(error, NotFound):
            log.warning("Run %s is not this worker's: %s", run_id, error)
        elif error:
            log.warning("Run %s will be tried again: %s", run_id, failures.describe(error))
            raise _try_again(failures.describe(error))
        elif (status := job.result().status) is TaskStatus.IN_PROGRESS:
            if job.result().error == MISSING_RULES and activity.info().attempt == 1:
                log.warning("Run %s is left to another worker. %s", run_id, MISSING_RULES)
            # A dead owner's lease soon lapses, so ask often at first. One that lasts has a live owner.
            raise _try_again("Another process owns the run.", 1 if activity.info().attempt < 10 else 5)
        else:
            log.info("Run %s: %s.", run_id, status.value)


def _turned_away(error: BaseException) -> HandrailError:
    return HandrailError(f"Temporal turned the worker away: {failures.clean(error)}")


def _try_again(why: str, seconds: float | None = None) -> ApplicationError:
    delay = timedelta(seconds=seconds) if seconds else None
    return ApplicationError(why, next_retry_delay=delay, category=ApplicationErrorCategory.BENIGN)
