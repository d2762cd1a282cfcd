"""Finds a table's header, and which of its columns hold the topics, the dates, the count and the hours."""

import re
from dataclasses import dataclass

from handrail.apps.study.syllabus.cells import FILLER, counts_up, has_words, is_a_count, is_a_date, mostly
from handrail.apps.study.syllabus.dates import DATE, as_a_date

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
_HOURS_HEADING = re.compile(r"(?:\w+\.? ){0,2}(?:hours|hrs|estimate|duration)(?: \(h\w*\))?", re.I)
_DATE_HEADING = re.compile(r"\b(?:date|day|week|when|due|deadline|start)s?\b", re.I)
_IN_BRACKETS = re.compile(r"\(.*\)|\[.*\]")
_A_MARK = re.compile(r"\d ?(?:%|points|pts|marks)|@|\d:\d\d")

Rows = list[list[str]]


@dataclass(frozen=True)
class Table:
    """A table that could be a schedule. The numbers are the places of its columns."""

    header: list[str]
    body: Rows
    topics: list[int]
    """A class that meets twice a week may have a column for each day."""
    is_called_topic: bool
    dated: int | None
    counted: int | None
    timed: int | None


def as_a_schedule(rows: Rows) -> Table | None:
    """`None` unless it has a column of topics, which either is called so or stands beside dates or a count."""
    width = max(map(len, rows))
    rows = [row + [""] * (width - len(row)) for row in rows]
    header, body = _with_numbers_apart(*_split_header(rows))
    body = _with_plain_dates(header, body)
    columns = [[row[at] for row in body] for at in range(len(header))]
    timed = next((at for at, heading in enumerate(header) if _HOURS_HEADING.fullmatch(heading)), None)
    dated = next((at for at, cells in enumerate(columns) if mostly(cells, is_a_date)), None)
    counted = next((at for at, cells in enumerate(columns[:2]) if mostly(cells, is_a_count)), None)
    if counted == timed:
        counted = None
    topic, is_called_topic = _topic_column(header, columns)
    has_order = dated is not None or (counted is not None and counts_up(columns[counted]))
    if topic is None or not (has_order or is_called_topic):
        return None
    twins = [at for at in range(topic + 1, len(header)) if header[at] and _alike(header[at], header[topic])]
    return Table(header, body, [topic, *twins], is_called_topic, dated, counted, timed)


def _alike(heading: str, other: str) -> bool:
    """The same but for a weekday or a number."""
    return re.sub(r"[\W\d]", "", FILLER.sub("", heading)) == re.sub(r"[\W\d]", "", FILLER.sub("", other))


def _split_header(rows: Rows) -> tuple[list[str], Rows]:
    """The header may stand under a title, take two rows, come again on each page, or be missing."""
    for at, row in enumerate(rows[:3]):
        if _has_figures(row):
            break
        if len(set(filter(None, row))) > 1:
            body = [other for other in rows[at + 1 :] if other != row]
            if body and _goes_on_with_the_header(body[0], body[1:]):
                return _merged(row, body[0]), [other for other in body if other != body[0]]
            return row, body
    return [""] * len(rows[0]), rows


def _has_figures(row: list[str]) -> bool:
    return any(is_a_date(cell) or is_a_count(cell) for cell in row)


def _goes_on_with_the_header(row: list[str], below: Rows) -> bool:
    """A first unit may have no date either, so the row must show itself by a heading, or by being all in brackets.

    A word such as "Lecture" is no heading if it comes again further down its column.
    """
    filled = {at: cell for at, cell in enumerate(row) if cell}
    if not filled or _has_figures(row) or not any(map(_has_figures, below)):
        return False
    if all(map(is_in_brackets, filled.values())):
        return True
    headings = (*_TOPIC_HEADINGS, _HOURS_HEADING, _DATE_HEADING)
    return any(
        any(heading.fullmatch(cell) for heading in headings) and all(other[at] != cell for other in below)
        for at, cell in filled.items()
    )


def is_in_brackets(cell: str) -> bool:
    """As the cells are in a row of units or hints under a header."""
    return bool(_IN_BRACKETS.fullmatch(cell))


def _merged(upper: list[str], lower: list[str]) -> list[str]:
    """A heading that spans several columns says less of each than the one under it, and so is left out."""
    merged = []
    for above, below in zip(upper, lower, strict=True):
        if upper.count(above) > 1 and below:
            merged.append(below)
        else:
            merged.append(f"{above} {below}".strip())
    return merged


def _with_numbers_apart(header: list[str], body: Rows) -> tuple[list[str], Rows]:
    """In a PDF, a unit's number and its topic may stand so close that they come as one column."""
    numbered = [re.fullmatch(r"(\d{1,2})\.? ([^\W\d].*)", row[0]) for row in body]
    if sum(map(bool, numbered)) <= 0.7 * len(body) or any(DATE.search(row[0]) for row in body):
        return header, body
    apart = []
    for found, (first, *others) in zip(numbered, body, strict=True):
        number, title = found.groups() if found else ("", first)
        apart.append([number, title, *others])
    return [header[0], "Title", *header[1:]], apart


def _with_plain_dates(header: list[str], body: Rows) -> Rows:
    """Only a heading can say that 46398 is a day, and not the number of a course or a room."""
    dated = {at for at, heading in enumerate(header) if _DATE_HEADING.search(heading)}
    return [[as_a_date(cell) if at in dated else cell for at, cell in enumerate(row)] for row in body]


def _topic_column(header: list[str], columns: Rows) -> tuple[int | None, bool]:
    """Its place, and whether its heading calls it the topics."""
    wordy = [at for at, cells in enumerate(columns) if mostly(cells, has_words)]
    for pattern in _TOPIC_HEADINGS:
        is_surest = pattern is _TOPIC_HEADINGS[0]
        for at in wordy:
            heading = header[at]
            if (
                pattern.search(heading)
                and len(heading) < 45
                and (is_surest or not _NEVER_A_TOPIC.search(heading))
            ):
                return at, is_surest and not mostly(columns[at], lambda cell: "%" in cell)
    for at in wordy:
        has_marks = any(mostly(cells, _A_MARK.search) for cells in columns[at:])
        is_varied = len(set(columns[at])) > len(columns[at]) / 2
        if is_varied and not has_marks and not _NEVER_A_TOPIC.search(header[at]):
            return at, False
    return None, False
