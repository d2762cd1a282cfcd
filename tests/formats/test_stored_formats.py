"""Files as released versions wrote them. Every later version must open them whole: add more, and change none."""

import json
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest
from formats.app import build

from handrail import Budget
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


@pytest.mark.parametrize("version", [1, 2])
def test_the_runs_of_a_stored_journal_can_be_searched(version, tmp_path):
    journal = open_journal(shutil.copy(HERE / f"journal-{version}.sqlite", tmp_path))
    assert [row.run_id for row in journal.runs(RunFilter(words="EDITED 20"))] == ["edited"]
    proposing = {row.run_id for row in journal.runs(RunFilter(tool="put"))}
    assert proposing == {"finished", "waiting", "edited", "branches", "refused", "crashed"}
