"""Each flow is a list of stages. A stage is one agent's turn, and hands the case on to the next."""

from handrail import (
    AgentResult,
    BaseAgent,
    BudgetExceeded,
    HandoffContext,
    HandoffRequest,
    TaskStatus,
)
from handrail.apps.support.english.follow_ups import follows_up, subject_of
from handrail.apps.support.flows.by_code import BY_CODE
from handrail.apps.support.flows.case import Case, Kit, Stage
from handrail.apps.support.flows.stages import draft, reflect_on_draft, retry, route, search
from handrail.apps.support.flows.steering import act, plan
from handrail.apps.support.schema import Answer, Response, Trail
from handrail.apps.support.tools import MAX_QUESTION_CHARACTERS, NOT_CHECKED, check_question
from handrail.metering import MODEL_FAULTS
from handrail.text import failures

STAGES: dict[str, dict[str, Stage]] = {
    "fixed": {"searcher": search, "drafter": draft},
    "routed": {"router": route, "searcher": search, "drafter": draft},
    "reflective": {"searcher": search, "drafter": draft, "reviewer": reflect_on_draft},
    "planned": {"planner": plan, "drafter": draft},
    "react": {"actor": act, "drafter": draft},
    "retry": {"searcher": search, "drafter": draft, "redrafter": retry},
}
FLOWS = tuple(STAGES)
RESPONDER = "desk"
MAX_CLARIFICATIONS = 2


class StageAgent(BaseAgent):
    def __init__(self, name: str, stage: Stage, kit: Kit, following: str) -> None:
        super().__init__(name, [], tools=[kit.search, kit.check_claim])
        self._stage, self._kit, self._following = stage, kit, following

    def handle(self, context: HandoffContext) -> AgentResult:
        saved = context.intermediate_results.get("case")
        case = Case(**saved) if saved else _new_case(context)
        try:
            self._stage(self._kit, case)
        except BudgetExceeded as error:
            case.stopped = str(error)
        except MODEL_FAULTS as error:
            if case.answer is None:
                raise
            case.stopped = failures.describe(error)
        unknown_route = case.routing is not None and not case.routing.routes
        target = RESPONDER if case.stopped or unknown_route else self._following
        reason = case.stopped or ("unknown route" if unknown_route else f"{self.name} is done")
        return _hand_on(target, reason, case)


class Responder(BaseAgent):
    """Ends every flow: gives what the case has, or waits for the customer or for a member of staff."""

    def __init__(self, flow: str, kit: Kit, clarify: bool, escalate: bool) -> None:
        super().__init__(RESPONDER, [])
        self._flow, self._kit, self._clarify, self._escalate = flow, kit, clarify, escalate

    def handle(self, context: HandoffContext) -> AgentResult:
        first_stage = next(iter(STAGES[self._flow]))
        if "case" not in context.intermediate_results:  # a thread's next message comes to whoever spoke last
            return _hand_on(first_stage, "a new message", _new_case(context))
        case = Case(**context.intermediate_results["case"])
        answer = case.answer or _best_so_far(self._kit, case)
        if answer is None:
            return AgentResult(TaskStatus.FAILED, error=f"No document was searched. {case.stopped}")
        trail = {name: getattr(case, name) for name in Trail.model_fields}
        if not case.stopped and any(claim.problem == NOT_CHECKED for claim in answer.claims):
            trail["stopped"] = "Out of budget: a claim was left unchecked."
        response = Response(**dict(answer), **trail, flow=self._flow)

        reply = context.outcome.answer if context.outcome else None
        if reply is not None and answer.outcome == "clarify":
            return _hand_on(first_stage, "the customer replied", case.clarified(answer.question, reply))
        if reply is not None:
            response.resolution = reply
        elif self._clarify and answer.outcome == "clarify" and case.clarifications < MAX_CLARIFICATIONS:
            return AgentResult.ask_person(answer.question, output=response)
        elif self._escalate and answer.outcome in ("no_policy", "conflict"):
            brief = f'A customer asks: "{case.ticket}" {answer.text} What should they be told?'
            return AgentResult.ask_person(brief, staff=True, output=response)
        return AgentResult(TaskStatus.COMPLETED, response)


def team_for(flow: str, kit: Kit, clarify: bool, escalate: bool) -> list[BaseAgent]:
    names = [*STAGES[flow], RESPONDER]
    stages = zip(STAGES[flow].items(), names[1:], strict=True)
    team = [StageAgent(name, stage, kit, following) for (name, stage), following in stages]
    return [*team, Responder(flow, kit, clarify, escalate)]


def _new_case(context: HandoffContext) -> Case:
    question = check_question(context.task_description)
    said = [item["content"] for item in context.conversation_history if item["role"] == "user"]
    if said[-1:] == [context.task_description]:
        said.pop()
    earlier = subject_of([text for text in said if isinstance(text, str)]) if follows_up(question) else ""
    return Case(question=question, earlier=earlier[-MAX_QUESTION_CHARACTERS:])


def _best_so_far(kit: Kit, case: Case) -> Answer | None:
    """With evidence but no draft, code decides. With no search, even "no policy" would be a guess."""
    return None if case.passages is None else BY_CODE.draft(kit, case)


def _hand_on(target: str, reason: str, case: Case) -> AgentResult:
    return AgentResult(TaskStatus.HANDED_OFF, handoff_request=HandoffRequest(target, reason, {"case": case}))
