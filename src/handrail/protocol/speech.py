"""What a run says to the customer. It never includes a delegate's words, or the detail of an error."""

from typing import Any

from handrail.protocol.data import encode
from handrail.protocol.proposals import Proposal, Question
from handrail.protocol.state import Branch, Phase, Run
from handrail.protocol.status import TaskStatus

_SILENT = (TaskStatus.FAILED, TaskStatus.CANCELLED)


def is_answering(run: Run, branch: Branch) -> bool:
    """Whether its words are for the customer: it is the main branch, or a nested team that has that one's task."""
    while branch.parent:
        if branch.team == branch.parent.team:  # one of a fan-out, such as a delegate
            return False
        branch = branch.parent
    return branch is run.main.root


def answer_of(run: Run) -> Any:
    """What a run that has stopped says last, questions apart: text, other JSON data, or `None` for nothing."""
    root = run.main.root
    if root.phase is Phase.DONE and root.result:
        if root.result.status in _SILENT:
            return None
        if root.ended_in_fan_out and _is_report_of_branches(root.result.output):
            parts = (part["output"] for part in root.result.output if part["status"] not in _SILENT)
            return "\n\n".join(as_words(part) for part in parts if part is not None) or None
        return root.result.output
    for branch in run.main.waiting.values():
        if is_answering(run, branch) and isinstance(branch.waits_on, Proposal):
            return _words_beside_calls(branch) if branch.output is None else branch.output
    return None


def questions_of(run: Run) -> list[Question]:
    """The open questions that agents have put to the customer. An escalation is for staff."""
    waits = (branch.waits_on for branch in run.main.waiting.values() if branch.phase is Phase.PERSON)
    return [wait for wait in waits if isinstance(wait, Question) and not wait.escalation]


def as_words(answer: Any) -> str:
    text = text_in(answer)
    return encode(answer).decode() if text is None else text


def text_in(answer: Any) -> str | None:
    """An answer that is data may bring its own words, under the key `text`."""
    text = answer.get("text") if isinstance(answer, dict) else answer
    return text if isinstance(text, str) else None


def _is_report_of_branches(output: Any) -> bool:
    """An `aggregate` function may have made something else of them."""
    keys = {"agent", "status", "output", "error"}
    return isinstance(output, list) and all(isinstance(part, dict) and part.keys() == keys for part in output)


def _words_beside_calls(branch: Branch) -> str | None:
    """What a model said in the reply that made a proposal. The results of that reply's reads may follow it."""
    if branch.is_quiet:
        return None
    history = branch.memory.history
    newest, _ = history.between(max(history.length - 50, 0), history.length)
    last = next((item for item in reversed(newest) if item["role"] != "tool"), None)
    if last and last.get("tool_calls") and isinstance(last["content"], str):
        return last["content"].strip() or None
    return None
