"""Finds the schedules that are tables."""

import re
from collections.abc import Iterator
from itertools import groupby

from handrail import InputError
from handrail.apps.study.readings import read_hours, read_serial
from handrail.apps.study.syllabus.cells import (
    FILLER,
    has_words,
    is_a_count,
    is_a_date,
    label_of,
    mostly,
    numbers_in,
)
from handrail.apps.study.syllabus.columns import Rows, Table, as_a_schedule
from handrail.apps.study.syllabus.dates import DATE
from handrail.apps.study.syllabus.entries import assessments_in
from handrail.apps.study.syllabus.lines import Line
from handrail.apps.study.syllabus.units import CONTENT, Unit

_DUE_HEADING = re.compile(r"\b(?:due|deadlines?)\b", re.I)
_WITH_A_UNIT = re.compile(r"[\d.,]+ ?(?:h|hrs?|hours?|min)")


def schedules_in_tables(lines: list[Line]) -> Iterator[tuple[list[Unit], bool]]:
    """The units of each table that could be a schedule, and whether a heading calls them topics."""
    for rows in _whole_tables(lines):
        if table := as_a_schedule(rows):
            yield _units_of(table), table.is_called_topic


def _whole_tables(lines: list[Line]) -> list[Rows]:
    """A schedule is often cut into a table for each part of the course, or each page, so those are joined."""
    tables: list[Rows] = []
    for rows in _pieces(lines):
        if earlier := next((table for table in tables if _same_header(table[0], rows[0])), None):
            earlier += rows[1:]
        elif tables and len(rows[0]) == len(tables[-1][0]) and _goes_on(tables[-1][-1], rows[0]):
            tables[-1] += rows
        elif len(rows) > 1:
            tables.append(rows)
    return tables


def _pieces(lines: list[Line]) -> Iterator[Rows]:
    """Each unbroken run of lines that have cells."""
    above: list[str] = []
    for has_cells, group in groupby(_with_breaks(lines), lambda line: bool(line and line.cells)):
        present = [line for line in group if line]
        if has_cells:
            yield _with_a_header([line.cells for line in present], above)
        else:
            above = [line.text for line in present[-2:]]


def _same_header(one: list[str], other: list[str]) -> bool:
    """On a later page, the end of a row may have run into one heading."""
    return (
        len(one) == len(other) and all(map(str.startswith, other, one)) and any(map(str.__eq__, one, other))
    )


def _goes_on(last: list[str], first: list[str]) -> bool:
    """Whether a table with no header takes up the dates, or the count of weeks, of the one before it."""
    if is_a_count(last[0]) and is_a_count(first[0]):
        ended, begins = numbers_in(last[0]), numbers_in(first[0])
        return 0 <= begins[0] - ended[-1] <= 2
    return is_a_date(last[0]) and (is_a_date(first[0]) or is_a_count(first[0]))


def _with_a_header(rows: Rows, above: list[str]) -> Rows:
    """Topics beside their numbers of lectures may have only a heading above them, and notes between them."""
    counted = [row for row in rows if len(row) == 2 and row[1].isdecimal() and has_words(row[0])]
    is_announced = any(len(text) < 50 and CONTENT.search(text) for text in above)
    if is_announced and rows[0] in counted and len(counted) > 2:
        return [["Topic", "Lectures"], *counted]
    return rows


def _with_breaks(lines: list[Line]) -> Iterator[Line | None]:
    """With a `None` where a blank line parts two tables."""
    for line in lines:
        if line.kind == "row" and line.follows_gap:
            yield None
        yield line


def _units_of(table: Table) -> list[Unit]:
    units: list[Unit] = []
    for row in table.body:
        row[table.topics[0]] = "; ".join(row[at] for at in table.topics if row[at])
        unit = _unit_of(row, table)
        if units and not (unit.label or unit.when):  # its cells were merged with those above
            unit.label = units[-1].label
            unit.when = "" if DATE.search(unit.text) else units[-1].when
        is_a_banner = len(row) > 1 and len(set(filter(None, row))) <= 1 and row.count(unit.text) != 1
        if not is_a_banner:
            units.append(unit)
    if units and table.dated is None:
        units[0].doubts += _columns_that_may_be_dates(table)
    return units


def _unit_of(row: list[str], table: Table) -> Unit:
    topic = table.topics[0]
    unit = Unit(row[topic])
    if table.dated is not None:
        unit.when = _with_weekday(row[table.dated], row)
    if table.counted is not None and is_a_count(row[table.counted]):
        unit.label = label_of(row[table.counted], table.header[table.counted])
    if topic > 0 and not unit.label and has_words(row[0]) and assessments_in(row[0]):
        unit.text, unit.when = row[0], row[topic]  # "Final exam" stands in the place of a week
    for at, cell in enumerate(row):
        if not cell:
            continue
        if at == table.timed or _WITH_A_UNIT.fullmatch(cell):
            _read_estimate(unit, cell)
        elif at not in (*table.topics, table.dated, table.counted):
            unit.notes.append(f"Due: {cell}" if _DUE_HEADING.search(table.header[at]) else cell)
    return unit


def _read_estimate(unit: Unit, cell: str) -> None:
    try:
        unit.hours = read_hours(cell)
    except InputError:
        if unit.text and re.search(r"\w", cell):
            unit.doubts.append(
                f"{cell!r} is not a length of time, so the hours of {unit.text!r} are a guess."
            )


def _with_weekday(date: str, row: list[str]) -> str:
    """A weekday in a column of its own helps to tell the year."""
    weekdays = [cell for cell in row if FILLER.fullmatch(cell)]
    return f"{weekdays[0]} {date}" if weekdays and date else date


def _columns_that_may_be_dates(table: Table) -> Iterator[str]:
    for at in range(len(table.header)):
        if mostly([row[at] for row in table.body], read_serial):
            yield f"Column {at + 1} may hold a spreadsheet's dates as numbers. To have them read, name it Date."
