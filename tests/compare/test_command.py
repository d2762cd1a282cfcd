import json
import subprocess
import sys
from pathlib import Path

import pytest

APP = """
import os
from handrail import AgentResult, BaseAgent, Coordinator, TaskStatus

class Shouter(BaseAgent):
    def handle(self, context):
        task = context.task_description
        if task == os.environ.get("STOP_AT"):
            raise KeyboardInterrupt
        return AgentResult(TaskStatus.COMPLETED, "" if task == os.environ.get("FAIL_AT") else task + self.name)

loud, quiet = (Coordinator([Shouter(mark, [])]) for mark in "!.")
flows = {"loud": loud, "quiet": quiet, "retry": loud}
is_quiet = lambda case, trial: trial.output.endswith(".")
"""
OWN = "--app app:flows --cases cases.csv"


@pytest.fixture
def handrail(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("app.py").write_text(APP)
    Path("cases.csv").write_text("Question;Answer\nhi;hi!\nbye;bye!\n")

    def run(words, status=0):
        command = [sys.executable, "-m", "handrail", "compare", *words.split()]
        result = subprocess.run(command, capture_output=True, text=True)
        assert result.returncode == status, result.stderr
        return result

    return run


def test_a_comparison_is_shown_rescored_and_gated(handrail, monkeypatch):
    pair = "--app app:loud,app.py:quiet --cases cases.csv"
    shown = handrail(f"{pair} --out first").stdout
    assert shown.startswith("Inconclusive: 2 cases cannot tell quiet from loud.")
    assert "2/2 (100%)" in shown and "not exercised" in shown

    monkeypatch.setenv("FAIL_AT", "bye")
    assert "loud fell from 100% to 50%" in handrail(f"{pair} --baseline first/result.json", 1).stderr
    rescored = json.loads(handrail("--rescore first --scorer app:is_quiet --json").stdout)
    assert [summary["correct"] for summary in rescored["summaries"]] == [0, 2]
    assert "Name a scorer" in handrail("--rescore first", 2).stderr


def test_a_sweep_adds_the_control_and_goes_on_after_an_interruption(handrail, monkeypatch):
    sweep = f"{OWN} --flows quiet --budgets 1,2:5 --json"
    monkeypatch.setenv("STOP_AT", "bye")
    assert "same command" in handrail(sweep, 130).stderr
    monkeypatch.delenv("STOP_AT")
    finished = handrail(sweep)
    assert "8 runs, of which 1 are already in" in finished.stderr
    setup = json.loads(finished.stdout)["setup"]
    assert (list(setup["flows"]), list(setup["budgets"])) == (["quiet", "retry"], ["1:1", "2:5"])


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--flows fixed,clever", "no flow 'clever'"),
        ("--docs .", "give --cases too"),
        ("--cases cases.csv", "'outcome'"),
        ("--rescore .", "holds no comparison"),
        (f"{OWN} --budgets 2,many", "not 'many'"),
        (f"{OWN} --baseline cases.csv", "not part of a comparison"),
        ("--app app:os --cases cases.csv", "must be a Coordinator"),
        ("--app gone.py:flows --cases cases.csv", "there is no file gone.py"),
    ],
)
def test_bad_input_gets_one_line(handrail, words, message):
    (line,) = handrail(words, 2).stderr.splitlines()
    assert message in line
