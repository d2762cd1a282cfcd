"""`handrail serve`: the inbox and the HTTP API."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from handrail import InputError, apps
from handrail.cli.notify import NotifyOption, notifying
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import say, say_json, warn
from handrail.host import Host
from handrail.web import WORKERS, listening, require_web
from handrail.web.site import DEFAULT_PORT, Site
from handrail.web.tokens import RIGHTS, Tokens

FIRST_TOKEN = "owner"


def register(cli: typer.Typer) -> None:
    cli.command()(with_session(serve))


def serve(
    session: Session,
    port: Annotated[
        int, typer.Option(metavar="N", min=0, max=65535, help="The port to listen on. 0 takes any free port.")
    ] = DEFAULT_PORT,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="The address to listen on.")] = "127.0.0.1",
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="The address that people use, if behind a proxy."),
    ] = None,
    workers: Annotated[
        int, typer.Option(metavar="N", min=1, max=1000, help="How many runs are driven at once.")
    ] = WORKERS,
    to: Annotated[
        str | None, typer.Option(metavar="DESTINATION", help="Where new study plans go, as in `study`.")
    ] = None,
    docs: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The support desk's documents, as in `ask`.")
    ] = None,
    flow: Annotated[
        str, typer.Option(metavar="NAME", help="The support desk's flow, as in `ask`.")
    ] = "fixed",
    escalate: Annotated[
        bool, typer.Option("--escalate", help="Let the support desk wait for a person, as in `ask`.")
    ] = False,
    notify: NotifyOption = None,
) -> None:
    """Serve the inbox and the HTTP API, for --app or the built-in apps."""
    require_web()
    from handrail.web import server
    from handrail.web.access import Access

    own, settings = session.own_app, apps.Settings(session.model, to, docs, flow, escalate)
    if own is None:
        settings.check()
    elif settings != apps.Settings(session.model):
        raise InputError("--to, --docs, --flow and --escalate are for the built-in apps, not for --app.")
    workers = 0 if session.dispatcher else workers
    served = Host(session.journal, own, settings=settings, attach=session.attach, workers=workers)
    served.records.runs(limit=1)  # so that a store that cannot be used is refused now
    with listening.listen(host, port) as listener:
        site, tokens = Site.at(url or listening.url_of(listener, host)), Tokens()
        if not (listening.is_loopback(listener) or site.is_secure):
            warn(
                "Warning: other machines can connect, and nothing is encrypted. Use an HTTPS proxy, with --url."
            )
        notices = notifying(session.journal, notify, session.app_name, inbox=site.origin)
        web = server.Server(served, Access(tokens, site))
        tokens.remember_site(site.origin)
        _greet(session, served.apps, site, tokens)
        # Uvicorn raises the signal again once it has stopped. Dying of it would lose the last spans.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with notices, suppress(KeyboardInterrupt):
            web.run([listener])


def _greet(session: Session, app_names: list[str], site: Site, tokens: Tokens) -> None:
    link = None
    if not tokens.all():
        tokens.create(FIRST_TOKEN, RIGHTS)
        link = site.sign_in_link(tokens.link(FIRST_TOKEN))
    if session.json:
        say_json({"url": site.origin, "apps": app_names, "sign_in": link})
        return
    say(f"Serving {' and '.join(app_names)} at {site.origin} (Ctrl-C stops)")
    if link:
        say(f"Sign in with this link, which works once: {link}")
        say("For the API, or for a colleague: handrail tokens create NAME --rights view,start,approve")
    elif viewers := [one.name for one in tokens.all() if "view" in one.rights and not one.revoked_at]:
        say(f"For a sign-in link: handrail tokens link {viewers[0]} --url {site.origin}")
    else:
        say("No token can sign in. Make one: handrail tokens create NAME --rights view,approve")
