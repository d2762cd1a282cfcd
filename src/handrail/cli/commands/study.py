"""`handrail study`: the study supervisor."""

from __future__ import annotations

from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handrail import Coordinator, InputError, RunResult, load_model
from handrail.cli.charts import show_audit
from handrail.cli.interact import attend, leave
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import read_line, say, say_wrapped, warn

if TYPE_CHECKING:
    from handrail.apps.study.settings import Settings

_GOODBYES = {"quit", "exit", "bye", "q"}
_GREETING = "Say what you need to study, or ask how it is going. `quit` ends this."
_HELP = "After a plan you can say, for example, 'make it lighter', 'by Friday', 'drop task 2' or 'add a mock exam'."


def register(cli: typer.Typer) -> None:
    cli.command()(with_session(study))


def study(
    session: Session,
    request: Annotated[str | None, typer.Argument(metavar="[REQUEST]", show_default=False)] = None,
    to: Annotated[
        str | None, typer.Option(metavar="DESTINATION", help="local, https://... or caldav+https://...")
    ] = None,
    deadline: Annotated[
        str | None, typer.Option("--deadline", "--by", metavar="DATE", help="Such as Friday or '3 March'.")
    ] = None,
    hours_per_day: Annotated[
        str | None, typer.Option(metavar="HOURS", help="The most to study in a day. [default: 3]")
    ] = None,
    syllabus: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Plan from a text, Markdown, PDF or CSV file.")
    ] = None,
) -> None:
    """Plan your studies, or audit them. With no request, have a conversation."""
    from handrail.apps.study.destinations import choose_destination, open_destination
    from handrail.apps.study.team import build_team

    if request is None and syllabus:
        request = "Plan this syllabus."
    if request is None and session.json:
        raise InputError("With --json nothing prompts, so give a request.")
    settings = _settings(deadline, hours_per_day, syllabus)
    settings.to, settings.model = choose_destination(to), session.model
    model, destination = load_model(session.model), open_destination(settings.to)
    context = None if request is None else settings.context_for(request)
    destination.task_list.tasks()  # a list that cannot be used stops us before any work is done
    team = build_team(model, destination, session.journal)
    desk = session.attach(team).using(on_event=partial(_narrate, session))
    if context is None:
        _converse(session, desk, settings)
    else:
        leave(attend(session, desk, desk.execute(context), _show))


def _settings(deadline: str | None, hours_per_day: str | None, syllabus: Path | None) -> Settings:
    from handrail.apps.study.deadlines import read_deadline, read_hours_a_day
    from handrail.apps.study.settings import Settings
    from handrail.apps.study.syllabus import read_syllabus

    read = None if syllabus is None else read_syllabus(syllabus)
    return Settings(
        deadline=None if deadline is None else read_deadline(deadline, date.today()),
        hours_a_day=None if hours_per_day is None else read_hours_a_day(hours_per_day),
        syllabus=None if isinstance(read, str) else read,
        excerpt=read if isinstance(read, str) else "",
    )


def _converse(session: Session, desk: Coordinator, settings: Settings) -> None:
    say(_GREETING)
    while (request := read_line("study> ")) is not None and request.lower() not in _GOODBYES:
        if not request:
            continue
        if request.lower() in ("help", "?"):
            say_wrapped(f"{_GREETING} {_HELP}")
            continue
        try:
            run = attend(session, desk, desk.execute(settings.context_for(request)), _show)
        except InputError as error:
            warn(f"Error: {error}")
            continue
        settings.remember(run.context)
        say()


def _narrate(session: Session, event: dict[str, Any]) -> None:
    if event["type"] != "noted":
        return
    tell, data = warn if session.json else say, event.get("data", {})
    if event["name"] == "route":
        tell(f"[Triage Router] Routing request to: {data['route']} Agent")
        if data["fallback"]:
            tell("[Triage Router] The request was ambiguous, so PLAN is a fallback.")
        for other in data["also"]:
            tell(
                f"[Triage Router] If you also want {'a plan' if other == 'PLAN' else 'an audit'}, ask for it next."
            )
    elif event["name"] == "audit" and not session.json:
        show_audit(data)


def _show(run: RunResult) -> None:
    """An audit was shown as it came, and a plan as a proposal, which leaves what the Planner had to say."""
    if run.output and not run.proposals and not run.waiting_for and run.handoff_chain[-1] == "planner":
        say_wrapped(run.output["text"])
