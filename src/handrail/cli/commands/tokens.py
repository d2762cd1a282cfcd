"""`handrail tokens`: who may use the inbox and the HTTP API."""

from dataclasses import asdict
from typing import Annotated

import typer

from handrail import InputError
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import say, say_json, say_table, warn
from handrail.text.display import local_time
from handrail.web.site import DEFAULT_PORT, Site
from handrail.web.tokens import Tokens

Name = Annotated[str, typer.Argument(metavar="NAME")]


def register(cli: typer.Typer) -> None:
    group = typer.Typer(rich_markup_mode=None)
    group.callback(invoke_without_command=True)(with_session(tokens))
    for command in (create, link, revoke):
        group.command()(with_session(command))
    cli.add_typer(group, name="tokens")


def tokens(session: Session) -> None:
    """List, create and revoke the tokens of the inbox and the HTTP API."""
    if session.context.invoked_subcommand:
        return
    found = Tokens().all()
    if session.json:
        say_json([asdict(token) for token in found])
    elif not found:
        say("There are no tokens. Make one with: handrail tokens create NAME --rights view,approve")
    else:
        rows = (
            [
                one.name,
                ",".join(one.rights),
                local_time(one.created_at),
                local_time(one.revoked_at) if one.revoked_at else "",
            ]
            for one in found
        )
        say_table(["name", "rights", "created", "revoked"], rows)


def create(
    session: Session,
    name: Name,
    rights: Annotated[str, typer.Option(help="Any of view, start and approve, with commas.")] = "view",
) -> None:
    """Make a token and print it. Its name goes on record with its decisions."""
    store = Tokens()
    secret = store.create(name, rights.lower().replace(",", " ").split())
    token = store.named(name)
    if session.json:
        say_json({"name": name, "rights": token.rights, "token": secret})
    else:
        warn(f"{name} may {', '.join(token.rights)}. Keep the token now, because it cannot be shown again.")
        say(secret)


def link(
    session: Session,
    name: Name,
    url: Annotated[str, typer.Option(help="Where the server is.")] = f"http://127.0.0.1:{DEFAULT_PORT}",
) -> None:
    """Print a link that signs one browser in as this token. It works once, within a day."""
    site, store = Site.at(url), Tokens()
    if "view" not in store.named(name).rights:
        raise InputError(f"The token {name} does not have the right to view, so it cannot use the pages.")
    address = site.sign_in_link(store.link(name))
    (say_json if session.json else say)(address)


def revoke(session: Session, name: Name) -> None:
    """End a token at once, with its links and signed-in browsers."""
    Tokens().revoke(name)
    if session.json:
        say_json({"revoked": name})
    else:
        say(f"Revoked {name}.")
