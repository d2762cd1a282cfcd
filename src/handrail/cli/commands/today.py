"""`handrail today`: the day's sessions, with no model."""

from dataclasses import asdict
from datetime import date

import typer

from handrail.cli import task_rows as rows
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import say, say_json
from handrail.protocol.data import to_json


def register(cli: typer.Typer) -> None:
    cli.command()(with_session(today))


def today(session: Session) -> None:
    """Show today's study sessions, and what is overdue."""
    from handrail.apps.study.agenda import day_of

    day = day_of(rows.open_list(), date.today())
    if session.json:
        say_json(to_json(asdict(day), "day"))
        return
    for line in day.describe():
        say(line)
