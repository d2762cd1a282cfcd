"""The team: a router in front of a Planner, an Auditor and a Diary."""

from os import PathLike
from typing import Any

from handrail import Budget, Coordinator, Model, load_model
from handrail.apps.study.auditor import Auditor
from handrail.apps.study.destinations import open_destination
from handrail.apps.study.destinations.base import Destination
from handrail.apps.study.destinations.copies import keeping_copies
from handrail.apps.study.diary import Diary
from handrail.apps.study.drafting import ShowTask
from handrail.apps.study.plan import MAX_TASKS
from handrail.apps.study.planner import Planner
from handrail.apps.study.records import StudyRecords
from handrail.apps.study.triage import Triage

_BUDGET = Budget(model_calls=30, tool_calls=5 * MAX_TASKS, turns=100)


def supervisor(model: Model, *, store: str | PathLike[str] | None = None) -> Coordinator:
    """The study supervisor, which writes approved plans to the embedded task list."""
    return build_team(model, open_destination(None), store)


def reopen(metadata: dict[str, Any], *, store: Any, model: str | None = None) -> Coordinator:
    """The team with the model and the destination that a run recorded."""
    return build_team(load_model(model or metadata.get("model")), open_destination(metadata.get("to")), store)


def build_team(
    model: Model, destination: Destination, store: Any, show_task: ShowTask | None = None
) -> Coordinator:
    """`store` is anything that a `Coordinator` takes as one. `show_task` gets each title as a model writes it.

    The team has no rules of approval, and must never be given any: a student always decides.
    """
    records = StudyRecords(destination)
    agents = [
        Triage(records),
        Planner(model, destination, records, show_task),
        Auditor(records),
        Diary(records),
    ]
    return keeping_copies(Coordinator(agents, name="study", store=store, budget=_BUDGET))
