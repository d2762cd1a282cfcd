"""Code decides the outcome, and the answer is the section itself. No chat model is called.

A small model never abstains, and rewords a page less well than the page puts it.
"""

from contextlib import suppress
from typing import Any

from handrail import BudgetExceeded
from handrail.agents.reflection import Defect
from handrail.apps.support.english.question import specifics
from handrail.apps.support.evidence.decision import Decision, decide
from handrail.apps.support.flows import replies
from handrail.apps.support.flows.case import Case, Decider, Kit
from handrail.apps.support.schema import Answer, Claim

_RUNNER_UP_WORDS = 90
_LEEWAY = 20  # words


def draft(kit: Kit, case: Case, **_: Any) -> Answer:
    decision = decide(kit.findings(case))
    if decision.outcome == "answer":
        return _quote_sections(decision)
    sides = [replies.quote_excerpt(finding) for finding in decision.findings]
    return replies.compose(decision.outcome, sides, "", decision.question, decision.not_covered)


def review(kit: Kit, case: Case, answer: Answer) -> list[Defect]:
    """Search once more, and see whether all the evidence leads to another answer."""
    arguments = {"query": _second_query(case, answer)}
    may_change = answer.outcome in ("answer", "no_policy")
    if may_change and case.admit("reviewer", "search", arguments, ["search"]).valid:
        with suppress(BudgetExceeded):  # the draft then stands
            case.add(kit.search(**arguments))
    again = draft(kit, case)
    if again.outcome != answer.outcome:
        return [Defect(kind="wrong_outcome", detail=f"The evidence now points to {again.outcome}.")]
    found = [part for part in answer.not_covered if part not in again.not_covered]
    return [Defect(kind="unanswered", detail=part) for part in found]


def revise(kit: Kit, case: Case, answer: Answer, defects: list[Defect]) -> Answer:
    return draft(kit, case)


def _quote_sections(decision: Decision) -> Answer:
    """A section for each thing that was asked, and for a single question perhaps the runner-up too."""
    doubt = replies.DOUBT if decision.unsure else ""
    overhead = [doubt, *decision.not_covered, *map(replies.title_of, decision.findings)]
    limit = (replies.MAX_WORDS - min(len(" ".join(overhead).split()), 120)) // len(decision.findings)
    aim = min(limit, replies.AIM_WORDS // len(decision.findings) + _LEEWAY)
    paragraphs = []
    claims: list[Claim] = []
    for finding in decision.findings:
        if quoted := replies.not_yet_said(replies.quote_section(finding, aim, limit), claims):
            paragraphs.append(f"{replies.title_of(finding)}\n{replies.lines_of(quoted)}")
            claims += quoted
    if other := decision.runner_up:
        quoted = replies.not_yet_said(replies.quote_section(other, _RUNNER_UP_WORDS, limit), claims)
        if replies.words_in(claims + quoted) > limit - _LEEWAY:
            paragraphs.append(f"See also: {replies.title_of(other)}")
        elif quoted:
            paragraphs.append(f"{replies.title_of(other)}\n{replies.lines_of(quoted)}")
            claims += quoted
    body = "\n\n".join(paragraphs)
    return replies.compose("answer", claims, body, not_covered=decision.not_covered, unsure=decision.unsure)


def _second_query(case: Case, answer: Answer) -> str:
    """What went unanswered; else the cited words, which find a page that says otherwise; else keywords."""
    cited = [claim.text[:300] for claim in answer.claims]
    return " ".join(answer.not_covered or cited[:1] or specifics(case.ticket))


BY_CODE = Decider(draft, review, revise)
