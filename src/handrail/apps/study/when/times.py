"""Finds every day, period, weekday and length of time that a sentence names, and where it names them."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from datetime import date, timedelta

from dateutil.relativedelta import relativedelta

from handrail.apps.study.when import amounts, dates
from handrail.apps.study.when.dates import (
    LONGEST,
    MONTH,
    SPAN,
    WEEKDAY_NAME,
    WEEKDAYS,
    YEAR,
    Unclear,
    days_from,
)

_UP_TO = r" ?(?:to|until|till?|through(?: to)?|thru|-|\u2013|\u2014|\.\.) ?"
_NUMBERED_DAY = r"(?:the )?\d\d?(?:st|nd|rd|th)?"
_SEVERAL_DAYS = rf"(?P<days>{_NUMBERED_DAY}(?:(?:{_UP_TO}|,? and |, ){_NUMBERED_DAY})+)"
_DAYS_OF_A_MONTH = [
    re.compile(rf"\b{MONTH} {_SEVERAL_DAYS}\b{dates.NOT_A_LENGTH}(?! (?:of )?{dates.MONTH_NAME}\b){YEAR}"),
    re.compile(rf"(?<![\w/-]){_SEVERAL_DAYS} (?:of )?{MONTH}(?! \d\d?\b){YEAR}"),
]

_ANY_WEEKDAY = (
    rf"(?:{WEEKDAY_NAME}s?|weekends?|week ?days?|week ?nights?|mon|tues?|weds?|thu(?:rs?)?|fri|sat|sun)"
)
_WEEKDAY_LIST = re.compile(
    rf"\b(?:(?:every|each) )?{_ANY_WEEKDAY}(?:(?:{_UP_TO}|,? (?:and|or|nor|&) (?:on )?|, ?| ?/ ?| ){_ANY_WEEKDAY})*\b"
    r"(?: (?:every|each) week\b)?"
)
_RECURS = re.compile(r"days\b|\b(?:every|each|weekends|week ?day|week ?night)")
_A_WHOLE_WEEK = re.compile(r"(?:the |this |next |coming )?week(?: after next)?")
_OFFSET = re.compile(
    rf"\b(?:{SPAN}|the (?:day|night)) (?P<way>before|ahead of|prior to|after|from|starting(?: on)?|on) $"
)
_BARE_SPAN = re.compile(rf"(?<![\w.]){SPAN}\b(?! (?:a|per) week)(?<!\ba day(?= off))")


@dataclass(frozen=True)
class Time:
    """Words that name a time, with each thing that they can mean. "Monday" is both a `day` and `weekdays`."""

    start: int
    end: int
    words: str
    day: date | None = None
    """The one day, as a deadline would be read. Of a period, its last."""
    covers: tuple[date, ...] = ()
    """The days that someone would be away for."""
    weekdays: frozenset[int] = frozenset()
    days: int = 0
    """A number of days, as in "a week"."""
    hours: float = 0
    hours_a_day: float | None = None
    precision: int = 0
    """3 for a date, 2 for a weekday, and less for words such as "next week"."""
    problem: str = ""
    """Why a date cannot be read. It matters only if the date is needed."""

    @property
    def is_dated(self) -> bool:
        return bool(self.day or self.problem)


def is_a_run_of_weekdays(time: Time) -> bool:
    """As "Monday to Thursday" is, which may mean one period or every week."""
    days = time.covers
    return bool(time.weekdays) and len(days) > 1 and (days[-1] - days[0]).days == len(days) - 1


def plain(text: str) -> str:
    """The text in lower case, with its compounds opened. Every character keeps its place."""
    lower = "".join(character.lower()[0] for character in text).replace("\u2019", "'")
    return re.sub(r"(?<=\w)-(?=[a-z])(?!(?:mon|tue|wed|thu|fri|sat|sun)(?!th))", " ", lower)


def find_times(text: str, today: date) -> list[Time]:
    """In the order of the text, which must have no runs of white space."""
    words = left = plain(text)
    found: list[Time] = []
    for find in (_paces, _days_of_a_month, _lists_of_weekdays, _single_days, _lengths):
        for time in find(left, today):
            found.append(time)
            left = _hidden(left, time.start, time.end)
    found.sort(key=lambda time: time.start)
    # Each end of "Monday 4 January to Thursday 7 January" must be whole before the two make a period.
    for join in (_weekdays_in_a_week, _weekday_with_a_date, _period):
        found = _joined(found, words, join)
    return found


def _hidden(text: str, start: int, end: int) -> str:
    return text[:start] + "#" * (end - start) + text[end:]


def _at(match: re.Match[str]) -> Time:
    return Time(match.start(), match.end(), match[0])


def _paces(text: str, today: date) -> Iterator[Time]:
    for match in amounts.PACE.finditer(text):
        yield replace(_at(match), hours_a_day=amounts.hours_a_day_of(match))


def _lengths(text: str, today: date) -> Iterator[Time]:
    for match in amounts.LENGTH.finditer(text):
        yield replace(_at(match), hours=amounts.hours_of(match))
    for match in _BARE_SPAN.finditer(text):
        yield replace(_at(match), days=dates.days_in(match))


def _days_of_a_month(text: str, today: date) -> Iterator[Time]:
    """Such as "2 to 6 January", "Jan 2-6" or "the 3rd and 5th of May"."""
    for pattern in _DAYS_OF_A_MONTH:
        for match in pattern.finditer(text):
            before, numbers = text[: match.start()], [int(n) for n in re.findall(r"\d+", match["days"])]
            is_range = bool(re.search(_UP_TO, match["days"])) or before.endswith("between ")
            # In "Dec 30 to 2 Jan" or "move task 2 to 6 January", the first number is something else.
            if re.search(rf"\b(?:{dates.MONTH_NAME}|tasks?|number|item|week|chapter|move) $|#$", before):
                continue
            try:
                last = dates.dated(match["year"], dates.month_number(match["month"]), numbers[-1], today)
                days = [_before(last, number) for number in numbers]
            except ValueError:
                yield replace(_at(match), problem=f"{match[0]!r} has a day that is not on the calendar.")
            else:
                covers = days_from(days[0], last) if is_range else days
                yield replace(_at(match), day=last, covers=tuple(covers), precision=3)
            text = _hidden(text, *match.span())


def _before(last: date, number: int) -> date:
    """The day with this number that comes up to `last`, as the 28th does in "28 to 3 January"."""
    return (last - relativedelta(months=int(number > last.day))).replace(day=number)


def _lists_of_weekdays(text: str, today: date) -> Iterator[Time]:
    """Such as "weekends", "every Tuesday", "Mon, Wed and Fri" or "Monday to Friday".

    The last two may mean every week, or only the coming days of those names, so they get both meanings.
    """
    for match in _WEEKDAY_LIST.finditer(text):
        names, before = re.findall(_ANY_WEEKDAY, match[0]), text[: match.start()]
        is_pinned = before.endswith(("this ", "next ", "coming "))
        time = replace(_at(match), weekdays=_weekdays_listed(names, match[0], before))
        if _RECURS.search(match[0]):
            yield time
        elif len(names) > 1:
            begins = today + timedelta((min(_weekdays_of(names[0])) - today.weekday()) % 7 or 7)
            week = days_from(begins, begins + timedelta(6))
            covers = tuple(day for day in week if day.weekday() in time.weekdays)
            if is_pinned:
                time = replace(time, weekdays=frozenset())
            yield replace(time, day=covers[-1], covers=covers, precision=2)
        elif names == ["weekend"] and not is_pinned and not before.endswith("the "):
            yield time


def _weekdays_listed(names: list[str], words: str, before: str) -> frozenset[int]:
    """Two names that make a range also take in the days between them."""
    is_range = re.search(_UP_TO, words) or (before.endswith("between ") and " and " in words)
    if is_range and len(names) == 2 and not any(name.startswith("week") for name in names):
        first, last = (WEEKDAYS.index(name[:3]) for name in names)
        return frozenset((first + step) % 7 for step in range((last - first) % 7 + 1))
    return frozenset(day for name in names for day in _weekdays_of(name))


def _weekdays_of(name: str) -> set[int]:
    if name.startswith("weekend"):
        return {5, 6}
    if name.startswith("week"):
        return {0, 1, 2, 3, 4}
    return {WEEKDAYS.index(name[:3])}


def _single_days(text: str, today: date) -> Iterator[Time]:
    with_a_month: dict[int, date] = {}  # by their places in the text
    for form in dates.FORMS:
        for match in form.pattern.finditer(text):
            time = replace(_at(match), precision=form.precision)
            try:
                day = form.read(match, today)
                earlier = [place for place in with_a_month if place < match.start()]
                if earlier and form.read is dates.day_of_month and not match["next"]:
                    day = _near(day.day, with_a_month[max(earlier)], today)
                time = _with_offset(_with_meanings(replace(time, day=day), match, today), text)
                if "month" in match.groupdict():
                    with_a_month[match.start()] = day
            except Unclear as error:
                time = replace(time, problem=str(error))
            except (ValueError, OverflowError):
                time = replace(time, day=None, problem=f"{match[0]!r} is not a day of the calendar.")
            yield time
            text = _hidden(text, time.start, time.end)


def _near(number: int, other: date, today: date) -> date:
    """The day that "the 15th" means after `other` was named: in its month, or early in the next."""
    later = dates.next_with_number(number, other)
    earlier = other.replace(day=min(number, other.day))
    return earlier if today <= earlier < other and other - earlier < later - other else later


def _with_meanings(time: Time, match: re.Match[str], today: date) -> Time:
    """What else the words can mean. "Next week" is a deadline in seven days, but also all of that week."""
    day = time.day
    assert day
    parts, covers = match.groupdict(), [day]
    if re.fullmatch(r"\w+", time.words) and "weekday" in parts:
        time = replace(time, weekdays=frozenset([day.weekday()]))
    elif "unit" in parts:
        time = replace(time, days=dates.days_in(match))
        if time.words.startswith(("for", "next", "over")) and day - today < LONGEST:
            covers = days_from(today, day)
    elif time.words.endswith("weekend"):
        covers = [day - timedelta(1), day]
        time = replace(time, weekdays=frozenset([5, 6] if time.words.startswith("the") else []))
    elif _A_WHOLE_WEEK.fullmatch(time.words):
        covers = days_from(dates.sunday_of(day) - timedelta(6), dates.sunday_of(day))
    elif re.fullmatch(rf"(?:this|next|coming) month|in {dates.MONTH_NAME}", time.words):
        covers = days_from(day.replace(day=1), day + relativedelta(day=31))
    return replace(time, covers=tuple(covers))


def _with_offset(time: Time, text: str) -> Time:
    """Such as "two days before March 10" or "a week on Friday"."""
    offset = _OFFSET.search(text, max(time.start - 50, 0), time.start)
    if not (offset and time.day) or (offset["way"] == "on" and offset["unit"] != "week"):
        return time
    days = dates.days_in(offset) if offset["unit"] else 1
    day = time.day + timedelta(days if offset["way"].startswith(("after", "from", "on", "start")) else -days)
    covers = [day]
    if offset["way"].startswith(("from", "start")) and text[: offset.start()].endswith("for "):
        covers = days_from(time.day, day - timedelta(1))
    words = text[offset.start() : time.end]
    return Time(offset.start(), time.end, words, day, tuple(covers), precision=time.precision)


def _joined(times: list[Time], text: str, join: Callable[[Time, Time, str], Time | None]) -> list[Time]:
    """The times, with each pair of neighbours that `join` makes one of put in their place."""
    joined = times[:1]
    for time in times[1:]:
        first = joined[-1]
        if both := join(first, time, text):
            words = text[first.start : time.end]
            joined[-1] = replace(both, start=first.start, end=time.end, words=words, weekdays=frozenset())
        else:
            joined.append(time)
    return joined


def _weekdays_in_a_week(first: Time, second: Time, text: str) -> Time | None:
    """Such as "Monday to Thursday next week", or "next week, from Monday to Thursday"."""
    week, named = (first, second) if second.precision == 2 else (second, first)
    between = text[first.end : second.start].strip(" ,")
    if between not in ("", "of", "on", "from", "between") or not _A_WHOLE_WEEK.fullmatch(week.words):
        return None
    if not (named.precision == 2 and len(named.covers) > 1 and len(week.covers) == 7):
        return None
    return _shifted(named, week.covers[named.covers[0].weekday()] - named.covers[0])


def _weekday_with_a_date(first: Time, second: Time, text: str) -> Time | None:
    """Such as "Friday 3 March", "Monday to Friday 3 March" or "the Friday before 3 March"."""
    if not (first.day and second.day and (first.precision, second.precision) == (2, 3)):
        return None
    between = text[first.end : second.start].strip()
    if between in ("before", "after"):
        step = -1 if between == "before" else 1
        distance = step * (first.day.weekday() - second.day.weekday()) % 7 or 7
        day = second.day + timedelta(step * distance)
        return replace(second, day=day, covers=(day,))
    if between.strip(" ,") not in ("", "the"):
        return None
    if len(first.covers) > 1 and len(second.covers) == 1 and first.day.weekday() == second.day.weekday():
        return replace(_shifted(first, second.day - first.day), precision=3)
    return second


def _shifted(time: Time, by: timedelta) -> Time:
    covers = tuple(day + by for day in time.covers)
    return replace(time, day=covers[-1], covers=covers)


def _period(first: Time, second: Time, text: str) -> Time | None:
    """Such as "from Monday for 3 days", "3 March to 2 April" or "between 3 March and 2 April"."""
    if not (first.day and second.day):
        return None
    between = text[first.end : second.start]
    if second.words.startswith("for") and second.covers and between == " ":
        covers = days_from(first.day, first.day + timedelta(second.days - 1))
        return replace(second, covers=tuple(covers), days=0, day=first.day + timedelta(second.days))
    is_between = between == " and " and text[: first.start].endswith("between ")
    if (
        first.covers
        and (is_between or re.fullmatch(_UP_TO, between))
        and abs(second.day - first.day) < LONGEST
    ):
        return replace(second, covers=tuple(days_from(first.covers[0], second.day)))
    return None
