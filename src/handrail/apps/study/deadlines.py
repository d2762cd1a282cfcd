"""Deadlines and hours a day, as people type them. A model is never trusted with these."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from handrail import InputError

LONGEST = timedelta(days=2 * 366)
# A date without a year that fell this lately is more likely a slip than next year's.
_RECENT = timedelta(days=60)

_WORDS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
_NUMBERS: dict[str, float] = {word: value for value, word in enumerate(_WORDS.split(), 1)} | {
    "seventeen": 17, "eighteen": 18, "nineteen": 19, "twenty": 20, "thirty": 30, "forty": 40, "forty five": 45,
    "sixty": 60, "ninety": 90, "a": 1, "an": 1, "a couple of": 2, "a couple": 2, "a few": 3, "half a": 0.5,
    "half an": 0.5,
}  # fmt: skip
_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_DAYS_IN = {"day": 1, "week": 7, "wk": 7, "fortnight": 14, "month": 30, "year": 365}

_NUMBER = rf"(?P<count>\d{{1,6}}(?:[.,]\d+)?|[.]\d+|{'|'.join(sorted(_NUMBERS, key=len, reverse=True))})"
MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_WEEKDAY = (
    r"(?P<weekday>(?:mon|tues|wednes|thurs|fri|satur|sun)day|tues?|thu(?:rs?)?|fri"
    r"|(?:(?<=by )|(?<=on )|(?<=due )|(?<=next )|(?<=this ))(?:mon|wed|sat|sun))"
)
_DAY = r"(?P<day>\d{1,2})(?:st|nd|rd|th)?"
_YEAR = r"(?:,? (?P<year>\d{4}))?"
_UNIT = r"(?P<unit>day|week|wk|fortnight|month|year)s?"
_NOT_A_TIME = r"(?! ?(?:h|hrs?|hours?|min\w*|days?|weeks?)\b)"
_NOT_A_DEADLINE = re.compile(
    r"\b(?:start(?:s|ing)?(?: on| from)?|beginning|from|since|every|each|except(?: on)?|not on|busy(?: on)?) $"
)
_NEEDS_A_CUE = re.compile(r"^(?:last|yesterday)|ago$|^\d\d?[.-]\d\d?[.-]\d\d$")
_DEADLINE_CUE = re.compile(
    r"(?:^|\b(?:is|was|due|by|on|for|until|before|deadline|exam|test|quiz|final|midterm):? )(?:the )?$"
)
# Such as "2 hours a day", "1-2 h daily", "an hour and a half each evening" or "10 hours of study per week".
_DAILY = re.compile(
    rf"(?<![\w.]){_NUMBER}(?P<half> and a half)?(?: ?(?:-|to|or) ?\d+)? ?(?P<unit>h|hrs?|hours?|m|mins?|minutes?)"
    r"(?: ?(?P<minutes>\d\d?) ?(?:m|mins?|minutes?)?|(?P<and_half> and a half))?(?: (?!a |per )[a-z]+){0,3}?"
    r"(?: ?/ ?| (?:a|per|each|every) | (?=daily|nightly|weekly))"
    r"(?P<per>day|daily|night(?:ly)?|evening|morning|afternoon|week(?:ly)?|d)\b"
)


class Unclear(InputError):
    """The words give no usable deadline or hours. The message says why."""


@dataclass(frozen=True)
class _Mention:
    words: str
    day: date
    precision: int


def find_deadline(text: str, today: date) -> date | None:
    """The deadline that the text names, if any. A date beats a weekday, which beats "next week"."""
    mentions = _mentions(_DAILY.sub(" ", _plain(text)), today)
    if not mentions:
        return None
    ahead = [m for m in mentions if m.day > today] or [m for m in mentions if m.day == today]
    if not ahead:
        raise Unclear(f"{mentions[0].words!r} is {spell(mentions[0].day, today)}, which has passed.")
    finest = max(mention.precision for mention in ahead)
    days = sorted({mention.day for mention in ahead if mention.precision == finest})
    if len(days) > 1:
        raise Unclear(f"That names several dates: {' and '.join(spell(day, today) for day in days[:4])}.")
    if days[0] - today > LONGEST:
        raise Unclear(f"{spell(days[0], today)} is more than two years away, which is the limit.")
    return days[0]


def read_deadline(text: str, today: date) -> date:
    """As `find_deadline`, for text that is nothing but a date."""
    if day := find_deadline(text, today) or find_deadline(f"on the {text}".replace("the the", "the"), today):
        return day
    if day := find_deadline(f"by {text}", today) or find_deadline(f"in {text}", today):
        return day
    raise Unclear(f"{text!r} is not a date such as 'Friday', '3 March', 'in 10 days' or '{today}'.")


def find_hours_a_day(text: str) -> float | None:
    """Of a range, the lower end. Hours a week are spread over its seven days."""
    found = _DAILY.search(_plain(text))
    if not found:
        return None
    hours = _count(found) / (1 if found["unit"][0] == "h" else 60) + int(found["minutes"] or 0) / 60
    hours += 0.5 if found["half"] or found["and_half"] else 0
    hours /= 7 if found["per"].startswith("week") else 1
    if not 0.05 <= hours <= 24:
        raise Unclear(f"{hours:g} hours a day is not possible.")
    return hours


def read_hours_a_day(text: str) -> float:
    """As `find_hours_a_day`, for text that is nothing else, such as `2` or `90 min`."""
    for words in (text, f"{text} a day", f"{text} hours a day"):
        if not text.strip().startswith("-") and (hours := find_hours_a_day(words)):
            return hours
    raise Unclear(f"{text!r} is not a number of hours such as '2', '1.5' or '45 min'.")


def states_a_pace(text: str) -> bool:
    """Whether it gives hours a day, as a fact and not in a question."""
    asks = "?" in text or re.search(r"\b(?:how|did|check|whether)\b|\b(?:am|have|was) i\b", _plain(text))
    return bool(_DAILY.search(_plain(text))) and not asks


def without_times(text: str) -> str:
    """The text in lower case, less its deadlines and hours a day."""
    text = _DAILY.sub(" ", _plain(text))
    for _, pattern, _ in _FORMS:
        text = pattern.sub(" ", text)
    return text


def spell(day: date, today: date) -> str:
    """Such as `Fri 3 Mar`, with the year unless the day is near."""
    return f"{day:%a} {day.day} {day:%b}" + (f" {day.year}" if abs((day - today).days) > 120 else "")


def _month_number(name: str) -> int:
    return _MONTHS.index(name[:3].lower()) + 1


def _plain(text: str) -> str:
    return " ".join(re.sub(r"(?<=\w)-(?=[a-z])", " ", text.lower()).split())


def _mentions(text: str, today: date) -> list[_Mention]:
    found = []
    for precision, pattern, read in _FORMS:
        for match in pattern.finditer(text):
            if not _is_background(text[: match.start()], match[0]):
                try:
                    found.append(_Mention(match[0].strip(), read(match, today), precision))
                except Unclear:
                    raise
                except (ValueError, OverflowError):
                    raise Unclear(f"{match[0].strip()!r} is not a day of the calendar.") from None
        text = pattern.sub(lambda match: "#" * len(match[0]), text)
    return found


def _is_background(before: str, words: str) -> bool:
    """As in "starting Monday", "I began last month", "been at it for a year", "4 July 1776" or "Python 3.11.10"."""
    if _NOT_A_DEADLINE.search(before) or re.search(r"\b1\d{3}\b", words):
        return True
    if words.startswith("for ") and re.search(r"\b(?:been|studied|learned|learnt|played)\b[^,.;]*$", before):
        return True
    return bool(_NEEDS_A_CUE.search(words)) and not _DEADLINE_CUE.search(before)


def _count(match: re.Match[str]) -> float:
    return _NUMBERS.get(match["count"]) or float(match["count"].replace(",", "."))


def _dated(year: str | None, month: int, day: int, today: date) -> date:
    """Without a year, the next such day, unless it has only just passed."""
    if year:
        return date(int(year) + (2000 if len(year) == 2 else 0), month, day)
    for number in range(today.year - 1, today.year + 5):
        try:
            if date(number, month, day) >= today - _RECENT:
                return date(number, month, day)
        except ValueError:  # 29 February may be in a later year
            continue
    raise ValueError


def _named_month(match: re.Match[str], today: date) -> date:
    return _dated(match["year"], _month_number(match["month"]), int(match["day"]), today)


def _in_figures(match: re.Match[str], today: date) -> date:
    first, second = int(match["first"]), int(match["second"])
    orders = {(month, day) for month, day in ((first, second), (second, first)) if month <= 12}
    days = sorted(_dated(match["year"], month, day, today) for month, day in orders)
    if len(days) > 1:
        raise Unclear(f"{match[0]!r} could be {spell(days[0], today)} or {spell(days[1], today)}.")
    if not days:
        raise ValueError
    return days[0]


def _day_of_month(match: re.Match[str], today: date) -> date:
    day = int(match["day"])
    month = today + relativedelta(months=1 if match["next"] or day < today.day else 0)
    return month.replace(day=day)


def _weekday(match: re.Match[str], today: date) -> date:
    """The first one after today. "Next Friday" is read so too, since being ready early does no harm."""
    ahead = _WEEKDAYS.index(match["weekday"][:3]) - today.weekday()
    if "next week" in match[0]:
        return today + timedelta(ahead + 7)
    if match[0].startswith("last"):
        return today - timedelta(-ahead % 7 or 7)
    return today + timedelta((ahead % 7 or 7) + (7 if "week" in match[0] else 0))


def _span(match: re.Match[str], today: date) -> date:
    count = _count(match) + (0.5 if "and a half" in match[0] else 0)
    count = -count if match[0].endswith("ago") else count
    if match["unit"] == "month" and count == int(count):
        return today + relativedelta(months=int(count))
    return today + timedelta(int(count * _DAYS_IN[match["unit"]]))


def _part_of_month(match: re.Match[str], today: date) -> date:
    day = {"end": 31, "lat": 31, "mid": 15}.get(match[0][:3], 1)
    month = _month_number(match["month"])
    year = int(match["year"] or today.year + (month < today.month))
    return date(year, month, 1) + relativedelta(day=day)


def _sunday(today: date) -> date:
    return today + timedelta(6 - today.weekday())


_PHRASES: dict[str, Callable[[date], date]] = {
    r"day after tomorrow": lambda today: today + timedelta(2),
    r"tomm?orr?ow|tmrw?": lambda today: today + timedelta(1),
    r"today|tonight|this (?:evening|afternoon)": lambda today: today,
    r"yesterday": lambda today: today - timedelta(1),
    r"last week": lambda today: today - timedelta(7),
    r"last month": lambda today: today - relativedelta(months=1),
    r"week after next|next fortnight": lambda today: today + timedelta(14),
    r"end of next week|next weekend": lambda today: _sunday(today) + timedelta(7),
    r"(?:next|coming) week": lambda today: today + timedelta(7),
    r"end of (?:the |this )?week|this week|(?:this|the) weekend": _sunday,
    r"end of next month": lambda today: today + relativedelta(months=1, day=31),
    r"(?:next|coming) month": lambda today: today + relativedelta(months=1),
    r"end of (?:the |this )?month|this month": lambda today: today + relativedelta(day=31),
    r"end of (?:the |this )?year": lambda today: today.replace(month=12, day=31),
}
_Reader = Callable[[re.Match[str], date], date]


def _form(precision: int, pattern: str, read: _Reader) -> tuple[int, re.Pattern[str], _Reader]:
    return precision, re.compile(rf"(?<![\w/.])(?:{pattern})(?![\w/])"), read


def _phrase(read: Callable[[date], date]) -> _Reader:
    return lambda _, today: read(today)


_CUE = r"(?:(?<=\bon )|(?<=\bby )|(?<=\bdue )|(?<=\bis )|(?<=\buntil )|(?<=\bbefore )|(?<=\bdeadline ))"
_SPAN = rf"{_NUMBER}(?: and a half)? ?(?:more )?{_UNIT}(?: and a half)?"
# Each way to name a day: how precise it is, its pattern, and its reader. Words that one form has matched are
# hidden from those below it.
_FORMS = [
    _form(3, r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)", lambda match, _: date(*map(int, match.groups()))),
    _form(3, r"(?P<first>\d\d?)[-/.](?P<second>\d\d?)[-/.](?P<year>\d{4}|\d\d)", _in_figures),
    _form(3, rf"(?:{_CUE}|(?<=on the ))(?P<first>\d\d?)/(?P<second>\d\d?)(?P<year>)", _in_figures),
    _form(3, rf"{_DAY} ?(?:of )?{MONTH}(?! \d\d?\b){_YEAR}", _named_month),
    _form(3, rf"{MONTH} (?:the )?{_DAY}\b{_NOT_A_TIME}{_YEAR}", _named_month),
    _form(3, r"the (?P<day>\d\d?)(?:st|nd|rd|th)(?P<next> of next month)?"
             r"(?= ?(?:$|[,.;!?]|(?:and|so|at|with|i|please|of this)\b))", _day_of_month),
    _form(2, rf"(?:last |next week,? (?:on )?|a week (?:on|from) )?{_WEEKDAY}(?: (?:of )?next week)?", _weekday),
    _form(1, rf"(?:(?:with)?in|next|over|for|have|got|only|just|about|is) {_SPAN}(?! (?:a|per) week)(?: ago)?", _span),
    _form(1, rf"{_SPAN}(?: (?:from (?:now|today)|away|left|to go|until|till|ago)|(?= (?:\w+ )?(?:plan|sched)))", _span),
    _form(1, r"(?:with)?in (24|48|72) ?(?:h|hrs|hours)", lambda match, today: today + timedelta(int(match[1]) / 24)),
    *(_form(0 if "this" in words else 1, words, _phrase(read)) for words, read in _PHRASES.items()),
    _form(0, rf"(?:end of|late|mid|middle of|early|start of|in|by|before|until) {MONTH}{_YEAR}", _part_of_month),
]  # fmt: skip
