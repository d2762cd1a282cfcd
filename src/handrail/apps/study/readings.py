"""Days that have passed and lengths of time, as people and time trackers write them."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import Literal

from dateutil import parser
from dateutil.relativedelta import relativedelta

from handrail import InputError
from handrail.apps.study.when.dates import MONTH

Order = Literal["dmy", "mdy"]
Unit = Literal["hours", "minutes", "seconds"]
PER_HOUR: dict[Unit, int] = {"hours": 1, "minutes": 60, "seconds": 3600}

_IN_FIGURES = re.compile(r"(?<![\d:./-])(\d\d?) ?([-/.]) ?(\d\d?) ?\2 ?(\d{4}|\d\d)(?!\d)")
_YEAR_FIRST = re.compile(r"(?<![\d:])\d{4}(?:[-/.]\d\d?[-/.]\d\d?|\d{4}(?!\d))")
_SERIAL = re.compile(r"[3-6]\d{4}(?:[.,]\d+)?")  # how a spreadsheet stores the days from 1982 to 2091
_SERIAL_ZERO = datetime(1899, 12, 30)
_EPOCH = re.compile(r"(\d{10})(?:\d{3}|\.\d+)?")
_NUMBER = r"(?:\d{1,9}(?:[.,]\d*)?|[.,]\d+)"
_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d)(?:\.\d+)?)?(?: ?h)?")
_WITH_UNITS = re.compile(
    rf"(?:pt)?(?:(?P<hours>{_NUMBER}) ?h(?:ours?|rs?)?\.?,? ?(?:and )?)?"
    rf"(?:(?P<minutes>{_NUMBER}) ?(?:m(?:in(?:ute)?s?)?\.?|(?(hours)$|(?!))) ?)?"
    rf"(?:(?P<seconds>{_NUMBER}) ?s(?:ec(?:ond)?s?)?)?"
)
_WEEKDAYS = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"]


def bare_number(text: str) -> float | None:
    text = _plain(text).removeprefix("+")
    return float(text.replace(",", ".")) if re.fullmatch(rf"{_NUMBER}(?:[eE][-+]?\d\d?)?", text) else None


def read_hours(text: str, unit: Unit = "hours") -> float:
    """From `1.5`, `1,5`, `1:30`, `1h30` or `90 min`. A bare number is in `unit`."""
    plain = _plain(text)
    if (number := bare_number(plain)) is not None:
        return number / PER_HOUR[unit]
    if clock := _CLOCK.fullmatch(plain):
        hours = int(clock[1]) + int(clock[2]) / 60 + int(clock[3] or 0) / 3600
        return hours / 60 if unit == "minutes" and not clock[3] else hours
    if (found := _WITH_UNITS.fullmatch(plain)) and any(found.groups()):
        return sum(float((found[name] or "0").replace(",", ".")) / per for name, per in PER_HOUR.items())
    raise InputError(f"{text!r} is not a length of time such as 1.5, 1:30 or 90m.")


def orders_of(text: str) -> set[Order] | None:
    """The orders in which a date such as `03/04/2026` can be read. `None` if its order does not matter."""
    found = _IN_FIGURES.search(text)
    if not found or int(found[1]) == int(found[3]):
        return None
    first, second = int(found[1]), int(found[3])
    if first > 12 or (found[2] == "." and second <= 12):  # where dots are usual, the day comes first
        return {"dmy"}
    return {"mdy"} if second > 12 else {"dmy", "mdy"}


def read_moment(text: str, today: date, order: Order | None = None) -> datetime:
    """A date that has passed, with its time of day as it was written, or midnight. An ISO time keeps its zone."""
    plain = _plain(text).strip("'")
    try:
        if (day := _in_words(plain, today)) is not None:
            return datetime.combine(day, time())
        if moment := read_serial(plain):
            return moment
        if epoch := _EPOCH.fullmatch(plain):
            return datetime.fromtimestamp(int(epoch[1]))
        return _parsed(plain, today, order)
    except InputError:
        raise
    except (ValueError, OverflowError):
        raise InputError(f"{text!r} is not a date such as {today} or '3 March'.") from None


def read_serial(text: str) -> datetime | None:
    """The moment that a spreadsheet stores as this number, such as `46398`, if it can be one."""
    if not _SERIAL.fullmatch(text):
        return None
    return _SERIAL_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))


def read_clock(text: str) -> time | None:
    """A time of day that stands alone, such as `14:30` or `2:30 PM`."""
    if not re.fullmatch(r"\d\d?(?:(?::\d\d){1,2} ?(?:[ap]\.?m\.?)?| ?[ap]\.?m\.?)", _plain(text)):
        return None
    try:
        return time() if text.startswith("24:00") else parser.parse(" ".join(text.split())).time()
    except ValueError:
        raise InputError(f"{text!r} is not a time of day.") from None


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def _in_words(plain: str, today: date) -> date | None:
    if plain == "today":
        return today
    if plain == "yesterday":
        return today - timedelta(1)
    if ago := re.fullmatch(r"(\d{1,4}) days? ago", plain):
        return today - timedelta(int(ago[1]))
    name = plain.removeprefix("last ")
    for number, weekday in enumerate(_WEEKDAYS):
        if len(name) >= 3 and weekday.startswith(name):
            days_ago = (today.weekday() - number) % 7
            if days_ago == 0 and plain.startswith("last "):
                days_ago = 7
            return today - timedelta(days_ago)
    return None


def _parsed(plain: str, today: date, order: Order | None) -> datetime:
    if _YEAR_FIRST.match(plain):
        with suppress(ValueError):  # the usual form, read many times quicker
            return datetime.fromisoformat(plain.upper())
    possible = orders_of(plain)
    if possible and order and order not in possible and "." not in plain:
        raise InputError(f"{plain!r} does not have its day and month in the order {order}.")
    if possible and not order and len(possible) > 1:
        raise InputError(f"{plain!r} could have its day or its month first. Write it as {today} is written.")
    year_first = bool(_YEAR_FIRST.search(plain))
    if not (year_first or _IN_FIGURES.search(plain) or re.search(MONTH, plain)):
        raise ValueError
    month_first = order == "mdy" if order else possible == {"mdy"}
    day_first = not (year_first or month_first)
    # Parsing against two defaults shows which parts the text leaves out.
    one, other = (
        parser.parse(plain.upper(), default=datetime(year, 1, day), dayfirst=day_first, ignoretz=True)
        for year, day in ((2000, 1), (2004, 2))
    )
    if one.day != other.day:
        raise ValueError
    if one.year == other.year:
        return one
    this_year = one + relativedelta(year=today.year)
    return this_year if this_year.date() <= today else one + relativedelta(year=today.year - 1)
