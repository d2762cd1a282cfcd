"""Numbers with their units, so that "one hour" equals "60 minutes" and "30 days" is not "30 hours"."""

import math
import re
from dataclasses import dataclass

_SMALL = """zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen
    sixteen seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {word: value for value, word in enumerate(_SMALL.split())}
_NUMBERS |= {word: 10 * value for value, word in enumerate(_TENS.split(), 2)}
_SCALES = {"hundred": 1e2, "thousand": 1e3, "k": 1e3, "million": 1e6, "billion": 1e9}
_DAY = 86_400
_UNITS: dict[str, tuple[str, float]] = {
    "seconds?|secs?": ("time", 1),
    "minutes?|mins?": ("time", 60),
    "hours?|hrs?": ("time", 3600),
    "(?:business|working) days?": ("working time", _DAY),
    "(?:calendar |consecutive )?days?": ("time", _DAY),
    "weeks?": ("time", 7 * _DAY),
    "(?:calendar )?months?": ("time", 365 * _DAY / 12),
    "years?": ("time", 365 * _DAY),
    "%|percent|per cent": ("percent", 1),
    r"\$|(?:u\.?s\.? )?dollars?|usd": ("dollars", 1),
    "cents?": ("dollars", 0.01),
    "€|euros?|eur": ("euros", 1),
    "£|gbp": ("pounds", 1),
    "kb|kilobytes?": ("size", 1e3),
    "mb|megabytes?": ("size", 1e6),
    "gb|gigabytes?": ("size", 1e9),
    "tb|terabytes?": ("size", 1e12),
}
_SPELLED = rf"(?:{'|'.join(_NUMBERS)})\b"
_SCALE = rf"(?:{'|'.join(_SCALES)})\b"
_QUANTITY = re.compile(
    rf"""(?P<sign>[$€£])?\ ?(?<![\w.])
    (?P<number>
        (?:\d{{1,3}}(?:,\d{{3}})+|\d{{1,30}})(?:\.\d+)?(?:\ ?{_SCALE})?
      | \.\d{{1,30}}
      | {_SPELLED}(?:[ -](?:{_SPELLED}|{_SCALE}|(?<=hundred\ )and\ {_SPELLED}))*
      | (?:half\ |(?<=within\ )|(?<=after\ )|(?<=for\ )|(?<=\bin\ )|(?<=up\ to\ ))an?
        (?=\ (?:minute|hour|day|week|month|year)\b)
    )
    (?:\ \([\d,]+\))?
    (?:[\s-]?(?P<unit>{"|".join(_UNITS).replace(" ", "[ ]")})(?![a-z]))?""",
    re.IGNORECASE | re.VERBOSE,
)


@dataclass(frozen=True)
class Quantity:
    text: str
    number: float
    kind: str = "count"
    unit: float = 1

    def equals(self, other: "Quantity") -> bool:
        """A bare number, as in a table, equals the same number of anything."""
        if "count" in (self.kind, other.kind):
            return self.number == other.number
        slack = 1e-9 if self.unit == other.unit else 0.025  # a month is about 30 days, a GB about 1,024 MB
        mine, theirs = self.number * self.unit, other.number * other.unit
        return self.kind == other.kind and math.isclose(mine, theirs, rel_tol=slack)

    def measures_same_as(self, other: "Quantity") -> bool:
        return self.kind.removeprefix("working ") == other.kind.removeprefix("working ")


def quantities(text: str) -> list[Quantity]:
    return [_read(found) for found in _QUANTITY.finditer(text)]


def respell(text: str, like: str) -> str:
    """`text`, with each quantity spelled as its equal is in `like`."""
    known = quantities(like)

    def spelling(found: re.Match[str]) -> str:
        mine = _read(found)
        equal = (other for other in known if other.kind == mine.kind and other.equals(mine))
        return found[0].replace(mine.text, next(equal, mine).text)

    return _QUANTITY.sub(spelling, text)


def _read(found: re.Match[str]) -> Quantity:
    text, number = found[0].strip(), _value(found["number"].lower())
    unit = found["sign"] or found["unit"] or ""
    for spelling, (kind, size) in _UNITS.items():
        if re.fullmatch(spelling, unit, re.IGNORECASE):
            return Quantity(text, number, kind, size)
    return Quantity(text, number)


def _value(number: str) -> float:
    if number in ("a", "an") or number.startswith("half"):
        return 0.5 if number.startswith("half") else 1
    total = group = 0.0
    for part in re.findall(r"[\d.]+|[a-z]+", number.replace(",", "")):
        if part == "hundred":
            group *= 100
        elif part in _SCALES:
            total, group = total + group * _SCALES[part], 0
        else:
            group += _NUMBERS.get(part, 0) if part.isalpha() else float(part)
    return total + group
