"""Tells the lines that head a section, and those that are about running the course."""

import re

from handrail.apps.study.syllabus.dates import DATE
from handrail.apps.study.syllabus.lines import Line
from handrail.apps.study.syllabus.units import CONTENT, RULES

SHORT = 100
"""A longer line is prose."""
HEADING_WORDS = 6
FIELD = re.compile(r"[\w /&'-]{2,30}:(?: |$)")
NOT_A_TOPIC = re.compile(r"@|https?:|\d ?%|\d:\d\d|\bISBN\b")
_QUALIFIERS = re.compile(
    r"\b(?:course|class|and|the|academic|required|recommended|learning|hours|late)\b", re.I
)


def is_heading(line: Line) -> bool:
    """Plain text does not mark its headings, so the usual ones are known by their words."""
    if line.kind != "text":
        return line.kind == "heading"
    if len(line.text.split()) > HEADING_WORDS or line.text.endswith(".") or ": " in line.text:
        return False
    return bool(line.text.endswith(":") or RULES.search(line.text) or CONTENT.search(line.text))


def heads_rules(line: Line) -> bool:
    return is_heading(line) and _is_about_rules(line.text)


def is_a_detail(text: str) -> bool:
    """Such as an address, a weight, a date alone, or "Instructor: ..."."""
    is_a_field = FIELD.match(text) and _is_about_rules(text.partition(":")[0])
    return bool(is_a_field or NOT_A_TOPIC.search(text) or DATE.fullmatch(text))


def _is_about_rules(words: str) -> bool:
    """Whether they are little but such a word. "Information theory" and "Communication networks" are topics."""
    others = _QUALIFIERS.sub("", RULES.sub("", words))
    return bool(RULES.search(words)) and not re.search(r"[^\W\d]{3}", others)
