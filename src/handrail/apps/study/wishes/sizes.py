"""Reads how big a change is: the new hours, the factor, or the number of parts."""

import re

from handrail.apps.study.tasklist import MAX_TASK_HOURS
from handrail.apps.study.when.amounts import NUMBER, count_of
from handrail.apps.study.when.dates import Unclear
from handrail.apps.study.wishes.changes import Change

_COUNT = re.compile(rf"\b(?!an?\b){NUMBER}\b")
_PERCENTAGE = re.compile(r"(?P<to>\bto (?:about |around |roughly )?)?\b(?P<percent>\d{1,6}) ?(?:%|percent)")


def checked_hours(hours: float) -> float:
    if not 0.01 < hours <= MAX_TASK_HOURS:
        raise Unclear(f"A task takes more than 0 and at most {MAX_TASK_HOURS} hours, not {hours:g}.")
    return round(hours, 4)


def new_hours(change: Change, was: float) -> float:
    """The hours are the new estimate after "to", and otherwise what "more" adds or "less" takes away."""
    before_the_hours = change.words[: change.times[-1].start - change.start]
    if change.kind == "estimate" or before_the_hours.endswith(" to "):
        return change.hours
    return was + change.hours if change.kind == "more" else was - change.hours


def factor_in(change: Change, usual: float, *, grows: bool) -> float:
    """What the student's words multiply the hours by. `usual` is the factor for less, if they give none."""
    words = change.other_words.lower()
    if percentage := _PERCENTAGE.search(words):
        return _factor_of(percentage, grows)
    step = 0.5 if re.search(r"\b(?:hal[fv]|double|twice)", words) else usual
    return 1 / step if grows else step


def _factor_of(percentage: re.Match[str], grows: bool) -> float:
    """In "to 80%" it is what the hours become, and otherwise, as in "by 20%", the difference."""
    share = int(percentage["percent"]) / 100
    if percentage["to"]:
        factor = share
    elif grows:
        factor = 1 + share
    else:
        factor = 1 - share
    if factor <= 0:
        raise Unclear("That would leave no hours.")
    if (factor > 1) != grows:
        raise Unclear(f"I cannot tell whether {percentage[0]!r} means more hours or fewer.")
    return factor


def number_of_parts(words: str) -> int:
    """0 if the words, in lower case, give none."""
    if count := _COUNT.search(words):
        return round(count_of(count))
    return 2 if re.search(r"\bhal[fv]", words) else 0
