"""What to do when a turn fails: by an exception, a `FAILED` result, an invalid return or a time-out."""

from __future__ import annotations

import math
from dataclasses import KW_ONLY, dataclass

from handrail.protocol.errors import InputError


@dataclass(frozen=True)
class Retry:
    """Run the turn again up to `times` times, then follow `then`. The wait doubles from `delay` seconds."""

    times: int
    then: Policy | None = None
    _: KW_ONLY
    delay: float = 0.05
    max_delay: float = 5.0

    def __post_init__(self) -> None:
        if type(self.times) is not int or self.times < 0:
            raise InputError(f"Retry({self.times!r}) needs a whole number of times, from 0 up.")
        for name, seconds in (("delay", self.delay), ("max_delay", self.max_delay)):
            if not isinstance(seconds, int | float) or math.isnan(seconds):
                raise InputError(f"Retry({name}={seconds!r}) must be a number of seconds.")
        check_policy(self.then, "Retry's then")


@dataclass(frozen=True)
class Skip:
    """Give the task to the next capable agent. If there is none, drop the branch."""


@dataclass(frozen=True)
class Escalate:
    """Give the task and the error to the agent named `to`, or, without one, ask a person how to go on."""

    to: str | None = None


Policy = Retry | Skip | Escalate


def check_policy(policy: object, name: str) -> None:
    if policy is not None and not isinstance(policy, Policy):
        raise InputError(f"{name} must be Retry(...), Skip() or Escalate(...), not {policy!r}.")
