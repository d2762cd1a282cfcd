"""The agent that proposes a plan, a revision of one, or new dates for overdue work."""

from datetime import date
from typing import Any

from handrail import AgentResult, BaseAgent, HandoffContext, Model, ModelError, TaskStatus
from handrail.apps.study.brief import Brief, can_be_planned
from handrail.apps.study.destinations.base import Destination
from handrail.apps.study.plan import draft
from handrail.apps.study.proposing import Offer, offer_catch_up, offer_plan
from handrail.apps.study.records import StudyRecords
from handrail.apps.study.revision import revise
from handrail.apps.study.settings import Settings

_NEVER_MIND = {"n", "no", "cancel", "stop", "quit", "never mind", "nothing"}


class Planner(BaseAgent):
    """The model says what to study. Code reads the dates, does the sums, and decides when to ask."""

    def __init__(self, model: Model, destination: Destination, records: StudyRecords) -> None:
        tools = [records.list_tasks, *destination.tools]
        super().__init__("planner", ["plan"], "Makes and revises study plans.", tools)
        self._model, self._destination, self._records = model, destination, records

    def handle(self, context: HandoffContext) -> AgentResult:
        today, outcome, kept = date.today(), context.outcome, context.intermediate_results
        if outcome is None:
            return self._go_on(context, _first_brief(context, today), today)
        brief = Brief.model_validate(kept["brief"])
        if outcome.decision == "approved":
            kept["brief"] = brief.model_copy(update={"written": brief.plan}).model_dump(mode="json")
            return AgentResult(TaskStatus.COMPLETED, kept[self.name])
        if outcome.answer is not None and outcome.answer.strip().lower() in _NEVER_MIND:
            return AgentResult(TaskStatus.COMPLETED, {"text": "No plan was made, and nothing was written."})
        if outcome.answer is not None:
            _hear_answer(brief, outcome.answer, today)
        elif outcome.reason.strip():
            revise(brief, outcome.reason, today)
        else:
            return AgentResult(TaskStatus(outcome.decision or "rejected"), kept[self.name])
        return self._go_on(context, brief, today)

    def _go_on(self, context: HandoffContext, brief: Brief, today: date) -> AgentResult:
        brief.check_deadline(today)
        if gap := brief.next_gap:
            result = AgentResult.ask_person(brief.gaps[gap])
        else:
            result = self._propose(context, brief, today)
        context.intermediate_results["brief"] = brief.model_dump(mode="json")
        return result

    def _propose(self, context: HandoffContext, brief: Brief, today: date) -> AgentResult:
        offer = self._offer(brief, Settings.of(context), today)
        audited: dict[str, Any] = context.intermediate_results.get("auditor", {})
        output = audited | offer.details | {"text": offer.text}
        if not offer.writes:
            unchanged = "" if brief.catch_up else " Your list needs no change."
            return AgentResult(TaskStatus.COMPLETED, output | {"text": offer.text + unchanged})
        return AgentResult.propose(*offer.writes, then=self.name, output=output, reason=offer.text)

    def _offer(self, brief: Brief, settings: Settings, today: date) -> Offer:
        listed = self._records.list_tasks(today)
        if brief.catch_up:
            return offer_catch_up(brief, listed, self._destination, today)
        remarks = self._ask_model(brief, settings.excerpt) if brief.plan is None or brief.stale else []
        assert brief.plan
        offer = offer_plan(brief.plan, brief, listed, self._destination, today)
        offer.sentences += remarks
        return offer

    def _ask_model(self, brief: Brief, excerpt: str) -> list[str]:
        """Put the model's plan in the brief. Gives what to tell the student if a revision came to nothing."""
        last = brief.plan
        request = "\n".join(filter(None, [brief.request, last.topic_name if last else "", excerpt]))
        try:
            brief.adopt(draft(self._model, request, brief.wishes))
        except ModelError as error:
            if last is None:
                raise
            brief.wishes, brief.stale = brief.wishes[:-1], False
            return [f"The plan is unchanged, because the model failed: {error}"]
        if last and brief.plan and last.tasks == brief.plan.tasks:
            return ["The model gave the same tasks again. You can add or drop one by name."]
        return []


def _hear_answer(brief: Brief, answer: str, today: date) -> None:
    gap = brief.next_gap
    assert gap
    del brief.gaps[gap]
    if gap == "change":
        revise(brief, answer, today)
    else:
        brief.fill(gap, answer, today)


def _first_brief(context: HandoffContext, today: date) -> Brief:
    settings, request = Settings.of(context), context.task_description
    if settings.last and context.intermediate_results.get("revise"):
        revise(settings.last, request, today)
        return settings.last
    brief = Brief(request=request, deadline=settings.deadline, hours_a_day=settings.hours_a_day)
    if context.intermediate_results.get("catch_up"):
        brief.catch_up = True
        brief.read_times(request, today, deadline=False, hours=not settings.hours_a_day)
        return brief
    brief.plan = settings.syllabus
    brief.read_times(request, today, deadline=not settings.deadline, hours=not settings.hours_a_day)
    if not (settings.syllabus or settings.excerpt or can_be_planned(request)):
        brief.gaps["subject"] = "What do you want to study?"
    return brief
