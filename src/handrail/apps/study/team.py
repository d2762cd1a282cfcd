"""The team: a router in front of a Planner and an Auditor."""

from typing import Any

from handrail import Budget, Coordinator, Model, load_model
from handrail.apps.study.auditor import Auditor
from handrail.apps.study.destinations import copy_keeper, open_destination
from handrail.apps.study.destinations.base import Destination
from handrail.apps.study.plan import MAX_TASKS
from handrail.apps.study.planner import Planner
from handrail.apps.study.records import StudyRecords
from handrail.apps.study.triage import Triage
from handrail.journal import Store

_BUDGET = Budget(model_calls=30, tool_calls=5 * MAX_TASKS, turns=100)


def supervisor(model: Model, destination: Destination | None = None, *, store: Store = None) -> Coordinator:
    """By default, plans go to the embedded task list."""
    destination = destination or open_destination(None)
    records = StudyRecords(destination)
    agents = [Triage(), Planner(model, destination, records), Auditor(records)]
    return Coordinator(agents, name="study", store=store, budget=_BUDGET, on_event=copy_keeper(store))


def reopen(metadata: dict[str, Any], *, store: Store, model: str | None = None) -> Coordinator:
    return supervisor(
        load_model(model or metadata.get("model")), open_destination(metadata.get("to")), store=store
    )
