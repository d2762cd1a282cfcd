"""What the terminal says of proposals and runs. These call the command in this process, which is quicker."""

import io
import json
import sqlite3
import sys
from contextlib import closing

import pytest
from web import shop

from handrail import Budget
from handrail.approval import Require
from handrail.cli import main, run_steps
from handrail.web.tokens import Tokens

RULES = [
    Require("refund", when=lambda write: write.arguments["cents"] > 900, approvals=2, reason="It is large.")
]


@pytest.fixture
def desk(home):
    return shop.build(home / "journal.db", approval=RULES)


@pytest.fixture
def command(desk, monkeypatch, capsys):
    monkeypatch.setattr("handrail.cli.session.load_app", lambda name: desk)

    def run(*words, status=0, typed=""):
        monkeypatch.setattr(sys, "argv", ["handrail", *words, "--app", "shop:desk"])
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(typed.encode())))
        with pytest.raises(SystemExit) as stop:
            main()
        printed = capsys.readouterr()
        assert (stop.value.code or 0) == status, printed.err
        return printed.out + printed.err

    return run


def test_a_proposal_shows_its_preview_who_asked_and_who_edited(desk, command):
    (proposal,) = desk.execute("letter hello", by="alice", metadata={"customer": "c-9"}).proposals
    assert "Writes to c-9 about hello" in command("pending") and "alice" in command("pending")
    assert "Write 1, delivery: it is not valid JSON" in command(
        "edit", proposal.id, 'delivery={"signed": False}', status=2
    )
    shown = command("edit", proposal.id, "pages=1,000", "subject=007")
    for expected in (
        "1. Writes to c-9 about 007",
        "Asked by: alice (customer: c-9)",
        "pages of write 1 from 1 to 1000",
    ):
        assert expected in shown


def test_what_the_rules_require_is_shown_with_who_has_approved(desk, command):
    proposal = desk.edit(desk.execute("refund A").proposals[0].id, {"cents": 901}, by="bob")
    desk.approve(proposal.id, digest=proposal.digest, by="ana")
    assert "2 approvals (so far: ana)" in command("pending")
    assert "Requires: 2 approvals (so far: ana). It is large." in command("approve", proposal.id, typed="y\n")
    assert shop.written()[0]["cents"] == 901


def test_a_run_is_shown_by_branch_and_attempt_within_80_columns(desk, command, monkeypatch):
    monkeypatch.setattr(run_steps, "line_width", lambda: 80)
    run = desk.execute("wide 120", budget=Budget(None, None, None))
    lines = command("runs", run.run_id).splitlines()
    assert max(map(len, lines)) <= 80
    assert any("at counter, attempt 2" in line and "Branch 118 of 120" in line for line in lines[:12])
    branch = " ".join(
        lines[lines.index("  Branch 2 of 120: part 2") : lines.index("  Branch 3 of 120: part 3")]
    )
    assert branch.count("replied: counted shelf 2 ") == 2 and "counter, attempt 2" in branch
    assert "You count shelves." in command("runs", run.run_id, "--full")


def test_one_refused_write_is_skipped_alone(desk, command, home):
    run = desk.execute("apart closed1 closed2")
    for proposal in run.proposals:
        desk.approve(proposal.id, digest=proposal.digest)
    (home / "reopened").touch()
    write_id = run.writes[0].id
    assert f"handrail resume {write_id} --skip" in command("runs", run.run_id)
    command("resume", write_id, "--skip", status=1)
    assert (shop.written(), len(desk.result(run.run_id).waiting_for)) == ([], 1)


def test_a_damaged_run_and_an_undriven_one_are_named_and_stop_no_list(desk, command, home):
    good, bad = desk.execute("refund A"), desk.execute("refund B")
    undriven = desk.using(dispatcher=lambda _: None).execute("refund C")
    with closing(sqlite3.connect(home / "journal.db")) as database, database:
        database.execute("UPDATE events SET body = '{' WHERE run_id = ? AND position = 2", (bad.run_id,))
    listed = command("pending", status=2)
    assert f"{good.run_id}.p1" in listed and f"Run {bad.run_id} is damaged" in listed
    assert f"handrail resume {undriven.run_id}" in listed
    assert bad.run_id in command("runs")


def test_a_token_gets_groups_and_a_scope_and_its_link_leads_to_the_last_server(command):
    scope = "--scope", "customer=7", "--scope", '{"shop": 7}'
    made = json.loads(
        command("tokens", "create", "ana", "--groups", "finance, night shift", *scope, "--json")
    )
    assert (made["groups"], made["scope"]) == (["finance", "night shift"], {"customer": "7", "shop": 7})
    assert "KEY=VALUE" in command("tokens", "create", "bea", "--scope", "customer", status=2)
    Tokens().remember_site("http://127.0.0.1:9123")
    assert command("tokens", "link", "ana").startswith("http://127.0.0.1:9123/sign-in?code=")


def test_an_empty_list_says_so_if_the_journal_was_not_the_apps(shell, monkeypatch):
    assert shell("pending").stderr == ""
    monkeypatch.delenv("HANDRAIL_APP")
    result = shell("pending")
    assert result.stdout == "Nothing is pending.\n"
    assert "add --app or --store" in result.stderr
