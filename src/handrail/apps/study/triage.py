"""The first agent: is this a request for a plan, or for an audit?"""

from functools import cache
from typing import Any

from handrail import AgentResult, BaseAgent, HandoffContext, HandoffRequest, Router, TaskStatus, note
from handrail.apps.study import examples
from handrail.apps.study.deadlines import states_a_pace
from handrail.apps.study.revision import is_revision
from handrail.apps.study.settings import Settings

PLAN, AUDIT = "PLAN", "AUDIT"
_CLOSE = 0.05  # scores that differ by less are a close call
_AGENTS = {PLAN: "planner", AUDIT: "auditor"}


@cache
def router() -> Router:
    return Router(routes={PLAN: examples.PLAN, AUDIT: examples.AUDIT}, unknown=examples.NEITHER)


class Triage(BaseAgent):
    """Notes its `route` as soon as it is known. What it cannot place falls back to PLAN."""

    def __init__(self) -> None:
        super().__init__("triage", ["study"], "Routes a request to the Planner or the Auditor.")

    def handle(self, context: HandoffContext) -> AgentResult:
        settings, request = Settings.of(context), context.task_description
        if settings.last and is_revision(request):
            return _route(PLAN, "it revises the last plan", updates={"revise": True})
        if not settings.last and (settings.syllabus or settings.excerpt):
            return _route(PLAN, "a syllabus was given")
        verdict = router().classify(request)
        routes = verdict.routes
        if PLAN in routes and states_a_pace(verdict.parts.get(AUDIT, "")):
            routes = [
                PLAN
            ]  # alone, "2 hours a day" reads like a time log; beside a plan it is that plan's pace
        # People give the background first and then ask, so a close call goes to the later part of a mixed request.
        merit = {route: verdict.scores[route] + _CLOSE * place for place, route in enumerate(routes)}
        best, *others = sorted(merit, key=lambda route: -merit[route]) or [PLAN]
        return _route(best, verdict.reason, fallback=not verdict.routes, also=others, scores=verdict.scores)


def _route(route: str, reason: str, updates: dict[str, Any] | None = None, **details: Any) -> AgentResult:
    note("route", {"route": route, "reason": reason, "fallback": False, "also": []} | details)
    return AgentResult(
        TaskStatus.HANDED_OFF, handoff_request=HandoffRequest(_AGENTS[route], reason, updates or {})
    )
