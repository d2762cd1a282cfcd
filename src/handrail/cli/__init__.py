"""The `handrail` command."""

import logging
import os
import pkgutil
import sys
import warnings
from importlib import import_module
from typing import Annotated

import typer

from handrail import extras
from handrail.cli import commands
from handrail.cli.help import CommandsByJob
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import warn
from handrail.protocol.errors import HandrailError, InputError, StoreError
from handrail.text import failures


def build() -> typer.Typer:
    """Each module in `commands` adds its own with `register(cli)`, and imports heavy things inside them."""
    cli = typer.Typer(
        cls=CommandsByJob,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    cli.callback(invoke_without_command=True)(with_session(_root))
    for module in pkgutil.iter_modules(commands.__path__):
        import_module(f"{commands.__name__}.{module.name}").register(cli)
    return cli


def _root(
    session: Session, version: Annotated[bool, typer.Option("--version", help="Show the version.")] = False
) -> None:
    """Let agents act on real systems. No write is sent until a person or a rule approves it."""
    if version:
        print(f"handrail {extras.version()}")
        raise typer.Exit
    if session.context.invoked_subcommand is None:
        print(session.context.get_help())


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Progress that is printed into a closed pipe, as with `| head`, is no fault."""
    return not (record.exc_info and isinstance(record.exc_info[1], BrokenPipeError))


def main() -> None:
    session = Session()
    warnings.showwarning = lambda message, *_, **__: warn(f"Warning: {message}")
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    logging.getLogger("handrail").addFilter(_is_worth_logging)
    try:
        try:
            build()(obj=session, prog_name="handrail")
        finally:
            sys.stdout.flush()  # so that a closed pipe shows here, and not as Python exits
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(1)
    except Exception as error:
        if session.debug:
            print(failures.trace(error), file=sys.stderr)
        is_users_to_mend = isinstance(error, InputError | StoreError) or extras.advice_for(error)
        is_explained = is_users_to_mend or session.debug or isinstance(error, HandrailError)
        warn(f"Error: {failures.describe(error)}{'' if is_explained else ' (--debug shows where)'}")
        sys.exit(2 if is_users_to_mend else 1)
