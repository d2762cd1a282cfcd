"""`handrail gateway`: the gate between any MCP client and any MCP servers."""

from __future__ import annotations

import gc
import logging
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from handrail import InputError, extras, otel
from handrail.approval.rulebook import Rulebook
from handrail.cli.notify import NotifyOption, notifying
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import say, say_json, warn
from handrail.host.gateway_runs import APP
from handrail.runtime.decisions.base import login_name
from handrail.runtime.team import as_seconds

if TYPE_CHECKING:
    from handrail.gateway.running import Plan
    from handrail.gateway.settings import ServerSettings, Trust


def register(cli: typer.Typer) -> None:
    cli.command()(with_session(gateway))


def gateway(
    session: Session,
    command: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[-- COMMAND...]", help="The command that starts one server. Put -- before it."
        ),
    ] = None,
    config: Annotated[Path | None, typer.Option(metavar="FILE", help="Servers, as mcpServers JSON.")] = None,
    read: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A tool that needs no approval. Repeatable, and takes wildcards."),
    ] = None,
    trust_hints: Annotated[
        bool, typer.Option("--trust-hints", help="Treat a tool as a read if its server marks it read-only.")
    ] = False,
    rules: Annotated[Path | None, typer.Option(metavar="FILE", help="Approval rules, in TOML.")] = None,
    repeatable: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="A tool whose identical calls a rule may allow again."),
    ] = None,
    wait: Annotated[
        float,
        typer.Option(metavar="SECONDS", min=0, max=86_400, help="How long a write is held for approval."),
    ] = 45,
    timeout: Annotated[
        float,
        typer.Option(metavar="SECONDS", min=0.1, max=86_400, help="How long a server may take to answer."),
    ] = 600,
    port: Annotated[
        int | None,
        typer.Option(
            metavar="N", min=0, max=65535, help="Serve HTTP on this port, with tokens. 0 takes any free port."
        ),
    ] = None,
    host: Annotated[
        str, typer.Option(metavar="ADDRESS", help="With --port, the address to listen on.")
    ] = "127.0.0.1",
    notify: NotifyOption = None,
) -> None:
    """Put the gate between any MCP client and its servers.

    Every tool is a write, which waits for approval, unless you name it as a read.
    """
    extras.require("mcp", "mcp", "regress")
    from handrail.gateway.child import start_early
    from handrail.gateway.settings import Trust

    wait, timeout = as_seconds(wait), as_seconds(timeout)  # "nan" is within any range
    servers = _servers(command, config, Trust(read or (), repeatable or (), trust_hints))
    rulebook = None if rules is None else Rulebook(rules, tools_may_change=True)
    session.records.runs(limit=1)  # so that a store that cannot be used is refused now
    _log_to_standard_error(session.debug)
    with notifying(session.journal, notify, APP):
        children = start_early(servers)
        _load_sdk()
        from handrail.gateway.running import Plan

        plan = Plan(servers, children, session.journal, rulebook, wait, timeout, otel.from_environment)
        if port is None:
            from handrail.gateway import stdio

            stdio.serve(plan, login_name())
        else:
            _serve_http(session, plan, host, port)


def _load_sdk() -> None:
    """Loading it makes many objects and no garbage, so the collector would only keep the client waiting."""
    gc.disable()
    import_module("handrail.gateway.running")
    gc.freeze()
    gc.enable()


def _servers(command: list[str] | None, config: Path | None, trust: Trust) -> list[ServerSettings]:
    from handrail.gateway import settings

    servers = settings.read_config(config, trust) if config else []
    if command and any(server.name == settings.UNNAMED for server in servers):
        raise InputError(f"The server after -- is named {settings.UNNAMED!r}, and so is one in {config}.")
    if command:
        servers.append(settings.of_command(command, trust))
    if not servers:
        raise InputError("Name the servers, as in `handrail gateway -- COMMAND` or `--config FILE`.")
    return servers


def _serve_http(session: Session, plan: Plan, host: str, port: int) -> None:
    from handrail.gateway import http
    from handrail.web import listening
    from handrail.web.tokens import Tokens

    tokens = Tokens()

    def identify(secret: str) -> tuple[str, dict[str, Any]] | None:
        token = tokens.find(secret, "token")
        if token is None or token.revoked_at or "start" not in token.rights:
            return None
        return token.name, token.scope or {}

    def greet() -> None:
        if session.json:
            say_json({"url": url, "servers": [server.name for server in plan.servers]})
        else:
            say(f"Serving MCP at {url} (Ctrl-C stops)")

    with listening.listen(host, port) as listener:
        url = listening.url_of(listener, host) + http.PATH
        if not listening.is_loopback(listener):
            warn("Warning: other machines can connect, and nothing is encrypted. Use an HTTPS proxy.")
        if not any("start" in token.rights and not token.revoked_at for token in tokens.all()):
            warn("No token can call it yet. Make one: handrail tokens create NAME --rights start")
        http.serve(plan, listener, identify, greet)


class _OneLine(logging.Handler):
    """Clients keep a server's standard error as its log, and a terminal must not be steered by it."""

    def emit(self, record: logging.LogRecord) -> None:
        warn(record.getMessage())


def _log_to_standard_error(debug: bool) -> None:
    if debug:
        return
    logging.getLogger("handrail").addHandler(_OneLine())
    logging.getLogger("handrail.gateway").setLevel(logging.INFO)
    # The SDK's own reports quote what servers have said, secrets and all.
    for name in ("mcp", "client", "uvicorn"):
        logging.getLogger(name).addHandler(logging.NullHandler())
