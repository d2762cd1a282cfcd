"""The commands that list, show and prune runs."""

from datetime import timedelta
from typing import Annotated

import typer

from handrail import InputError, Proposal, Question, TaskStatus, Write
from handrail.cli import proposals
from handrail.cli.run_steps import show_run
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import say, say_json, say_table, warn
from handrail.host import needs, outcomes
from handrail.journal.base import RunFilter
from handrail.protocol.data import to_json
from handrail.protocol.proposals import run_id_of
from handrail.text.display import clipped, counted, local_time

_STATUSES = "in_progress, waiting, completed, failed, rejected, expired or cancelled"


def register(cli: typer.Typer) -> None:
    for command in (runs, pending, prune):
        cli.command()(with_session(command))


def runs(
    session: Session,
    run_id: Annotated[str | None, typer.Argument(metavar="[RUN]", help="The run to show.")] = None,
    status: Annotated[
        TaskStatus | None,
        typer.Option(metavar="STATUS", case_sensitive=False, help=f"List only those that are {_STATUSES}."),
    ] = None,
    limit: Annotated[int, typer.Option(metavar="N", min=1, max=1_000_000, help="How many to list.")] = 20,
    before: Annotated[str | None, typer.Option(metavar="RUN", help="List those older than this run.")] = None,
    step: Annotated[
        int | None, typer.Option(metavar="N", help="Print RUN's context as it was after this step.")
    ] = None,
    full: Annotated[
        bool, typer.Option("--full", help="Show RUN's whole prompts, arguments and replies.")
    ] = False,
) -> None:
    """List the latest runs, or show every step of one."""
    if run_id is not None:
        _show_one(session, run_id, step, full)
    elif step is not None:
        raise InputError("--step needs a run: handrail runs RUN --step N.")
    elif full:
        raise InputError("--full needs a run: handrail runs RUN --full.")
    else:
        _list_runs(session, status, limit, before)


def _show_one(session: Session, run_id: str, step: int | None, full: bool) -> None:
    records = session.records
    if step is not None:
        say_json(records.context(run_id, step).to_dict())
    elif session.json:
        say_json(records.result(run_id).to_dict() | {"events": records.events(run_id)})
    else:
        show_run(session, records.result(run_id), full)


def _list_runs(session: Session, status: TaskStatus | None, limit: int, before: str | None) -> None:
    page = session.records.runs(status, limit=limit, before=before)
    if session.json:
        say_json(to_json(page, "runs"))
    elif page:
        rows = (
            (r.run_id, local_time(r.started_at), r.app, outcomes.status_of(r), clipped(r.task, 60))
            for r in page
        )
        say_table(["run", "started", "app", "status", "task"], rows)
    elif status is TaskStatus.PENDING:
        say("No run has that status. One with a pending proposal is listed by --status waiting.")
    else:
        say("There are no runs to list.")


def pending(session: Session) -> None:
    """List the proposals, questions and writes that wait for you."""
    everything = RunFilter(session.app_name)
    waiting, stalled = needs.inbox(session.host, everything), needs.stalled(session.host, everything)
    oldest_first = sorted(waiting.needs + stalled.needs, key=lambda need: need.summary.started_at)
    damaged = waiting.damaged | stalled.damaged
    if session.json:
        decidable = (need for need in oldest_first if need.subject and need.is_waited_for)
        say_json([need.as_dict() | {"app": need.run.app} for need in decidable])
    elif oldest_first:
        _list_needs(session, oldest_first)
    elif not damaged:
        say("Nothing is pending.")
        if not (session.app or session.store):
            warn("That is in Handrail's own journal. For your app's, add --app or --store.")
    for problem in damaged.values():
        warn(f"Error: {problem}")
    raise typer.Exit(2 if damaged else 0)


def _list_needs(session: Session, found: list[needs.Need]) -> None:
    rows = [
        [need.id, need.run.app, _in_brief(need), clipped(need.summary.task, 60), need.run.by or ""]
        for need in found
    ]
    columns = ["id", "app", "needs", "task"]
    if any(need.run.by for need in found):
        columns.append("asked by")
    say_table(columns, (row[: len(columns)] for row in rows))
    for need in found:
        if need.kind == "undriven":
            resume = session.command_line(f"resume {need.id}", need.run.app)
            say(f"Run {need.id} is in progress, and no process is driving it. Go on with: {resume}")


def _in_brief(need: needs.Need) -> str:
    if need.kind == "proposal" and need.quorum and (unmet := need.quorum.unmet()):
        return " and ".join(map(need.quorum.describe, unmet))
    match need.subject:
        case Proposal(writes=[write]) if write.preview:
            return f"approve or reject: {clipped(write.preview, 200)}"
        case Proposal(writes=writes):
            return f"approve or reject: {counted(len(writes), 'write')}"
        case Question(question=question):
            return f"answer: {clipped(question, 200)}"
        case Write(last_sent_at=float(sent_at)) if need.kind == "sending":
            return f"wait or cancel: being sent since {local_time(sent_at)}"
        case Write(state=state, error=error):
            return f"{'resolve' if state == 'unknown' else 'resume'}: {error or state}"
    return "raise the budget" if need.kind == "budget" else "resume or cancel"


def prune(
    session: Session,
    days: Annotated[
        float,
        typer.Option(metavar="N", min=0, max=36500, help="Keep the runs that ended within this many days."),
    ] = 30,
) -> None:
    """Delete old finished runs and their proposal files."""
    pruned = set(session.records.prune(timedelta(days=days)))
    for path in proposals.folder().glob("*.json"):
        if run_id_of(path.name) in pruned:
            path.unlink(missing_ok=True)
    if session.json:
        say_json({"pruned": len(pruned)})
    else:
        age = "1 day" if days == 1 else f"{days:g} days"
        say(f"Pruned {counted(len(pruned), 'run')} that ended more than {age} ago.")
