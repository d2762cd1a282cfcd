"""Seeing a run through at the terminal: asking what it needs, then reporting what came of it."""

from collections.abc import Callable
from typing import NoReturn

import typer

from handrail import Coordinator, Proposal, Question, RunResult, TaskStatus, Write, apps
from handrail.cli import proposals
from handrail.cli.next_steps import next_steps
from handrail.cli.session import Session
from handrail.cli.terminal import confirm, means, read_line, say, say_json, say_lines, warn
from handrail.host import outcomes
from handrail.text.display import readable_json

ShowOutput = Callable[[RunResult], None]


def show_output(run: RunResult) -> None:
    """The output as it is. An app that can present its own better passes another function to `attend`."""
    receipts = [write.receipt for write in run.writes if write.state == "written"]
    output = apps.output_as_text(run.app, run.output) or run.output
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
        if any(still.id == wait.id for still in run.waiting_for):  # it needs other people too
            break
    report(session, run, show)
    return run


def decide(desk: Coordinator, proposal: Proposal, only: list[str] | None = None) -> RunResult | None:
    """Show the proposal and ask. `None` if no answer comes."""
    proposals.show(desk, proposal)
    which = "this write" if len(proposal.writes) == 1 else f"these {len(proposal.writes):,} writes"
    approved = confirm(f"Approve only {', '.join(only)} of {which}?" if only else f"Approve {which}?")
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
    if not outcomes.is_undone(run):  # or the output tells of what is gone
        show(run)
    for proposal in run.proposals:
        _report_proposal(session, proposal, run)
    if run.status is TaskStatus.CANCELLED:
        say(f"Run {run.run_id} is cancelled.")
    if run.error and not any(isinstance(wait, Write) for wait in run.waiting_for):
        warn(f"Error: {run.error} (run {run.run_id})")
    for line in next_steps(session, run):
        say(line)


def _report_proposal(session: Session, proposal: Proposal, run: RunResult) -> None:
    rejection = proposal.decision if proposal.state == "rejected" else None
    if rejection and rejection.at < session.began and proposal is not run.proposals[-1]:
        return  # an earlier command has told of it, and the agent has proposed again since
    if outcome := outcomes.of_proposal(proposal, run):
        say(f"Proposal {proposal.id} {proposal.state}. {outcome}")
        if rejection and rejection.rules:
            say(f"It was denied by {rejection.by}. {rejection.reason}".strip())


def leave(run: RunResult) -> NoReturn:
    """Exit with 1 for a failed run or a write that needs attention, and otherwise with 0."""
    raise typer.Exit(1 if run.status is TaskStatus.FAILED or run.error else 0)
