"""The one workflow. It knows a run's id and nothing else, so an app is free of Temporal's determinism rules.

Workflows that are under way are replayed by the next release: keep the order of its commands as it is.
"""

from datetime import timedelta
from functools import partial

from temporalio import workflow
from temporalio.common import Priority, RetryPolicy
from temporalio.exceptions import ActivityError

WORKFLOW, ACTIVITY, SIGNAL = "handrail.run", "handrail.drive", "handrail.decided"
HEARTBEAT_TIMEOUT = timedelta(seconds=5)
TASK_TIMEOUT = timedelta(seconds=3)

_ONCE = RetryPolicy(maximum_attempts=1)
_FOR_EVER = RetryPolicy(maximum_interval=timedelta(seconds=30))
_FIRST_IN_LINE = Priority(priority_key=1)


def queue_of(app: str) -> str:
    return f"handrail/{app}"


def workflow_of(app: str, run_id: str) -> str:
    return f"{queue_of(app)}/{run_id}"


@workflow.defn(name=WORKFLOW, sandboxed=False)
class DriveRun:
    """Has a worker drive the run until it ends or needs a person, and then ends too."""

    def __init__(self) -> None:
        self._decided = False

    @workflow.signal(name=SIGNAL)
    def decided(self) -> None:
        self._decided = True

    @workflow.run
    async def run(self, run_id: str) -> None:
        self._decided = False
        drive = partial(
            workflow.execute_activity,
            ACTIVITY,
            run_id,
            heartbeat_timeout=HEARTBEAT_TIMEOUT,
            start_to_close_timeout=timedelta(days=365),
        )
        try:
            await drive(retry_policy=_ONCE)
        except ActivityError:
            # The run of a dead worker has had its wait, and must not go to the back of the queue.
            await drive(retry_policy=_FOR_EVER, priority=_FIRST_IN_LINE)
        # A decision that came as the worker was letting go.
        if self._decided:
            workflow.continue_as_new(run_id)
