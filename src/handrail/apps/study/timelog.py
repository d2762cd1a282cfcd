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
    "tags": ("tag", "labels", "label"),
    "annotation": (),
}  # fmt: skip
_UNITS: tuple[Unit, ...] = ("hours", "minutes", "seconds")
_TOTAL = re.compile(r"(?:grand |sub-?)?(?:totals?|sum)(?: hours| time)?:?", re.IGNORECASE)
_BLANK = {"", "-", "n/a", "na", "null", "none"}
_LONGEST_LIKELY_HOURS = 12
_LONGEST_SITTING = 16  # hours; a timer that ran for longer was forgotten
_MOST_NAMED = 20


class _Timer(Exception):
    """A row whose timer is still running, or was left to run. It says nothing of how long the student worked."""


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
    """All of the file but its stray timers, or an error that names the line.

    A `#3` links its row to a task if `task_ids` has it.
    """
    try:
        table = read_table(path, _COLUMNS, required=["date"])
    except InputError as error:
        raise InputError(f"Cannot import a time log: {error}") from error
    rows = [row for row in table if not _is_total(row) and _has_figures(row)]
    log = TimeLog()
    _check_columns(path, rows, log)
    order, unit = order or _date_order(rows, today, log), unit or _unit(rows, log)
    seen: Counter[str] = Counter()
    unlinked, timers = 0, []
    for row in rows:
        try:
            start, entry = _read_row(row, today, order, unit)
        except _Timer as timer:
            timers.append(f"Left out {row.place}: {timer}.")
            continue
        if not entry.hours:
            continue
        fingerprint = _fingerprint(row, start, entry, seen)
        if entry.task is not None and entry.task not in task_ids:  # it may be the tracker's own number
            entry, unlinked = replace(entry, task=None), unlinked + 1
        log.entries.append((entry, fingerprint))
    if unlinked:
        log.remarks.append(
            f"Kept the #number of {counted(unlinked, 'row')} as text: your list has no such task."
        )
    if skipped := len(table) - len(log.entries) - len(timers):
        log.remarks.append(f"Left out {counted(skipped, 'row')} with a total or with no time.")
    log.remarks += timers[:_MOST_NAMED]
    if timers[_MOST_NAMED:]:
        log.remarks.append(f"Left out {counted(len(timers) - _MOST_NAMED, 'more row')} of those kinds.")
    return log


def _fingerprint(row: Row, start: datetime, entry: Entry, seen: Counter[str]) -> str:
    """It leaves out the tags and the local zone, so that it is the same as in a log that an earlier version made."""
    activity = title_key(_joined(row, ("project", "task", "description")))
    content = f"{start.replace(tzinfo=None):%F %R}|{round(entry.hours * 60)}|{activity}|{entry.task}"
    seen[content] += 1  # two equal rows in one file are two sittings, so each is known by its occurrence too
    return hashlib.sha256(f"{content}|{seen[content]}".encode()).hexdigest()[:32]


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
    columns = {column for row in rows for column in row.values}  # the records of a JSON file differ
    # Timewarrior's JSON leaves out the end of a timer that is running, so no record may have one.
    may_be_running = rows[0].separator is None and "start time" in columns
    if not (columns & {*_UNITS, "duration", "end time"} or may_be_running):
        raise InputError(
            f"{path} needs a column named 'hours', 'minutes' or 'duration', or a 'start' and an 'end'."
        )
    if not columns & {"project", "task", "description", "tags"}:
        log.remarks.append("No column is named 'task', 'subject' or 'description', so these have no topic.")


def _read_row(row: Row, today: date, order: Order | None, unit: Unit) -> tuple[datetime, Entry]:
    """When the sitting began, and its entry."""
    try:
        start = _start(row, today, order)
        hours, source = _hours(row, start, today, order, unit), f"{row.path.name}, {row.place}"
        entry = Entry(_local(start).date(), hours, _activity(row), _task_id(row), source)
        if hours > _LONGEST_SITTING and _cell(row, "start time"):
            raise _Timer(f"its timer ran for {hours:.3g} hours, so it was probably forgotten")
        if hours:
            check_entry(entry, today + timedelta(1))  # the tracker may be a time zone ahead
    except InputError as error:
        if str(error).startswith(str(row.path)):  # it names its row already
            raise
        raise row.error(str(error).rstrip(".")) from None
    return start, entry


def _cell(row: Row, column: str) -> str:
    if column == "tags" and isinstance(tags := row.values.get(column), list):
        return ", ".join(map(str, tags))
    text = row.text(column)
    return "" if text.lower() in _BLANK else text


def _is_total(row: Row) -> bool:
    day = row.text("date")
    return bool(_TOTAL.fullmatch(day)) or (
        not day and any(_TOTAL.fullmatch(_cell(row, name)) for name in row.values)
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
    if not dated:
        return None
    if len(possible) == 1:
        return possible.pop()
    texts = [row.text("date") for row, _ in dated]
    try:
        past = [order for order in possible if _have_passed(texts, order, today)]
    except InputError:
        past = []
    if len(past) != 1:
        row = dated[0][0]
        raise row.error(
            f"{row.text('date')!r} could have its day or its month first. Add --dates dmy or --dates mdy"
        )
    log.remarks.append(f"Read the dates as {past[0]}, because the other order puts some in the future.")
    return past[0]


def _have_passed(dates: list[str], order: Order, today: date) -> bool:
    return all(read_moment(text, today, order).date() <= today for text in dates)


def _unit(rows: list[Row], log: TimeLog) -> Unit:
    """That of the bare numbers in a column whose heading names none."""
    needed = (row for row in rows if not any(_cell(row, unit) for unit in _UNITS))
    numbers = [(number, row) for row in needed if (number := bare_number(row.text("duration")))]
    if not numbers:
        return "hours"
    most, row = max(numbers, key=lambda pair: pair[0])
    unit: Unit = "hours" if most <= _LONGEST_LIKELY_HOURS else "minutes"
    least = min(number for number, _ in numbers)
    are_surely_minutes = least >= 5 and 24 < most <= _LONGEST_LIKELY_HOURS * 60
    if unit == "minutes" and not are_surely_minutes:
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
    if re.fullmatch(r"-\d{9,}|-1", _cell(row, "duration")) and _cell(row, "start time"):
        raise _Timer("its timer is still running")  # as Toggl's API marks one
    if _cell(row, "duration"):
        return read_hours(row.text("duration"), unit)
    has_start = bool(_cell(row, "start time") or ":" in row.text("date"))
    if _cell(row, "start time") and not _cell(row, "end time"):
        raise _Timer("its timer is still running")
    if not (_cell(row, "end time") and has_start):
        raise InputError("the time spent is missing. Write 0 to leave the row out")
    return (_end(row, start, today, order) - start) / timedelta(hours=1)


def _end(row: Row, start: datetime, today: date, order: Order | None) -> datetime:
    """In the start's zone, unless both name their own."""
    if (clock := read_clock(row.text("end time"))) is None:
        end = read_moment(row.text("end time"), today, order)
        return end if end.tzinfo and start.tzinfo else end.replace(tzinfo=start.tzinfo)
    if _cell(row, "end date"):
        return datetime.combine(read_moment(row.text("end date"), today, order).date(), clock, start.tzinfo)
    end = datetime.combine(start.date(), clock, start.tzinfo)
    if end < start:  # it went on past midnight
        end += timedelta(1)
        if end - start > timedelta(hours=_LONGEST_LIKELY_HOURS):
            raise InputError("it ends before it starts. Use the 24-hour clock, or am and pm")
    return end


def _local(moment: datetime) -> datetime:
    """A tracker that writes UTC says nothing of where the student was. Any other offset is the student's own."""
    return moment.astimezone() if moment.utcoffset() == timedelta() else moment


def _activity(row: Row) -> str:
    """Tags are the topic where there is no project, as in Forest and Timewarrior."""
    topic = "project" if _cell(row, "project") else "tags"
    return _joined(row, (topic, "task", "description", "annotation"))


def _joined(row: Row, columns: tuple[str, ...]) -> str:
    parts = (" ".join(_cell(row, name).split()) for name in columns)
    return clipped(": ".join(dict.fromkeys(filter(None, parts))), _MAX_ACTIVITY)


def _task_id(row: Row) -> int | None:
    """Only `#3` counts, because a bare number may be the tracker's own id."""
    cells = (_cell(row, name) for name in ("task", "project", "description", "tags"))
    return next((int(cell[1:]) for cell in cells if re.fullmatch(r"#\d{1,9}", cell)), None)
