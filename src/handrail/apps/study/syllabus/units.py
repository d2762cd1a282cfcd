"""What a schedule is made of, and the words by which its parts are known."""

import re
from dataclasses import dataclass, field

from handrail.apps.study.when.amounts import NUMBERS

_IN_WORDS = "|".join(word for word in NUMBERS if word.isalpha() and word not in ("a", "an", "another"))
_NUMBER = rf"(?:\d{{1,3}}[a-c]?|[ivx]{{1,5}}|{_IN_WORDS})\b"
LABEL = re.compile(
    r"(?P<word>week|wk|unit|module|chapter|lecture|lesson|topic|session|part|day|class|meeting|section|seminar|block)"
    rf"s?\.? ?[-#\u2013]? ?(?P<number>{_NUMBER})"
    rf"(?:(?:[-\u2013]| ?(?:&|and|to|\+) ?| [-\u2013] (?=\d\d?[:.( ]*(?:$|[:(])))(?P<last>{_NUMBER}))?"
    r"(?![./]\d)",
    re.I,
)
"""Such as "Week 3", "Weeks 4-6", "Week One" or "UNIT-II"."""
CONTENT = re.compile(
    r"\b(?:topics?|schedule|outline|contents?|units|modules|curriculum|calendar|agenda|timetable|cover(?:ed)?|"
    r"program(?:me)?|lectures|(?:course|weekly|lesson|teaching) plan|themes)\b",
    re.I,
)
"""In a heading or a lead-in, a sign that what is taught follows."""
RULES = re.compile(
    r"\b(?:grad(?:ing|es?)|assessments?|evaluation|polic(?:y|ies)|office|contacts?|instructors?|lecturers?|staff"
    r"|pre-?requisites?|text ?books?|books|readings?|materials|attendance|integrity|honesty|conduct|description"
    r"|objectives?|outcomes?|goals|resources|references|accommodations?|disabilit\w+|e-?mail|late work|logistics"
    r"|requirements|information|table of contents|organi[sz]ation|communication|homework|assignments|exams)\b",
    re.I,
)
"""In a heading, a sign that the section is about running the course."""


@dataclass
class Unit:
    """One entry of a schedule. `when` has its date, and `notes` the text beside it that may name an assessment."""

    text: str
    label: str = ""
    when: str = ""
    hours: float | None = None
    notes: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    """A sentence for the student on each cell that could not be read."""

    @property
    def numbers(self) -> range:
        """The weeks, or whatever its label counts, that it takes up."""
        return numbers_of(self.label)

    @property
    def labels(self) -> list[str]:
        label = LABEL.match(self.label)
        return [f"{label['word'].lower()} {number}" for number in self.numbers] if label else []


def is_a_timetable(units: list[Unit]) -> bool:
    """As against a mere list of topics."""
    return any(unit.when or unit.label for unit in units)


def numbers_of(text: str) -> range:
    """4, 5 and 6 for "Weeks 4-6". A second number that is lower, or far higher, is something else."""
    label = LABEL.match(text)
    if not label:
        return range(0)
    first, last = _value(label["number"]), _value(label["last"] or label["number"])
    return range(first, last + 1) if first <= last <= first + 20 else range(first, first + 1)


def _value(number: str) -> int:
    number = number.lower()
    if number[0].isdecimal():
        return int(number.rstrip("abc"))
    if number in NUMBERS:
        return int(NUMBERS[number])
    # A Roman numeral, in which a letter before a greater one is taken away.
    values = [{"i": 1, "v": 5, "x": 10}[letter] for letter in number]
    return sum(
        -value if value < after else value for value, after in zip(values, [*values[1:], 0], strict=True)
    )
