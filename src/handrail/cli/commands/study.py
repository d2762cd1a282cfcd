"""`handrail study`: the study supervisor."""

from __future__ import annotations

from contextlib import suppress
from datetime import date
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handrail import Coordinator, InputError, RunResult, load_model
from handrail.cli.charts import show_audit
from handrail.cli.interact import attend, leave
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import read_line, say, say_lines, say_table, say_wrapped, warn

if TYPE_CHECKING:
    from handrail.apps.study.settings import Settings

_GOODBYES = {"quit", "exit", "bye", "q"}
_OFFERS = {"PLAN": "a plan", "AUDIT": "an audit", "TODAY": "today's sessions"}
_GREETING = "Say what you need to study, or ask how it is going. `quit` ends this."
_HELP = (
    "After a plan you can say, for example, 'no weekends', 'by Friday', 'drop task 2' or 'make it lighter'."
)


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
        Path | None, typer.Option(metavar="FILE", help="A PDF, Word, HTML, Markdown, text or CSV file.")
    ] = None,
    start: Annotated[str | None, typer.Option(metavar="DATE", help="The first day to study on.")] = None,
    days_off: Annotated[str | None, typer.Option(metavar="DAYS", help="Such as sat,sun.")] = None,
    away: Annotated[
        list[str] | None, typer.Option(metavar="DATE..DATE", help="Days with no study. It may be repeated.")
    ] = None,
) -> None:
    """Plan your studies, change the plan, or audit it. With no request, have a conversation."""
    from handrail.apps.study.destinations import choose_destination, open_destination
    from handrail.apps.study.team import build_team

    if request is None and syllabus:
        request = "Plan this syllabus."
    if request is None and session.json:
        raise InputError("With --json nothing prompts, so give a request.")
    settings = _settings(deadline, hours_per_day, syllabus)
    _add_availability(settings, start, days_off, away or [])
    settings.to, settings.model = choose_destination(to), session.model
    model, destination = load_model(session.model), open_destination(settings.to)
    context = None if request is None else settings.context_for(request)
    destination.task_list.tasks()  # a list that cannot be used stops us before any work is done
    team = build_team(model, destination, session.journal, None if session.json else _show_task)
    desk = session.attach(team).using(on_event=partial(_narrate, session))
    if context is None:
        _converse(session, desk, settings)
    else:
        leave(attend(session, desk, desk.execute(context), _show))


def _settings(deadline: str | None, hours_per_day: str | None, syllabus: Path | None) -> Settings:
    from handrail.apps.study.settings import Settings
    from handrail.apps.study.when.deadlines import read_deadline, read_hours_a_day

    settings, today = Settings(), date.today()
    if deadline is not None:
        settings.deadline = read_deadline(deadline, today)
    if hours_per_day is not None:
        settings.hours_a_day = read_hours_a_day(hours_per_day)
    if syllabus is not None:
        from handrail.apps.study.syllabus import read_syllabus

        read = read_syllabus(syllabus, today)
        settings.syllabus, settings.excerpt = read.goal, read.excerpt
        for doubt in read.doubts:
            warn(f"{syllabus.name}: {doubt}")
    return settings


def _add_availability(settings: Settings, start: str | None, days_off: str | None, away: list[str]) -> None:
    from handrail.apps.study.availability import Availability, read_away, read_days_off
    from handrail.apps.study.when.deadlines import read_deadline

    checked, today = Availability(), date.today()
    if days_off is not None:
        checked.set_days_off(read_days_off(days_off))
    for period in away:
        checked.add_away(read_away(period, today), today)
    settings.days_off, settings.away = checked.days_off, checked.away
    if start is not None:
        settings.start = read_deadline(start, today)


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
            tell(f"[Triage Router] If you also want {_OFFERS[other]}, ask for it next.")
    elif event["name"] == "audit" and not session.json:
        show_audit(data)
    elif event["name"] == "timetable" and not session.json:
        _show_timetable(data["sessions"], data["count"])


def _show_task(title: str) -> None:
    with suppress(BrokenPipeError):  # or it would pass for a fault of the model
        say(f"  + {title}")


def _show_timetable(sessions: list[dict[str, Any]], count: int) -> None:
    say()
    rows = (
        [f"{date.fromisoformat(one['date']):%a %d %b}", f"{round(one['hours'], 2):g}", one["title"]]
        for one in sessions
    )
    say_table(["day", "hours", "session"], rows, right={"hours"})
    if count > len(sessions):
        say(f"... and {count - len(sessions)} more, which --json lists")


def _show(run: RunResult) -> None:
    """An audit was shown as it came, and a plan as a proposal, which leaves what the others had to say."""
    if not run.output or run.proposals or run.waiting_for:
        return
    if run.handoff_chain[-1] == "planner":
        say_wrapped(run.output["text"])
    elif run.handoff_chain[-1] == "diary":
        say_lines(run.output["text"])
