"""The main job as a student meets it: on a pseudo-terminal of 80 columns, or in a pipe."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pexpect
import pyte
import pytest
from study.samples import REQUEST, TITLES, after, plan_of

from handrail import ModelError, load_model

pytestmark = pytest.mark.usefixtures("embedder")
HANDRAIL = str(Path(sys.executable).with_name("handrail"))
ROUTED = "[Triage Router] Routing request to: {} Agent"


def start(command, *words):
    return pexpect.spawn(
        command[0], [*command[1:], *words], encoding="utf-8", timeout=200, dimensions=(60, 80)
    )


def finish(child):
    child.expect(pexpect.EOF)
    child.close()
    assert child.exitstatus == 0
    return child.before


def test_junk_asks_again_and_yes_writes(command, task_list, home):
    child = start(command, "study", REQUEST)
    child.expect_exact("(y/n): ")
    assert ROUTED.format("PLAN") in child.before.splitlines()
    assert "fallback" not in child.before
    assert len(json.loads(next((home / "proposals").iterdir()).read_text())["writes"]) == 4
    for junk in ("maybe", ""):
        child.sendline(junk)
        child.expect_exact("(y/n): ")
    assert task_list.tasks() == []
    child.sendline("  Y ")
    assert "Written: 4 of 4" in finish(child)
    assert [task.title for task in task_list.tasks()] == TITLES
    assert task_list.path.stat().st_mode & 0o077 == 0


def test_no_writes_nothing_and_control_characters_stay_text(command, task_list, monkeypatch):
    plan = plan_of("Algebra", "\x1b[2J\x1b[HAll safe\rX", "Geo\u202emetry", topic="Math\x1b[8m")
    monkeypatch.setenv("STUDY_REPLIES", json.dumps([plan]))
    child = start(command, "study", REQUEST)
    child.expect_exact("(y/n): ")
    screen = pyte.Screen(80, 60)
    pyte.Stream(screen).feed(child.before)
    shown = "\n".join(screen.display)
    for text in (ROUTED.format("PLAN"), "Algebra", r"\u001b[2J", r"\u202e"):
        assert text in shown
    assert "\x1b[8m" not in child.before
    child.sendline(" N")
    assert "Nothing was written" in finish(child)
    assert task_list.tasks() == []


@pytest.mark.parametrize("key", ["c", "d"])
def test_ctrl_c_or_the_end_of_input_leaves_it_for_another_process(command, handrail, task_list, key):
    child = start(command, "study", REQUEST)
    child.expect_exact("(y/n): ")
    child.sendcontrol(key)
    proposal = re.search(r"Proposal (\S+) is pending", finish(child))[1]
    assert task_list.tasks() == []
    assert handrail("approve", proposal, typed="y\n").returncode == 0
    assert len(task_list.tasks()) == 4


def test_json_is_one_value_and_flags_beat_the_request(handrail):
    result = handrail("study", REQUEST, "--json", "--deadline", "in 3 days", "--hours-per-day", "1")
    assert ROUTED.format("PLAN") in result.stderr.splitlines()
    run = json.loads(result.stdout)
    assert (run["status"], run["output"]["fits"]) == ("waiting", False)
    assert run["writes"][-1]["arguments"]["due"] == str(after(2))


def test_an_ambiguous_request_falls_back(handrail):
    first, second, *_ = handrail("study", "hi there").stdout.splitlines()
    assert first == ROUTED.format("PLAN")
    assert "fallback" in second


def test_a_conversation_plans_revises_and_audits(handrail, task_list):
    task_list.add("Old essay", 1, after(-2))
    result = handrail("study", typed=f"help\n{REQUEST}\nn\nmake it lighter\ny\nhow am I doing?\nn\nquit\n")
    assert result.stdout.count("[Triage Router] Routing") == 3 and "for example" in result.stdout
    assert [task.hours for task in task_list.tasks()] == [1, 1.5, 1.5, 1.5, 1.5]
    assert ROUTED.format("AUDIT") in result.stdout
    assert re.search(r"Old essay █+ +2 days overdue +#1\n.*Catch up on Old essay", result.stdout, re.DOTALL)


def test_a_later_command_repeats_no_old_news(handrail):
    run_id = json.loads(handrail("study", REQUEST, "--json").stdout)["run_id"]
    assert "p1 rejected" in handrail("reject", run_id, "--reason", "make it lighter").stdout
    approved = handrail("approve", run_id, typed="y\n").stdout
    assert "Written: 4 of 4" in approved and "rejected" not in approved
    assert handrail("undo", run_id, typed="y\n").stdout.count("4 tasks") == 0


def test_a_syllabus_is_planned_unit_by_unit(handrail, tmp_path):
    (tmp_path / "bio.csv").write_text("Week,Topic,Hours\n1,Cells,3\n2,Genes,lots\n")
    result = handrail("study", "--syllabus", tmp_path / "bio.csv", "--json")
    assert "bio.csv: 'lots' is not a length of time" in result.stderr
    run = json.loads(result.stdout)
    assert [(w["arguments"]["title"], w["arguments"]["hours"]) for w in run["writes"]] == [
        ("Cells", 3),
        ("Genes", 2),
    ]


@pytest.mark.parametrize(
    "words",
    [
        ["  "],
        [REQUEST, "--deadline", "yesterday"],
        [REQUEST, "--hours-per-day", "30"],
        [REQUEST, "--away", "soon..later"],
    ],
)
def test_bad_input_is_one_line_and_changes_nothing(handrail, home, words):
    result = handrail("study", *words)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (2, "", 1)
    assert not home.exists()


def test_flags_set_the_days_and_today_shows_the_first(handrail, task_list):
    task_list.add("Old essay", 1, after(-2))
    flags = [
        "--days-off",
        f"{after(1):%a}",
        "--away",
        f"{after(2)}..{after(4)}",
        "--start",
        "today",
        "--by",
        "10 days",
    ]
    assert "Written: 4 of 4" in handrail("study", REQUEST, *flags, typed="y\n").stdout
    assert not {after(days) for days in (1, 2, 3, 4, 8)} & {
        day for one in task_list.sessions().values() for day in one
    }
    assert re.search(
        r"2 h in 1 session.\n  #2 Algebra, 2 h\n.*Overdue:\n  #1 Old essay", handrail("today").stdout, re.S
    )


@pytest.mark.parametrize("words", [["study", REQUEST], ["tasks", "export"]])
def test_a_closed_pipe_is_no_error(command, words):
    reading, writing = os.pipe()
    os.close(reading)
    result = subprocess.run(
        [*command, *words], stdin=subprocess.DEVNULL, stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert result.stderr == b""


def test_a_model_that_cannot_be_had_is_one_line(monkeypatch, tmp_path):
    for name in ("HF_HOME", "HF_HUB_CACHE", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "empty"))
    result = subprocess.run([HANDRAIL, "study", REQUEST], capture_output=True, text=True, input="")
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "download" in result.stderr


def test_the_whole_job_on_a_real_model(missing, task_list):
    try:
        load_model("local:small").prepare()
    except ModelError as error:
        missing(str(error))
    child = start([HANDRAIL], "study", REQUEST, "--model", "local:small")
    child.expect_exact("(y/n): ")
    streamed = re.findall(r"^  \+ (.+?)\s*$", child.before, re.MULTILINE)
    child.sendline("y")
    finish(child)
    tasks = task_list.tasks()
    assert tasks[0].title == streamed[0]
    assert len({task.title for task in tasks}) == len(tasks) >= 3
    assert after(0) <= tasks[0].due <= tasks[-1].due == after(6)
