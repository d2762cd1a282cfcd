"""`handrail rules`, and the other commands on a run that has rules."""

import getpass
import json
from pathlib import Path

from approval.shop import approve, ask
from cli.conftest import Shell

RULES = """
[[allow]]
tool = "refund"
when = "arguments.cents <= 50"
limit = { amount = 100, of = "cents", within = "1 day", per = "customer" }

[[require]]
tool = "refund"
when = "arguments.cents > 500"
approvals = 2

[[deny]]
tool = "refund"
when = "arguments.cents > 5000"
"""
APP = """
from approval.shop import Shop
ruled, bare = Shop("runs.db").desk("rules.toml"), Shop("runs.db").desk(None)
"""


def prepare(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[1]), prepend=":")
    Path("rules.toml").write_text(RULES)
    Path("app.py").write_text(APP)
    return Shell()


def test_a_replay_fills_limits_and_lists_where_people_decided_otherwise(shop, tmp_path, monkeypatch):
    shell, desk = prepare(tmp_path, monkeypatch), shop.desk(None)
    desk.reject(ask(desk, 40, run_id="rejected").run_id, "Fraud.", by="ana")
    desk.edit(ask(desk, 41, run_id="edited").run_id, {"cents": 4}, by="bo")
    approve(desk, "ana")
    for cents in (42, 10, 100, 600, 6000):
        ask(desk, cents, run_id=f"r{cents}")
        approve(desk, "ana")

    replay = shell.json("rules", "rules.toml", "--replay", "--store", "runs.db")["replay"]
    assert [(one["id"], one["would"], one["was"]) for one in replay.pop("disagreements")] == [
        ("rejected.p1", "alone", "rejected"),
        ("edited.p1", "alone", "edited"),
        ("r6000.p1", "denied", "approved"),
    ]
    counts = {"alone": 3, "over_limit": 1, "one_person": 1, "required": 1, "denied": 1}
    assert replay == {"proposals": 7, **counts, "notes": {}}
    shown = shell("rules", "rules.toml", "--replay", "--app", "app:bare").stdout
    assert "goes alone, up to 100 cents in 1 day for each customer" in shown
    assert "rejected by ana: Fraud." in shown


def test_a_misspelt_tool_is_one_line(tmp_path, monkeypatch):
    shell = prepare(tmp_path, monkeypatch)
    Path("typo.toml").write_text(RULES.replace('"refund"', '"refnd"'))
    assert "'refnd'" in shell.refuses("rules", "typo.toml", "--app", "app:bare")


def test_the_command_line_counts_as_one_person(shop, tmp_path, monkeypatch):
    shell = prepare(tmp_path, monkeypatch)
    desk = shop.desk("rules.toml")
    [proposal] = ask(desk, 600).proposals
    words = "approve", proposal.id, "--digest", proposal.digest, "--app", "app:ruled"
    run = json.loads(shell(*words, "--json").stdout)
    assert [one["by"] for one in run["proposals"][0]["approvals"]] == [getpass.getuser()]
    assert "already been counted" in shell(*words, status=2).stderr
    assert approve(desk, "someone else").status == "completed"
