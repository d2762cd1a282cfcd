"""What a model is told of a decided proposal, or of branches that have ended."""

from typing import Any

from handrail.models.schemas import text_of
from handrail.protocol.context import Outcome
from handrail.protocol.proposals import Write, supplied_arguments
from handrail.protocol.results import BranchResult, TaskStatus

Told = tuple[str, str]
"""What is reported on, and its result."""


def of_writes(outcome: Outcome, asked: list[dict[str, Any]], by_rule: bool) -> list[Told]:
    """`asked` has the arguments that the model gave for each write, if they are known."""
    if len(asked) != len(outcome.writes):
        asked = [supplied_arguments(write) for write in outcome.writes]
    return [
        (
            f"{write.tool} with {text_of(supplied_arguments(write))}",
            _of_write(outcome, write, arguments, by_rule),
        )
        for write, arguments in zip(outcome.writes, asked, strict=True)
    ]


def _of_write(outcome: Outcome, write: Write, asked: dict[str, Any], by_rule: bool) -> str:
    approved = supplied_arguments(write)
    edit = "" if approved == asked else f" A person changed the arguments to {text_of(approved)}."
    if write.state == "written":
        receipt = "" if write.receipt is None else f" Receipt: {text_of(write.receipt)}"
        return f"Done.{edit}{receipt}"
    if write.state == "undone":
        return f"Done, and then undone.{edit}"
    if outcome.decision == "rejected" and by_rule:
        return f"Not done: a rule does not permit it.{edit} The reason: {outcome.reason}"
    if outcome.decision == "rejected":
        reason = f" Their reason: {outcome.reason}" if outcome.reason else ""
        return f"Not done: a person rejected it.{edit}{reason}"
    if outcome.decision == "expired":
        return "Not done: nobody approved it in time."
    if write.error:
        return f"Not done: it was refused ({write.error}), and will not be tried again.{edit}"
    return f"Not done: a person declined it.{edit}"


def of_branches(outcome: Outcome) -> list[Told]:
    return [(branch.agent, _of_branch(branch)) for branch in outcome.branches]


def _of_branch(branch: BranchResult) -> str:
    if branch.status is TaskStatus.COMPLETED:
        return text_of(branch.output) or "Done."
    return f"Not done ({branch.status}): {branch.error or text_of(branch.output) or 'no reason given'}"
