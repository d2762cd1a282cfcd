from datetime import date, timedelta

import pytest

from handrail.apps.study.availability import read_away, read_days_off
from handrail.apps.study.when.dates import Unclear
from handrail.apps.study.when.deadlines import (
    find_deadline,
    find_hours_a_day,
    read_deadline,
    read_hours_a_day,
)
from handrail.apps.study.when.times import find_times

TODAY = date(2027, 2, 10)  # a Wednesday


@pytest.mark.parametrize(
    ("text", "day"),
    [
        ("my math exam next week.", "02-17"),
        ("by Friday", "02-12"),
        ("due Wed", "02-17"),
        ("Tuesday next week", "02-16"),
        ("Friday of next week", "02-19"),
        ("a week on Friday", "02-19"),
        ("on 3 March", "03-03"),
        ("March 3rd, 2027", "03-03"),
        ("Wednesday the 3rd of March", "03-03"),
        ("on the 5th", "03-05"),
        ("by 25/02", "02-25"),
        ("exam 2/25/2027", "02-25"),
        ("before 2027-04-01.", "04-01"),
        ("in 10 days", "02-20"),
        ("In ten days' time", "02-20"),
        ("in a fortnight", "02-24"),
        ("a six-week plan", "03-24"),
        ("two months from now", "04-10"),
        ("I've got 3 weeks, 2 hours a day", "03-03"),
        ("the day after tomorrow", "02-12"),
        ("two days before March 10", "03-08"),
        ("the Friday after next", "02-19"),
        ("the third of March", "03-03"),
        ("March twenty-first", "03-21"),
        ("the Monday before 10 March", "03-08"),
        ("a week after the 20th", "02-27"),
        ("tonight", "02-10"),
        ("this weekend", "02-14"),
        ("end of the month", "02-28"),
        ("by the end of April", "04-30"),
        ("I failed last week and the retake is in 5 days", "02-15"),
        ("starting Monday, for an exam in 3 weeks", "03-03"),
        ("I have two weeks until my exam on 26 Feb", "02-26"),
        ("I may need help today with a test tomorrow", "02-11"),
    ],
)
def test_a_deadline_is_read_as_people_type_it(text, day):
    assert find_deadline(text, TODAY) == date.fromisoformat(f"2027-{day}")


@pytest.mark.parametrize(
    "text",
    [
        "study for the SAT",
        "the 19th century novel",
        "chapters 3-5 and section 2.1",
        "fractions like 1/2",
        "an hour every Monday",
        "I have 3 days a week",
        "the Hundred Years War",
        "the history of 14 July 1789",
        "I've been learning French for 2 years",
        "I started piano last month and want to improve",
        "Python 3.11.10 internals",
    ],
)
def test_other_numbers_and_dates_are_no_deadline(text):
    assert find_deadline(text, TODAY) is None


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("my exam is yesterday", "has passed"),
        ("on 2 February", "has passed"),
        ("by 2026-03-01", "has passed"),
        ("on 03/04/2027", "could be Thu 4 Mar or Sat 3 Apr"),
        ("on 30 February", "not a day"),
        ("Monday or Tuesday", "several dates"),
        ("in 900 weeks", "two years"),
        ("in 999999 years", "not a day"),
    ],
)
def test_a_past_or_ambiguous_date_is_not_guessed(text, why):
    with pytest.raises(Unclear, match=why):
        find_deadline(text, TODAY)


@pytest.mark.parametrize(
    ("text", "hours"),
    [
        ("2 hours a day", 2),
        ("1.5h/day", 1.5),
        ("half an hour each evening", 0.5),
        ("an hour and a half per day", 1.5),
        ("90 minutes daily", 1.5),
        ("2-3 hours of study a day", 2),
        ("14 hours a week", 2),
        ("a 3 hour exam", None),
    ],
)
def test_hours_a_day(text, hours):
    assert find_hours_a_day(text) == hours


def test_an_answer_or_a_flag_needs_no_sentence():
    assert [read_deadline(text, TODAY).day for text in ("sat", "10 days", "15th", "25/2")] == [13, 20, 15, 25]
    assert [read_hours_a_day(text) for text in ("2", "45 min", "1,5")] == [2, 0.75, 1.5]
    for text in ("0", "-1", "25", "nan", "lots"):
        with pytest.raises(Unclear):
            read_hours_a_day(text)


@pytest.mark.parametrize(
    "text",
    [
        "2027-02-27..2027-03-02",
        "27 Feb..2 March",
        "27 to 2 March",
        "Feb 27 - Mar 2",
        "between 27 February and the 2nd",
        "Saturday 27 February to Tuesday 2 March",
        "Saturday to Tuesday 2 March",
        "Saturday to Tuesday the week after next",
    ],
)
def test_time_away_takes_in_both_its_ends(text):
    assert read_away(text, TODAY) == [date(2027, 2, 27) + timedelta(days) for days in range(4)]


@pytest.mark.parametrize(
    "text", ["between Monday and Wednesday", "Mon-Wed next week", "next week from Monday to Wednesday"]
)
def test_a_run_of_weekdays_takes_in_only_its_own_days(text):
    assert read_away(text, TODAY) == [date(2027, 2, day) for day in (15, 16, 17)]


def test_a_day_without_a_month_is_near_the_date_before_it():
    times = find_times(
        "Latin on 12 April, Greek on the 15th, art on 3 June, law on the 5th of next month", TODAY
    )
    assert [str(time.day) for time in times] == ["2027-04-12", "2027-04-15", "2027-06-03", "2027-03-05"]


def test_days_off_are_named_singly_or_together():
    assert [read_days_off(text) for text in ("sat,sun", "Weekends", "fri-mon")] == [
        {5, 6},
        {5, 6},
        {4, 5, 6, 0},
    ]
    with pytest.raises(Unclear, match="'someday' is not a day"):
        read_days_off("sat,someday")
