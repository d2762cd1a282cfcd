"""The commands that decide on a waiting run."""

import re
from dataclasses import replace
from typing import Annotated, Any, NoReturn

import typer

from handrail import Budget, Coordinator, InputError, Proposal, RunResult, Write
from handrail.cli.interact import attend, decide, leave, report
from handrail.cli.session import Session, with_session
from handrail.host import coordinators, editing, outcomes

Id = Annotated[str, typer.Argument(metavar="ID", help="Its id, which `handrail pending` lists.")]
RunId = Annotated[str, typer.Argument(metavar="RUN", help="Its id, which `handrail runs` lists.")]
VIA = "command line"
_CHANGE = re.compile(r"\s*(?:(?P<write>\d+)\.)?(?P<argument>[^=]+?)\s*=(?P<value>.*)", re.DOTALL)


def register(cli: typer.Typer) -> None:
    for command in (approve, reject, edit, answer, resume, resolve, undo, cancel):
        cli.command()(with_session(command))


def approve(
    session: Session,
    proposal_id: Id,
    digest: Annotated[
        str | None,
        typer.Option(metavar="HEX", help="Approve without asking, if this is the proposal's digest."),
    ] = None,
    only: Annotated[
        str | None, typer.Option(metavar="NUMBERS", help="Approve just these writes, as in 1,2,5.")
    ] = None,
) -> None:
    """Show a proposal and ask, or approve it by its digest."""
    desk = session.coordinator_of(proposal_id)
    chosen = None if only is None else only.replace(",", " ").split()
    if digest is not None:
        _end(session, desk.approve(proposal_id, digest=digest.strip(), only=chosen, via=VIA))
    proposal = desk.proposal(proposal_id)
    if session.json:
        raise InputError(
            "With --json nothing prompts, so approving needs --digest. `pending --json` lists it."
        )
    _ask(session, desk, proposal, chosen)


def reject(
    session: Session,
    proposal_id: Id,
    reason: Annotated[
        str, typer.Option(metavar="TEXT", help="Say why. The agent may then propose again.")
    ] = "",
) -> None:
    """Reject a proposal, so that none of it is written."""
    desk = session.coordinator_of(proposal_id)
    run = desk.reject(proposal_id, reason, via=VIA)
    if reason:
        leave(attend(session, desk, run))
    _end(session, run)


def edit(
    session: Session,
    proposal_id: Id,
    changes: Annotated[
        list[str],
        typer.Argument(
            metavar="WRITE.ARGUMENT=VALUE...",
            help="WRITE is the write's number, which a lone write does not need.",
        ),
    ],
) -> None:
    """Change a proposal, as in 2.hours=3, then show it and ask."""
    desk = session.coordinator_of(proposal_id)
    shown = desk.proposal(proposal_id)
    edited = desk.edit(shown.id, _parse_changes(desk, shown, changes), digest=shown.digest, via=VIA)
    _ask(session, desk, edited)


def answer(
    session: Session,
    question_id: Id,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="Your answer, in quotes.")],
) -> None:
    """Answer an agent's question, or an escalation."""
    desk = session.coordinator_of(question_id)
    leave(attend(session, desk, desk.answer(question_id, text, via=VIA)))


def resume(
    session: Session,
    run_id: RunId,
    skip: Annotated[
        bool, typer.Option("--skip", help="Leave the refused write out, and send the rest.")
    ] = False,
    budget: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=LIMIT", help="Set a new total, as in model_calls=200 or cost=none."),
    ] = None,
) -> None:
    """Go on after a crash, a refused write or a spent budget.

    Give a write's id in place of RUN to try or skip that write alone.
    """
    desk = session.coordinator_of(run_id)
    run = desk.result(run_id)
    raised = _parse_budget(run.budget, budget) if budget else None
    if not any(isinstance(wait, Write) and wait.id == run_id for wait in run.waiting_for):
        run = desk.resume(run_id, budget=raised, skip=skip, via=VIA)
    elif skip:
        run = desk.resume(run_id, budget=raised, skip=[run_id], retry=[], via=VIA)
    else:
        run = desk.resume(run_id, budget=raised, retry=[run_id], via=VIA)
    leave(attend(session, desk, run))


def resolve(
    session: Session,
    write_id: Annotated[str, typer.Argument(metavar="WRITE", help="Its id, which `handrail pending` lists.")],
    happened: Annotated[
        bool, typer.Option("--happened/--not-happened", help="Whether the destination has the write.")
    ],
    sent_at: Annotated[
        float | None,
        typer.Option(
            metavar="TIME", help="The write's last_sent_at when you looked. Refuse if it has been sent since."
        ),
    ] = None,
    receipt: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="What the tool would have returned, as text or JSON. An undo may need it."
        ),
    ] = None,
) -> None:
    """Say what became of a write whose outcome is unknown."""
    if receipt is not None and not happened:
        raise InputError("A write that did not happen has no receipt.")
    given = editing.read_receipt(receipt) if receipt else receipt
    desk = session.coordinator_of(write_id)
    _end(session, desk.resolve(write_id, happened, receipt=given, sent_at=sent_at, via=VIA))


def undo(session: Session, run_id: RunId) -> None:
    """Propose to take a run's writes back, last first."""
    desk = session.coordinator_of(run_id)
    _ask(session, desk, outcomes.latest_undo(desk.undo(run_id, via=VIA)))


def cancel(session: Session, run_id: RunId) -> None:
    """Stop a run. What it has written stays."""
    _end(session, session.coordinator_of(run_id).cancel(run_id, via=VIA))


def _ask(session: Session, desk: Coordinator, proposal: Proposal, only: list[str] | None = None) -> NoReturn:
    after = None if session.json else decide(desk, proposal, only)
    _end(session, after or desk.result(proposal.run_id))


def _end(session: Session, run: RunResult) -> NoReturn:
    report(session, run)
    leave(run)


def _parse_changes(desk: Coordinator, proposal: Proposal, changes: list[str]) -> dict[str, dict[str, Any]]:
    by_number = {str(number): write for number, write in enumerate(proposal.writes, 1)}
    implied_number = "1" if len(by_number) == 1 else ""
    parsed: dict[str, dict[str, Any]] = {}
    for change in changes:
        found = _CHANGE.fullmatch(change)
        number, name, text = found.groups(implied_number) if found else ("", "", "")
        write = by_number.get(number)
        if write is None:
            raise InputError(
                f"{change!r} needs the form WRITE.ARGUMENT=VALUE, with a write from 1 to {len(by_number)}."
            )
        schema = coordinators.tool_of(desk, write.id).schema
        fields = {field.name: field for field in editing.fields_of(write, schema)}
        try:
            # An argument that the tool does not have is passed on, for the tool to name.
            value = fields[name].read(text) if name in fields else text
        except InputError as error:
            raise InputError(f"Write {number}, {name}: {error}.") from None
        parsed.setdefault(write.id, {})[name] = value
    return parsed


def _parse_budget(budget: Budget, limits: list[str]) -> Budget:
    changes: dict[str, Any] = {}
    for limit in limits:
        name, has_value, text = limit.partition("=")
        if not has_value or name not in vars(budget):
            raise InputError(f"--budget needs NAME=LIMIT, where NAME is one of {', '.join(vars(budget))}.")
        try:
            changes[name] = None if text.lower() in ("none", "null") else editing.read_number(text)
        except InputError as error:
            raise InputError(f"--budget {name}: {error}.") from None
    return replace(budget, **changes)
