"""A comparison's folder as a released version wrote it. Every later version must load, rescore and replay it.

For a new format, add the folder of `compared.run([], out=...)`, and change none that is here.
"""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from formats import compared

from handrail.compare import Comparison, regressions, rescore


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(Path(__file__).with_name("comparison-1"), tmp_path / "comparison")


def test_a_format_1_result_loads_whole(folder):
    saved = Comparison.load(folder)
    assert [(s.flow, s.budget, s.correct, s.failures) for s in saved.overall] == [
        ("once", "1:1", 2, {"run failed": 1}),
        ("twice", "1:1", 0, {"out of budget": 2, "run failed": 1}),
        ("once", "2:1", 2, {"run failed": 1}),
        ("twice", "2:1", 2, {"run failed": 1}),
    ]
    assert (saved.contrasts[0].lost, saved.runs[-1].score.revisions[0].before) == (["two", "3"], "300")


def test_format_1_trials_are_rescored_to_the_same_figures(folder):
    saved, again = Comparison.load(folder), rescore(folder, compared.score)
    assert (again.runs, again.summaries, again.checks) == (saved.runs, saved.summaries, saved.checks)
    assert "overloaded" in (folder / "report.html").read_text(encoding="utf-8")


def test_format_1_replies_replay_and_pass_the_gate(folder):
    asked = []
    saved, again = Comparison.load(folder), compared.run(asked, replay=folder)
    assert (asked, regressions(again, saved)) == ([], [])
    assert again.runs == [replace(run, seconds=None) for run in saved.runs]
