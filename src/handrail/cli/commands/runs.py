"""The commands that list, show and prune runs."""

from datetime import timedelta
from typing import Annotated

import typer

from handrail import InputError, Proposal, Question, RunResult, StoreError, TaskStatus, Write
from handrail.cli import proposals
from handrail.cli.interact import next_steps
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import say, say_json, say_table, warn
from handrail.protocol.data import to_json
from handrail.protocol.proposals import run_id_of
from handrail.protocol.report import describe_chain, wait_as_dict
from handrail.runtime.timeline import Narrator
from handrail.text.display import clipped, counted, local_time


def register(cli: typer.Typer) -> None:
    for command in (runs, pending, prune):
        cli.command()(with_session(command))


def runs(
    session: Session,
    run_id: Annotated[str | None, typer.Argument(metavar="[RUN]")] = None,
    status: Annotated[TaskStatus | None, typer.Option(case_sensitive=False, help="List only these.")] = None,
    limit: Annotated[int, typer.Option(min=1, max=1_000_000, help="How many to list.")] = 20,
    before: Annotated[str | None, typer.Option(metavar="RUN", help="List those older than this run.")] = None,
    step: Annotated[int | None, typer.Option(help="Print RUN's context as it was after this step.")] = None,
) -> None:
    """List the latest runs, or show every step of one."""
    records = session.records
    if run_id is None and step is not None:
        raise InputError("--step needs a run: handrail runs RUN --step N.")
    if run_id is not None and step is not None:
        say_json(records.context(run_id, step).to_dict())
    elif run_id is not None:
        _show_run(session, records.result(run_id))
    elif session.json:
        say_json(to_json(records.runs(status, limit=limit, before=before), "runs"))
    elif page := records.runs(status, limit=limit, before=before):
        rows = ((r.run_id, local_time(r.started_at), r.app, r.status, clipped(r.task, 60)) for r in page)
        say_table(["run", "started", "app", "status", "task"], rows)
    else:
        say("There are no runs to list.")


def _show_run(session: Session, run: RunResult) -> None:
    events = session.records.events(run.run_id)
    if session.json:
        say_json(run.to_dict() | {"events": events})
        return
    say(f"Run {run.run_id} of {run.app}, started {local_time(events[0]['at'])}: {run.status}")
    say(f"Chain: {describe_chain(run.handoff_chain)}")
    say()
    rows = (
        (
            step.number,
            step.who,
            step.what,
            step.tokens,
            "" if step.seconds is None else f"{step.seconds:.2f} s",
        )
        for step in map(Narrator().tell, events)
    )
    say_table(["step", "who", "what", "tokens", "time"], rows, right=("step", "time"))
    say()
    usage = run.usage
    cost = "cost unknown" if usage.cost is None else f"${usage.cost:.4f}"
    counts = {"turn": usage.turns, "model call": usage.model_calls, "tool call": usage.tool_calls}
    spent = ", ".join(counted(number, noun) for noun, number in (counts | {"token": usage.tokens}).items())
    say(f"Spent: {spent}, {cost}, {usage.seconds:.1f} s of work")
    if run.error:
        say(f"Error: {run.error}")
    for line in next_steps(session, run):
        say(line)


def pending(session: Session) -> None:
    """List what is waiting for you: proposals, questions and writes that need attention."""
    damaged: list[StoreError] = []
    page = session.records.inbox(on_damage=damaged.append)[::-1]
    if session.json:
        say_json([wait_as_dict(wait) | {"app": row.app} for row, waits in page for wait in waits])
    else:
        rows = [
            (wait.id, row.app, _needs(wait), clipped(row.task, 60)) for row, waits in page for wait in waits
        ]
        stopped = (row for row, waits in page if not waits and row.status is not TaskStatus.EXPIRED)
        rows += [(row.run_id, row.app, "resume or cancel", clipped(row.task, 60)) for row in stopped]
        if rows:
            say_table(["id", "app", "needs", "task"], rows)
        elif not damaged:
            say("Nothing is pending.")
        for row in session.records.runs(TaskStatus.IN_PROGRESS, limit=20):
            resume = session.command_line(f"resume {row.run_id}", row.app)
            say(f"Run {row.run_id} is in progress. If it was interrupted: {resume}")
    for error in damaged:
        warn(f"Error: {error}")
    raise typer.Exit(2 if damaged else 0)


def _needs(wait: Proposal | Question | Write) -> str:
    if isinstance(wait, Proposal):
        return f"approve or reject: {counted(len(wait.writes), 'write')}"
    if isinstance(wait, Question):
        return f"answer: {clipped(wait.question, 200)}"
    return f"{'resolve' if wait.state == 'unknown' else 'resume'}: {wait.error or wait.state}"


def prune(
    session: Session,
    days: Annotated[
        float, typer.Option(min=0, max=36500, help="Keep the runs that ended more recently.")
    ] = 30,
) -> None:
    """Delete finished runs and their proposal files. Waiting runs always stay."""
    pruned = set(session.records.prune(timedelta(days=days)))
    for path in proposals.folder().glob("*.json"):
        if run_id_of(path.name) in pruned:
            path.unlink(missing_ok=True)
    if session.json:
        say_json({"pruned": len(pruned)})
    else:
        say(f"Pruned {counted(len(pruned), 'run')} that ended more than {days:g} days ago.")
