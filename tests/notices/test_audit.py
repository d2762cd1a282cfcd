"""`handrail audit`."""

import csv
import io
import json
import shutil
import sqlite3
import sys
import time
from datetime import datetime, timedelta
from pathlib import Path

import pytest
from notices.desk import LOST, REFUSED, approve, build

from handrail import cli
from handrail.approval import Allow, Deny, Require
from handrail.host import audit as auditing
from handrail.journal import open_journal
from handrail.journal.base import RunFilter

pytestmark = pytest.mark.filterwarnings("ignore:.*keeps its journal in memory")

RULES = [
    Allow("refund", when=lambda write: write.arguments["cents"] < 100, name="small"),
    Require(
        "refund",
        when=lambda write: write.arguments["cents"] > 5000,
        approvals=2,
        among=["finance"],
        name="large",
    ),
    Deny("refund", when=lambda write: write.arguments["cents"] > 10**6, reason="Too much.", name="huge"),
]


@pytest.fixture
def desk(home):
    return build(home / "journal.db", approval=RULES)


@pytest.fixture
def audit(monkeypatch, capsys):
    def audit(*words, status=0):
        monkeypatch.setattr(sys, "argv", ["handrail", "audit", *words])
        monkeypatch.setattr(
            "warnings.showwarning", None
        )  # so that the command's own is taken away afterwards
        with pytest.raises(SystemExit) as ended:
            cli.main()
        printed = capsys.readouterr()
        assert ended.value.code == status, printed.err
        return printed if status else printed.out

    return audit


def rows_of(text):
    return [json.loads(line) for line in text.splitlines()]


def pick(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def history(row):
    return [(act["action"], act.get("by")) for act in row["history"]]


def test_it_names_the_rule_or_each_person_who_decided(store, audit):
    desk = build(store, approval=RULES)
    desk.execute("refund 5", by="sam", metadata={"customer": "c-9"})
    desk.execute("refund 2000000")
    large = desk.execute("refund 9000")
    approve(desk, large, "ana", groups=["finance"]), approve(desk, large, "ben", groups=["finance"])
    stopped = desk.execute("refund 9000")
    approve(desk, stopped, "ana", groups=["finance"])
    desk.reject(stopped.proposals[0].id, reason="No receipt.", by="ben", groups=["finance"])
    desk.execute("refund 900"), desk.execute("nothing")

    rows = rows_of(audit("--store", store, "--format", "jsonl"))
    assert pick(rows, "decision", "decided_by", "rules", "decision_reason", "outcome") == [
        ("approved", ["rule: small"], ["small"], "", "written"),
        ("rejected", ["rule: huge"], ["huge"], "Too much.", "declined"),
        ("approved", ["ana", "ben"], [], "", "written"),
        ("rejected", ["ana", "ben"], [], "No receipt.", "declined"),
        ("pending", [], [], "", "not_sent"),
    ]
    assert pick(rows[:1], "asked_by", "metadata", "preview", "arguments", "destination", "receipt") == [
        ("sam", {"customer": "c-9"}, "Refunds $0.05", {"cents": 5, "note": ""}, "the bank", "receipt 5")
    ]
    assert rows[2]["required"] == ["2 approvals from finance (large)"]
    assert [act["groups"] for act in rows[2]["history"][:2]] == [["finance"], ["finance"]]
    assert rows[2]["history"][0]["digest"] == large.proposals[0].digest
    assert tuple(rows[0]) == auditing.FIELDS
    table = audit("--store", store)
    for words in ("approved by rule: small", "approved by ana and ben", "approved by ana; rejected by ben"):
        assert words in table


def test_an_edit_and_an_undo_are_writes_of_their_own(desk, audit):
    run = desk.execute("refund 900")
    desk.edit(run.proposals[0].id, {run.writes[0].id: {"cents": 500}}, by="eve")
    approve(desk, run)
    desk.undo(run.run_id, by="max")
    approve(desk, run, "ben")
    rows = json.loads(audit("--json"))
    assert pick(rows, "tool", "proposed_by", "decision", "decided_by", "outcome") == [
        ("refund", "clerk", "superseded", ["eve"], "declined"),
        ("refund", "eve", "approved", ["ana"], "undone"),
        ("charge", "max", "approved", ["ben"], "written"),
    ]
    assert pick(rows[:2], "preview", "edited_by", "replaces") == [
        ("Refunds $9.00", [], None),
        ("Refunds $5.00", ["eve"], run.proposals[0].id),
    ]
    assert rows[2]["undoes"] == rows[1]["id"]
    assert "Refunds $5.00 (as edited by eve)" in audit()
    assert pick(json.loads(audit("--json", "--tool", "charge")), "tool") == [("charge",)]


def test_it_says_who_left_out_resumed_skipped_resolved_or_cancelled_a_write(desk, audit):
    run = desk.execute(f"refund 900 {REFUSED} {LOST}")
    _, refused, lost = (write.id for write in run.writes)
    approve(desk, run, only=[refused, lost])
    desk.resume(run.run_id, by="ben")
    desk.resume(run.run_id, skip=[refused], by="cy")
    desk.resolve(lost, happened=True, by="dee")
    desk.cancel(desk.execute("refund 900").run_id, by="eve")
    tried = [("sent", None), ("failed", None)]
    assert [history(row) for row in json.loads(audit("--json"))] == [
        [("left_out", "ana")],
        [("approved", "ana"), *tried, ("resumed", "ben"), *tried, ("skipped", "cy")],
        [("approved", "ana"), ("sent", None), ("unknown", None), ("said_happened", "dee")],
        [("cancelled", "eve")],
    ]
    assert "written (on the word of dee)" in audit(run.run_id)
    assert "cancelled by eve" in audit()
    assert "eve" not in audit(run.run_id)


def test_a_range_takes_writes_by_when_they_were_proposed(desk, audit, monkeypatch):
    def at(moment):
        monkeypatch.setattr(time, "time", lambda: datetime.fromisoformat(moment).timestamp())

    at("2025-11-30T23:59:59")
    november = desk.execute("refund 1")
    at("2025-12-01T00:00:00")
    desk.execute("refund 2")
    at("2025-12-02T12:00:00")
    desk.undo(november.run_id)
    at("2025-12-31T23:59:59")
    desk.execute("refund 3")
    at("2026-01-01T00:00:00")
    desk.execute("refund 4")

    def listed(*words):
        return [(row["tool"], row["arguments"]["cents"]) for row in json.loads(audit("--json", *words))]

    assert listed("--since", "2025-12-01", "--until", "2025-12-31") == [
        ("refund", 2),
        ("charge", 1),
        ("refund", 3),
    ]
    assert listed("--until", "2025-12-01T00:00") == [("refund", 1)]
    assert listed("--from", "2025-12-02", "--to", "2025-12-02") == [("charge", 1)]
    assert "expired" in audit("--from", "2025-12-02", "--to", "2025-12-02")


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--since", "01/12/2026"], "takes a day such as"),
        (["--until", "9999-12-31"], "takes a day such as"),
        (["--since", "2026-12-02", "--until", "2026-12-01"], "is not before"),
        (["--json", "--format", "csv"], "not both"),
    ],
)
def test_bad_options_are_refused(audit, words, cause):
    assert cause in audit(*words, status=2).err


def test_no_cell_is_a_formula_and_no_text_reaches_the_terminal_as_a_control(desk, audit):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "a;=1+1", 'a;" =1', "\uff1d1"]
    for name in names:
        desk.execute('refund 900:Zoë,\r\n=2+2\t"\x1b[2J\u2028', by=name)
    text = audit("--format", "csv")
    rows = list(csv.DictReader(io.StringIO(text)))
    assert [row["asked_by"].replace("'", "") for row in rows] == names
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not any(cell.lstrip(' "').startswith(tuple("=+-@\uff1d")) for cell in cells)
    lines = audit("--format", "jsonl")
    assert "\x1b" not in text + lines + audit()
    assert rows_of(lines)[0]["arguments"]["note"] == 'Zoë,\r\n=2+2\t"\x1b[2J\u2028'


def test_an_empty_journal_gives_a_header_and_no_rows(audit):
    assert audit("--format", "csv").count("\n") == 1
    assert (audit("--format", "jsonl"), audit()) == ("", "There are no writes to list.\n")


def test_a_damaged_run_is_named_and_the_rest_are_listed(desk, audit, home):
    damaged, whole = desk.execute("refund 1"), desk.execute("refund 2")
    with sqlite3.connect(home / "journal.db") as database:
        database.execute("UPDATE events SET body = '{' WHERE run_id = ?", [damaged.run_id])
    printed = audit("--format", "jsonl", status=2)
    assert pick(rows_of(printed.out), "run_id") == [(whole.run_id,)]
    assert damaged.run_id in printed.err


def test_a_prune_between_two_pages_does_not_end_the_list(monkeypatch):
    journal = open_journal(None)
    desk, runs = build(journal, approval=RULES), journal.runs
    waiting = [desk.execute(task) for task in ("refund 900", "refund 1", "refund 900")][::2]

    def prune_after(wanted):
        page = runs(wanted)
        journal.prune(None, (datetime.now() + timedelta(days=1)).timestamp())
        return page

    monkeypatch.setattr(auditing, "_PAGE", 2)
    monkeypatch.setattr(journal, "runs", prune_after)
    found = auditing.entries(journal, RunFilter(), auditing.Period(), pytest.fail)
    assert [entry.run.run_id for entry in found] == [run.run_id for run in waiting]


def test_it_reads_a_journal_of_the_last_release(audit, tmp_path):
    store = shutil.copy(Path(__file__).parents[1] / "formats/journal-2.sqlite", tmp_path)
    written = [row for row in json.loads(audit("--json", "--store", store)) if row["outcome"] == "written"]
    assert written
    assert all(row["decided_by"] and row["sent_at"] for row in written)
