"""Spreads work over the days up to a deadline, round what is already on the list."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import accumulate

DEFAULT_DAYS = 14
DEFAULT_HOURS_A_DAY = 3.0
_ROUNDING = 1e-6

Commitment = tuple[date, float]
"""The due date of a task that is on the list, and the hours that it still needs."""


@dataclass(frozen=True)
class Schedule:
    due: list[date]
    needed: float
    free: float
    taken: float
    """Hours before the deadline that other tasks need."""
    days: int

    @property
    def fits(self) -> bool:
        return self.needed <= self.free + _ROUNDING


def spread(
    hours: Sequence[float], today: date, deadline: date, hours_a_day: float, others: Iterable[Commitment] = ()
) -> Schedule:
    """Give each task, in order, its share of the free time. If that is too little, share all the days evenly."""
    days = (deadline - today).days + 1
    free = _free_hours(today, days, hours_a_day, others)
    total, needed = sum(free), sum(hours)
    room = list(accumulate(free if total + _ROUNDING >= needed else [1.0] * days))
    offsets = (bisect_left(room, done / needed * room[-1] - _ROUNDING) for done in accumulate(hours))
    due = [today + timedelta(min(offset, days - 1)) for offset in offsets]
    return Schedule(due, needed, total, days * hours_a_day - total, days)


def finish_date(needed: float, today: date, hours_a_day: float, others: Sequence[Commitment] = ()) -> date:
    """The first day by which this much work fits."""
    days = int((needed + sum(hours for _, hours in others)) / hours_a_day) + 2
    room = list(accumulate(_free_hours(today, days, hours_a_day, others)))
    return today + timedelta(bisect_left(room, needed - _ROUNDING))


def _free_hours(today: date, days: int, hours_a_day: float, others: Iterable[Commitment]) -> list[float]:
    """Each other task takes the days just before it is due. What is overdue, or finds no room, takes the first ones."""
    wanted: dict[int, float] = {}
    for due, hours in others:
        offset = min(max((due - today).days, -1), days + 3660)
        wanted[offset] = wanted.get(offset, 0.0) + hours
    free, owed = [hours_a_day] * max([days, *(offset + 1 for offset in wanted)]), 0.0
    for offset in reversed(range(len(free))):
        owed += wanted.get(offset, 0.0)
        used = min(owed, hours_a_day)
        free[offset], owed = hours_a_day - used, owed - used
    owed += wanted.get(-1, 0.0)
    for offset, left in enumerate(free):
        used = min(owed, left)
        free[offset], owed = left - used, owed - used
    return free[:days]
