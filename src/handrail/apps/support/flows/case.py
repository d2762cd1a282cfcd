"""One ticket as it passes through a flow, and what the flow's stages work with."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter, ValidationError

from handrail import Model, Tool, note
from handrail.agents.reflection import Defect
from handrail.apps.support.documents.finder import Finder
from handrail.apps.support.documents.passages import Passage
from handrail.apps.support.documents.routes import Routes
from handrail.apps.support.english.follow_ups import on_its_own, with_reply
from handrail.apps.support.english.question import Part
from handrail.apps.support.evidence.findings import Finding, weigh
from handrail.apps.support.schema import Action, Answer, Trail
from handrail.apps.support.tools import Query

_QUERY: TypeAdapter[str] = TypeAdapter(Query)


@dataclass(frozen=True)
class Decider:
    """The one stage that is exchanged: how evidence becomes an answer, and how that is reviewed and revised."""

    draft: Callable[..., Answer]  # of a kit and a case, with any settings for the model
    review: Callable[["Kit", "Case", Answer], list[Defect]]
    revise: Callable[["Kit", "Case", Answer, list[Defect]], Answer]


@dataclass(frozen=True)
class Kit:
    """The same for every flow, so that flows differ in their stages alone."""

    model: Model
    search: Tool
    check_claim: Tool
    routes: Callable[[], Routes]
    max_revisions: int
    tries: int
    finder: Finder
    decider: Decider

    def findings(self, case: "Case") -> dict[Part, list[Finding]]:
        """For each question of the ticket, the case's evidence with the best first."""
        parts = self.finder.parts(case.ticket)
        return {part: weigh(part, self.finder.rank(part, case.passages or [])) for part in parts}


class Case(Trail):
    """`passages` is all the evidence that this flow has found. It is `None` until a search is made.

    `earlier` is the question that this one follows up, in a conversation.
    """

    question: str
    earlier: str = ""
    clarifications: int = 0
    passages: list[Passage] | None = None
    answer: Answer | None = None

    @property
    def ticket(self) -> str:
        """The question, in words that need no earlier message."""
        return on_its_own(self.question, self.earlier)

    def add(self, passages: Iterable[Passage]) -> None:
        self.passages = list(dict.fromkeys([*(self.passages or []), *passages]))

    def clarified(self, asked: str, reply: str) -> "Case":
        """The case to start again with. Its evidence is dropped, but not the record of what was done."""
        return Case(
            question=with_reply(self.ticket, asked, reply),
            clarifications=self.clarifications + 1,
            actions=self.actions,
            revisions=self.revisions,
        )

    def admit(
        self, by: str, tool: str, arguments: dict[str, Any], allowed: Collection[str], objection: str = ""
    ) -> Action:
        """Validate a proposed action and record the verdict, before it runs. The runtime checks it again."""
        reason = _problem(tool, arguments, allowed) or objection
        action = Action(by=by, tool=tool, arguments=arguments, valid=not reason, reason=reason)
        note("action", action)
        self.actions.append(action)
        return action


Stage = Callable[[Kit, Case], None]


def _problem(tool: str, arguments: dict[str, Any], allowed: Collection[str]) -> str:
    if tool not in allowed:
        return f"{tool!r} is not allowed. Use {', '.join(allowed)}."
    if tool == "search":
        try:
            _QUERY.validate_python(arguments.get("query"))
        except ValidationError:
            return "A search needs a query that has words and is not too long."
    return ""
