"""One call of a model or a read tool: reserved, recorded, replayed and retried."""

from __future__ import annotations

from abc import ABC, abstractmethod
from hashlib import sha256
from typing import Any

from handrail.concurrency.pace import Pace
from handrail.protocol.budget import CallKind
from handrail.protocol.data import copy_json
from handrail.protocol.errors import ModelError, PassingFault
from handrail.protocol.events import CallSettled, Failure
from handrail.protocol.interfaces import current_turn
from handrail.protocol.prompts import Sent
from handrail.text import failures

PASSING: tuple[type[Exception], ...] = (PassingFault, ConnectionError, TimeoutError)
MODEL_FAULTS: tuple[type[Exception], ...] = (ModelError, *PASSING)
"""What a model call raises when the model, and not the program, is at fault."""
LONGEST_WAIT = 60.0

Spent = tuple[Any, tuple[int, int] | None, float | None]
"""A call's result as JSON, its input and output tokens, and its cost."""
Charge = tuple[tuple[int, int] | None, float | None]
"""Input and output tokens, and cost. Without tokens, what was reserved stays spent."""
AS_RESERVED: Charge = (None, 0.0)
FREE: Charge = ((0, 0), 0.0)


class MeteredCall(ABC):
    """Each try is reserved against the budget before it is made, and settled afterwards.

    When a turn is taken again, a try that the journal already has is answered from there. Outside a run this is
    a plain call, with its retries.
    """

    kind: CallKind
    name: str
    digest: str
    """Identifies the call when a turn is replayed."""
    summary: Any
    """What the journal shows of the request."""
    prompt: Sent | None = None
    """All that a model is sent, if that is more than the summary."""
    retries: int
    passing = PASSING
    tokens = 0
    cost: float | None = 0.0

    @abstractmethod
    async def perform(self, pace: Pace) -> Spent: ...

    def charge_for(self, error: Exception) -> Charge:
        """What the try that has just raised `error` is charged."""
        return AS_RESERVED

    async def make(self, pace: Pace) -> Any:
        meter = current_turn.get() or _Unmetered()
        retries = 0
        while True:
            key, settled = meter.recall(self.digest)
            is_new, error = settled is None, None
            if settled is None:
                charge = self.kind, self.name, key, self.summary, self.tokens, self.cost, self.prompt
                # No number means that the budget is taken by calls in flight, which may give some of it back.
                while (number := await meter.reserve(pace, *charge)) is None:
                    await pace.sleep(0.01)
                try:
                    result, tokens, cost = await self.perform(pace)
                    settled = CallSettled(number, result, None, tokens, cost)
                except Exception as raised:
                    settled, error = self._failed(number, raised), raised
                await meter.settle(pace, settled)
            if settled.failure is None:
                return copy_json(settled.result)
            wait = _wait_after(settled.failure, retries)
            if wait is None or retries >= self.retries:
                raise error or failures.revive(settled.failure)
            if is_new:  # the wait after a recorded failure has already been made
                await pace.sleep(wait)
            retries += 1

    def _failed(self, number: int, error: Exception) -> CallSettled:
        failure = failures.record(error, isinstance(error, self.passing))
        return CallSettled(number, None, failure, *self.charge_for(error))


class _Unmetered:
    """Outside a run, nothing is recalled, refused or recorded."""

    def recall(self, digest: str) -> tuple[str, CallSettled | None]:
        return digest, None

    async def reserve(self, *charge: Any) -> int | None:
        return 0

    async def settle(self, pace: Pace, event: CallSettled) -> None:
        pass


def call_digest(request: bytes) -> str:
    return sha256(request).hexdigest()[:24]


def back_off(retries: int) -> float:
    return min(0.1 * 4.0 ** min(retries, 8), LONGEST_WAIT)


def _wait_after(failure: Failure, retries: int) -> float | None:
    """How long to wait before another try, or `None` if there is no sense in one."""
    if not failure.passing:
        return None
    if failure.retry_after is None:
        return back_off(retries)
    return failure.retry_after if failure.retry_after <= LONGEST_WAIT else None
