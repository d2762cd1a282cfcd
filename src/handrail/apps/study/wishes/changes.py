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


class _Needs(NamedTuple):
    """`times` has the attributes of which each time must have one, and `tasks` is how many names it takes."""

    times: tuple[str, ...] = ()
    needs_a_time: bool = False
    tasks: range = range(1)


_SOME, _ANY, _TWO = range(1, 1000), range(1000), range(2, 3)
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
    if kind not in _READ_THEIR_OWN_NUMBERS and _UNREAD_VALUE.search(
        re.sub(r"(?:instead of|rather than|not|from) \d+", "", change.other_words)
    ):
        return False
    if (
        kind == "pace"
        and change.hours
        and not re.search(r"(?i)\b(?:days?|daily|nights?|evenings?)\b", change.words)
    ):
        return False
    if kind.endswith(("later", "earlier")) and any(
        time.words.startswith(("in ", "within ")) for time in change.times
    ):
        return False  # that is a date, and no shift
    tasks = [name for name in change.names if not name.goal]
    if not tasks and change.goals and kind in _TAKE_A_WHOLE_GOAL:
        return True
    return len(tasks) in needs.tasks and (kind == "add" or all(name.items for name in tasks))


def _has(time: Time, attribute: str) -> bool:
    if attribute == "hours_a_day":
        return time.hours_a_day is not None  # 0 is read too, so that it can be refused
    return bool(getattr(time, attribute))
