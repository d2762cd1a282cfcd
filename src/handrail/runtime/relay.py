"""A branch's async turns, one after another on one task.

A task for each turn costs more than the turn's own bookkeeping. The driver still watches from outside, so a
handler that will not be interrupted cannot hold it up.
"""

import asyncio
from collections.abc import Callable

from handrail.runtime.turns import Turn
from handrail.system.pace import Pace

_MOST_TURNS = 16
"""Then the driver takes over again, or handlers that never wait would keep the loop to themselves."""


class Relay:
    deadline: float | None = None

    def __init__(self, first: Turn, following: Callable[[], Turn | None]) -> None:
        self._turn: Turn | None = first
        self._following = following

    def start(self, pace: Pace, alone: bool) -> bool:
        self._job = pace.start(self._take_turns)
        return True

    async def _take_turns(self) -> None:
        """An exception is left to the driver: if the loop is closing, it is a crash and no failure of the turn."""
        task = asyncio.current_task()
        for left in reversed(range(_MOST_TURNS)):
            if (turn := self._turn) is None:
                return
            result = await turn.take()
            if self._turn is None:  # it was abandoned
                return
            self._turn = None
            turn.end(result, None)
            if left and task and not task.cancelling():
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
