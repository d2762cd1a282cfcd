"""Which of the times in a text is its deadline, and how many hours a day it offers."""

import re
from datetime import date

from handrail.apps.study.when.dates import LONGEST, Unclear, spell
from handrail.apps.study.when.times import Time, find_times, plain

_BEGINS = re.compile(r"\b(?:start(?:s|ing)?(?: on| from)?|beginning(?: on)?|from) $")
_NOT_A_DEADLINE = re.compile(r"\b(?:since|except(?: on)?|not on|busy(?: on)?) $")
_TELLS_OF_THE_PAST = re.compile(r"\b(?:been|studied|learned|learnt|played)\b[^,.;]*$")
_NEEDS_A_CUE = re.compile(r"^(?:last|yesterday)|ago$|^\d\d?[.-]\d\d?[.-]\d\d$")
_DEADLINE_CUE = re.compile(
    r"(?:^|\b(?:is|was|due|by|on|for|until|before|deadline|exam|test|quiz|final|midterm):? )(?:the )?$"
)


def find_deadline(text: str, today: date) -> date | None:
    """The deadline that the text names, if any. Raises `Unclear` rather than guess."""
    text = " ".join(text.split())
    times = [time for time in find_times(text, today) if could_be_deadline(time, text)]
    return deadline_among(times, today)


def could_be_deadline(time: Time, text: str) -> bool:
    return time.is_dated and not is_a_start(time, text) and not is_background(time, text)


def is_a_start(time: Time, text: str) -> bool:
    """As in "starting Monday", but not "from Monday to Friday"."""
    return bool(_BEGINS.search(plain(text[: time.start]))) and not is_a_range(time)


def is_a_range(time: Time) -> bool:
    return len(time.covers) > 1 and time.precision >= 2


def is_background(time: Time, text: str) -> bool:
    """As in "I began last month", "been at it for a year", "4 July 1776" or "Python 3.11.10"."""
    before = plain(text[: time.start])
    if _NOT_A_DEADLINE.search(before) or re.search(r"\b1\d{3}\b", time.words):
        return True
    if time.words.startswith("for ") and _TELLS_OF_THE_PAST.search(before):
        return True
    return bool(_NEEDS_A_CUE.search(time.words)) and not _DEADLINE_CUE.search(before)


def deadline_among(times: list[Time], today: date) -> date | None:
    """The most precise one that has not passed."""
    if not times:
        return None
    if unreadable := next((time for time in times if time.problem), None):
        raise Unclear(unreadable.problem)
    dated = [(time, time.day) for time in times if time.day]
    # Today is the deadline only if no later day is named, unlike in "help me today with a test tomorrow".
    ahead = [(time, day) for time, day in dated if day > today]
    ahead = ahead or [(time, day) for time, day in dated if day == today]
    if not ahead:
        time, day = dated[0]
        raise Unclear(f"{time.words!r} is {spell(day, today)}, which has passed.")
    finest = max(time.precision for time, _ in ahead)
    days = sorted({day for time, day in ahead if time.precision == finest})
    if len(days) == 1 and (either := next((time for time, _ in ahead if _is_a_choice(time)), None)):
        days = list(either.covers)
    if len(days) > 1:
        raise Unclear(f"That names several dates: {' and '.join(spell(day, today) for day in days[:4])}.")
    if days[0] - today > LONGEST:
        raise Unclear(f"{spell(days[0], today)} is more than two years away, which is the limit.")
    return days[0]


def _is_a_choice(time: Time) -> bool:
    return is_a_range(time) and bool(re.search(r" (?:or|and) ", time.words))


def read_deadline(text: str, today: date) -> date:
    """As `find_deadline`, for text that is nothing but a date."""
    bare = text.strip().removeprefix("the ")
    for sentence in (text, f"on the {bare}", f"by {text}", f"in {text}"):
        if day := find_deadline(sentence, today):
            return day
    raise Unclear(f"{text!r} is not a date such as 'Friday', '3 March', 'in 10 days' or '{today}'.")


def find_hours_a_day(text: str) -> float | None:
    """Of a range, the lower end."""
    for time in find_times(" ".join(text.split()), date.today()):
        if time.hours_a_day is not None:
            return possible_pace(time.hours_a_day)
    return None


def possible_pace(hours_a_day: float) -> float:
    if not 0.05 <= hours_a_day <= 24:
        raise Unclear(f"{hours_a_day:g} hours a day is not possible.")
    return hours_a_day


def read_hours_a_day(text: str) -> float:
    """As `find_hours_a_day`, for text that is nothing else, such as `2` or `90 min`."""
    for words in (text, f"{text} a day", f"{text} hours a day"):
        if not text.strip().startswith("-") and (hours := find_hours_a_day(words)):
            return hours
    raise Unclear(f"{text!r} is not a number of hours such as '2', '1.5' or '45 min'.")


def without_times(text: str) -> str:
    """The text less every time that it names."""
    text = " ".join(text.split())
    for time in reversed(find_times(text, date.today())):
        text = text[: time.start] + text[time.end :]
    return " ".join(text.split())
