"""Guards: plain functions that look at an agent's task or answer, and pass it, send it back, or stop the run."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

from handrail.concurrency.pace import Pace
from handrail.models.streaming import listening
from handrail.protocol.context import HandoffContext
from handrail.protocol.errors import BudgetExceeded, InputError, Revoked, RunStopped, StoreError
from handrail.runtime.attempt import note
from handrail.runtime.signatures import from_run_keys, from_run_values, name_of, parameters_of
from handrail.runtime.tool_options import check_runs
from handrail.runtime.tools import trusted_metadata
from handrail.text.failures import clean, describe


@dataclass(frozen=True)
class SendBack:
    """A guard's verdict. An answer goes back to the model with the reason, and a task goes back to its sender."""

    reason: str


@dataclass(frozen=True)
class Stop:
    """A guard's verdict. The whole run fails with the reason, whatever the failure policies say."""

    reason: str


Guard = Callable[..., Any]


class Guards:
    """The guards on one thing, which is `input` or `answer`. They are asked in order, until one does not pass."""

    def __init__(self, agent: str, on: str, guards: Guard | Iterable[Guard]) -> None:
        self._agent, self._on = agent, on
        self.functions = (guards,) if callable(guards) else tuple(guards)
        for guard in self.functions:
            check_runs(guard, f"A guard of {agent}")
            from_run_keys(guard)  # raises if a `FromRun` is misplaced
            if not parameters_of(guard):
                raise InputError(f"The guard {name_of(guard)} must take the {on} as its first argument.")

    async def objection(self, pace: Pace, value: Any, context: HandoffContext) -> str | None:
        """The reason for sending `value` back, or `None` if it passes. A stop raises `RunStopped`."""
        for guard in self.functions:
            verdict = await _verdict(pace, guard, value, context)
            await pace.call(partial(note, "guard", self._record(guard, verdict)))
            if isinstance(verdict, Stop):
                raise RunStopped(
                    f"The guard {name_of(guard)} stopped the run at the {self._on} of {self._agent}: "
                    f"{verdict.reason}"
                )
            if verdict:
                return verdict.reason
        return None

    def _record(self, guard: Guard, verdict: SendBack | Stop | None) -> dict[str, str]:
        record = {"guard": name_of(guard), "on": self._on, "verdict": "pass"}
        if verdict:
            record |= {
                "verdict": "stop" if isinstance(verdict, Stop) else "send_back",
                "reason": verdict.reason,
            }
        return record


async def _verdict(pace: Pace, guard: Guard, value: Any, context: HandoffContext) -> SendBack | Stop | None:
    """A guard that fails or gives no clear verdict stops the run, or a policy could hand the task on unguarded."""
    later_parameters = list(parameters_of(guard))[1:]
    extras = {"context": context} if "context" in later_parameters else {}
    try:
        verdict = await call_hook(pace, guard, value, **extras)
    except (BudgetExceeded, Revoked, StoreError, RunStopped):
        raise
    except Exception as error:
        return Stop(f"it failed with {describe(error)}")
    if verdict is None or verdict is True:
        return None
    if verdict is False:
        return Stop("it returned False")
    if not isinstance(verdict, SendBack | Stop):
        return Stop(f"it returned {type(verdict).__name__}, where None, SendBack or Stop is needed")
    return type(verdict)(clean(str(verdict.reason)) or "no reason given")


async def call_hook(pace: Pace, function: Callable[..., Any], first: Any, /, **keywords: Any) -> Any:
    """Call a guard or a function for instructions, plain or async, with its `FromRun` parameters filled in."""
    keywords |= from_run_values(function, trusted_metadata())
    with listening(None):  # if it asks a model, those words are not for the reader
        return await pace.call(partial(function, first, **keywords))
