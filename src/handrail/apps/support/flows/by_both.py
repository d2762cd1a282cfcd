"""Code decides whether there is an answer and reviews it, and the model only words it.

The model is asked once for each draft of an answer, and for nothing else, so a script of replies is easy to write.
"""

from typing import Any

from handrail.agents.reflection import Defect
from handrail.apps.support.flows import by_code, by_model
from handrail.apps.support.flows.case import Case, Decider, Kit
from handrail.apps.support.schema import Answer


def draft(kit: Kit, case: Case, **settings: Any) -> Answer:
    decided = by_code.draft(kit, case)
    return by_model.draft(kit, case, **settings) if decided.outcome == "answer" else decided


def review(kit: Kit, case: Case, answer: Answer) -> list[Defect]:
    # An unanswered part is a defect only if a page covers it, which code's review finds out.
    unsupported = [defect for defect in by_model.checks_failed(answer) if defect.kind != "unanswered"]
    return unsupported + by_code.review(kit, case, answer)


def revise(kit: Kit, case: Case, answer: Answer, defects: list[Defect]) -> Answer:
    decided = by_code.draft(kit, case)
    return by_model.revise(kit, case, answer, defects) if decided.outcome == "answer" else decided


BY_BOTH = Decider(draft, review, revise)
