"""The ways in which English names one day, and the day that each means. A model is never trusted with these."""

import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from handrail import InputError
from handrail.apps.study.when.amounts import NUMBER, ORDINAL, ORDINALS, count_of

LONGEST = timedelta(days=2 * 366)
"""How far ahead a date may be, and how long a period."""
# A date without a year that fell this lately is more likely a slip than next year's.
_RECENT = timedelta(days=60)

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_DAYS_IN = {"day": 1, "week": 7, "wk": 7, "fortnight": 14, "month": 30, "year": 365}

MONTH_NAME = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)"
)
MONTH = rf"(?P<month>{MONTH_NAME})\b\.?"
WEEKDAY_NAME = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
WEEKDAY_LONG_OR_SHORT = r"(?:mon|tues?|wed(?:nes)?|thu(?:rs?)?|fri|sat(?:ur)?|sun)(?:day)?"
# "Sat", "sun", "wed" and "mon" are also ordinary words, so they need a word before them that a day would have.
_WEEKDAY = (
    rf"(?P<weekday>{WEEKDAY_NAME}|tues?|thu(?:rs?)?|fri"
    r"|(?:(?<=by )|(?<=on )|(?<=to )|(?<=due )|(?<=next )|(?<=this ))(?:mon|wed|sat|sun))"
)
DAY = rf"(?P<day>\d{{1,2}}|{ORDINAL})(?:st|nd|rd|th)?"
YEAR = r"(?:,? (?P<year>\d{4}))?"
SPAN = (
    rf"{NUMBER}(?: and a half)? ?(?:more |extra |whole |full )?"
    r"(?P<unit>day|week|wk|fortnight|month|year)s?(?: and a half)?"
)
NOT_A_LENGTH = r"(?! ?(?:h|hrs?|hours?|min\w*|days?|weeks?)\b)"


class Unclear(InputError):
    """The words cannot be acted on. The message says why."""


Reader = Callable[[re.Match[str], date], date]


class Form(NamedTuple):
    """One way to name a day. A date is more precise than a weekday, which is more so than "next week"."""

    precision: int
    pattern: re.Pattern[str]
    read: Reader


def spell(day: date, today: date) -> str:
    """Such as `Fri 3 Mar`, with the year unless the day is near."""
    words = f"{day:%a} {day.day} {day:%b}"
    return f"{words} {day.year}" if abs((day - today).days) > 120 else words


def month_number(name: str) -> int:
    return _MONTHS.index(name[:3].lower()) + 1


def day_number(words: str) -> int:
    return ORDINALS.get(words) or int(words)


def days_in(span: re.Match[str]) -> int:
    """The length of a match of `SPAN`."""
    half = 0.5 if "and a half" in span[0] else 0
    return int((count_of(span) + half) * _DAYS_IN[span["unit"]])


def days_from(first: date, last: date) -> list[date]:
    return [first + timedelta(offset) for offset in range((last - first).days + 1)]


def dated(year: str | None, month: int, day: int, today: date) -> date:
    """Without a year, the next such day, unless it has only just passed."""
    if year:
        century = 2000 if len(year) == 2 else 0
        return date(century + int(year), month, day)
    for number in range(today.year - 1, today.year + 5):
        try:
            if date(number, month, day) >= today - _RECENT:
                return date(number, month, day)
        except ValueError:  # 29 February may be in a later year
            continue
    raise ValueError


def sunday_of(day: date) -> date:
    return day + timedelta(6 - day.weekday())


def next_with_number(number: int, earliest: date) -> date:
    """The first day from `earliest` on that has this number in its month."""
    month = earliest + relativedelta(months=int(number < earliest.day))
    return month.replace(day=number)


def _year_first(match: re.Match[str], today: date) -> date:
    return date(*map(int, match.groups()))


def _named_month(match: re.Match[str], today: date) -> date:
    return dated(match["year"], month_number(match["month"]), day_number(match["day"]), today)


def _in_figures(match: re.Match[str], today: date) -> date:
    first, second = int(match["first"]), int(match["second"])
    orders = {(month, day) for month, day in ((first, second), (second, first)) if month <= 12}
    days = sorted(dated(match["year"], month, day, today) for month, day in orders)
    if len(days) > 1:
        raise Unclear(f"{match[0]!r} could be {spell(days[0], today)} or {spell(days[1], today)}.")
    if not days:
        raise ValueError
    return days[0]


def day_of_month(match: re.Match[str], today: date) -> date:
    if match["next"]:
        return (today + relativedelta(months=1)).replace(day=day_number(match["day"]))
    return next_with_number(day_number(match["day"]), today)


def _weekday(match: re.Match[str], today: date) -> date:
    """The first one after today. "Next Friday" is read so too, since being ready early does no harm."""
    ahead = WEEKDAYS.index(match["weekday"][:3]) - today.weekday()
    if "next week" in match[0]:
        return today + timedelta(ahead + 7)
    if "week after next" in match[0]:
        return today + timedelta(ahead + 14)
    if match[0].startswith("last"):
        return today - timedelta(-ahead % 7 or 7)
    coming = today + timedelta(ahead % 7 or 7)
    return coming + timedelta(7) if "after next" in match[0] else coming


def _span(match: re.Match[str], today: date) -> date:
    direction = -1 if match[0].endswith("ago") else 1
    if match["unit"] == "month" and days_in(match) % 30 == 0:
        return today + relativedelta(months=direction * days_in(match) // 30)
    return today + timedelta(direction * days_in(match))


def _in_hours(match: re.Match[str], today: date) -> date:
    return today + timedelta(int(match[1]) // 24)


def _part_of_month(match: re.Match[str], today: date) -> date:
    day = {"end": 31, "lat": 31, "mid": 15}.get(match[0][:3], 1)
    month = month_number(match["month"])
    year = int(match["year"] or today.year + (month < today.month))
    return date(year, month, 1) + relativedelta(day=day)


def _form(precision: int, pattern: str, read: Reader) -> Form:
    return Form(precision, re.compile(rf"(?<![\w/])(?<!\d\.)(?:{pattern})(?![\w/])"), read)


def _relative(words: str, read: Callable[[date], date]) -> Form:
    """Words such as "this week" often say only when the student is working, so any other date outranks them."""
    return _form(0 if "this" in words else 1, words, lambda _, today: read(today))


_CUES = ("on", "by", "to", "due", "is", "until", "before", "deadline")
_AFTER_A_CUE = "|".join(rf"(?<=\b{cue} )" for cue in _CUES)
# "The 5th" is a date unless a noun follows it, as in "the 19th century" or "the 2nd task".
_NO_NOUN_FOLLOWS = (
    r"(?= ?(?:$|[,.;!?)\u2013-]|(?:and|or|so|at|with|i|please|of this|instead|to|until|till|through|but|because"
    r"|for|then|now|is|not|in|no|as|if|starting|from|off)\b))"
)
FORMS = [
    _form(3, r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", _year_first),
    _form(3, r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{4}|\d\d)", _in_figures),
    _form(3, rf"(?:{_AFTER_A_CUE}|(?<=on the ))(?P<first>\d\d?)/(?P<second>\d\d?)(?P<year>)", _in_figures),
    _form(3, rf"(?:the )?{DAY} ?(?:of )?{MONTH}(?! \d\d?\b{NOT_A_LENGTH}){YEAR}", _named_month),
    _form(3, rf"{MONTH} ?(?:the )?{DAY}\b{NOT_A_LENGTH}{YEAR}", _named_month),
    _form(3, rf"the (?P<day>\d\d?)(?:st|nd|rd|th)(?P<next> of next month)?{_NO_NOUN_FOLLOWS}", day_of_month),
    _form(3, rf"(?:(?<=\bon )|(?<=\bby ))the (?P<day>{ORDINAL})"
             rf"(?P<next> of next month)?{_NO_NOUN_FOLLOWS}", day_of_month),
    _form(2, rf"(?:last |next week,? (?:on )?|next |this |the )?{_WEEKDAY}"
             r"(?: (?:of )?next week| (?:of )?(?:the week )?after next)?", _weekday),
    _form(1, rf"(?:(?:with)?in|next|over|for|have|got|only|just|about|is) {SPAN}(?! (?:a|per) week)(?: ago)?", _span),
    _form(1, rf"{SPAN}(?: (?:from (?:now|today)|away|left|to go|until|till|ago)|(?= (?:\w+ )?(?:plan|sched)))", _span),
    _form(1, r"(?:with)?in (24|48|72) ?(?:h|hrs|hours)", _in_hours),
    _relative(r"(?:the )?day after tomorrow", lambda today: today + timedelta(2)),
    _relative(r"tomm?orr?ow|tmrw?", lambda today: today + timedelta(1)),
    _relative(r"today|tonight|this (?:evening|afternoon)", lambda today: today),
    _relative(r"yesterday", lambda today: today - timedelta(1)),
    _relative(r"last week", lambda today: today - timedelta(7)),
    _relative(r"last month", lambda today: today - relativedelta(months=1)),
    _relative(r"(?:the )?week after next|next fortnight", lambda today: today + timedelta(14)),
    _relative(r"end of next week|next weekend", lambda today: sunday_of(today) + timedelta(7)),
    _relative(r"(?:next|coming) week", lambda today: today + timedelta(7)),
    _relative(r"end of (?:the |this )?week|this week|(?:this|the) weekend", sunday_of),
    _relative(r"end of next month", lambda today: today + relativedelta(months=1, day=31)),
    _relative(r"(?:next|coming) month", lambda today: today + relativedelta(months=1)),
    _relative(r"end of (?:the |this )?month|this month", lambda today: today + relativedelta(day=31)),
    _relative(r"end of (?:the |this )?year", lambda today: today.replace(month=12, day=31)),
    _relative(r"christmas eve", lambda today: dated(None, 12, 24, today)),
    _relative(r"christmas day|(?:(?<=by )|(?<=before ))christmas", lambda today: dated(None, 12, 25, today)),
    _relative(r"new year'?s eve", lambda today: today.replace(month=12, day=31)),
    _relative(r"new year'?s day", lambda today: dated(None, 1, 1, today)),
    _form(0, rf"(?:end of|late|mid|middle of|early|start of|in|by|before|until) {MONTH}{YEAR}", _part_of_month),
]  # fmt: skip
"""In the order of trying. Words that one form has matched are hidden from those below it."""
