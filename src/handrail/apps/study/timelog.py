"""Reads a time log as spreadsheets and time trackers save it."""

import hashlib
import re
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from pathlib import Path

from handrail import InputError
from handrail.apps.study.readings import (
    Order,
    Unit,
    bare_number,
    orders_of,
    read_clock,
    read_hours,
    read_moment,
)
from handrail.apps.study.tasklist import Entry
from handrail.apps.study.words import title_key
from handrail.files.tables import Row, read_table
from handrail.text.display import clipped, counted

_MAX_ACTIVITY = 500
_COLUMNS = {
    "date": ("start date", "day", "spent date", "work date", "when", "timestamp", "datetime", "start", "started",
             "started at", "start time", "begin", "from"),
    "hours": ("duration (decimal)", "duration (h)", "duration (hours)", "time (h)", "time (hours)", "hours spent",
              "hours studied", "hours worked", "hours logged", "actual hours", "decimal hours", "hrs", "h"),
    "minutes": ("duration (min)", "duration (minutes)", "duration (mins)", "time (min)", "time (minutes)",
                "minutes spent", "minutes studied", "time spent (min)", "mins", "min"),
    "seconds": ("duration (s)", "duration (sec)", "duration (seconds)", "time spent (seconds)", "secs"),
    "duration": ("time spent", "length", "elapsed", "spent", "study time", "total time", "time"),
    "start time": ("start", "started", "started at", "begin", "from"),
    "end time": ("end", "ended", "ended at", "stop", "finish", "to", "until"),
    "end date": (),
    "project": ("subject", "topic", "course", "class", "module", "category"),
    "task": ("task title", "task name", "title", "activity"),
    "description": ("what", "notes", "note", "comment", "details"),
}  # fmt: skip
_UNITS: tuple[Unit, ...] = ("hours", "minutes", "seconds")
_TOTAL = re.compile(r"(?:grand |sub-?)?(?:totals?|sum)(?: hours| time)?:?", re.IGNORECASE)
_BLANK = {"", "-", "n/a", "na", "null", "none"}
_LONGEST_LIKELY_HOURS = 12


@dataclass
class TimeLog:
    """Each entry has a fingerprint, by which a second import knows it. `remarks` says how the file was read."""

    entries: list[tuple[Entry, str]] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)


def read_time_log(
    path: Path,
    today: date,
    order: Order | None = None,
    unit: Unit | None = None,
    task_ids: Container[int] = (),
) -> TimeLog:
    """All of the file, or an error that names the line. A `#3` links its row to a task if `task_ids` has it."""
    try:
        table = read_table(path, _COLUMNS, required=["date"])
    except InputError as error:
        raise InputError(f"Cannot import a time log: {error}") from error
    rows = [row for row in table if not _is_total(row) and _has_figures(row)]
    log = TimeLog()
    _check_columns(path, rows, log)
    order, unit = order or _date_order(rows, today, log), unit or _unit(rows, log)
    seen: Counter[str] = Counter()
    unlinked = 0
    for row in rows:
        start, entry = _read_row(row, today, order, unit)
        if not entry.hours:
            continue
        # Two equal rows in one file are two sittings, so each is known by its occurrence too.
        content = f"{start:%F %R}|{round(entry.hours * 60)}|{title_key(entry.activity)}|{entry.task}"
        seen[content] += 1
        fingerprint = hashlib.sha256(f"{content}|{seen[content]}".encode()).hexdigest()[:32]
        if entry.task is not None and entry.task not in task_ids:  # it may be the tracker's own number
            entry, unlinked = replace(entry, task=None), unlinked + 1
        log.entries.append((entry, fingerprint))
    if unlinked:
        log.remarks.append(
            f"Kept the #number of {counted(unlinked, 'row')} as text: your list has no such task."
        )
    if skipped := len(table) - len(log.entries):
        log.remarks.append(f"Left out {counted(skipped, 'row')} with a total or with no time.")
    return log


def check_entry(entry: Entry, today: date) -> None:
    if not 0 < entry.hours <= 24:
        raise InputError(
            f"An entry must be above 0 and at most 24 hours, not {entry.hours:g}. For minutes, add m."
        )
    if entry.day > today:
        raise InputError(f"{entry.day} is in the future, so no time can have been spent on it.")
    if entry.day.year < 1990:
        raise InputError(f"{entry.day} is too long ago. Check the year.")
    if len(entry.activity) > _MAX_ACTIVITY:
        raise InputError(f"What was studied is over the limit of {_MAX_ACTIVITY} characters.")


def _check_columns(path: Path, rows: list[Row], log: TimeLog) -> None:
    if not rows:
        raise InputError(f"{path} has a header, but no entries.")
    if not rows[0].values.keys() & {*_UNITS, "duration", "end time"}:
        raise InputError(
            f"{path} needs a column named 'hours', 'minutes' or 'duration', or a 'start' and an 'end'."
        )
    if not rows[0].values.keys() & {"project", "task", "description"}:
        log.remarks.append("No column is named 'task', 'subject' or 'description', so these have no topic.")


def _read_row(row: Row, today: date, order: Order | None, unit: Unit) -> tuple[datetime, Entry]:
    """When the sitting began, and its entry."""
    try:
        start = _start(row, today, order)
        hours, source = _hours(row, start, today, order, unit), f"{row.path.name}, {row.place}"
        entry = Entry(start.date(), hours, _activity(row), _task_id(row), source)
        if hours:
            check_entry(entry, today + timedelta(1))  # the tracker may be a time zone ahead
    except InputError as error:
        names_its_row = str(error).startswith(str(row.path))
        raise error if names_its_row else row.error(str(error).rstrip(".")) from None
    return start, entry


def _cell(row: Row, column: str) -> str:
    text = row.text(column)
    return "" if text.lower() in _BLANK else text


def _is_total(row: Row) -> bool:
    day = row.text("date")
    return bool(_TOTAL.fullmatch(day)) or (
        not day and any(_TOTAL.fullmatch(row.text(name)) for name in row.values)
    )


def _has_figures(row: Row) -> bool:
    """A row of units, a subheading or a footnote has no date and no time."""
    times = (row.text(name) for name in (*_UNITS, "duration", "start time", "end time"))
    return bool(re.search(r"\d", row.text("date") + "".join(times)))


def _date_order(rows: list[Row], today: date, log: TimeLog) -> Order | None:
    """One order must fit every row. If both do, one that puts entries in the future is ruled out."""
    dated = [(row, orders) for row in rows if (orders := orders_of(row.text("date")))]
    possible: set[Order] = {"dmy", "mdy"}
    for row, orders in dated:
        if not possible & orders:
            raise row.error(
                f"{row.text('date')!r} has its day and month in another order than the rows above"
            )
        possible &= orders
    if not dated or len(possible) == 1:
        return possible.pop() if dated else None
    try:
        past = [
            o
            for o in possible
            if all(read_moment(r.text("date"), today, o).date() <= today for r, _ in dated)
        ]
    except InputError:
        past = []
    if len(past) != 1:
        row = dated[0][0]
        raise row.error(
            f"{row.text('date')!r} could have its day or its month first. Add --dates dmy or --dates mdy"
        )
    log.remarks.append(f"Read the dates as {past[0]}, because the other order puts some in the future.")
    return past[0]


def _unit(rows: list[Row], log: TimeLog) -> Unit:
    """That of the bare numbers in a column whose heading names none."""
    needed = (row for row in rows if not any(_cell(row, unit) for unit in _UNITS))
    numbers = [(number, row) for row in needed if (number := bare_number(row.text("duration")))]
    if not numbers:
        return "hours"
    most, row = max(numbers, key=lambda pair: pair[0])
    unit: Unit = "hours" if most <= _LONGEST_LIKELY_HOURS else "minutes"
    if unit == "minutes" and not (
        24 < most <= _LONGEST_LIKELY_HOURS * 60 and min(n for n, _ in numbers) >= 5
    ):
        raise row.error(
            f"the duration {row.text('duration')!r} has no unit. Add --unit hours, minutes or seconds"
        )
    log.remarks.append(f"Read the durations as {unit}. If they are not, remove these entries and use --unit.")
    return unit


def _start(row: Row, today: date, order: Order | None) -> datetime:
    if not _cell(row, "date"):
        raise InputError("the date is missing")
    start = read_moment(row.text("date"), today, order)
    if (clock := read_clock(_cell(row, "start time"))) is not None:
        return datetime.combine(start.date(), clock)
    has_own_date = _cell(row, "start time") and _cell(row, "end time")
    return read_moment(row.text("start time"), today, order) if has_own_date else start


def _hours(row: Row, start: datetime, today: date, order: Order | None, unit: Unit) -> float:
    if given := [read_hours(_cell(row, name), name) for name in _UNITS if _cell(row, name)]:
        # Two columns give the same length twice, or its whole hours and the minutes over.
        if max(given) - min(given) < 0.02:
            return given[0]
        if not (_cell(row, "hours") and given[0].is_integer() and max(given[1:]) < 1):
            raise InputError("its hours and its minutes disagree")
        return sum(given)
    if _cell(row, "duration"):
        return read_hours(row.text("duration"), unit)
    if not (_cell(row, "end time") and (_cell(row, "start time") or ":" in row.text("date"))):
        raise InputError("the time spent is missing. Write 0 to leave the row out")
    if (clock := read_clock(row.text("end time"))) is None:
        end = read_moment(row.text("end time"), today, order)
    elif _cell(row, "end date"):
        end = datetime.combine(read_moment(row.text("end date"), today, order).date(), clock)
    else:
        end = datetime.combine(start.date() + timedelta(clock < start.time()), clock)
        if end.date() > start.date() and end - start > timedelta(hours=_LONGEST_LIKELY_HOURS):
            raise InputError("it ends before it starts. Use the 24-hour clock, or am and pm")
    return (end - start) / timedelta(hours=1)


def _activity(row: Row) -> str:
    parts = (" ".join(_cell(row, name).split()) for name in ("project", "task", "description"))
    return clipped(": ".join(dict.fromkeys(filter(None, parts))), _MAX_ACTIVITY)


def _task_id(row: Row) -> int | None:
    """Only `#3` counts, because a bare number may be the tracker's own id."""
    cells = (row.text(name) for name in ("task", "project", "description"))
    return next((int(cell[1:]) for cell in cells if re.fullmatch(r"#\d{1,9}", cell)), None)
