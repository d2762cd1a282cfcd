"""`handrail run`: a task for the user's own coordinator."""

from typing import Annotated

import typer

from handrail.cli.interact import attend, leave
from handrail.cli.session import Session, with_session


def register(cli: typer.Typer) -> None:
    cli.command()(with_session(run))


def run(
    session: Session,
    task: Annotated[str, typer.Argument(metavar="TASK", help="What to do, in quotes.")],
    task_type: Annotated[
        str | None,
        typer.Option(
            "--type", metavar="TYPE", help="Route by this type. Without it, the first agent starts."
        ),
    ] = None,
) -> None:
    """Give a task to the coordinator that --app names."""
    desk = session.attach(session.required_app())
    leave(attend(session, desk, desk.execute(task, task_type)))
