"""From what a caller gave to the event that starts a run. Whatever does not fit raises."""

from collections.abc import Mapping
from typing import Any, TypedDict

from handrail.protocol import events as e
from handrail.protocol.budget import Budget, checked_budget
from handrail.protocol.context import HandoffContext
from handrail.protocol.context_copy import ContextCopy, checked_task
from handrail.protocol.data import encode, to_json
from handrail.protocol.errors import InputError
from handrail.protocol.memory import Memory
from handrail.runtime.team import Team

Task = str | HandoffContext
LONGEST_NAME = 200
MOST_METADATA = 16_000
"""Bytes of JSON. Trusted metadata says whose a run is, and goes with every row of every list."""


class RunOptions(TypedDict, total=False):
    budget: Budget | None
    """Replaces the coordinator's for this run."""
    run_id: str | None
    """Makes starting idempotent: the same id and task again goes on with that run instead of starting one."""
    by: str | None
    """Who starts the run."""
    metadata: Mapping[str, Any] | None
    """What the caller vouches for, such as the customer. It never changes, and `FromRun` reads only this."""


def start_event(
    app: str, team: Team, budget: Budget, task: Task, task_type: str | None, options: RunOptions
) -> e.RunStarted:
    """`budget` is the coordinator's, which the options may replace."""
    for name in options.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"A run takes no option named {name!r}.")
    if options.get("budget") is not None:
        budget = checked_budget(options["budget"])
    text = checked_task(task.task_description if isinstance(task, HandoffContext) else task)
    changes = ContextCopy(Memory(text), [], None).changes(task) if isinstance(task, HandoffContext) else []
    if task_type is not None and not isinstance(task_type, str):
        raise InputError(f"The task type must be text, not {task_type!r}.")
    task_type = to_json(task_type, "task_type")
    by, metadata = checked_name(options.get("by"), "by"), checked_metadata(options.get("metadata"))
    agent = team.first() if task_type is None else next(iter(team.capable(task_type)), None)
    if agent is None:
        error = team.no_route(str(task_type))
        return e.RunStarted(app, text, "", budget, task_type, error=error, by=by, metadata=metadata)
    aggregates = team.aggregate is not None
    return e.RunStarted(
        app,
        text,
        agent.name,
        budget,
        task_type,
        changes,
        aggregates,
        by=by,
        metadata=metadata,
        ruled=team.ruled,
    )


def checked_name(name: object, what: str) -> str | None:
    if name is None:
        return None
    if not isinstance(name, str) or not name.strip() or len(name) > LONGEST_NAME or "\0" in name:
        raise InputError(f"{what} must be text of 1 to {LONGEST_NAME} characters, not {name!r:.60}.")
    return str(to_json(name, what))


def checked_metadata(metadata: object) -> dict[str, Any]:
    if metadata is None:
        return {}
    if not isinstance(metadata, Mapping):
        raise InputError(f"metadata must be a dict, not {type(metadata).__name__}.")
    checked: dict[str, Any] = to_json(metadata, "metadata")
    if len(encode(checked)) > MOST_METADATA:
        raise InputError(
            f"A run's trusted metadata may have up to {MOST_METADATA:,} bytes. Put other data in a HandoffContext."
        )
    return checked
