"""Seeing a run through at the terminal: asking what it needs, then reporting what came of it."""

from collections.abc import Callable
from typing import NoReturn

import typer

from handrail import Coordinator, Proposal, Question, RunResult, TaskStatus, Write, apps
from handrail.cli import proposals
from handrail.cli.session import Session
from handrail.cli.terminal import confirm, means, read_line, say, say_json, say_lines, warn
from handrail.text.display import as_text, counted, readable_json

ShowOutput = Callable[[RunResult], None]


def show_output(run: RunResult) -> None:
    """The output as it is. An app that can present its own better passes another function to `attend`."""
    receipts = [write.receipt for write in run.writes if write.state == "written"]
    output = run.output
    if run.app in apps.BUILT_IN and isinstance(output, dict):
        output = apps.as_text(run.app, output)
    if output is not None and not run.waiting_for and output != receipts:
        say_lines(output if isinstance(output, str) else readable_json(output))


def attend(session: Session, desk: Coordinator, run: RunResult, show: ShowOutput = show_output) -> RunResult:
    """Put each proposal and question to the person, until the run ends or the input does. Then report."""
    while not session.json:
        wait = next((wait for wait in run.waiting_for if not isinstance(wait, Write)), None)
        if wait is None:
            break
        after = decide(desk, wait) if isinstance(wait, Proposal) else _answer(desk, wait)
        if after is None:
            break
        run = after
    report(session, run, show)
    return run


def decide(desk: Coordinator, proposal: Proposal, only: list[str] | None = None) -> RunResult | None:
    """Show the proposal and ask. `None` if no answer comes."""
    proposals.show(proposal)
    which = f"only {', '.join(only)} of these" if only else "this" if len(proposal.writes) == 1 else "these"
    approved = confirm(f"Approve {which} {counted(len(proposal.writes), 'write').removeprefix('1 ')}?")
    if approved is None:
        return None
    if approved:
        return desk.approve(proposal.id, digest=proposal.digest, only=only, via=means())
    return desk.reject(proposal.id, digest=proposal.digest, via=means())


def _answer(desk: Coordinator, question: Question) -> RunResult | None:
    say(f"{question.agent} asks:")
    say_lines(question.question, indent="  ")
    fresh = True
    while (text := read_line("Your answer: ", fresh=fresh)) == "":
        fresh = False
    return None if text is None else desk.answer(question.id, text, via=means())


def report(session: Session, run: RunResult, show: ShowOutput = show_output) -> None:
    for wait in run.waiting_for:
        if isinstance(wait, Proposal):
            proposals.save(wait)
    if session.json:
        say_json(run.to_dict())
        return
    if not any(write.state == "undone" for write in run.writes):  # or the output tells of what is gone
        show(run)
    for proposal in run.proposals:
        is_old_news = (
            proposal.state == "rejected"
            and proposal is not run.proposals[-1]
            and proposal.decision
            and proposal.decision.at < session.began
        )
        if not is_old_news and (line := _outcome(proposal, run.status is TaskStatus.IN_PROGRESS)):
            say(line)
    if run.status is TaskStatus.CANCELLED:
        say(f"Run {run.run_id} is cancelled.")
    if run.error and not any(isinstance(wait, Write) for wait in run.waiting_for):
        warn(f"Error: {run.error} (run {run.run_id})")
    for line in next_steps(session, run):
        say(line)


def _outcome(proposal: Proposal, in_progress: bool) -> str | None:
    if proposal.state in ("rejected", "expired", "cancelled"):
        return f"Proposal {proposal.id} {proposal.state}. Nothing was written for it."
    if proposal.state != "approved":
        return None
    if in_progress and any(write.state == "not_sent" for write in proposal.writes):
        return f"Proposal {proposal.id} is approved, and its writes are on their way."
    if any(write.state != "written" for write in proposal.writes):
        return f"Proposal {proposal.id}, write by write: {proposal.report()}."
    if proposal.writes[0].undoes:
        return f"Undone: {counted(len(proposal.writes), 'write')}."
    destinations = ", ".join(dict.fromkeys(write.destination for write in proposal.writes))
    return f"Written: {len(proposal.writes)} of {len(proposal.writes)}, to {destinations}."


def next_steps(session: Session, run: RunResult) -> list[str]:
    """What the run waits for, with the commands that answer it."""
    lines: list[str] = []

    def suggest(heading: str, *choices: tuple[str, str]) -> None:
        commands = [session.command_line(words, run.app) for words, _ in choices]
        width = max(map(len, commands))
        lines.append(heading)
        lines.extend(f"  {line:{width}}  # {why}" for line, (_, why) in zip(commands, choices, strict=True))

    resume, cancel = f"resume {run.run_id}", (f"cancel {run.run_id}", "stop here")
    for wait in run.waiting_for:
        if isinstance(wait, Proposal):
            heading = f"Proposal {wait.id} is pending. None of it has been written."
            suggest(
                heading, (f"approve {wait.id}", "see it and decide"), (f"reject {wait.id}", "write nothing")
            )
        elif isinstance(wait, Question):
            heading = f"Question {wait.id} is pending: {as_text(wait.question)}"
            suggest(heading, (f'answer {wait.id} "..."', "go on"), cancel)
        elif wait.state == "unknown":
            settle = [(resume, "settle it by its key or its lookup, if it has one")]
            suggest(
                f"It is unknown whether write {wait.id} reached {wait.destination}. Look there, then:",
                (f"resolve {wait.id} --happened", "it is there"),
                (f"resolve {wait.id} --not-happened --sent-at {wait.last_sent_at}", "it is not"),
                *(settle if run.status is not TaskStatus.CANCELLED else []),
            )
        else:
            undo = [(f"undo {run.run_id}", "take back what was written")]
            suggest(
                f"Write {wait.id} did not happen. Next:",
                (resume, "try it again, then the rest"),
                (f"{resume} --skip", "leave it out, and send the rest"),
                *(undo if any(write.state == "written" for write in run.writes) else []),
                cancel,
            )
    if not lines and run.status is TaskStatus.WAITING:
        suggest(f"Run {run.run_id} has stopped. Next:", (resume, "go on"), cancel)
    elif run.status is TaskStatus.IN_PROGRESS and session.temporal:
        suggest(f"Run {run.run_id} is with the workers.", (f"runs {run.run_id}", "see how it is going"))
    elif run.status is TaskStatus.IN_PROGRESS:
        suggest(f"Run {run.run_id} is in progress.", (resume, "go on, unless another process is at it"))
    elif run.out_of_budget:
        suggest("Raise the limit to go on:", (f"{resume} --budget NAME=LIMIT", "as in model_calls=200"))
    return lines


def leave(run: RunResult) -> NoReturn:
    """Exit with 1 for a failed run or a write that needs attention, and otherwise with 0."""
    raise typer.Exit(1 if run.status is TaskStatus.FAILED or run.error else 0)
