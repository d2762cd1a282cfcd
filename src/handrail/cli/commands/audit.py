"""`handrail audit`: who asked for each write, what was shown, who or which rule decided, and what came of it."""

import csv
import io
import json
import re
import sys
from collections.abc import Iterable
from datetime import date, datetime, time, timedelta
from enum import StrEnum
from itertools import groupby
from typing import Annotated, Any

import typer

from handrail import InputError, StoreError
from handrail.cli.session import Session, with_session
from handrail.cli.terminal import say, say_json, say_table, warn
from handrail.host.audit import FIELDS, Entry, Period, entries
from handrail.journal.base import RunFilter
from handrail.protocol.attachments import separated
from handrail.text.display import as_text, clipped, visible

# A spreadsheet that expects semicolons begins a new cell after one, even inside quotes.
_FORMULA = re.compile(r'(^|;)(?=[\s"]*[=+\-@\uff1d\uff0b\uff0d\uff20])')


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSONL = "jsonl"


def register(cli: typer.Typer) -> None:
    cli.command()(with_session(audit))


def audit(
    session: Session,
    run_id: Annotated[
        str | None, typer.Argument(metavar="[RUN]", help="Only the writes of this run.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option("--since", "--from", metavar="DATE", help="The first day, as 2026-12-01, or a time."),
    ] = None,
    until: Annotated[
        str | None,
        typer.Option("--until", "--to", metavar="DATE", help="The last day, or the time to stop before."),
    ] = None,
    tool: Annotated[str | None, typer.Option(metavar="NAME", help="Only the writes of this tool.")] = None,
    form: Annotated[
        Format, typer.Option("--format", case_sensitive=False, help="CSV and JSON Lines have every field.")
    ] = Format.TABLE,
) -> None:
    """List each write, who decided it, and what came of it."""
    if session.json and form is not Format.TABLE:
        raise InputError(f"Give --json or --format {form}, not both.")
    period = _period(since, until)
    if run_id is not None:
        run_id = session.records.find(run_id).run_id
    wanted = RunFilter(session.app_name, run_id=run_id, tool=tool)
    damaged: list[StoreError] = []
    found = entries(session.journal, wanted, period, damaged.append)
    if session.json:
        say_json([entry.as_dict() for entry in found])
    else:
        {Format.TABLE: _print_table, Format.CSV: _print_csv, Format.JSONL: _print_lines}[form](found)
    for error in damaged:
        warn(f"Error: {error} That run is left out.")
    raise typer.Exit(2 if damaged else 0)


def _period(since: str | None, until: str | None) -> Period:
    always = Period()
    period = Period(
        always.since if since is None else _moment("--since", since, days_on=0),
        always.until if until is None else _moment("--until", until, days_on=1),
    )
    if period.since >= period.until:
        raise InputError(f"--since {since} is not before --until {until}.")
    return period


def _moment(option: str, text: str, days_on: int) -> float:
    """A bare day stands for the local midnight that is `days_on` days after its start."""
    try:
        try:
            moment = datetime.combine(date.fromisoformat(text.strip()), time()) + timedelta(days=days_on)
        except ValueError:
            moment = datetime.fromisoformat(text.strip())
        return moment.timestamp()
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"{option} takes a day such as 2026-12-01, or a time such as 2026-12-01T09:30, not {text!r}."
        ) from None


def _print_table(found: Iterable[Entry]) -> None:
    rows = [
        (
            f"{datetime.fromtimestamp(one.origin.at):%Y-%m-%d %H:%M}",
            one.write.id,
            one.run.by or "",
            _shown(one),
            _decision(one),
            _outcome(one),
        )
        for one in found
    ]
    if rows:
        say_table(["proposed", "write", "asked by", "shown", "decision", "outcome"], rows)
    else:
        say("There are no writes to list.")


def _shown(entry: Entry) -> str:
    write = entry.write
    shown = f"{write.tool}: {clipped(write.preview or as_text(separated(write.arguments)[0]), 200)}"
    if entry.origin.replaces:
        return f"{shown} (as edited by {entry.origin.by})"
    return f"{shown} (undo of {write.undoes}, asked by {entry.origin.by})" if write.undoes else shown


def _decision(entry: Entry) -> str:
    """Such as `approved by ana and ben`, or `approved by ana; pending`."""
    parts = [
        f"{action.replace('_', ' ')} by {' and '.join(str(act.by) for act in acts)}"
        for action, acts in groupby(entry.deciders, lambda act: act.action)
    ]
    if not parts or entry.proposal.state in ("pending", "expired"):
        parts.append(entry.proposal.state)
    return "; ".join(parts)


def _outcome(entry: Entry) -> str:
    write = entry.write
    outcome = "refused" if write.state == "failed" else write.state.replace("_", " ")
    if witnesses := [act.by for act in entry.acts if act.action == "said_happened"]:
        return f"{outcome} (on the word of {witnesses[-1]})"
    return f"{outcome}: {clipped(write.error, 200)}" if write.error else outcome


def _print_csv(found: Iterable[Entry]) -> None:
    _print_in_utf8()
    writer = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL)
    writer.writerow(FIELDS)
    writer.writerows(map(_cell, entry.as_dict().values()) for entry in found)


def _cell(value: Any) -> str:
    """One line, in which an apostrophe stands before anything that a spreadsheet would compute."""
    if value is None:
        return ""
    is_names = isinstance(value, list) and all(isinstance(one, str) for one in value)
    text = ", ".join(value) if is_names else as_text(value)
    return _FORMULA.sub(r"\1'", visible(text))


def _print_lines(found: Iterable[Entry]) -> None:
    _print_in_utf8()
    for entry in found:
        print(visible(json.dumps(entry.as_dict(), ensure_ascii=False)))


def _print_in_utf8() -> None:
    """A file for other programs is the same under every locale."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
