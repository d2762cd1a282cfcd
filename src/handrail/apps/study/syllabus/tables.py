"""Finds the schedules that are tables."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import groupby

from handrail import InputError
from handrail.apps.study.readings import read_hours
from handrail.apps.study.syllabus.dates import DATE
from handrail.apps.study.syllabus.entries import assessments_in
from handrail.apps.study.syllabus.lines import Line
from handrail.apps.study.syllabus.units import CONTENT, LABEL, Unit

# Headings of the column that says what is taught, the surer ones first.
_TOPIC_HEADINGS = [
    re.compile(rf"\b(?:{words})s?\b", re.I)
    for words in (
        "topic|theme",
        "content|title|subject",
        "lecture|lesson|unit|module|chapter|session|class|description",
    )
]
_NEVER_A_TOPIC = re.compile(
    r"\b(?:instructor|speaker|lecturer|name|e-?mail|room|location|office|time|due|assignment|homework|slide|note)s?\b",
    re.I,
)
_HOURS_HEADING = re.compile(r"(?:\w+\.? ){0,2}(?:hours|hrs|estimate|duration)", re.I)
_DUE_HEADING = re.compile(r"\b(?:due|deadlines?)\b", re.I)
_COUNT = re.compile(r"[A-Z]?(\d{1,3}(?: ?[-\u2013&,] ?\d{1,2})?)(?![\d/:%]|\.\d)\.?")
_A_MARK = re.compile(r"\d ?(?:%|points|pts|marks)|@|\d:\d\d")
_FILLER = re.compile(
    r"\b(?:(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?|week|of)\b", re.I
)


def schedules_in_tables(lines: list[Line]) -> Iterator[tuple[list[Unit], bool]]:
    """The units of each table that could be a schedule, and whether a heading calls them topics.

    A schedule is often cut into a table for each part of the course, so those with the same header are joined.
    """
    tables: list[list[list[str]]] = []
    above: list[str] = []
    for has_cells, group in groupby(_with_breaks(lines), lambda line: bool(line and line.cells)):
        present = [line for line in group if line]
        rows = _with_a_header([line.cells for line in present], above) if has_cells else []
        above = [] if has_cells else [line.text for line in present[-2:]]
        if earlier := next((table for table in tables if rows and _same_header(table[0], rows[0])), None):
            earlier += rows[1:]
        elif tables and rows and len(rows[0]) == len(tables[-1][0]) and _goes_on(tables[-1][-1], rows[0]):
            tables[-1] += rows
        elif len(rows) > 1:
            tables.append(rows)
    for rows in tables:
        if found := _units_of_table(rows):
            yield found


def _same_header(one: list[str], other: list[str]) -> bool:
    """On a later page, the end of a row may have run into one heading."""
    return (
        len(one) == len(other) and all(map(str.startswith, other, one)) and any(map(str.__eq__, one, other))
    )


def _goes_on(last: list[str], first: list[str]) -> bool:
    """Whether a table with no header takes up the dates, or the count of weeks, of the one before it."""
    if _is_a_count(last[0]) and _is_a_count(first[0]):
        ended, begins = (Unit("", _label("", row[0])).numbers for row in (last, first))
        return 0 <= begins[0] - ended[-1] <= 2
    return _is_a_date(last[0]) and (_is_a_date(first[0]) or _is_a_count(first[0]))


def _with_a_header(rows: list[list[str]], above: list[str]) -> list[list[str]]:
    """Topics beside their numbers of lectures may have only a heading above them, and notes between them."""
    counted = [row for row in rows if len(row) == 2 and row[1].isdecimal() and _has_words(row[0])]
    is_announced = any(len(text) < 50 and CONTENT.search(text) for text in above)
    return [["Topic", "Lectures"], *counted] if is_announced and rows[0] in counted and counted[2:] else rows


def _with_breaks(lines: list[Line]) -> Iterator[Line | None]:
    for line in lines:
        if line.kind == "row" and line.follows_gap:
            yield None
        yield line


def _units_of_table(rows: list[list[str]]) -> tuple[list[Unit], bool] | None:
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    header, body = _with_numbers_apart(*_split_header(rows))
    columns = [[row[at] for row in body] for at in range(len(header))]
    timed = next((at for at, heading in enumerate(header) if _HOURS_HEADING.fullmatch(heading)), None)
    dated = next((at for at, cells in enumerate(columns) if _mostly(cells, _is_a_date)), None)
    counted = next((at for at, cells in enumerate(columns[:2]) if _mostly(cells, _is_a_count)), None)
    counted = None if counted == timed else counted
    topic, is_called_topic = _topic_column(header, columns)
    has_order = dated is not None or (counted is not None and _counts_up(columns[counted]))
    if topic is None or not (has_order or is_called_topic):
        return None
    # A class that meets twice a week may have a column for each day.
    twins = [at for at in range(topic + 1, len(header)) if header[at] and _alike(header[at], header[topic])]
    units: list[Unit] = []
    for row in body:
        row[topic] = "; ".join(filter(None, (row[at] for at in (topic, *twins))))
        unit = Unit(row[topic], when="" if dated is None else _with_weekday(row[dated], row))
        if counted is not None and _is_a_count(row[counted]):
            unit.label = _label(header[counted], row[counted])
        if topic > 0 and not unit.label and _has_words(row[0]) and assessments_in(row[0]):
            unit.text, unit.when = row[0], row[topic]  # "Final exam" stands in the place of a week
        if units and not (unit.label or unit.when):  # its cells were merged with those above
            unit.label, unit.when = units[-1].label, "" if DATE.search(unit.text) else units[-1].when
        for at, cell in enumerate(row):
            if cell and (at == timed or re.fullmatch(r"[\d.,]+ ?(?:h|hrs?|hours?|min)", cell)):
                with suppress(InputError):
                    unit.hours = read_hours(cell)
            elif cell and at not in (topic, dated, counted, *twins):
                unit.notes.append(f"Due: {cell}" if _DUE_HEADING.search(header[at]) else cell)
        if len(set(filter(None, row))) > 1 or width == 1 or row.count(unit.text) == 1:  # or it is a banner
            units.append(unit)
    return units, is_called_topic


def _alike(heading: str, other: str) -> bool:
    """The same but for a weekday or a number."""
    return re.sub(r"[\W\d]", "", _FILLER.sub("", heading)) == re.sub(r"[\W\d]", "", _FILLER.sub("", other))


def _with_weekday(date: str, row: list[str]) -> str:
    """A weekday in a column of its own helps to tell the year."""
    weekdays = [cell for cell in row if _FILLER.fullmatch(cell)]
    return f"{weekdays[0]} {date}" if weekdays and date else date


def _split_header(rows: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """The header may stand under a title, or be missing."""
    for at, row in enumerate(rows[:3]):
        if any(_is_a_date(cell) or _is_a_count(cell) for cell in row):
            break
        if len(set(filter(None, row))) > 1:
            return row, [other for other in rows[at + 1 :] if other != row]
    return [""] * len(rows[0]), rows


def _with_numbers_apart(header: list[str], body: list[list[str]]) -> tuple[list[str], list[list[str]]]:
    """In a PDF, a unit's number and its topic may stand so close that they come as one column."""
    numbered = [re.fullmatch(r"(\d{1,2})\.? ([^\W\d].*)", row[0]) for row in body]
    if sum(map(bool, numbered)) <= 0.7 * len(body) or any(DATE.search(row[0]) for row in body):
        return header, body
    parts = [
        list(found.groups()) if found else ["", row[0]] for found, row in zip(numbered, body, strict=True)
    ]
    return [header[0], "Title", *header[1:]], [
        [*first, *row[1:]] for first, row in zip(parts, body, strict=True)
    ]


def _topic_column(header: list[str], columns: list[list[str]]) -> tuple[int | None, bool]:
    wordy = [at for at, cells in enumerate(columns) if _mostly(cells, _has_words)]
    for rank, pattern in enumerate(_TOPIC_HEADINGS):
        for at in wordy:
            if (
                pattern.search(header[at])
                and len(header[at]) < 45
                and (rank == 0 or not _NEVER_A_TOPIC.search(header[at]))
            ):
                return at, rank == 0 and not _mostly(columns[at], lambda cell: "%" in cell)
    for at in wordy:
        is_admin = _NEVER_A_TOPIC.search(header[at]) or any(
            _mostly(cells, _A_MARK.search) for cells in columns[at:]
        )
        if not is_admin and len(set(columns[at])) > len(columns[at]) / 2:
            return at, False
    return None, False


def _mostly(cells: list[str], test: Callable[[str], object]) -> bool:
    filled = [cell for cell in cells if cell]
    return (
        len(filled) >= max(len(cells) / 4, 1) and sum(bool(test(cell)) for cell in filled) > len(filled) / 2
    )


def _is_a_date(cell: str) -> bool:
    return bool(DATE.search(cell)) and not _has_words(cell)


def _is_a_count(cell: str) -> bool:
    cell = cell.lstrip("(")
    is_only_a_date = bool(DATE.match(cell))
    return not is_only_a_date and bool(LABEL.match(cell) or (_COUNT.match(cell) and not _has_words(cell)))


def _has_words(cell: str) -> bool:
    return bool(re.search(r"[^\W\d]{3}", _FILLER.sub("", LABEL.sub("", DATE.sub("", cell)))))


def _counts_up(cells: list[str]) -> bool:
    """Weeks do, from near the start. Marks and room numbers do not."""
    numbers = [Unit("", _label("", cell)).numbers[0] for cell in cells if _is_a_count(cell)]
    return numbers[0] <= 3 and numbers == sorted(numbers) and numbers[-1] <= 3 * len(numbers)


def _label(heading: str, cell: str) -> str:
    cell = cell.lstrip("(")
    if label := LABEL.match(cell):
        return label[0]
    count = _COUNT.match(cell)
    assert count
    named = LABEL.match(f"{heading.partition(' ')[0]} {count[1].replace(' ', '')}")
    return named[0] if named else f"Unit {count[1]}"
