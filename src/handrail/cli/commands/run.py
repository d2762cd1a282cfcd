"""`handrail run`: a task for the user's own coordinator."""

from typing import Annotated

import typer

from handrail import InputError
from handrail.cli.interact import attend, leave
from handrail.cli.session import Session, with_session


def register(cli: typer.Typer) -> None:
    cli.command()(with_session(run))


def run(
    session: Session,
    task: Annotated[str, typer.Argument(metavar="TASK")],
    task_type: Annotated[
        str | None, typer.Option("--type", help="Route by this type. Without it, the first agent starts.")
    ] = None,
) -> None:
    """Give a task to the coordinator that --app names."""
    if session.own_app is None:
        raise InputError("Name your coordinator with --app MODULE:ATTRIBUTE, or in HANDRAIL_APP.")
    desk = session.attach(session.own_app)
    leave(attend(session, desk, desk.execute(task, task_type)))
