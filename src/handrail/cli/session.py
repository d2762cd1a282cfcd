"""The options that every command takes, and the store, app and model that they lead to."""

from __future__ import annotations

import inspect
import logging
import os
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property, wraps
from shlex import quote
from typing import Annotated, Any

import typer

from handrail import Coordinator, InputError, apps, otel
from handrail.cli.terminal import line_width, only_json_on_stdout, warn
from handrail.cluster.client import Temporal
from handrail.files.paths import home
from handrail.host import Host
from handrail.host.loading import load_app
from handrail.journal import Store, open_journal
from handrail.journal.base import Journal
from handrail.protocol.interfaces import Dispatcher
from handrail.runtime.records import Records
from handrail.text.display import clipped
from handrail.text.secrets import redact
from handrail.timeline import words as timeline_words

_COMMON_OPTIONS = {
    "store": (str | None, None, "PATH|URL", "The journal's file or URL. [env: HANDRAIL_STORE]"),
    "app": (str | None, None, "MODULE:ATTRIBUTE", "Your own coordinator. [env: HANDRAIL_APP]"),
    "model": (str | None, None, "NAME", "local[:small|:large] or provider:name. [env: HANDRAIL_MODEL]"),
    "temporal": (str | None, None, "HOST:PORT", "Leave the runs to workers. [env: HANDRAIL_TEMPORAL]"),
    "json": (bool, False, None, "Print one JSON value, and never prompt."),
    "debug": (bool, False, None, "Show tracebacks."),
}
_PROGRESS = {"call_reserved", "turn_failed", "team_entered", "halted"}


class Session:
    """One use of the command line."""

    context: typer.Context

    def __init__(self) -> None:
        self.store = os.environ.get("HANDRAIL_STORE") or None
        self.app = os.environ.get("HANDRAIL_APP") or None
        self.model = os.environ.get("HANDRAIL_MODEL") or None
        self.temporal = os.environ.get("HANDRAIL_TEMPORAL") or None
        self.json = self.debug = False
        self.run_id: str | None = None
        """The run that this process last recorded anything for."""
        self.began = time.time()

    @cached_property
    def own_app(self) -> Coordinator | None:
        if self.app is None:
            return None
        if self.model:
            os.environ["HANDRAIL_MODEL"] = self.model  # where the app's `load_model()` looks
        return load_app(self.app)

    def required_app(self) -> Coordinator:
        if self.own_app is None:
            raise InputError("Name your coordinator with --app MODULE:ATTRIBUTE, or in HANDRAIL_APP.")
        return self.own_app

    @property
    def app_name(self) -> str | None:
        """The name of the one app whose runs the command is about, or `None` for all of them."""
        return self.own_app.name if self.own_app else None

    @cached_property
    def journal(self) -> Journal:
        """That of `--store`, or else the app's own, or else the one in Handrail's home."""
        store: Store = self.store or (self.own_app and self.own_app.store) or home() / "journal.db"
        return open_journal(store)

    @cached_property
    def host(self) -> Host:
        return Host(self.journal, self.own_app, attach=self.attach, settings=apps.Settings(self.model))

    @property
    def records(self) -> Records:
        return Records(self.journal, self.app_name)

    @cached_property
    def dispatcher(self) -> Dispatcher | None:
        """With `--temporal`, what hands a run of `--app` to its workers."""
        if self.temporal is None or self.own_app is None:
            return None
        return Temporal(self.temporal).dispatcher(self.own_app.using(store=self.journal))

    def attach(self, coordinator: Coordinator) -> Coordinator:
        """The coordinator on this command's journal, showing its progress. A built-in app has no workers."""
        dispatcher = self.dispatcher if coordinator.name == self.app_name else None
        attached = coordinator.using(store=self.journal, on_event=self._observe, dispatcher=dispatcher)
        return otel.from_environment(attached)

    def coordinator_of(self, any_id: str) -> Coordinator:
        """The coordinator that can go on with the run that this id belongs to."""
        return self.host.coordinator_of(self.host.find(any_id))

    def command_line(self, words: str, app: str | None = None) -> str:
        """A command to suggest, with the options that it needs to find the same run, which is one of `app`."""
        line = f"handrail {words}"
        if app and not self.app and not self.host.can_decide(app):
            line += " --app MODULE:ATTRIBUTE"
        for name, value in (("app", self.app), ("store", self.store), ("temporal", self.temporal)):
            if value and value != os.environ.get(f"HANDRAIL_{name.upper()}"):
                line += f" --{name} {quote(redact(value))}"
        return line

    def _observe(self, event: dict[str, Any]) -> None:
        self.run_id = event["run_id"]
        moves_on = event["type"] == "turn_ended" and event["next"]["type"] in ("hand_off", "fan_out")
        if sys.stderr.isatty() and (moves_on or event["type"] in _PROGRESS):
            brief = {name: value for name, value in event.items() if name != "output"}
            if event.get("kind") == "model":
                brief.pop("request", None)
            line = f"  .. {timeline_words.actor(event)} {timeline_words.sentence(brief)}"
            warn(clipped(line, line_width()))


def with_session(function: Callable[..., None]) -> Callable[..., None]:
    """Make a command of `function(session, ...)`, adding the options that all commands take."""

    @wraps(function)
    def command(context: typer.Context, **arguments: Any) -> None:
        session = context.ensure_object(Session)
        session.context = context
        for name in _COMMON_OPTIONS:
            if (value := arguments.pop(name)) not in (None, False):
                setattr(session, name, value)
        if session.debug:
            logging.basicConfig()
            logging.getLogger("handrail").setLevel(logging.DEBUG)
        try:
            with only_json_on_stdout() if session.json and session.app else nullcontext():
                function(session, **arguments)
        except KeyboardInterrupt:
            if session.run_id:
                warn(f"Interrupted. Go on with: {session.command_line(f'resume {session.run_id}')}")
            else:
                warn("Interrupted.")
            raise typer.Exit(130) from None

    # Typer reads a command's options from its signature, so the common ones are added to that.
    def keyword(name: str, kind: Any, default: Any = inspect.Parameter.empty) -> inspect.Parameter:
        return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=kind, default=default)

    parameters = list(inspect.signature(function, eval_str=True).parameters.values())[1:]
    parameters.append(keyword("context", typer.Context))
    for name, (kind, default, metavar, text) in _COMMON_OPTIONS.items():
        option = typer.Option(f"--{name}", metavar=metavar, help=text, show_default=False)
        parameters.append(keyword(name, Annotated[kind, option], default))
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command
