"""What the integrations share: submitting a model's call, and saying what became of it."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

from handrail.concurrency.pace import Pace
from handrail.protocol.data import digest_of
from handrail.protocol.errors import ToolError
from handrail.protocol.proposals import supplied_arguments
from handrail.protocol.report import RunResult, wait_as_dict
from handrail.protocol.status import TaskStatus
from handrail.runtime.gate import CallOptions, Gate, Timeout, has_ended
from handrail.runtime.gate_outcomes import not_written
from handrail.runtime.signatures import MetadataError
from handrail.runtime.team import as_seconds
from handrail.runtime.tools import Tool

T = TypeVar("T")
Setting: TypeAlias = T | Callable[[Any], T]
"""A value, or a function that takes the framework's context of the call and returns it."""
SENDING_SECONDS = 30.0
"""How long a call waits for a write that another process is sending, before the agent is paused instead."""


class Failed(Exception):
    """The call gave no result. The message is for the model."""


@dataclass(frozen=True)
class GatedTool:
    gate: Gate
    tool: Tool
    by: Setting[str | None]
    metadata: Setting[Mapping[str, Any] | None]

    async def submit(
        self, pace: Pace, arguments: dict[str, Any], place: list[Any], context: Any
    ) -> RunResult:
        """`place` says which call of which conversation this is. Raises `Failed` if the arguments do not fit."""
        options = CallOptions(by=value_of(self.by, context), metadata=value_of(self.metadata, context))
        if self.tool.writes:
            # Some providers use a call's id again, so the call itself is part of the key.
            options["key"] = digest_of([place, self.tool.name, arguments])
        try:
            run = await self.gate._submit(pace, self.tool, arguments, options)
        except MetadataError:
            raise  # no model can mend it
        except ToolError as error:
            raise Failed(str(error)) from error
        if _is_at_rest(run):
            return run
        return await self.gate._wait(pace, run.run_id, SENDING_SECONDS, _is_at_rest)


def value_of(setting: Any, context: Any) -> Any:
    return setting(context) if callable(setting) else setting


def _is_at_rest(run: RunResult) -> bool:
    return run.status is not TaskStatus.IN_PROGRESS


def countdown(timeout: Timeout) -> Callable[[], float | None]:
    """For several waits that share one timeout: a function that says how much of it is left."""
    if timeout is None:
        return lambda: None
    deadline = time.monotonic() + as_seconds(timeout)
    return lambda: max(deadline - time.monotonic(), 0)


def pause_of(run: RunResult) -> dict[str, Any]:
    """What a paused agent's program is told, as JSON data."""
    waiting_for = [wait_as_dict(wait) for wait in run.waiting_for]
    return {"handrail_gate": run.app, "handrail_run": run.run_id, "waiting_for": waiting_for}


def result_of(run: RunResult) -> Any:
    """A write's receipt or a read's result, for the model. Raises `Failed` with the reason if there is none."""
    if not has_ended(run):
        raise Failed(
            f"Run {run.run_id} still waits for a person, and is sent if they approve. Do not call again."
        )
    if not run.writes and run.status is TaskStatus.COMPLETED:
        return run.output
    state = run.writes[-1].state if run.writes else None
    if state == "unknown":
        raise Failed("It is unknown whether this call happened. Do not make it again: a person must check.")
    if state == "undone":
        raise Failed("This call happened, and a person has since undone it.")
    if state != "written":
        raise Failed(not_written(run))
    write = run.writes[-1]
    receipt = "Done." if write.receipt is None else write.receipt
    if run.proposals[0].state == "superseded":
        return {"result": receipt, "a_person_changed_the_arguments_to": supplied_arguments(write)}
    return receipt
