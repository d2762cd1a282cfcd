"""The agent that proposes a plan, a change to one, or new dates for overdue work."""

from collections import defaultdict
from datetime import date
from typing import Any

from handrail import AgentResult, BaseAgent, HandoffContext, Model, ModelError, Outcome, TaskStatus, note
from handrail.apps.study import written_plans
from handrail.apps.study.brief import Brief, Gap
from handrail.apps.study.briefing import catch_up_brief, fill_gap, new_brief
from handrail.apps.study.destinations.base import Destination
from handrail.apps.study.drafting import ShowTask, draft
from handrail.apps.study.layout import NoStudyDay, hours_to_fill, lay_out_brief
from handrail.apps.study.proposing import make_offer
from handrail.apps.study.records import Listed, StudyRecords
from handrail.apps.study.settings import Settings
from handrail.apps.study.timetable import Sessions
from handrail.apps.study.when.dates import spell
from handrail.apps.study.wishes.revising import revise
from handrail.apps.study.words import title_key

_NEVER_MIND = {"n", "no", "cancel", "stop", "quit", "never mind", "nothing"}
_YES = {"y", "yes", "yes please", "yeah", "yep", "ok"}
_SESSIONS_NOTED = 12


class Planner(BaseAgent):
    """Models say what to study and what was asked. Code reads the dates, does the sums, and decides when to ask."""

    always_needs_person = True  # even inside a team whose rules would allow the write

    def __init__(
        self, model: Model, destination: Destination, records: StudyRecords, show_task: ShowTask | None = None
    ) -> None:
        tools = [records.list_tasks, records.list_plans, *destination.tools]
        super().__init__("planner", ["plan"], "Makes and changes study plans.", tools)
        self._model = model
        self._destination = destination
        self._records = records
        self._show_task = show_task

    def handle(self, context: HandoffContext) -> AgentResult:
        today, outcome, kept = date.today(), context.outcome, context.intermediate_results
        if outcome and outcome.decision == "approved":
            return self._finish(kept, outcome)
        if outcome and outcome.answer is None and not outcome.reason.strip():  # a plain no
            return AgentResult(TaskStatus(outcome.decision or "rejected"), kept[self.name])
        listed = self._records.list_tasks(today)
        if outcome:
            brief = self._hear(_stored_brief(kept, listed), outcome, listed, today)
        else:
            brief = self._first_brief(context, listed, today)
        if brief is None:
            return AgentResult(TaskStatus.COMPLETED, {"text": "Nothing was written."})
        result = self._ask_or_propose(brief, listed, kept.get("auditor", {}), today)
        kept["brief"] = brief.model_dump(mode="json", exclude_defaults=True)
        return result

    def _first_brief(self, context: HandoffContext, listed: list[Listed], today: date) -> Brief:
        settings, request, kept = Settings.of(context), context.task_description, context.intermediate_results
        on_list = self._records.list_plans()
        if kept.get("catch_up"):
            return catch_up_brief(request, settings, on_list, today)
        if kept.get("revise"):
            if settings.last:  # it was made with the options, and may have been changed since
                return revise(settings.last, request, listed, today, self._model)
            return revise(on_list, request, listed, today, self._model, settings.availability)
        return new_brief(request, settings, on_list.availability, today, self._model)

    def _hear(self, brief: Brief, outcome: Outcome, listed: list[Listed], today: date) -> Brief | None:
        """The brief after an answer, or after the reason for a rejection. `None` if the student gives up."""
        if outcome.answer is None:
            return revise(brief, outcome.reason, listed, today, self._model)
        gap = brief.gaps.pop(0)
        if title_key(outcome.answer) in _NEVER_MIND:
            # A plan that was only proposed is offered again as it was. Otherwise there is nothing to offer.
            return brief if gap.about == "change" and not brief.is_whole_list else None
        if gap.guess and title_key(outcome.answer) in _YES:
            return gap.guess
        if gap.about == "change":
            return revise(brief, outcome.answer, listed, today, self._model)
        fill_gap(brief, gap, outcome.answer, today)
        return brief

    def _ask_or_propose(
        self, brief: Brief, listed: list[Listed], audit: dict[str, Any], today: date
    ) -> AgentResult:
        for number, goal in enumerate(brief.goals):  # a run may wait for days, and outlive its deadline
            if not brief.gaps and goal.deadline and goal.deadline < today:
                passed = f"{spell(goal.deadline, today)} has passed."
                brief.gaps.append(Gap.because(passed, "deadline", number))
        if not brief.gaps:
            try:
                return self._propose(brief, listed, audit, today)
            except NoStudyDay as problem:
                brief.gaps.append(Gap.because(problem, "deadline", problem.goal))
        return AgentResult.ask_person(brief.gaps[0].question)

    def _propose(self, brief: Brief, listed: list[Listed], audit: dict[str, Any], today: date) -> AgentResult:
        if not brief.goals:
            text = "The overdue tasks cannot be moved from here. Use `handrail tasks edit ID --due`."
            return AgentResult(TaskStatus.COMPLETED, audit | {"text": text})
        for number, goal in enumerate(brief.goals):
            if goal.stale or not (goal.items or goal.listed):
                self._draft(brief, number, hours_to_fill(brief, number, listed, today))
        brief.tell_titles_apart()
        offer = make_offer(brief, lay_out_brief(brief, listed, today), listed, self._destination, today)
        brief.news, brief.is_whole_list = [], False
        output = audit | offer.details | {"text": offer.text}
        if not offer.writes:
            return AgentResult(
                TaskStatus.COMPLETED, output | {"text": f"{offer.text} Your list needs no change."}
            )
        sessions = offer.details.get("sessions", [])
        note("timetable", {"sessions": sessions[:_SESSIONS_NOTED], "count": len(sessions)})
        return AgentResult.propose(*offer.writes, then=self.name, output=output, reason=offer.text)

    def _draft(self, brief: Brief, number: int, hours: float) -> None:
        """If the model makes nothing of a wish, the old tasks stay, and the student is told."""
        goal = brief.goals[number]
        before = [item.title for item in goal.items]
        try:
            draft(self._model, goal, hours, self._show_task)
        except ModelError as error:
            if not before:
                raise
            goal.wishes, goal.stale = goal.wishes[:-1], False
            brief.news.append(f"Its tasks are unchanged, because the model failed: {error}")
            return
        if before == [item.title for item in goal.items]:
            brief.news.append("The model gave the same tasks again. You can add or drop one by name.")

    def _finish(self, kept: dict[str, Any], outcome: Outcome) -> AgentResult:
        """The tasks are written, so the list gets the sessions and the wishes that were approved with them."""
        brief, output = Brief.model_validate(kept["brief"]), kept[self.name]
        sessions: dict[tuple[str, str], Sessions] = defaultdict(dict)
        for one in output.get("sessions", []):
            sessions[one["topic"], one["title"]][date.fromisoformat(one["date"])] = one["hours"]
        if sessions and (written := [write for write in outcome.writes if write.state == "written"]):
            written_plans.keep(self._destination.task_list, written[-1].idempotency_key, brief, sessions)
        kept["brief"] = brief.model_dump(mode="json", exclude_defaults=True)
        return AgentResult(TaskStatus.COMPLETED, output)


def _stored_brief(kept: dict[str, Any], listed: list[Listed]) -> Brief:
    brief = Brief.model_validate(kept["brief"])
    for goal in brief.goals:
        goal.find_by_title([row.task for row in listed if row.here])
    return brief
