"""Files as released versions wrote them. Every later version must open them whole: add more, and change none."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date
from pathlib import Path

import pytest
from formats.app import build

from handrail import Budget
from handrail.apps.study import agenda, written_plans
from handrail.apps.study.tasklist import TaskList
from handrail.apps.study.timelog import read_time_log
from handrail.journal import open_journal
from handrail.journal.base import RunFilter

HERE = Path(__file__).parent


def approve(desk, run_id):
    proposal = desk.proposal(run_id)
    return desk.approve(proposal.id, digest=proposal.digest)


def undo(desk, run_id):
    desk.undo(run_id)
    return approve(desk, run_id)


# For each run: its status, how it is finished, what that writes, and what the model is asked.
RUNS = {
    "finished": ("completed", undo, [-3, -2, -1], []),
    "waiting": ("waiting", approve, [1, 2, 3], []),
    "edited": ("waiting", approve, [1, 20, 3], []),
    "branches": ("waiting", approve, [1], []),
    "refused": ("waiting", lambda desk, run: desk.resume(run), [2, 3], []),
    "crashed": ("in_progress", lambda desk, run: desk.resolve(f"{run}.p1.w2", True), [3], []),
    "mid-turn": ("in_progress", lambda desk, run: desk.resume(run), [], ["second"]),
    "starved": ("failed", lambda desk, run: desk.resume(run, budget=Budget()), [], ["second"]),
    "question": ("waiting", lambda desk, run: desk.answer(run, "large"), [], []),
}


@pytest.mark.parametrize("version", [1, 2, 3])
@pytest.mark.parametrize("run_id", RUNS)
def test_each_run_of_a_stored_journal_can_be_finished(run_id, version, tmp_path):
    status, finish, writes, prompts = RUNS[run_id]
    landed, asked = [], []
    desk = build(shutil.copy(HERE / f"journal-{version}.sqlite", tmp_path), landed, asked)
    run = desk.result(run_id)
    assert (run.status, run.context.task_description, run.usage.model_calls) == (status, run_id, 1)
    assert finish(desk, run_id).status == "completed"
    assert (landed, asked) == (writes, prompts)


def test_a_migration_keeps_every_event_and_pruning_still_takes_them(tmp_path):
    store = shutil.copy(HERE / "journal-1.sqlite", tmp_path)

    def stored():
        with closing(sqlite3.connect(store)) as database:
            return database.execute("SELECT run_id, position, body FROM events ORDER BY 1, 2").fetchall()

    before = stored()
    desk = build(store, [], [])
    assert len(desk.runs()) == len(RUNS)
    assert stored() == before
    pruned = desk.prune(0)
    assert "finished" in pruned
    assert stored() == [row for row in before if row[0] not in pruned]


def test_a_format_1_task_list_opens_whole(home):
    home.mkdir()
    shutil.copy(HERE / "tasks-1.sqlite", home / "tasks.db")

    def listed(*words, fields):
        output = subprocess.check_output([sys.executable, "-m", "handrail", "tasks", *words, "--json"])
        return [[row[field] for field in fields] for row in json.loads(output)]

    assert listed(fields=("title", "hours", "due", "topic", "done")) == [
        ["Größen umrechnen", 1.5, "2026-12-30", "Physics", "2026-12-25"],
        ["Read chapter 2", 2, "2027-01-04", "", None],
    ]
    assert listed("log", fields=("hours", "task")) == [[0.75, 1], [1, None]]


@pytest.fixture
def second_list(tmp_path):
    """A plan was approved, and then a change that dropped task 3 and moved task 2. Tasks 5 and 6 have no plan."""
    return TaskList(Path(shutil.copy(HERE / "tasks-2.sqlite", tmp_path)))


def sessions_of(task_list):
    return [(one.task, str(one.date), one.hours) for one in agenda.settle(task_list, date(2026, 12, 25))]


def test_a_format_2_task_list_opens_whole(second_list):
    tasks = second_list.tasks()
    assert [(task.id, task.title, task.hours, str(task.due), task.topic, task.done) for task in tasks] == [
        (1, "Größen umrechnen", 2, "2026-12-25", "Physics", date(2026, 12, 25)),
        (2, "Optics", 4, "2027-01-08", "Physics", None),
        (5, "Read chapter 2", 1.5, "2027-01-08", "", None),
        (6, "Lab report", 1, "2027-01-11", "Chemistry", None),
        (4, "Mock exam", 2, "2027-01-14", "Physics", None),
    ]
    assert (tasks[3].destination, tasks[3].receipt["data"]) == ("https://tasks.example", {"id": 7})
    assert [(entry.hours, entry.activity, entry.task) for entry in second_list.entries()] == [
        (1, "Chess", None),
        (0.75, "Größen umrechnen", 1),
    ]
    assert sessions_of(second_list) == [
        (2, "2026-12-31", 2),
        (5, "2027-01-07", 1.5),
        (2, "2027-01-08", 2),
        (6, "2027-01-11", 1),
        (4, "2027-01-14", 2),
    ]
    brief = written_plans.recall(second_list, "local")
    assert [(goal.name, goal.kind, goal.deadline, goal.listed) for goal in brief.goals] == [
        ("Physics", "exam", date(2027, 1, 15), [2, 4]),
        ("Read chapter 2", "learning", None, [5]),
    ]
    away = [date(2027, 1, day) for day in (2, 3, 4)]
    assert brief.availability.model_dump() == {"hours_a_day": 2, "start": None, "days_off": [6], "away": away}


def test_a_format_2_task_list_repeats_nothing_and_can_be_taken_back(second_list, tmp_path):
    (tmp_path / "log.csv").write_text("date,task,hours\n2026-12-24,Chess,1\n")
    assert second_list.log_all(read_time_log(tmp_path / "log.csv", date(2026, 12, 25)).entries) == 0
    assert second_list.once("151f694f-9346-46d2-9ca1-8dbf3b344451", pytest.fail) == {"task": 2}
    second_list.forget_plan("4ad0413d-090f-459b-bfe1-c3135a6f572c")
    second_list.restore(3)
    second_list.edit(2, due=date(2027, 1, 1))
    assert [session for session in sessions_of(second_list) if session[0] in (2, 3)] == [
        (2, "2026-12-29", 2),
        (2, "2027-01-01", 2),
        (3, "2027-01-07", 1.5),
        (3, "2027-01-11", 1.5),
    ]


@pytest.mark.parametrize("version", [1, 2])
def test_the_runs_of_a_stored_journal_can_be_searched(version, tmp_path):
    journal = open_journal(shutil.copy(HERE / f"journal-{version}.sqlite", tmp_path))
    assert [row.run_id for row in journal.runs(RunFilter(words="EDITED 20"))] == ["edited"]
    proposing = {row.run_id for row in journal.runs(RunFilter(tool="put"))}
    assert proposing == {"finished", "waiting", "edited", "branches", "refused", "crashed"}
