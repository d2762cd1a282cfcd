"""Tells what the cells of a table hold: a date, a count such as a week's number, or words."""

import re
from collections.abc import Callable

from handrail.apps.study.syllabus.dates import DATE
from handrail.apps.study.syllabus.units import LABEL, numbers_of
from handrail.apps.study.when.dates import WEEKDAY_LONG_OR_SHORT

FILLER = re.compile(rf"\b(?:{WEEKDAY_LONG_OR_SHORT}|week|of)\b", re.I)
"""Words that stand beside a date, and name no topic."""
_COUNT = re.compile(r"[A-Z]?(\d{1,3}(?: ?[-\u2013&,] ?\d{1,2})?)(?![\d/:%]|\.\d)\.?")


def mostly(cells: list[str], test: Callable[[str], object]) -> bool:
    """Whether a quarter of the cells are filled, and more than half of those pass the test."""
    filled = [cell for cell in cells if cell]
    passing = [cell for cell in filled if test(cell)]
    return len(filled) >= len(cells) / 4 and len(passing) > len(filled) / 2


def is_a_date(cell: str) -> bool:
    return bool(DATE.search(cell)) and not has_words(cell)


def is_a_count(cell: str) -> bool:
    cell = cell.lstrip("(")
    if DATE.match(cell):
        return False
    return bool(LABEL.match(cell) or (_COUNT.match(cell) and not has_words(cell)))


def has_words(cell: str) -> bool:
    """Besides those of a date or a label."""
    rest = FILLER.sub("", LABEL.sub("", DATE.sub("", cell)))
    return bool(re.search(r"[^\W\d]{3}", rest))


def label_of(cell: str, heading: str = "") -> str:
    """Of a cell that is a count. A bare 3 is "Week 3" under the heading "Week", and otherwise "Unit 3"."""
    cell = cell.lstrip("(")
    if label := LABEL.match(cell):
        return label[0]
    count = _COUNT.match(cell)
    assert count
    named = LABEL.match(f"{heading.partition(' ')[0]} {count[1].replace(' ', '')}")
    return named[0] if named else f"Unit {count[1]}"


def numbers_in(cell: str) -> range:
    """Of a cell that is a count."""
    return numbers_of(label_of(cell))


def counts_up(cells: list[str]) -> bool:
    """Weeks do, from near the start. Marks and room numbers do not."""
    numbers = [numbers_in(cell)[0] for cell in cells if is_a_count(cell)]
    return numbers[0] <= 3 and numbers == sorted(numbers) and numbers[-1] <= 3 * len(numbers)
