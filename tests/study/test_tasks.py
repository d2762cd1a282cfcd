"""`handrail tasks` and the files that it reads and writes."""

import csv
import json
import sqlite3
import time
from contextlib import closing
from datetime import date

import icalendar
import pytest
from study.samples import after

from handrail import InputError
from handrail.apps.study.tasklist import TaskList
from handrail.apps.study.timelog import read_time_log

TODAY = date(2027, 6, 30)


def test_tasks_are_added_changed_logged_ticked_and_removed(tasks):
    for words in (
        ["add", "Algebra", "--hours", "2", "--due", "in 3 days"],
        ["add", "Essay", "--hours", "1", "--due", "tomorrow"],
        ["edit", "1", "--hours", "90m", "--title", "Matrices"],
        ["log", "1", "1:30", "--on", "yesterday"],
        ["log", "chess", "2"],
        ["edit", "L1", "--hours", "45 min"],
        ["done", "#1"],
        ["remove", "2", "L2"],
    ):
        assert tasks(*words)[0] == 0
    (task,) = json.loads(tasks("--json")[1])
    wanted = {"title": "Matrices", "hours": 1.5, "due": str(after(3)), "done": str(after(0)), "spent": 0.75}
    assert wanted.items() <= task.items()
    assert [entry["day"] for entry in json.loads(tasks("log", "--json")[1])] == [str(after(-1))]


@pytest.mark.parametrize(
    "words",
    [
        "done 1 99", "done abc", f"done {10**30}", "remove 1 L7", "edit 1", "edit 1 --title New --hours 0",
        "edit 1 --hours 0.00001", "log 99 1", "log 1 90", "log 1 nan", "log 1", "log 1 1 --on 2999-01-01",
        "import nowhere.csv",
    ],
)  # fmt: skip
def test_bad_input_is_one_line_and_changes_nothing(tasks, task_list, words):
    task_list.add("Algebra", 2, after(1))
    before = task_list.tasks()
    status, output, errors = tasks(*words.split())
    assert (status, output, len(errors.splitlines())) == (2, "", 1)
    assert (task_list.tasks(), task_list.entries()) == (before, [])


@pytest.mark.parametrize("fault", ["read-only", "damaged", "newer version"])
def test_a_list_that_cannot_be_used_is_left_alone(tasks, handrail, home, fault):
    TaskList().add("Algebra", 2, after(1))
    path = home / "tasks.db"
    if fault == "read-only":
        path.chmod(0o400)
    elif fault == "damaged":
        path.write_bytes(b"not a database " * 100)
    else:
        with closing(sqlite3.connect(path)) as connection:
            connection.execute("PRAGMA user_version = 99")
    before = path.read_bytes()
    study = handrail("study", "math by Friday", typed="y\n")
    for status, output, errors in (tasks("done", 1), (study.returncode, study.stdout, study.stderr)):
        assert (status, output, len(errors.splitlines())) == (2, "", 1)
        assert fault in errors
    assert path.read_bytes() == before


def test_importing_twice_adds_nothing_and_a_bad_row_adds_none(tasks, task_list, tmp_path):
    log, row = tmp_path / "log.csv", f"{after(-1)},Algebra,1.5\n"
    for text, count in [
        (f"date,task,hours\n{row}{row}", 2),
        (f"Minutes;Day;Task\n90;{after(-1):%d.%m.%Y};algebra\n", 2),
        (f"date,task,hours\n{after(0)},Essay,1\n{after(0)},Essay,lots\n", 2),
        (f"date,task,hours\n{row}{row}{row}", 3),
    ]:
        log.write_text(text)
        tasks("import", log)
        assert len(task_list.entries()) == count


@pytest.mark.parametrize("heading", ["task", "Subject", "description"])
def test_a_number_links_its_task_or_is_imported_as_text(tasks, task_list, tmp_path, heading):
    task_list.add("Algebra", 2, after(1))
    (tmp_path / "log.csv").write_text(f"date,{heading},hours\n{after(0)},#1,1\n{after(0)},#99,1\n")
    assert "no such task" in tasks("import", tmp_path / "log.csv")[1]
    assert [(entry.task, entry.activity) for entry in task_list.entries()] == [(1, "#1"), (None, "#99")]


@pytest.mark.parametrize(("due", "days"), [("Yesterday", -1), (f"last {after(-3):%A}", -3)])
def test_a_due_date_may_plainly_be_past(tasks, task_list, due, days):
    tasks("add", "Essay", "--hours", 1, "--due", due)
    assert [task.due for task in task_list.tasks()] == [after(days)]


def read(tmp_path, text, **options):
    (tmp_path / "log.csv").write_text(text)
    entries = read_time_log(tmp_path / "log.csv", TODAY, **options).entries
    return [(str(entry.day), entry.hours) for entry, _ in entries]


@pytest.mark.parametrize(
    "text",
    [
        "My log\n\nDate;Subject;Hours\n15.03.2027;Math;1,5\n;Total;1,5\n",
        "Project,Description,Start date,Start time,End time,Duration\nA,B,03/15/2027,09:00,11:00,01:30:00\n",
        "Start Date,Duration (h),Duration (decimal)\n15/03/27,01:30:00,1.50\n",
        "start,end\n2027-03-15T23:00:00+01:00,2027-03-16T00:30:00+01:00\n",
        "day,from,to\n15 March,11:30 AM,1:00 PM\n",
        "date,start,end\n2027-03-15,23:00,00:30\n",
        "date,hours,minutes\n46461,1,30\n",
        "date,duration\n,(min)\n2027/3/15,90\n2027/3/16,0\n",
        'date,time spent\n"Mon, Mar 15, 2027",1h 30m\n',
    ],
)
def test_a_log_is_read_as_it_was_saved(tmp_path, text):
    assert read(tmp_path, text) == [("2027-03-15", 1.5)]


@pytest.mark.parametrize(
    ("rows", "why"),
    [
        ("03/04/2027,1", "line 2.*--dates"),
        ("13/04/2027,1\n04/14/2027,1", "line 3.*another order"),
        ("2027-03-15,20", "line 2.*--unit"),
        ("2027-03-15,-1", "not a length"),
        ("2027-03-15,30h", "at most 24"),
        ("2027-03-15,", "missing"),
        ("March 2027,1", "not a date"),
        ("2028-01-01,1", "future"),
    ],
)
def test_a_doubtful_log_is_refused_with_its_line(tmp_path, rows, why):
    with pytest.raises(InputError, match=why):
        read(tmp_path, f"date,duration\n{rows}\n")


def test_an_option_or_another_row_settles_the_doubt(tmp_path):
    assert read(tmp_path, "date,duration\n03/04/2027,15\n", order="mdy", unit="minutes") == [
        ("2027-03-04", 0.25)
    ]
    assert read(tmp_path, "date,hours\n03/04/2027,1\n13/04/2027,1\n")[0] == ("2027-04-03", 1)


def test_exports_keep_text_as_text(tasks, task_list, tmp_path):
    task_list.add("=1+1", 2, after(1), "@home")
    task_list.add("Été, a; b\nEND:VEVENT", 1, after(2))
    for name in ("plan.csv", "plan.ics"):
        assert tasks("export", tmp_path / name)[0] == 0
    first, _ = csv.DictReader((tmp_path / "plan.csv").read_text("utf-8-sig").splitlines())
    assert (first["title"], first["topic"], first["due"]) == ("'=1+1", "'@home", str(after(1)))
    events = icalendar.Calendar.from_ical((tmp_path / "plan.ics").read_bytes()).walk("VEVENT")
    assert [event.decoded("dtstart") for event in events] == [after(1), after(2)]
    assert events[1]["summary"].startswith("Été, a; b")
    todos = icalendar.Calendar.from_ical(tasks("export", "--todos")[1]).walk("VTODO")
    assert [todo["uid"] for todo in todos] == [event["uid"] for event in events]
    assert "already exists" in tasks("export", tmp_path / "plan.csv")[2]


def test_the_calendar_has_each_session_and_an_edit_cuts_them_again(tasks, task_list):
    def sessions():
        events = icalendar.Calendar.from_ical(tasks("export", "--format", "ics")[1]).walk("VEVENT")
        assert len({event["uid"] for event in events}) == len(events)
        return [(event.decoded("dtstart"), event["summary"]) for event in events]

    task_list.add("Essay", 6, after(4))
    assert sessions() == [(after(days), "Essay (study 2 h)") for days in (0, 2, 4)]
    tasks("edit", 1, "--hours", 3, "--due", "tomorrow")
    assert sessions() == [(after(days), "Essay (study 1.5 h)") for days in (0, 1)]


@pytest.fixture
def new_york(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EST5")
        time.tzset()
        yield
    time.tzset()


@pytest.mark.parametrize(
    ("text", "left_out"),
    [
        (
            "Start Time,End Time,Tag,Note\n2027-03-15T22:00:00.000-0500,2027-03-15T23:30:00.000-0500,Algebra,\n",
            "",
        ),
        (
            "Start Time,End Time,Tag\nMon Mar 15 22:00:00 GMT-05:00 2027,Mon Mar 15 23:30:00 GMT-05:00 2027,Algebra\n",
            "",
        ),
        (
            '[{"id":2,"start":"20270316T030000Z","end":"20270316T043000Z","tags":["Algebra"]},'
            '{"id":1,"start":"20270317T160000Z","tags":["essay"]}]',
            "record 2: its timer is still running",
        ),
        (
            "Project,Start date,Start time,Duration,Tags\n"
            "Algebra,2027-03-15,22:00:00,01:30:00,exam\nEssay,2027-03-16,14:00:00,26:00:00,\n",
            "line 3: its timer ran for 26 hours",
        ),
    ],
)
def test_a_trackers_log_has_its_topics_and_local_days_without_its_stray_timers(
    tmp_path, new_york, text, left_out
):
    (tmp_path / "log").write_text(text)
    log = read_time_log(tmp_path / "log", TODAY)
    assert [(str(one.day), one.hours, one.activity) for one, _ in log.entries] == [
        ("2027-03-15", 1.5, "Algebra")
    ]
    assert [left_out in remark for remark in log.remarks] == [True] * bool(left_out)
