"""Review a draft and revise it, a bounded number of times, keeping the evidence of whether that helped."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Generic, TypeVar

from pydantic import BaseModel

from handrail.concurrency.pace import call_plainly
from handrail.metering import MODEL_FAULTS
from handrail.protocol.errors import BudgetExceeded, InputError
from handrail.runtime.attempt import note, remaining_budget
from handrail.text import failures

__all__ = ["Allowance", "Defect", "Reflection", "Revision", "reflect"]

Draft = TypeVar("Draft")
_CUTS_SHORT: tuple[type[Exception], ...] = (BudgetExceeded, *MODEL_FAULTS)


class Defect(BaseModel):
    """One thing that is wrong with a draft. `index` points to the part of it, such as a claim."""

    kind: str
    detail: str = ""
    index: int | None = None


class Allowance(BaseModel):
    """What was left when a revision began, that revision included. `None` is no limit."""

    revisions: int
    model_calls: int | None
    tool_calls: int | None


class Revision(BaseModel, Generic[Draft]):
    """One try at mending the defects in `trigger`. `after` is `None` if it was cut short."""

    trigger: list[Defect]
    budget: Allowance
    before: Draft
    after: Draft | None = None


@dataclass(frozen=True)
class Reflection(Generic[Draft]):
    """`draft` is the latest whole one. `stopped` says what cut the work short, if anything did."""

    draft: Draft
    revisions: list[Revision[Draft]]
    stopped: str = ""


def reflect(
    draft: Draft,
    review: Callable[[Draft], Sequence[Defect] | Awaitable[Sequence[Defect]]],
    revise: Callable[[Draft, list[Defect]], Draft | Awaitable[Draft]],
    max_revisions: int = 1,
) -> Reflection[Draft]:
    """Revise while the review finds defects. The last allowed revision is not reviewed: nothing could follow.

    Inside a turn, each revision's trigger and budget go into the journal, as the note `revision`, before it
    starts. If the budget runs out or the model fails, the draft so far is still returned.
    """
    if type(max_revisions) is not int or max_revisions < 0:
        raise InputError(f"max_revisions must be a whole number from 0 up, not {max_revisions!r}.")
    revisions: list[Revision[Draft]] = []
    try:
        while len(revisions) < max_revisions and (defects := _defects(call_plainly(partial(review, draft)))):
            left = remaining_budget()
            budget = Allowance(
                revisions=max_revisions - len(revisions),
                model_calls=left.model_calls,
                tool_calls=left.tool_calls,
            )
            note("revision", {"trigger": defects, "budget": budget})
            revisions.append(Revision(trigger=defects, budget=budget, before=draft))
            draft = revisions[-1].after = call_plainly(partial(revise, draft, defects))
    except _CUTS_SHORT as error:
        return Reflection(draft, revisions, failures.describe(error))
    return Reflection(draft, revisions)


def _defects(found: object) -> list[Defect]:
    if isinstance(found, Iterable):
        defects = list(found)
        if all(isinstance(defect, Defect) for defect in defects):
            return defects
    raise InputError(f"review must return a list of Defects, empty for a good draft, not {found!r:.80}.")
