import contextlib
import json
import os
import signal
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from kit import until


def approval(proposal):
    return "approve", proposal["id"], "--digest", proposal["digest"]


def test_a_piped_answer_counts_and_is_recorded_as_piped(shell):
    shown = shell("run", "tea", typed="maybe\n\n  Y \n").stdout
    assert shown.count("Please answer y or n.") == 2
    assert "Destination: the shop" in shown and "Written: 3 of 3" in shown
    (row,) = shell.json("runs")
    assert shell.json("runs", row["run_id"])["proposals"][0]["decision"]["via"] == "piped"
    assert shell.landed == [1, 2, 3]


def test_no_writes_nothing_and_says_so(shell):
    assert "Nothing was written" in shell("run", "tea", typed="n\n").stdout
    assert shell.landed == shell.json("pending") == []


def test_another_process_finishes_it_and_the_file_has_no_say(shell, home):
    assert "is pending" in shell("run", "tea").stdout
    (proposal,) = shell.json("pending")
    assert proposal["id"] in shell("pending").stdout
    saved = home / "proposals" / f"{proposal['id']}.json"
    assert json.loads(saved.read_text())["writes"] == proposal["writes"]
    assert {path.stat().st_mode & 0o077 for path in [home, *home.rglob("*")]} == {0}
    saved.write_text(saved.read_text().replace('"n": 1', '"n": 666'))
    assert "--digest" in shell.refuses("approve", proposal["id"], "--json")
    shell("approve", proposal["id"], "--only", "1,3", typed="y\n")
    assert shell.landed == [1, 3]

    steps = shell("runs", proposal["run_id"]).stdout
    for expected in ("handed off to buyer: an order", "scripted replied: buyer", " out, ", "1 model call,"):
        assert expected in steps
    assert shell.json("runs", proposal["run_id"], "--step", "4")["intermediate_results"] == {"count": 3}
    assert shell.json("prune", "--days", "0") == {"pruned": 1}
    assert not saved.exists()


def test_an_edit_is_validated_and_shown_again(shell):
    proposal = shell.propose()
    assert "n: " in shell.refuses("edit", proposal["id"], "2.n=many")
    with_a_dot = shell.refuses("edit", proposal["id"], "2.x.y=1")  # an MCP tool may have such an argument
    assert "x.y" in with_a_dot and "needs the form" not in with_a_dot
    assert "coffee" in shell("edit", proposal["id"], "2.n=20", "2.note=coffee", typed="y\n").stdout
    assert "already edited" in shell.refuses(*approval(proposal))
    assert shell.landed == [1, 20, 3]


def test_a_refusal_is_reported_with_the_next_commands(shell):
    Path("refuse-2").touch()
    proposal = shell.propose()
    run_id, report = proposal["run_id"], shell(*approval(proposal), status=1).stdout
    assert "1 written, 2 refused (422: too large), 3 not sent" in report
    assert f"handrail resume {run_id} --skip" in report and f"handrail undo {run_id}" in report
    shell("resume", run_id, "--skip")
    assert "Undone: 2 writes" in shell("undo", run_id, typed="y\n").stdout
    assert shell.landed == [1, 3, -3, -1]


def test_a_kill_leaves_an_unknown_write_for_a_person(shell):
    Path("die-2").touch()
    proposal = shell.propose()
    shell(*approval(proposal), status=-signal.SIGKILL)
    assert f"handrail resume {proposal['run_id']}" in shell("pending").stdout
    assert (
        f"handrail resolve {proposal['id']}.w2 --happened"
        in shell("resume", proposal["run_id"], status=1).stdout
    )
    assert "no receipt" in shell.refuses(
        "resolve", f"{proposal['id']}.w2", "--not-happened", "--receipt", "7"
    )
    run = shell.json("resolve", f"{proposal['id']}.w2", "--happened", "--receipt", '{"id": 7}')
    assert (run["status"], run["writes"][1]["receipt"]) == ("completed", {"id": 7})
    assert shell.landed == [1, 2, 3]


def test_a_suggested_command_says_that_it_needs_the_app(shell, monkeypatch):
    proposal = shell.propose()
    assert "--app" not in shell("runs", proposal["run_id"]).stdout
    monkeypatch.delenv("HANDRAIL_APP")
    assert f"approve {proposal['id']} --app MODULE:ATTRIBUTE" in shell("runs", proposal["run_id"]).stdout


def test_a_full_disk_sends_nothing_further_and_the_run_resumes(shell):
    Path("fill-disk-1").touch()
    proposal = shell.propose()
    assert "Cannot use the journal" in shell.refuses(*approval(proposal))
    assert shell.landed == [1]
    states = [write["state"] for write in shell.json("resume", proposal["run_id"], status=1)["writes"]]
    assert states == ["unknown", "not_sent", "not_sent"]
    shell("resolve", f"{proposal['id']}.w1", "--happened")
    assert shell.landed == [1, 2, 3]


@pytest.mark.parametrize("mid_write", [False, True])
def test_eight_approvers_produce_each_write_once(shell, mid_write):
    proposal, approvers = shell.propose(), []
    if mid_write:
        Path("hold-2").touch()
        approvers.append(shell.start(*approval(proposal)))
        until(lambda: shell.landed == [1, 2])
    approvers += [shell.start(*approval(proposal)) for _ in range(8 - len(approvers))]
    if mid_write:
        assert shell.json("resume", proposal["run_id"])["status"] == "in_progress"
        assert "being sent right now" in shell.refuses("resolve", f"{proposal['id']}.w2", "--not-happened")
        until(lambda: all(approver.poll() for approver in approvers[1:]), 120)
        Path("hold-2").unlink()
    errors = [approver.communicate()[1] for approver in approvers]
    assert sorted(approver.returncode for approver in approvers) == [0] + [2] * 7
    assert sum("was already approved by" in error for error in errors) == 7
    assert shell.landed == [1, 2, 3]


def test_a_question_and_a_spent_budget_are_finished_later(shell, monkeypatch):
    monkeypatch.setenv("HANDRAIL_APP", os.environ["HANDRAIL_APP"].replace(":desk", ":frugal"))
    (question,) = shell.json("run", "tea", "--type", "ask")["waiting_for"]
    stopped = shell("answer", question["id"], "large", status=1)
    assert "limit of 1 model calls" in stopped.stderr and "--budget" in stopped.stdout
    assert shell.json("resume", question["run_id"], "--budget", "model_calls=2")["output"][0] == "large"


def test_cancel_withdraws_a_proposal(shell):
    proposal = shell.propose()
    assert shell.json("cancel", proposal["run_id"])["status"] == "cancelled"
    assert "cancelled" in shell.refuses(*approval(proposal))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("run", "  "), "empty"),
        (("runs", "--full"), "needs a run"),
        (("approve", "nonsense"), "nonsense"),
        (("runs", "../\x1b[2J"), "Nothing in this journal"),
        (("run", "tea", "--app", "no_such_module:desk"), "no_such_module"),
        (("run", "tea", "--app", "os:sep"), "not a Coordinator"),
        (("pending", "--store", "."), "is a folder"),
    ],
)
def test_bad_input_gives_one_clear_line(shell, words, cause):
    assert cause in shell.refuses(*words)


def test_a_run_of_a_users_app_needs_that_app(shell, monkeypatch):
    proposal = shell.propose()
    monkeypatch.delenv("HANDRAIL_APP")
    assert len(shell.json("pending")) == 1
    assert "--app" in shell.refuses(*approval(proposal))


def run_sql(path, statement):
    with contextlib.closing(sqlite3.connect(path)) as journal:
        journal.execute(statement)


SPOILERS = {
    "read-only": lambda path: path.chmod(0o400),
    "damaged": lambda path: path.write_bytes(b"not a database" * 99),
    "is damaged": lambda path: path.write_bytes(path.read_bytes()[:5000]),
    "newer version": lambda path: run_sql(path, "PRAGMA user_version = 99"),
    "not a Handrail journal": lambda path: run_sql(path, "PRAGMA application_id = 0"),
}


@pytest.mark.parametrize("cause", SPOILERS)
def test_an_unusable_store_gives_one_line_and_is_left_as_it_was(shell, home, cause):
    proposal = shell.propose()
    SPOILERS[cause](home / "journal.db")
    before = {path: path.read_bytes() for path in home.glob("journal*")}
    assert cause in shell.refuses(*approval(proposal))
    assert cause in shell.refuses("run", "tea")
    assert {path: path.read_bytes() for path in home.glob("journal*")} == before
    assert shell.landed == []


def test_importing_and_help_load_no_heavy_library():
    program = "import sys, handrail.cli; handrail.cli.build(); print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    heavy = {"numpy", "onnx", "onnxruntime", "tokenizers", "huggingface_hub", "pydantic", "httpx", "fastapi"}
    assert not heavy & set(loaded.split())
