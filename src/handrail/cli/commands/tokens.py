"""`handrail tokens`: who may use the inbox and the HTTP API."""

from dataclasses import asdict
from typing import Annotated, Any

import typer

from handrail import InputError
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import say, say_json, say_table, warn
from handrail.host.editing import json_or_text
from handrail.text.display import as_text, local_time
from handrail.web.site import DEFAULT_URL, Site
from handrail.web.tokens import Token, Tokens

Name = Annotated[str, typer.Argument(metavar="NAME", help="The token's name.")]


def register(cli: typer.Typer) -> None:
    group = typer.Typer(rich_markup_mode=None)
    group.callback(invoke_without_command=True)(with_session(tokens))
    for command in (create, link, revoke):
        group.command()(with_session(command))
    cli.add_typer(group, name="tokens")


def tokens(session: Session) -> None:
    """List, create and revoke access tokens.

    With no command, list them.
    """
    if session.context.invoked_subcommand:
        return
    found = Tokens().all()
    if session.json:
        say_json([asdict(token) for token in found])
    elif not found:
        say("There are no tokens. Make one with: handrail tokens create NAME --rights view,approve")
    else:
        say_table(["name", "rights", "groups", "scope", "created", "revoked"], map(_row, found))


def create(
    session: Session,
    name: Name,
    rights: Annotated[
        str, typer.Option(metavar="LIST", help="Any of view, start, approve and vouch, with commas.")
    ] = "view",
    groups: Annotated[
        str,
        typer.Option(metavar="LIST", help="Its groups for approval rules, with commas.", show_default=False),
    ] = "",
    scope: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="Confine it to the runs with this trusted metadata."),
    ] = None,
) -> None:
    """Make a token and print it. Its name goes on record with its decisions."""
    store = Tokens()
    in_groups = [group.strip() for group in groups.split(",") if group.strip()]
    with_rights = rights.lower().replace(",", " ").split()
    secret = store.create(name, with_rights, in_groups, _parse_scope(scope or []))
    token = store.named(name)
    if session.json:
        say_json(
            {
                "name": name,
                "rights": token.rights,
                "groups": token.groups,
                "scope": token.scope,
                "token": secret,
            }
        )
    else:
        warn(f"{name} may {', '.join(token.rights)}. Keep the token now, because it cannot be shown again.")
        say(secret)


def link(
    session: Session,
    name: Name,
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="Where the server is. By default, where it last started."),
    ] = None,
) -> None:
    """Print a link that signs one browser in as this token. It works once, within a day."""
    store = Tokens()
    site = Site.at(url or store.last_site() or DEFAULT_URL)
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


def _row(token: Token) -> list[str]:
    scope = as_text(token.scope) if token.scope else ""
    revoked = local_time(token.revoked_at) if token.revoked_at else ""
    return [
        token.name,
        ",".join(token.rights),
        ",".join(token.groups),
        scope,
        local_time(token.created_at),
        revoked,
    ]


def _parse_scope(parts: list[str]) -> dict[str, Any] | None:
    """A value after `=` is text. A JSON object gives values of other kinds, such as a number."""
    scope: dict[str, Any] = {}
    for part in parts:
        key, _, value = part.partition("=")
        pairs = json_or_text(part) if part.startswith("{") else {key.strip(): value.strip()}
        if not isinstance(pairs, dict) or not pairs or "" in pairs or "" in pairs.values():
            raise InputError(f"--scope needs KEY=VALUE, as in customer=c-9, or a JSON object, not {part!r}.")
        if repeated := scope.keys() & pairs.keys():
            raise InputError(f"--scope names {min(repeated)} twice. A scope has one value for each key.")
        scope |= pairs
    return scope or None
