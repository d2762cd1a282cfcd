"""Cuts tasks into daily sessions that keep to the student's availability and to the hours already taken.

Work comes in stretches: tasks that are done in order, between two days. Stretches are placed by their last day,
soonest first. Each may fall back on any study day before its last, so whatever an earlier stretch takes, a later
one can take any other free hour instead. The daily limit is therefore passed only when no timetable keeps to it.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import accumulate

from handrail.apps.study.availability import Availability

USUAL_SITTING = 2.0
_ROUNDING = 1e-6
_FURTHEST = timedelta(days=3660)

Sessions = dict[date, float]
"""Hours, by day."""


@dataclass(eq=False)
class Job:
    """The hours that one task needs. `sitting` is how long the student wants its sessions to be."""

    hours: float
    sitting: float | None = None
    sessions: Sessions = field(default_factory=dict)


@dataclass(frozen=True)
class Stretch:
    """Jobs to spread from `first` to `last`, in order. There must be a study day by `last`."""

    jobs: Sequence[Job]
    first: date
    last: date


@dataclass(frozen=True)
class Shortfall:
    """Work that did not fit: by `last`, it needed more hours than were `free`."""

    last: date
    needed: float
    free: float
    days: int


def lay_out(
    stretches: Sequence[Stretch], availability: Availability, today: date, taken: Mapping[date, float]
) -> list[Shortfall]:
    """Fill in the sessions of every job. Work that does not fit lengthens its days evenly."""
    used: Sessions = defaultdict(float, taken)
    shortfalls = []
    for stretch in sorted(stretches, key=lambda stretch: (stretch.last, -stretch.first.toordinal())):
        days = availability.study_days(today, stretch.last)
        room = [max(availability.limit - used[day], 0) for day in days]
        needed = sum(job.hours for job in stretch.jobs)
        if needed > sum(room) + _ROUNDING:
            shortfalls.append(Shortfall(stretch.last, needed, sum(room), len(days)))
            extra = _up_to_quarters((needed - sum(room)) / len(days))
            room = [hours + extra for hours in room]
        _place(stretch, days, room, availability.limit)
        for job in stretch.jobs:
            for day, hours in job.sessions.items():
                used[day] += hours
    return shortfalls


def finish_date(needed: float, availability: Availability, today: date, taken: Mapping[date, float]) -> date:
    """The first day by which this much work fits."""
    for day in availability.each_study_day(today, today + _FURTHEST):
        needed -= max(availability.limit - taken.get(day, 0), 0)
        if needed <= _ROUNDING:
            return day
    return today + _FURTHEST


def _place(stretch: Stretch, days: list[date], room: list[float], limit: float) -> None:
    """Walk forward through the days, waiting for each sitting's turn while the rest still fits afterwards."""
    begins = min(bisect_left(days, stretch.first), len(days) - 1)
    left = sum(job.hours for job in stretch.jobs)
    usual = min(max(USUAL_SITTING, _up_to_quarters(left / (len(days) - begins))), limit)
    sittings = [(job, hours) for job in stretch.jobs for hours in _cut(job.hours, job.sitting or usual)]
    # The room from each day to the end. The walk never goes back, so these need no updating as it goes.
    room_from = [*reversed([*accumulate(reversed(room))]), 0.0]
    at = 0
    for number, (job, hours) in enumerate(sittings):
        turn = begins + round((len(days) - 1 - begins) * _share(number, len(sittings)))
        while hours > _ROUNDING:
            can_wait = room_from[at + 1] >= left - _ROUNDING
            suits = at >= turn and room[at] >= hours - _ROUNDING and days[at] not in job.sessions
            if at + 1 < len(days) and (room[at] <= _ROUNDING or (can_wait and not suits)):
                at += 1
                continue
            part = hours if at + 1 == len(days) else min(hours, room[at])
            job.sessions[days[at]] = round(job.sessions.get(days[at], 0) + part, 6)
            room[at] -= part
            hours -= part
            left -= part


def _share(number: int, count: int) -> float:
    """How far through its stretch a sitting belongs: the first at the start, and the last at the end."""
    return number / (count - 1) if count > 1 else 1


def _cut(hours: float, longest: float) -> list[float]:
    """Sittings of about equal length, in quarters of an hour where that keeps them within `longest`."""
    sittings = []
    for remaining in range(math.ceil(hours / longest - _ROUNDING), 0, -1):
        length = min(_up_to_quarters(hours / remaining), longest, hours)
        if length > _ROUNDING:
            sittings.append(length)
        hours -= length
    return sittings


def _up_to_quarters(hours: float) -> float:
    return math.ceil(hours * 4 - _ROUNDING) / 4
