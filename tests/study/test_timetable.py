"""Whatever the tasks and the student's days, the sessions keep to them."""

from collections import Counter
from datetime import date, timedelta

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from handrail.apps.study.availability import Availability
from handrail.apps.study.brief import Brief
from handrail.apps.study.destinations.local import LocalList
from handrail.apps.study.goal import Goal, Item
from handrail.apps.study.layout import NoStudyDay, lay_out_brief
from handrail.apps.study.proposing import make_offer
from handrail.apps.study.records import Listed
from handrail.apps.study.tasklist import Task, TaskList

TODAY = date(2027, 2, 10)


def days(first, last):
    return st.integers(first, last).map(lambda offset: TODAY + timedelta(offset))


HOURS = st.integers(1, 32).map(lambda quarters: quarters / 4) | st.sampled_from([0.1, 1.33, 20])
ITEMS = st.builds(
    Item,
    title=st.just("Task"),
    hours=HOURS,
    due=st.none() | days(-5, 45),
    is_exam=st.booleans(),
    sitting=st.sampled_from([None, None, 0.5, 4]),
)
GOALS = st.builds(
    Goal,
    name=st.just("Goal"),
    kind=st.sampled_from(["exam", "learning"]),
    deadline=st.none() | days(1, 40),
    items=st.lists(ITEMS, min_size=1, max_size=6),
)
AVAILABILITY = st.builds(
    Availability,
    hours_a_day=st.sampled_from([None, 0.5, 10 / 7, 2, 6]),
    start=st.none() | days(0, 6),
    days_off=st.lists(st.integers(0, 6), max_size=5, unique=True),
    away=st.lists(days(0, 30), max_size=8),
)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(GOALS, min_size=1, max_size=3), AVAILABILITY, st.dictionaries(days(0, 20), HOURS, max_size=4))
def test_sessions_add_up_and_keep_to_the_days_and_the_limit(goals, availability, others):
    listed = [
        Listed(Task(number, "Other", hours, day, "", TODAY), hours, True, {day: hours})
        for number, (day, hours) in enumerate(others.items(), 1)
    ]
    brief = Brief(goals=goals, availability=availability)
    try:
        layout = lay_out_brief(brief, listed, TODAY)
    except NoStudyDay:
        assume(False)
    assert len(layout.placed) == sum(len(goal.items) for goal in goals)
    used = Counter()
    for one in layout.placed:
        assert sum(one.sessions.values()) == pytest.approx(one.item.hours, abs=1e-4)
        last = one.goal.deadline - timedelta(one.goal.kind == "exam") if one.goal.deadline else date.max
        for day, hours in one.sessions.items():
            assert (availability.start or TODAY) <= day <= min(last, one.due)
            assert hours > 0 and day.weekday() not in availability.days_off and day not in availability.away
            used[day] += hours
    is_over = any(hours + others.get(day, 0) > availability.limit + 1e-4 for day, hours in used.items())
    assert is_over == ("does not fit" in make_offer(brief, layout, listed, LocalList(TaskList()), TODAY).text)
    for goal in goals:
        undated = [one.due for one in layout.placed if one.goal is goal and not one.item.due]
        assert undated == sorted(undated)
