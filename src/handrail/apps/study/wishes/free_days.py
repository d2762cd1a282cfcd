"""Makes the changes to when a student can study, in a first request or later, and says what each did."""

import re
from datetime import date, timedelta

from handrail.apps.study.availability import Availability, name_days, name_weekdays
from handrail.apps.study.when.amounts import in_hours
from handrail.apps.study.when.dates import LONGEST, Unclear, days_from, spell
from handrail.apps.study.when.deadlines import deadline_among, possible_pace
from handrail.apps.study.wishes.changes import Change

AVAILABILITY_KINDS = ("days_off", "only_days", "days_on", "away", "not_away", "start", "pace")


def change_availability(availability: Availability, change: Change, today: date) -> str:
    if problem := next((time.problem for time in change.times if time.problem), None):
        raise Unclear(problem)
    if change.kind == "pace":
        availability.hours_a_day = possible_pace(change.times[-1].hours_a_day or change.hours)
        return f"At most {in_hours(availability.hours_a_day)} a day."
    if change.kind == "away":
        days = _days_away(change, today)
        availability.add_away(days, today)
        return f"You are away {name_days([day for day in days if day >= today], today)}."
    if change.kind == "not_away":
        days = sorted({day for time in change.times for day in time.covers} & {*availability.away})
        if not days:
            raise Unclear("The plan does not have you away then.")
        availability.away = [day for day in availability.away if day not in days]
        return f"You are not away {name_days(days, today)}."
    if change.kind == "start":
        availability.start = _start(change, availability.first_day(today), today)
        return f"You start on {spell(availability.start, today)}."
    named, off = {day for time in change.times for day in time.weekdays}, set(availability.days_off)
    if change.kind == "days_on":
        availability.set_days_off(off - named)
        return f"You can study on {name_weekdays(sorted(named))}."
    availability.set_days_off(off | named if change.kind == "days_off" else set(range(7)) - named)
    could_mean_once = any(time.day for time in change.times)
    how_often = ", in any week" if could_mean_once else ""
    return f"No study on {name_weekdays(availability.days_off)}{how_often}."


def _days_away(change: Change, today: date) -> list[date]:
    days = [day for time in change.times for day in time.covers]
    if len(days) == 1 and re.search(r"\b(?:until|till|through) \0", change.other_words):
        return days_from(today, days[0])
    if any(time.days and len(time.covers) == 1 and not time.words.startswith("in ") for time in change.times):
        raise Unclear("Which days are you away?")
    return days


def _start(change: Change, current: date, today: date) -> date:
    if not any(time.day for time in change.times):
        return current + timedelta(min(change.days, LONGEST.days))
    day = deadline_among(change.times, today)
    assert day
    day = max(next((time.covers[0] for time in change.times if time.day == day and time.covers), day), today)
    return day + timedelta(1) if re.search(r"\bafter \0", change.other_words) else day
