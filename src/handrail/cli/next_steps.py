"""What a run needs, with the commands that would give it that."""

from handrail import RunResult, TaskStatus, Write
from handrail.cli.session import Session
from handrail.cli.terminal import line_width
from handrail.host import gateway_runs
from handrail.host.needs import Action, Need, needs_of
from handrail.text.display import as_text, local_time

Command = tuple[str, str]
"""The words that follow `handrail`, and what they would do."""


def next_steps(session: Session, run: RunResult) -> list[str]:
    is_over = run.status not in (TaskStatus.IN_PROGRESS, TaskStatus.WAITING)
    if is_over and not run.waiting_for and not run.out_of_budget:
        return []
    found = needs_of(session.host, session.host.find(run.run_id), run)
    lines = []
    for need in found:
        commands = [command for action in need.actions for command in _commands(need, action, len(found) > 1)]
        lines += [_heading(need), *_aligned(session, run, commands)]
    if not found and run.status is TaskStatus.IN_PROGRESS:
        whereabouts = "with the workers" if session.temporal else "in progress"
        if run.app == gateway_runs.APP:
            whereabouts = "with its gateway, which sends it at once, or else when it next starts"
        lines.append(f"Run {run.run_id} is {whereabouts}.")
        lines += _aligned(session, run, [(f"runs {run.run_id}", "see how it is going")])
    return lines


def _heading(need: Need) -> str:
    subject = need.subject
    if isinstance(subject, Write) and need.kind == "sending":
        since = local_time(subject.last_sent_at or 0)
        return f"Write {subject.id} has been on its way since {since}. Its outcome is recorded when it comes."
    if isinstance(subject, Write) and need.kind == "unknown":
        return f"It is unknown whether write {subject.id} reached {subject.destination}. Look there, then:"
    if need.quorum and (unmet := need.quorum.unmet()):
        return f"Proposal {need.id} is pending. It needs {' and '.join(map(need.quorum.describe, unmet))}."
    return {
        "proposal": f"Proposal {need.id} is pending. None of it has been written.",
        "question": f"Question {need.id} is pending: {as_text(getattr(subject, 'question', ''))}",
        "refused": f"Write {need.id} did not happen. Next:",
        "halt": f"Run {need.id} has stopped. Next:",
        "undriven": f"Run {need.id} is in progress, and no process is driving it. Next:",
        "budget": "Raise the limit to go on:",
    }[need.kind]


def _commands(need: Need, action: Action, is_one_of_several: bool) -> list[Command]:
    run_id = need.run.run_id
    if action == "resolve" and isinstance(need.subject, Write):
        return [
            (f"resolve {need.id} --happened", "it is there"),
            (f"resolve {need.id} --not-happened --sent-at {need.subject.last_sent_at}", "it is not"),
        ]
    resume = f"resume {need.id if is_one_of_several else run_id}"
    commands: dict[Action, Command] = {
        "approve": (f"approve {need.id}", "see it and decide"),
        "edit": (f"edit {need.id} 1.NAME=VALUE", "change it first"),
        "reject": (f"reject {need.id}", "write nothing"),
        "answer": (f'answer {need.id} "..."', "go on"),
        "look_up": (resume, "settle it by its key or its lookup, if it has one"),
        "retry": (resume, "try it again, then the rest"),
        "skip": (f"{resume} --skip", "leave it out, and send the rest"),
        "resume": (resume, "go on"),
        "top_up": (f"{resume} --budget NAME=LIMIT", "as in model_calls=200"),
        "undo": (f"undo {run_id}", "take back what was written"),
        "cancel": (f"cancel {run_id}", "stop here"),
    }
    return [commands[action]]


def _aligned(session: Session, run: RunResult, commands: list[Command]) -> list[str]:
    lines = [session.command_line(words, run.app) for words, _ in commands]
    width = max(map(len, lines), default=0)
    reasons = [why for _, why in commands]
    beside = [f"  {line:{width}}  # {why}" for line, why in zip(lines, reasons, strict=True)]
    if all(len(line) <= line_width() for line in beside):
        return beside
    return [part for line, why in zip(lines, reasons, strict=True) for part in (f"  # {why}", f"  {line}")]
