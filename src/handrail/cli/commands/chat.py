"""`handrail chat`: a conversation with the user's own coordinator."""

from typing import Annotated

import typer

from handrail import InputError
from handrail.cli.chatting import Chat
from handrail.cli.session import Session, with_session


def register(cli: typer.Typer) -> None:
    cli.command()(with_session(chat))


def chat(
    session: Session,
    thread: Annotated[
        str | None,
        typer.Option(metavar="ID", help="Go on with this thread, or begin it. By default, a new one."),
    ] = None,
    by: Annotated[str | None, typer.Option(metavar="NAME", help="Who the customer is.")] = None,
    metadata: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="The thread's trusted metadata. Repeat it for more."),
    ] = None,
) -> None:
    """Talk to the coordinator that --app names, and approve its writes."""
    app = session.required_app()
    if session.json:
        raise InputError(
            "A chat prompts, so it has no --json. Use `handrail run`, or the HTTP API's threads."
        )
    Chat(session, app, thread, by, _pairs(metadata) if metadata else None).hold()


def _pairs(given: list[str]) -> dict[str, str]:
    for pair in given:
        if not pair.partition("=")[0] or "=" not in pair:
            raise InputError(f"--metadata takes KEY=VALUE, such as customer=c-9, not {pair!r}.")
    return dict(pair.split("=", 1) for pair in given)
