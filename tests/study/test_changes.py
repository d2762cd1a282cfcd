"""A student's words make just the change that they ask for, or a question."""

from datetime import date

import pytest
from study.samples import PLAN, REQUEST

from handrail.apps.study.brief import Brief
from handrail.apps.study.goal import Goal, Item
from handrail.apps.study.layout import lay_out_brief
from handrail.apps.study.wishes.revising import revise
from handrail.testing import ScriptedModel

pytestmark = pytest.mark.usefixtures("embedder")
TODAY = date(2026, 12, 25)  # a Friday
HOURS = {"Vector spaces": 4, "Determinants": 3, "Eigenvalues": 8, "Orthogonality": 4, "Past papers": 6}
MONDAY_TO_WEDNESDAY = ["2026-12-28", "2026-12-29", "2026-12-30"]


def changed(words, *replies):
    items = [
        Item(title=title, hours=hours, labels=[f"week {n}"])
        for n, (title, hours) in enumerate(HOURS.items(), 1)
    ]
    goal = Goal(name="Linear algebra", deadline=date(2027, 1, 20), items=items, is_given=True)
    model = ScriptedModel(replies or [PLAN])
    model.small = not replies
    return revise(Brief(goals=[goal]), words, [], TODAY, model)


def facts(brief):
    (goal,) = brief.goals
    tasks = {item.title: item.hours for item in goal.items}
    dates = {f"{item.title} on": str(item.due) for item in goal.items if item.due}
    return tasks | dates | brief.availability.model_dump(mode="json") | {"deadline": str(goal.deadline)}


@pytest.mark.parametrize(
    ("words", "difference"),
    [
        ("I can't study on weekends", {"days_off": [5, 6]}),
        ("I'm only free on Mondays, Wednesdays and Saturdays", {"days_off": [1, 3, 4, 6]}),
        ("I'm away from 2 to 4 January", {"away": ["2027-01-02", "2027-01-03", "2027-01-04"]}),
        ("I'm away from Monday to Wednesday", {"away": MONDAY_TO_WEDNESDAY}),
        ("I can't study from Monday to Wednesday", {"away": MONDAY_TO_WEDNESDAY}),
        ("I'm in Paris Mon-Wed next week", {"away": MONDAY_TO_WEDNESDAY}),
        ("I'm away for the weekend", {"away": ["2026-12-26", "2026-12-27"]}),
        ("I work from Monday to Wednesday", {"days_off": [0, 1, 2]}),
        ("I'm away Monday to Wednesday every week", {"days_off": [0, 1, 2]}),
        ("I can only study from Monday to Wednesday", {"days_off": [3, 4, 5, 6]}),
        ("start next week", {"start": "2026-12-28"}),
        ("could we go down from 3 to 2 hours a day", {"hours_a_day": 2}),
        ("Oops, the exam is on the 18th not the 20th", {"deadline": "2027-01-18"}),
        ("I got a two week extension", {"deadline": "2027-02-03"}),
        ("move determinants to Monday", {"Determinants on": "2026-12-28"}),
        ("move task 2 to 6 January", {"Determinants on": "2027-01-06"}),
        ("split eigenvalues in two",
         {"Eigenvalues": None, "Eigenvalues (part 1 of 2)": 4, "Eigenvalues (part 2 of 2)": 4}),
        ("I need to cover SVD too, about 3 hours", {"SVD": 3}),
        ("remove determinents", {"Determinants": None}),
        ("skip weeks 1 and 4", {"Vector spaces": None, "Orthogonality": None}),
        ("drop eigenvalues, it's too much work", {"Eigenvalues": None}),
        ("determinants will only take 45 minutes", {"Determinants": 0.75}),
        ("a half-hour is enough for determinants", {"Determinants": 0.5}),
        ("add an hour to the first task", {"Vector spaces": 5}),
        ("no Sundays, and cut eigenvalues by 2 hours", {"days_off": [6], "Eigenvalues": 6}),
    ],
)  # fmt: skip
def test_a_change_is_just_what_was_asked_and_is_said_back(words, difference):
    before, brief = facts(changed("hello")), changed(words)
    after = facts(brief)
    assert {
        name: after.get(name) for name in before | after if before.get(name) != after.get(name)
    } == difference
    assert brief.news and not brief.gaps


def test_splitting_into_sessions_keeps_the_hours():
    brief = changed("split eigenvalues into smaller sessions")
    assert facts(brief) == facts(changed("hello"))
    assert list(lay_out_brief(brief, [], TODAY).placed[2].sessions.values()) == [1] * 8


@pytest.mark.parametrize(
    ("words", "hours"), [("cut it to 75%", 6), ("cut it by 75%", 2), ("increase the workload to 150%", 12)]
)
def test_a_percentage_is_the_new_size_or_the_difference(words, hours):
    assert facts(changed(words))["Eigenvalues"] == hours


@pytest.mark.parametrize(
    "words",
    [
        "put orthogonality before determinants",
        "before determinants, do orthogonality",
        "after vector spaces do orthogonality",
    ],
)
def test_tasks_change_places(words):
    titles = [item.title for item in changed(words).goals[0].items]
    assert titles[:3] == ["Vector spaces", "Orthogonality", "Determinants"]


@pytest.mark.parametrize(
    ("words", "asked"),
    [
        ("drop thermodynamics", "which task"),
        ("drop task 9", ""),
        ("put determinants before determinants", "twice"),
        ("focus on proofs", "from your syllabus"),
        ("4 hours on Saturdays", "not sure"),
        ("move eigenvalues to 3 March", "after the deadline"),
        ("no Sundays, and move eigenvalues to Sunday", "not one of your study days"),
        ("I'm away until 25 January", "no day to study"),
        ("drop determinants and make eigenvalues 500 hours", "at most 100 hours"),
        ("the exam is on 03/04/2027", "could be"),
    ],
)
def test_what_is_unsure_or_impossible_is_asked_about_and_changes_nothing(words, asked):
    brief = changed(words)
    assert asked in brief.gaps[0].question
    assert facts(brief) == facts(changed("hello"))


def test_a_guess_is_offered_and_made_only_on_a_yes(team):
    desk, model = team()
    model.small = True
    run = desk.reject(desk.execute(REQUEST).waiting_for[0].id, "bin geometry")
    assert "Is this it? Dropped: Geometry." in run.waiting_for[0].question
    assert len(desk.answer(run.waiting_for[0].id, "Yes").output["tasks"]) == 3


def test_a_larger_model_settles_the_kind_but_gives_no_values():
    assert "Determinants" not in facts(changed("bin determinants", {"kind": "drop"}))
    for kind in ("unsure", "deadline"):
        assert changed("bin determinants", {"kind": kind}).gaps
