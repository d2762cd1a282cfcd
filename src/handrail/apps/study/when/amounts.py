"""Numbers, lengths of time and hours a day, as people type them in a sentence."""

import re

_UNITS = "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
NUMBERS: dict[str, float] = {word: value for value, word in enumerate(_UNITS.split(), 1)} | {
    "seventeen": 17, "eighteen": 18, "nineteen": 19, "twenty": 20, "thirty": 30, "forty": 40, "forty five": 45,
    "fifty": 50, "sixty": 60, "ninety": 90, "a": 1, "an": 1, "another": 1, "a couple of": 2, "a couple": 2,
    "a few": 3, "half a": 0.5, "half an": 0.5,
}  # fmt: skip
_FIRST_ORDINALS = """first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth
fourteenth fifteenth sixteenth seventeenth eighteenth nineteenth twentieth""".split()  # noqa: SIM905
ORDINALS = {
    word: value
    for value, word in enumerate(
        [*_FIRST_ORDINALS, *(f"twenty {word}" for word in _FIRST_ORDINALS[:9]), "thirtieth", "thirty first"],
        1,
    )
}

NUMBER = rf"(?P<count>\d{{1,6}}(?:[.,]\d+)?|[.]\d+|half(?= hour)|{'|'.join(sorted(NUMBERS, key=len, reverse=True))})"
ORDINAL = "|".join(sorted(ORDINALS, key=len, reverse=True))

# Such as "2 hours", "1-2 h", "an hour and a half", "1h30" or "two more hours".
_LENGTH = (
    rf"(?<![\w.])(?!(?:(?<=from )|(?<=task )|(?<=number ))\d+ to ){NUMBER}"
    r"(?P<half> and a half)?(?: ?(?:-|to|or) ?\d+)?(?P<extra> (?:more|extra|fewer|less))?"
    r"(?:(?<=[\d ])| )(?P<unit>hours?|hrs?|h|minutes?|mins?|m)"
    r"(?: ?(?:and )?(?P<minutes>\d\d?) ?(?:minutes?|mins?|m)|(?P<bare_minutes>\d\d)|(?P<and_half> and a half))?\b"
)
LENGTH = re.compile(_LENGTH)
# Such as "2 hours a day", "45 min each evening" or "10 hours of study per week".
PACE = re.compile(
    rf"{_LENGTH}(?: (?!a |per )[a-z]+){{0,3}}?(?: ?/ ?| (?:a|per|each|every) | (?=daily|nightly|weekly))"
    r"(?P<per>day|daily|night(?:ly)?|evening|morning|afternoon|week(?:ly)?|d)\b"
)


def count_of(match: re.Match[str]) -> float:
    """The value of a match that has `NUMBER` in it."""
    if match["count"] == "half":
        return 0.5
    return NUMBERS.get(match["count"]) or float(match["count"].replace(",", "."))


def hours_of(match: re.Match[str]) -> float:
    """The hours of a match of `LENGTH` or `PACE`. Of a range, the lower end."""
    hours = count_of(match)
    if match["unit"].startswith("m"):
        hours /= 60
    if match["half"] or match["and_half"]:
        hours += 0.5
    return hours + int(match["minutes"] or match["bare_minutes"] or 0) / 60


def hours_a_day_of(match: re.Match[str]) -> float:
    """Hours a week are spread over its seven days."""
    if match["per"].startswith("week"):
        return hours_of(match) / 7
    return hours_of(match)


def to_quarters(hours: float) -> float:
    """To the nearest quarter of an hour, and at least one quarter."""
    return max(round(hours * 4) / 4, 0.25)


def in_hours(hours: float) -> str:
    return f"{round(hours, 2):g} h"
