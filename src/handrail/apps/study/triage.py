"""The first agent: is this a request for a plan, a change to one, an audit, or the day's sessions?"""

import re
from datetime import date
from functools import cache
from typing import Any

from handrail import AgentResult, BaseAgent, HandoffContext, HandoffRequest, Router, TaskStatus, note
from handrail.apps.study.examples import routes
from handrail.apps.study.records import StudyRecords
from handrail.apps.study.settings import Settings
from handrail.apps.study.when.amounts import PACE
from handrail.apps.study.when.times import find_times, plain
from handrail.apps.study.wishes.understanding import understand

PLAN, AUDIT, TODAY = "PLAN", "AUDIT", "TODAY"
_CLOSE = 0.05  # scores that differ by less are a close call
_AGENTS = {PLAN: "planner", AUDIT: "auditor", TODAY: "diary"}
_ASKS = re.compile(r"\?|\b(?:how|did|check|whether)\b|\b(?:am|have|was) i\b")


@cache
def router() -> Router:
    return Router(
        routes={PLAN: routes.PLAN, AUDIT: routes.AUDIT, TODAY: routes.TODAY}, unknown=routes.NEITHER
    )


class Triage(BaseAgent):
    """Notes its `route` as soon as it is known. What it cannot place falls back to PLAN."""

    def __init__(self, records: StudyRecords) -> None:
        description = "Routes a request to the Planner, the Auditor or the Diary."
        super().__init__("triage", ["study"], description, [records.list_plans])
        self._records = records

    def handle(self, context: HandoffContext) -> AgentResult:
        settings, request, today = Settings.of(context), context.task_description, date.today()
        if not settings.last and settings.syllabus:
            return _route(PLAN, "a syllabus was given")
        goals = (settings.last or self._records.list_plans()).goals
        understood = understand(request, goals, today) if goals else None
        # In "Get me started with watercolours, 45 min a day", the pace is no change to the last plan.
        if understood and any(PLAN in router().classify(remark).routes for remark in understood.ignored):
            understood = None
        if understood and understood.changes:
            return _route(PLAN, "it changes a plan", updates={"revise": True})
        verdict = router().classify(request)
        found = verdict.routes
        if _names_a_later_day(request, today):  # "a test the day after tomorrow" reads like the diary
            found = [PLAN if route == TODAY else route for route in found]
        may_be_a_change = understood and (understood.is_about_plan or (understood.guess and not found))
        if may_be_a_change and AUDIT not in found and TODAY not in found:
            return _route(PLAN, "it is about a plan", updates={"revise": True})
        if PLAN in found:
            details = [route for route, words in verdict.parts.items() if _is_part_of_plan(words)]
            found = [route for route in found if route == PLAN or route not in details]
        # People give the background first and then ask, so a close call goes to the later part of a mixed request.
        merit = {route: verdict.scores[route] + _CLOSE * place for place, route in enumerate(found)}
        best, *others = sorted(merit, key=lambda route: -merit[route]) or [PLAN]
        return _route(best, verdict.reason, fallback=not verdict.routes, also=others, scores=verdict.scores)


def _names_a_later_day(request: str, today: date) -> bool:
    return any(time.day and time.day > today for time in find_times(" ".join(request.split()), today))


def _is_part_of_plan(words: str) -> bool:
    """Alone, "2 hours a day" reads like a time log, and "starting today" like the diary."""
    words = plain(words)
    return bool(PACE.search(words) or re.search(r"\bto(?:day|night)\b", words)) and not _ASKS.search(words)


def _route(route: str, reason: str, updates: dict[str, Any] | None = None, **details: Any) -> AgentResult:
    note("route", {"route": route, "reason": reason, "fallback": False, "also": []} | details)
    return AgentResult(
        TaskStatus.HANDED_OFF, handoff_request=HandoffRequest(_AGENTS[route], reason, updates or {})
    )
