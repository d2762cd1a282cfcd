"""A branch's async turns, one after another on one task.

A task for each turn costs about a tenth of a hop. The driver still watches from outside, so a handler that will not be
interrupted cannot hold it up.
"""

import asyncio
from collections.abc import Callable
from contextvars import Context, copy_context
from functools import partial

from handrail.concurrency.pace import Pace
from handrail.runtime.turns import Turn


class Relay:
    deadline: float | None = None

    def __init__(self, first: Turn, following: Callable[[], Turn | None]) -> None:
        self._turn: Turn | None = first
        self._following = following

    def start(self, pace: Pace, alone: bool) -> bool:
        driver = asyncio.current_task()
        assert driver
        self._job = pace.start(partial(self._take_turns, driver, driver.cancelling()))
        return True

    async def _take_turns(self, driver: asyncio.Task[object], cancellations: int) -> None:
        """An exception is left to the driver: if the loop is closing, it is a crash and no failure of the turn."""
        task, variables = asyncio.current_task(), copy_context()
        assert task
        while turn := self._turn:
            loop_has_run: list[bool] = []
            task.get_loop().call_soon(loop_has_run.append, True)
            result = await turn.take()
            if not loop_has_run:  # a handler that never waits must not keep the loop to itself
                await asyncio.sleep(0)
            if self._turn is None or driver.cancelling() > cancellations:
                raise asyncio.CancelledError
            self._turn = None
            turn.end(result, None)
            # What a handler has done to its task must not reach the next one.
            if not task.cancelling() and _unchanged(variables):
                self._turn = self._following()

    def poll(self) -> bool:
        job, turn = self._job, self._turn
        if job.done and turn:
            turn.end(None, job.error)
        elif job.done:
            job.result()
        elif turn and turn.is_current():
            return False
        else:
            self.abandon()
        return True

    def abandon(self) -> None:
        if self._turn:
            self._turn.abandon()
        self._turn = None
        self._job.interrupt()


def _unchanged(before: Context) -> bool:
    now = copy_context()
    return len(now) == len(before) and all(now.get(variable) is value for variable, value in before.items())
