"""Logs with one fault planted in an otherwise diligent fortnight."""

from dataclasses import replace
from datetime import date, timedelta

import pytest

from handrail.apps.study.audit import audit
from handrail.apps.study.tasklist import Entry, Task

FIRST = date(2027, 3, 1)


def day(number):
    return FIRST + timedelta(number - 1)


def task(task_id, title, due, done):
    return Task(task_id, title, 6, day(due), "Math exam", FIRST, done and day(done))


TASKS = [
    task(1, "Review algebra", 6, 6),
    task(2, "Practise geometry", 12, 12),
    task(3, "Learn limits", 18, None),
]
DILIGENT = {number: (1, (number - 1) // 6 + 1) for number in range(1, 16)}


def findings(log, tasks=TASKS, today=15):
    """`log` has the hours and the task or topic for each day, and that day is the entry's id."""
    entries = [
        Entry(day(number % 100), hours, *((what, None) if isinstance(what, str) else ("", what)), id=number)
        for number, (hours, what) in sorted(log.items())
    ]
    found = audit(tasks, entries, day(today)).findings
    return {f.kind: [(figure.value, figure.tasks, figure.entries) for figure in f.figures] for f in found}


def without(*days):
    return {number: entry for number, entry in DILIGENT.items() if number not in days}


@pytest.mark.parametrize(
    "log",
    [
        DILIGENT,
        without(6, 7, 13, 14),
        dict.fromkeys(DILIGENT, (1, "maths")),
        {number: (1, f"School: {TASKS[what - 1].title.upper()}") for number, (_, what) in DILIGENT.items()},
        DILIGENT | {103: (1, "chess")},
        {},
    ],
    ids=["daily", "weekends off", "by topic", "by title", "a little chess", "ticks but no log"],
)
def test_a_diligent_log_raises_nothing(log):
    assert findings(log) == {}


def test_overdue():
    tasks = [TASKS[0], replace(TASKS[1], done=None), TASKS[2]]
    assert findings(DILIGENT, tasks) == {"overdue": [(3, [2], [7, 8, 9, 10, 11, 12])]}


def test_a_late_start():
    log = without(7, 8, 9, 10, 11, 12) | {8: (0.5, 1), 10: (2, 2), 11: (2, 2), 12: (1.5, 2)}
    assert findings(log) == {"late_start": [(3, [2], [10, 11, 12])]}


def test_idle_days():
    log = without(8, 9, 10) | {7: (3, 2)}
    assert findings(log) == {"idle_days": [(3, [2], [7, 11])]}


def test_cramming():
    log = without(8, 10, 11) | {7: (0.25, 2), 9: (0.25, 2), 12: (5.5, 2)}
    assert findings(log) == {"cramming": [(5.5, [2], [12])]}


def test_a_whole_plan_left_to_the_last_night():
    tasks = [replace(task, done=day(18)) for task in TASKS]
    found = findings({17: (7, "Math"), 18: (8, "Math")}, tasks, today=19)
    assert found["cramming"] == [(15, [1, 2, 3], [17, 18])]
    assert found["idle_days"] == [(16, [1, 2, 3], [17])]
    assert [rows for _, rows, _ in found["late_start"]] == [[1], [2], [3]]


def test_time_on_unplanned_topics():
    log = DILIGENT | {103: (2, "Chess"), 109: (2, "chess"), 110: (1, "Read about volcanoes")}
    assert findings(log) == {"unplanned": [(4, [], [103, 109]), (1, [], [110])]}


def test_estimates_against_time_spent():
    log = DILIGENT | dict.fromkeys(range(1, 7), (2, 1)) | dict.fromkeys(range(7, 13), (0.25, 2))
    assert findings(log) == {"estimates": [(2, [1], [1, 2, 3, 4, 5, 6]), (0.25, [2], [7, 8, 9, 10, 11, 12])]}


def test_a_plan_that_was_never_touched():
    found = findings({}, [replace(task, done=None) for task in TASKS], today=11)
    assert found == {"overdue": [(5, [1], [])], "late_start": [(4, [2], [])], "idle_days": [(10, [1, 2], [])]}


def test_with_no_data_it_says_so():
    assert "nothing to audit" in audit([], [], FIRST).summary
    assert "No time is logged" in audit(TASKS, [], FIRST).remarks[0]
    assert "no tasks" in audit([], [Entry(FIRST, 1, "chess")], FIRST).remarks[0]
