"""What a model is told of a decided proposal, or of branches that have ended."""

from typing import Any

from handrail.models.schemas import as_text
from handrail.protocol.context import Outcome
from handrail.protocol.errors import ToolError
from handrail.protocol.proposals import Write
from handrail.protocol.results import BranchResult, TaskStatus
from handrail.runtime.tools import Tool


def of_writes(outcome: Outcome, asked: list[dict[str, Any]]) -> list[str]:
    """A sentence for each write. `asked` has the arguments that the model gave, if they are known."""
    arguments = asked or [write.arguments for write in outcome.writes]
    return [_of_write(outcome, write, given) for write, given in zip(outcome.writes, arguments, strict=True)]


def _of_write(outcome: Outcome, write: Write, asked: dict[str, Any]) -> str:
    edit = (
        "" if write.arguments == asked else f" A person changed the arguments to {as_text(write.arguments)}."
    )
    if write.state == "written":
        receipt = "" if write.receipt is None else f" Receipt: {as_text(write.receipt)}"
        return f"Done.{edit}{receipt}"
    if write.state == "undone":
        return f"Done, and then undone.{edit}"
    if outcome.decision == "rejected":
        reason = f" Their reason: {outcome.reason}" if outcome.reason else ""
        return f"Not done: a person rejected it.{edit}{reason}"
    if outcome.decision == "expired":
        return "Not done: nobody approved it in time."
    if write.error:
        return f"Not done: it was refused ({write.error}), and a person chose to skip it.{edit}"
    return f"Not done: a person declined it.{edit}"


def of_branches(outcome: Outcome) -> list[str]:
    return [
        as_text(branch.output) or "Done."
        if branch.status is TaskStatus.COMPLETED
        else f"Not done ({branch.status}): {branch.error or as_text(branch.output) or 'no reason given'}"
        for branch in outcome.branches
    ]


def title(subject: Write | BranchResult) -> str:
    if isinstance(subject, Write):
        return f"Result of {subject.tool} with {as_text(subject.arguments)}"
    return f"Result of {subject.agent}"


def as_proposed(tool: Tool | None, arguments: dict[str, Any]) -> dict[str, Any]:
    """With defaults filled in, so that they do not look like a person's edit."""
    try:
        return tool.propose(**arguments).arguments if tool else arguments
    except ToolError:  # the tool has changed since
        return arguments
