"""The dates of a schedule. Their year, and the order of day and month, are settled for the file as a whole."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import date, timedelta
from itertools import pairwise

from handrail.apps.study.readings import read_serial
from handrail.apps.study.when.dates import MONTH_NAME, WEEKDAY_LONG_OR_SHORT, WEEKDAYS, month_number

_WEEKDAY = rf"(?:{WEEKDAY_LONG_OR_SHORT}\.?,? )?"
_NTH = r"(?:st|nd|rd|th)?"
_YEAR = r"(?:19|20)\d\d"
_ONE_DATE = (
    rf"{_WEEKDAY}(?:{_YEAR}[-/]\d\d?[-/]\d\d?"
    rf"|(?:\d\d?{_NTH} ?[-\u2013] ?)?\d\d?{_NTH}(?: of | |-)?{MONTH_NAME}\b(?! \d\d?\b(?![:/]))\.?"
    rf"(?:,? {_YEAR}|-(?:{_YEAR}|\d\d))?"
    rf"|{MONTH_NAME}\.? ?\d\d?{_NTH}(?!\d)(?:(?: ?[-\u2013&/] ?|, | and )\d\d?{_NTH}(?![\d:]| ?[ap]m))*(?:,? {_YEAR})?"
    rf"|\d\d?/\d\d?(?:/(?:{_YEAR}|\d\d))?|\d\d?[.-]\d\d?[.-]{_YEAR})"
)
DATE = re.compile(
    rf"(?<![\w/.])(?:{_ONE_DATE})(?: ?(?:[-\u2013\u2014&,]|to|and) ?{_ONE_DATE})?(?![\w/])", re.I
)
"""One date, or two that make a period."""
_TERM = re.compile(
    rf"\b(?:spring|summer|fall|autumn|winter|semester|term|quarter|year)[ ,:]*(?:semester |term |quarter |\d )?"
    rf"(?P<year>{_YEAR})(?P<next> ?[-/\u2013] ?(?:20)?\d\d\b)?"
    rf"|\b(?P<before>{_YEAR}) (?:spring|summer|fall|autumn|winter)\b",
    re.I,
)

Written = tuple[int | None, int, int]
"""A year if there is one, a month and a day."""


def as_a_date(cell: str) -> str:
    """A cell that is known to hold a date, in a form that `DATE` finds.

    In running text these forms could be other things, such as the number of a course or a section.
    """
    if moment := read_serial(cell):
        return str(moment.date())
    if found := re.fullmatch(rf"({_YEAR})[-.]?(\d\d)[-.]?(\d\d)(?:T.*)?", cell):
        return "-".join(found.groups())
    if found := re.fullmatch(r"(\d\d?[.-]\d\d?[.-])(\d\d)", cell):
        return f"{found[1]}20{found[2]}"
    return cell


class Calendar:
    """Reads the dates of one file. `sample` has the schedule's own, in their order."""

    def __init__(self, sample: Sequence[str], document: str, today: date) -> None:
        self._day_first = _disorder(sample, True) < _disorder(sample, False)
        written = [one for text in sample for one in _written(text, self._day_first)]
        self._begins = _first_day(written, document, today, _weekday_of(sample[0]) if sample else None)

    def read(self, text: str) -> tuple[date, date] | None:
        """The first and last day of the first date or period in the text."""
        days = [day for one in _written(text, self._day_first) if (day := self._dated(one))]
        if len(days) > 1 and timedelta() <= days[-1] - days[0] < timedelta(days=120):
            return days[0], days[-1]
        return (days[0], days[0]) if days else None

    def _dated(self, written: Written) -> date | None:
        """Without a year, it falls in the twelve months that begin shortly before the course."""
        year, month, day = written
        years = [year] if year else range(self._begins.year - 1, self._begins.year + 2)
        for candidate in years:
            with suppress(ValueError):
                if year or date(candidate, month, day) >= self._begins - timedelta(days=60):
                    return date(candidate, month, day)
        return None


def _written(text: str, day_first: bool) -> list[Written]:
    found = DATE.search(text)
    parts = re.findall(_ONE_DATE, found[0], re.I) if found else []
    dates = [one for part in parts for one in _parse(part.lower(), day_first)]
    if len(dates) > 1 and dates[0][0] is None and dates[-1][0]:  # "Dec 28 - Jan 3, 2027"
        _, month, day = dates[0]
        dates[0] = (_year_before(month, dates[-1][0], dates[-1][1]), month, day)
    return dates


def _year_before(month: int, later_year: int, later_month: int) -> int:
    """The year of a month that comes up to a year before the later one."""
    return later_year - 1 if month > later_month else later_year


def _parse(words: str, day_first: bool) -> list[Written]:
    numbers = [int(number) for number in re.findall(r"\d+", words)]
    if month := re.search(rf"(?<![a-z]){MONTH_NAME}(?![a-z])", words):
        has_year = numbers[-1] > 1900 or bool(re.search(r"[a-z]-\d\d$", words))
        year = _full_year(numbers.pop()) if has_year else None
        return [(year, month_number(month[0]), day) for day in numbers]
    if numbers[0] > 1900:
        return [(numbers[0], numbers[1], numbers[2])]
    year = _full_year(numbers[2]) if numbers[2:] else None
    if day_first or re.search(r"\d\.\d", words):  # where dots are usual, the day comes first
        return [(year, numbers[1], numbers[0])]
    return [(year, numbers[0], numbers[1])]


def _full_year(year: int) -> int:
    return year if year > 1900 else 2000 + year


def _disorder(sample: Sequence[str], day_first: bool) -> int:
    """How badly this order fits. A schedule has no thirteenth month, and moves on by days or weeks."""
    written = [one for text in sample for one in _written(text, day_first)]
    impossible = sum(month > 12 for _, month, _ in written)
    places = [month * 31 + day for _, month, day in written]
    return 10_000 * impossible + sum((later - earlier) % (12 * 31) for earlier, later in pairwise(places))


def _first_day(written: list[Written], document: str, today: date, weekday: int | None) -> date:
    """About when the course begins.

    Its year is from the schedule, the term or the file's other dates, or else is the nearest that fits the weekday.
    """
    possible = [(year, month, day) for year, month, day in written if 1 <= month <= 12]
    term = _TERM.search(document)
    term_year = int(term["year"] or term["before"]) if term else None
    if not possible:
        return date(term_year, 3, 1) if term_year else today
    (_, month, written_day), (_, last_month, _) = possible[0], possible[-1]
    day = min(max(written_day, 1), 28)  # one that every month has
    for year, its_month, _ in possible:
        if year:
            return date(_year_before(month, year, its_month), month, day)
    if term and term_year:
        is_in_second_year = term["next"] and month < 7  # as the spring of 2026-27 is
        return date(term_year + 1 if is_in_second_year else term_year, month, day)
    years = [year for found in DATE.finditer(document) for year, _, _ in _written(found[0], False) if year]
    if years and today.year - 15 < max(years) <= today.year + 1:
        # The latest year in the file is the one in which the course ends.
        return date(_year_before(month, max(years), last_month), month, day)
    half_the_course = timedelta(days=15 * ((last_month - month) % 12))
    candidates = [date(year, month, day) for year in range(today.year - 11, today.year + 2)]
    fitting = [begins for begins in candidates if (begins.weekday() + written_day - day) % 7 == weekday]
    return min(fitting or candidates, key=lambda begins: abs(begins + half_the_course - today))


def _weekday_of(text: str) -> int | None:
    found = DATE.search(text)
    name = found[0][:3].lower() if found else ""
    return WEEKDAYS.index(name) if name in WEEKDAYS else None
