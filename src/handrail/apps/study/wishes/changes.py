"""A change to a plan, as a typed value, and the values that each kind of change needs."""

import re
from dataclasses import dataclass
from typing import NamedTuple

from handrail.apps.study.goal import Goal, Item
from handrail.apps.study.when.dates import MONTH_NAME
from handrail.apps.study.when.times import Time
from handrail.apps.study.wishes.naming import Name


@dataclass
class Change:
    """Every value comes from the student's own `words`. In `other_words`, a NUL stands for each time and name."""

    kind: str
    words: str
    start: int
    """Where the words begin in the message, to which the places of the times and names refer."""
    times: list[Time]
    names: list[Name]
    other_words: str

    @property
    def items(self) -> list[Item]:
        """The tasks that it names, each once."""
        return list({id(item): item for name in self.names for item in name.items}.values())

    @property
    def goals(self) -> list[Goal]:
        return [name.goal for name in self.names if name.goal]

    @property
    def hours(self) -> float:
        """Of "from 3 hours to 2 hours", the last."""
        return next((time.hours for time in reversed(self.times) if time.hours), 0)

    @property
    def days(self) -> int:
        return next((time.days for time in self.times if time.days), 0)


_NONE, _TWO, _SOME, _ANY = range(1), range(2, 3), range(1, 1000), range(1000)


class _Needs(NamedTuple):
    """`times` has the attributes of which each time must have one, and `tasks` is how many names it takes."""

    times: tuple[str, ...] = ()
    needs_a_time: bool = False
    tasks: range = _NONE


_NEEDS = {
    "days_off": _Needs(("weekdays",), True),
    "only_days": _Needs(("weekdays",), True),
    "days_on": _Needs(("weekdays",), True),
    "away": _Needs(("is_dated",), True),
    "not_away": _Needs(("is_dated",), True),
    "start": _Needs(("is_dated", "days"), True),
    "pace": _Needs(("hours_a_day", "hours"), True),
    "deadline": _Needs(("is_dated", "days"), True),
    "later": _Needs(("days",)),
    "earlier": _Needs(("days",), True),
    "move": _Needs(("is_dated",), True, _SOME),
    "move_later": _Needs(("days",), True, _SOME),
    "move_earlier": _Needs(("days",), True, _SOME),
    "first": _Needs(tasks=_SOME),
    "last": _Needs(tasks=_SOME),
    "reorder": _Needs(tasks=_TWO),
    "swap": _Needs(tasks=_TWO),
    "split": _Needs(("hours", "days"), tasks=_ANY),
    "add": _Needs(("hours", "is_dated"), tasks=_ANY),
    "drop": _Needs(tasks=_SOME),
    "keep_only": _Needs(tasks=_SOME),
    "estimate": _Needs(("hours",), True, _SOME),
    "more": _Needs(("hours",), tasks=_SOME),
    "less": _Needs(("hours",), tasks=_SOME),
    "lighter": _Needs(),
    "harder": _Needs(),
    "fewer": _Needs(),
    "refocus": _Needs(),
}
KINDS = frozenset(_NEEDS)
_READ_THEIR_OWN_NUMBERS = ("add", "split", "refocus", "days_off")
_TAKE_A_WHOLE_GOAL = ("drop", "more", "less", "split")
_MENTIONS_DAYS = re.compile(r"\b(?:days?|daily|nights?|evenings?)\b", re.I)
_OLD_VALUE = re.compile(r"(?:instead of|rather than|not|from) \d+")
# A number or a month that no time or name accounts for. A kind that ignored it would do something else than was asked.
_UNREAD_VALUE = re.compile(
    rf"\b\d+\b(?! ?(?:%|percent|[ap]m))|\b\d+(?:st|nd|rd|th)\b|\b(?!may){MONTH_NAME}\b", re.I
)


def has_values_for(kind: str, change: Change) -> bool:
    """Whether this kind would use every time and task that the change names, and would need no other."""
    needs = _NEEDS[kind]
    if needs.needs_a_time and not change.times:
        return False
    if not all(any(_has(time, attribute) for attribute in needs.times) for time in change.times):
        return False
    if kind not in _READ_THEIR_OWN_NUMBERS and _UNREAD_VALUE.search(_OLD_VALUE.sub("", change.other_words)):
        return False
    if kind == "pace" and change.hours and not _MENTIONS_DAYS.search(change.words):
        return False  # "2 hours" is a pace only in words such as "days no longer than 2 hours"
    is_a_date = any(time.words.startswith(("in ", "within ")) for time in change.times)
    if is_a_date and kind.endswith(("later", "earlier")):
        return False  # "in 3 days" says when, and not by how much
    tasks = [name for name in change.names if not name.goal]
    if not tasks and change.goals and kind in _TAKE_A_WHOLE_GOAL:
        return True
    return len(tasks) in needs.tasks and (kind == "add" or all(name.items for name in tasks))


def _has(time: Time, attribute: str) -> bool:
    if attribute == "hours_a_day":
        return time.hours_a_day is not None  # 0 is read too, so that it can be refused
    return bool(getattr(time, attribute))
