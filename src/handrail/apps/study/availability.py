"""When the student can study."""

import re
from collections.abc import Iterator
from datetime import date, timedelta

from pydantic import BaseModel

from handrail.apps.study.when.dates import LONGEST, WEEKDAYS, Unclear, spell
from handrail.apps.study.when.times import find_times

DEFAULT_HOURS_A_DAY = 3.0


class Availability(BaseModel):
    hours_a_day: float | None = None
    start: date | None = None
    days_off: list[int] = []
    """Weekdays, where Monday is 0."""
    away: list[date] = []

    @property
    def limit(self) -> float:
        return self.hours_a_day or DEFAULT_HOURS_A_DAY

    def first_day(self, today: date) -> date:
        return max(self.start or today, today)

    def study_days(self, today: date, last: date) -> list[date]:
        return list(self.each_study_day(today, last))

    def each_study_day(self, today: date, last: date) -> Iterator[date]:
        away, day = set(self.away), self.first_day(today)
        while day <= last:
            if day.weekday() not in self.days_off and day not in away:
                yield day
            day += timedelta(1)

    def set_days_off(self, weekdays: set[int]) -> None:
        if len(weekdays) == len(WEEKDAYS):
            raise Unclear("That leaves no day of the week to study on.")
        self.days_off = sorted(weekdays)

    def add_away(self, days: list[date], today: date) -> None:
        if not days or max(days) < today:
            raise Unclear("Those days have passed, or their end comes before their start.")
        if max(days) - today > LONGEST:
            raise Unclear(f"{spell(max(days), today)} is more than two years away, which is the limit.")
        self.away = sorted(day for day in {*self.away, *days} if day >= today)

    def combined_with(self, other: "Availability") -> "Availability":
        """This, with whatever `other` sets in its place. Time away adds up."""
        return Availability(
            hours_a_day=other.hours_a_day or self.hours_a_day,
            start=other.start or self.start,
            days_off=other.days_off or self.days_off,
            away=sorted({*self.away, *other.away}),
        )

    def describe(self, today: date) -> list[str]:
        """A sentence for each thing, apart from the hours, that the timetable keeps to."""
        sentences = []
        if self.first_day(today) > today:
            sentences.append(f"It starts on {spell(self.first_day(today), today)}.")
        if self.days_off:
            sentences.append(f"Days off: {name_weekdays(self.days_off)}.")
        if away := [day for day in self.away if day >= today]:
            sentences.append(f"Away: {name_days(away, today)}.")
        return sentences


def name_weekdays(weekdays: list[int]) -> str:
    return ", ".join(WEEKDAYS[day].capitalize() for day in weekdays)


def name_days(days: list[date], today: date) -> str:
    """Such as `Sat 2 Jan to Wed 6 Jan, Sat 9 Jan`."""
    periods: list[list[date]] = []
    for day in sorted(set(days)):
        if periods and (day - periods[-1][-1]).days == 1:
            periods[-1][1:] = [day]
        else:
            periods.append([day])
    return ", ".join(" to ".join(spell(day, today) for day in period) for period in periods)


def read_days_off(text: str) -> set[int]:
    """From text that is nothing but weekdays, such as `sat,sun`, `weekends` or `mon-wed`."""
    weekdays: set[int] = set()
    for part in re.split(r"[,;]", text):
        words = " ".join(["every", *part.split()])
        times = find_times(words, date.today())
        if len(times) != 1 or times[0].end != len(words) or not times[0].weekdays:
            raise Unclear(f"{part.strip()!r} is not a day of the week. Write them as in sat,sun.")
        weekdays |= times[0].weekdays
    return weekdays


def read_away(text: str, today: date) -> list[date]:
    """From text that is nothing but a day or a period, such as `2027-01-02..2027-01-06` or `next week`."""
    times = find_times(" ".join(f"on {text.replace('..', ' to ')}".split()), today)
    if problem := next((time.problem for time in times if time.problem), None):
        raise Unclear(problem)
    if not times or not all(time.day for time in times) or (".." in text and " to " not in times[0].words):
        raise Unclear(f"{text!r} is not a day, or a period such as '2 January..6 January'.")
    return [day for time in times for day in time.covers]
