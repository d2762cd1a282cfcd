"""Makes the tasks of a plan from the units of a schedule."""

import re
from datetime import date, timedelta

from handrail import InputError
from handrail.apps.study.goal import Item
from handrail.apps.study.readings import read_hours
from handrail.apps.study.syllabus.dates import DATE, Calendar
from handrail.apps.study.syllabus.entries import (
    Assessment,
    assessments_in,
    topic_and_assessments,
    without_days_off,
)
from handrail.apps.study.syllabus.lines import Line
from handrail.apps.study.syllabus.units import Unit, is_a_timetable
from handrail.apps.study.tasklist import MAX_TASK_HOURS, MAX_TITLE
from handrail.apps.study.words import title_key
from handrail.text.display import clipped

_UNIT_HOURS = 2.0
_ESTIMATE = re.compile(
    r"[(\[,:|\u2013\u2014-]\s*(\d+(?:[.,]\d+)? ?(?:h|hrs?|hours?|min|mins|minutes))\s*[)\]]?$", re.I
)
# An assessment whose own date is further than this from its unit's was left over from another year's syllabus.
_FURTHEST_FROM_ITS_UNIT = timedelta(days=150)

Period = tuple[date, date]


def items_of(units: list[Unit], calendar: Calendar) -> list[Item]:
    """Each topic and assessment, in the file's order."""
    return _timetable_items(units, calendar) if is_a_timetable(units) else _listed_items(units)


def _listed_items(units: list[Unit]) -> list[Item]:
    items: dict[str, Item] = {}
    for unit in units:
        if topic := without_days_off(unit.text):
            item = _topic_item(topic, unit, None)
            items.setdefault(title_key(item.title), item)
    return list(items.values())


def _timetable_items(units: list[Unit], calendar: Calendar) -> list[Item]:
    """A topic that goes on in the next unit is one longer task, and one that comes back later is another."""
    items: dict[str, Item] = {}
    previous: Item | None = None
    for unit in units:
        topic, assessments = topic_and_assessments(unit)
        period = calendar.read(unit.when)
        if topic:
            item = _topic_item(topic, unit, period)
            if previous and _goes_on(item.title, previous.title):
                _lengthen(previous, item)
            else:
                if title_key(item.title) in items:
                    item.title = (
                        f"{clipped(item.title, MAX_TITLE - 40)} ({clipped(unit.label or unit.when, 35)})"
                    )
                previous = items.setdefault(title_key(item.title), item)
        for assessment in assessments:
            # "Midterm exam" is the "Midterm", and of several mentions the last says when it is due.
            key = re.sub(r"(?<=\w) exam\w*", "", title_key(assessment.title))
            items[key] = _assessment_item(assessment, _likelier(calendar.read(assessment.when), period))
            if unit.hours and not topic and len(assessments) == 1:  # so the row's hours can only be its own
                items[key].hours = _checked(unit.hours, assessment.title)
    return list(items.values())


def _lengthen(item: Item, more: Item) -> None:
    item.hours = min(item.hours + more.hours, MAX_TASK_HOURS)
    if item.due and not item.first:
        item.first = item.due - timedelta(6)
    item.due = more.due
    item.labels += more.labels


def _likelier(own: Period | None, of_its_unit: Period | None) -> Period | None:
    if own and of_its_unit and abs(own[0] - of_its_unit[0]) > _FURTHEST_FROM_ITS_UNIT:
        return of_its_unit
    return own or of_its_unit


def _goes_on(title: str, previous: str) -> bool:
    title = re.sub(r"(?i)\W+(?:continued|cont'?d?)\W*$", "", title)
    return title_key(title) == title_key(re.sub(r" \((?:\w+ \d+)\)$", "", previous))


def _topic_item(topic: str, unit: Unit, period: Period | None) -> Item:
    hours = unit.hours
    if (estimate := _ESTIMATE.search(topic)) and estimate.start():
        topic, hours = topic[: estimate.start()].strip(), read_hours(estimate[1])
    if hours is None:
        hours = _UNIT_HOURS * max(len(unit.numbers), 1)
    item = Item(
        title=_shortened(topic),
        hours=_checked(hours, topic),
        labels=unit.labels,
        is_set_by_course=bool(period),
    )
    if period:
        first, item.due = period
        item.first = first if first < item.due else None
    return item


def _checked(hours: float, title: str) -> float:
    if not 0 < hours <= MAX_TASK_HOURS:
        raise InputError(f"{title!r} has {hours:g} hours, and a task takes up to {MAX_TASK_HOURS}.")
    return hours


def _shortened(topic: str) -> str:
    """A long one ends at a sentence or a clause, so that it is still found in the file word for word."""
    topic = topic.removesuffix(".") or topic
    if len(topic) <= 120:
        return topic
    if sentence := re.match(r".{12,120}?(?<=[a-z)]{3})(?=\. [A-Z])", topic):
        return sentence[0]
    return topic if len(topic) <= MAX_TITLE else re.sub(r"[,;]? [^,;]{0,60}$", "", topic[:MAX_TITLE])


def _assessment_item(assessment: Assessment, period: Period | None) -> Item:
    item = Item(title=assessment.title, hours=assessment.hours, is_exam=assessment.is_exam)
    if period:
        first, last = period
        # An exam that is only given a week may be on its first day.
        item.due = first if assessment.is_exam else last
        item.is_set_by_course = True
    return item


def assessments_elsewhere(
    lines: list[Line], units: list[Unit], calendar: Calendar, today: date
) -> list[Item]:
    """Those still to come that a short line outside the schedule gives a date, as in "Final exam: 3 May"."""
    known = [title_key(one.title) for unit in units for one in topic_and_assessments(unit)[1]]
    known += [title_key(unit.text) for unit in units if unit.text]
    items = []
    for line in lines:
        dates = DATE.findall(line.text)
        if not dates or len(line.text) >= 150:
            continue
        only_date = dates[0] if len(dates) == 1 else ""
        for assessment in assessments_in(line.text):
            period, key = calendar.read(assessment.when or only_date), title_key(assessment.title)
            is_known = any(key.startswith(one) or one.startswith(key) for one in known)
            if period and period[0] >= today and not is_known:
                known.append(key)
                items.append(_assessment_item(assessment, period))
    return items
