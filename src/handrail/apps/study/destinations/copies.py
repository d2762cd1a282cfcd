"""The local copies of tasks that were written to a server.

The change to the copy is noted before a write is sent, and made once the write is known to have happened. So
it can still be made when that becomes known only later, as through `resolve`.
"""

import warnings
from collections.abc import Callable
from datetime import date
from typing import Any

from handrail import Coordinator, RunResult, StoreError, WriteNotSent
from handrail.apps.study.tasklist import TaskList

Change = dict[str, Any]
"""`do` is add, edit or remove. The rest is what that needs, and what the write's undo will need."""

_RECENT_RUNS = 20


def note(task_list: TaskList, key: str, plan: Callable[[], Change]) -> Change:
    """The change that this write will make. A later attempt gets what the first one noted."""
    try:
        change = _noted(task_list, key) or plan()
        task_list.once(f"{key} noted", lambda: change)
    except StoreError as error:
        raise WriteNotSent(str(error)) from None
    return change


def keep(task_list: TaskList, key: str, change: Change, receipt: Any) -> None:
    """The write has happened, so a failure here must not be taken for its failure."""
    try:
        task_list.once(key, lambda: _apply(task_list, key, change, receipt))
    except StoreError as error:
        warnings.warn(
            f"The task was written, but its local copy was not. {error} The next study request will catch up.",
            stacklevel=2,
        )


def keeping_copies(team: Coordinator) -> Coordinator:
    """The same team, which also keeps the task list in step with its journal.

    It makes any copies that are missing, and forgets the sessions of a plan that was undone.
    """

    def observe(event: dict[str, Any]) -> None:
        if event["type"] == "run_started":
            run_ids = [run.run_id for run in reversed(team.runs(limit=_RECENT_RUNS))]
        elif event["type"] in ("resolved", "turn_ended", "approved"):
            run_ids = [event["run_id"]]
        else:
            return
        for run_id in run_ids:
            try:
                _catch_up(team.result(run_id))
            except (StoreError, LookupError):  # a damaged or pruned run must not get in this one's way
                continue

    return team.using(on_event=observe)


def _catch_up(run: RunResult) -> None:
    task_list = TaskList()
    is_undone = any(proposal.state == "approved" and proposal.writes[0].undoes for proposal in run.proposals)
    for write in run.writes:
        if is_undone:
            task_list.forget_plan(write.idempotency_key)
        reached_a_server = write.state == "written" and "://" in write.destination
        if reached_a_server and (change := _noted(task_list, write.idempotency_key)):
            keep(task_list, write.idempotency_key, change, write.receipt)


def _noted(task_list: TaskList, key: str) -> Change | None:
    change: Change | None = task_list.result_of(f"{key} noted")
    return change


def _apply(task_list: TaskList, key: str, change: Change, receipt: Any) -> None:
    task_id = change.get("task")
    if change["do"] == "add":
        receipt = receipt if isinstance(receipt, dict) else {}
        task_list.add(
            change["title"],
            change["hours"],
            date.fromisoformat(change["due"]),
            change["topic"],
            key=key,
            destination=change["destination"],
            receipt=receipt | {"key": key},
        )
    elif task_id is None or all(task.id != task_id for task in task_list.tasks()):
        return  # the student has removed the copy
    elif change["do"] == "edit":
        task_list.edit(
            task_id, title=change["title"], hours=change["hours"], due=date.fromisoformat(change["due"])
        )
    else:
        task_list.remove(task_id)
