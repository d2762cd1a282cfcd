"""`handrail ask`: the support desk."""

import sys
import time
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from handrail import Coordinator, HandoffContext, InputError, RunResult, Thread
from handrail.cli.interact import leave, report
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import is_interactive, means, read_line, say, warn

_SKIPPED_IN_FULL = 20


def register(cli: typer.Typer) -> None:
    cli.command()(with_session(ask))


def ask(
    session: Session,
    question: Annotated[
        str | None, typer.Argument(metavar="[QUESTION]", help="Without one, hold a conversation.")
    ] = None,
    docs: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A folder of documents. By default, a sample help centre."),
    ] = None,
    flow: Annotated[
        str, typer.Option(metavar="NAME", help="fixed, routed, reflective, planned, react or retry.")
    ] = "fixed",
    escalate: Annotated[
        bool, typer.Option("--escalate", help="Wait for a person when there is no policy, or a conflict.")
    ] = False,
    decider: Annotated[
        str | None,
        typer.Option(
            metavar="WHO", help="Who decides: code, model or both. A small model leaves it to code."
        ),
    ] = None,
) -> None:
    """Answer a question from a folder of documents, with checked citations."""
    from handrail.apps.support import SupportDesk
    from handrail.apps.support.desk import check_flow
    from handrail.apps.support.tools import check_question

    check_flow(flow)  # before the wait for indexing
    if question is not None:
        question = check_question(question)
    desk = SupportDesk(docs, session.model, progress=indexing_progress(), decider=decider)
    name_skipped(desk.skipped)
    team = session.attach(desk.flow(flow, clarify=True, escalate=escalate, name="support"))
    settings = {
        "docs": docs and str(desk.index.folder.absolute()),
        "flow": flow,
        "escalate": escalate,
        "model": session.model,
        "decider": decider,
    }
    if question is None:
        _converse(session, team.thread(uuid.uuid4().hex[:12], metadata=settings))
        return
    run = team.execute(HandoffContext(question, metadata=settings))
    if not session.json:
        run = _clarify(team, run)
    report(session, run, _show)
    leave(run)


def _converse(session: Session, chat: Thread) -> None:
    """Answer each line until the input ends. The reply to a clarifying question is a message like any other."""
    from handrail.apps.support.tools import check_question

    if is_interactive():
        warn("Ask a question, or follow one up. Ctrl-D ends the conversation.")
    while (message := _next_message(session)) is not None:
        if not message:
            continue
        try:
            run = chat.send(check_question(message))
        except InputError as error:
            warn(str(error))
            continue
        if run.waiting_for and run.output["outcome"] == "clarify" and not session.json:
            say(run.output["question"])
        else:
            report(session, run, _show)


def _next_message(session: Session) -> str | None:
    if not session.json:
        return read_line("> ")
    line = sys.stdin.buffer.readline()  # with no prompt or echo, since the output must be JSON alone
    return line.decode(errors="replace").strip() if line else None


def _clarify(team: Coordinator, run: RunResult) -> RunResult:
    """Put the desk's questions to the customer. An escalation is left waiting: it is for staff to answer."""
    while run.waiting_for and run.output["outcome"] == "clarify":
        say(run.output["question"])
        reply = read_line("Your answer: ", fresh=True)
        if reply is None:
            break
        if reply:
            run = team.answer(run.waiting_for[0].id, reply, via=means())
    return run


def _show(run: RunResult) -> None:
    from handrail.apps.support.display import describe

    for line in describe(run.output) if run.output else []:
        say(line)


def name_skipped(skipped: dict[str, str]) -> None:
    docs = list(skipped)
    for doc in docs[:_SKIPPED_IN_FULL]:
        warn(f"Skipped {doc}: {skipped[doc]}.")
    if rest := docs[_SKIPPED_IN_FULL:]:
        warn(f"Also skipped: {', '.join(rest)}.")


def indexing_progress() -> Callable[[int, int], None]:
    """A line at the start, at the end, and every few seconds between."""
    interval = 2 if sys.stderr.isatty() else 10
    shown = -float(interval)

    def show(done: int, total: int) -> None:
        nonlocal shown
        if done == total or time.monotonic() - shown >= interval:
            shown = time.monotonic()
            warn(f"Indexing: {done:,} of {total:,} passages.")

    return show
