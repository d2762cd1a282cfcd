"""Which notices are sent, and how often, on every journal."""

import sqlite3
import threading
import time
from datetime import timedelta

import pytest
from kit import agent, until
from notices.desk import LOST, REFUSED, approve, build, second_branch
from notices.receivers import WebServer
from servers import sql

from handrail import Coordinator
from handrail.approval import Allow, Require
from handrail.host.notices import Outbox, news, open_targets, outbox, sending
from handrail.host.notices.targets import Undelivered
from handrail.journal import open_journal

pytestmark = pytest.mark.filterwarnings("ignore:.*keeps its journal in memory")


def outbox_of(journal, receiver, app=None):
    [target] = open_targets([receiver.url])
    return Outbox(journal, target, app, guess="https://inbox.example.org")


@pytest.fixture
def brisk(monkeypatch):
    for name, seconds in (("LOOK_SECONDS", 0.02), ("QUIET_SECONDS", 0.05), ("FIRST_RETRY", 0.02)):
        monkeypatch.setattr(outbox, name, seconds)


@pytest.fixture
def clock(monkeypatch):
    """Call with a number of seconds to move the wall clock on by."""
    real, ahead = time.time, []
    monkeypatch.setattr(time, "time", lambda: real() + sum(ahead))
    return ahead.append


def test_a_proposal_is_announced_once_with_its_preview_and_a_link(journal, hook):
    rules = [Require("refund", approvals=2, among=["finance"])]
    desk, box = build(journal, approval=rules), outbox_of(journal, hook)
    run = desk.execute("refund 900", by="sam")
    assert [box.send_due(), box.send_due()] == [1, 0]
    approve(desk, run, groups=["finance"])
    assert box.send_due() == 0
    [notice] = hook.notices
    assert notice["writes"] == [{"id": run.writes[0].id, "tool": "refund", "preview": "Refunds $9.00"}]
    assert notice["link"] == f"https://inbox.example.org/proposals/{run.proposals[0].id}"
    assert (notice["by"], notice["requires"]) == ("sam", ["2 approvals from finance"])


def test_each_new_need_of_a_run_is_announced(journal, hook):
    desk, box = build(journal), outbox_of(journal, hook)
    run = desk.execute(f"refund 900 {LOST}")
    box.send_due()
    desk.edit(run.proposals[0].id, {run.writes[0].id: {"cents": REFUSED}})
    box.send_due()
    run = approve(desk, run)
    box.send_due()
    desk.resume(run.run_id)
    box.send_due()
    desk.resume(run.run_id, skip=[run.writes[0].id])
    box.send_due()
    desk.cancel(run.run_id)
    box.send_due()
    assert hook.kinds == ["proposal", "proposal", "refused", "refused", "unknown"]
    assert hook.notices[2]["problem"] == "the card is closed"
    assert len({notice["id"] for notice in hook.notices}) == 5


def test_a_proposal_that_new_rules_send_back_is_announced_again(hook):
    journal = open_journal(None)
    box, run = outbox_of(journal, hook), build(journal, approval=[]).execute("refund 900")
    box.send_due()
    approve(build(journal, approval=[Require("refund", approvals=2)]), run)
    box.send_due()
    assert [notice["requires"] for notice in hook.notices] == [[], ["2 approvals (so far: ana)"]]


def test_a_first_start_tells_in_one_message_only_of_what_still_waits(journal, hook):
    desk = build(journal, approval=[Allow("refund", when=lambda write: write.arguments["cents"] < 100)])
    desk.execute("nothing"), desk.execute("refund 5"), approve(desk, desk.execute("refund 900"))
    build(journal, name="other").execute("refund 900")
    waiting = [desk.execute("refund 900").run_id for _ in range(12)] + [desk.execute("ask").run_id]
    outbox_of(journal, hook, app="desk").send_due()
    assert len(hook.taken) == 1
    assert [notice["run_id"] for notice in hook.notices] == waiting


def test_a_question_to_a_customer_is_not_for_the_staff(hook):
    journal = open_journal(None)
    chat, box = build(journal).thread("ticket"), outbox_of(journal, hook)
    assert chat.send("ask").status == "waiting"
    assert box.send_due() == 0
    chat.send("The blue one"), chat.send("refund 900")
    assert box.send_due() == 1


def test_a_need_is_seen_while_another_branch_keeps_the_run_busy(journal, hook):
    desk, box = build(journal), outbox_of(journal, hook)
    driver = threading.Thread(target=desk.execute, args=["both"], daemon=True)
    driver.start()
    until(box.send_due)
    before = desk.runs()
    second_branch.release()
    until(box.send_due)
    assert desk.runs() == before  # nothing in the run's row showed the second question
    second_branch.release()
    driver.join()
    assert [notice["question"] for notice in hook.notices] == ["Which order?", "Which card?"]


def test_a_run_that_commits_after_a_later_one_is_not_missed(postgres_url, hook):
    import psycopg

    journal = open_journal(postgres_url)
    desk, box = build(journal), outbox_of(journal, hook)
    early = desk.execute("refund 1")
    sql(postgres_url, "UPDATE handrail_runs SET needs_person = false")
    with psycopg.connect(postgres_url) as slow:
        slow.execute("UPDATE handrail_runs SET needs_person = true")
        late = desk.execute("refund 2")
        box.send_due()
    box.send_due()
    assert [notice["run_id"] for notice in hook.notices] == [late.run_id, early.run_id]


def test_a_proposal_is_announced_again_an_hour_before_it_expires(journal, hook, clock):
    desk, box = build(journal), outbox_of(journal, hook)
    left = desk.execute("refund 900").proposals[0].expires_at - time.time()
    sent = [box.send_due()]
    for seconds in (left - 3700, 200, 200, 4000):
        clock(seconds)
        sent.append(box.send_due())
    assert sent == [1, 0, 1, 0, 0]
    assert [body["data"]["notices"][0]["kind"] for body in hook.bodies] == ["proposal", "expiring"]


def test_a_halted_run_is_announced_and_so_in_time_is_one_with_no_driver(hook, clock):
    journal = open_journal(None)
    box, ruled = outbox_of(journal, hook), build(journal, approval=[])
    question = ruled.execute("ask").waiting_for[0]
    Coordinator([agent("other", None)], name="desk", store=journal, approval=[]).answer(question.id, "Blue")
    approve(build(journal), ruled.execute("refund 900"))  # a process with no rules sends nothing
    box.send_due()
    clock(news.UNDRIVEN_SECONDS + 1)
    box.send_due(), box.send_due()
    assert hook.kinds == ["halted", "undriven"]


def test_progress_outlasts_the_process_and_goes_with_its_run(store, hook):
    desk = build(store)
    run = desk.execute("refund 900", run_id="again")
    assert [outbox_of(open_journal(store), hook).send_due() for _ in range(2)] == [1, 0]
    approve(desk, run)
    assert desk.prune(timedelta(0)) == ["again"]
    desk.execute("refund 900", run_id="again")
    assert outbox_of(open_journal(store), hook).send_due() == 1
    assert hook.notices[0]["id"] != hook.notices[1]["id"]


def test_a_message_that_failed_comes_again_under_the_same_id(journal, hook):
    box = outbox_of(journal, hook)
    build(journal).execute("refund 900")
    hook.status = 503
    with pytest.raises(Undelivered, match="HTTP 503"):
        box.send_due()
    hook.status = 200
    assert box.send_due() == 1
    assert len({headers["webhook-id"] for headers, _ in hook.tried}) == 1


def test_several_processes_send_each_notice_once(store, hook, brisk):
    desk = build(store)
    with sending([outbox_of(open_journal(store), hook) for _ in range(4)]):
        hook.answering.clear()  # so that the others look while one is sending
        runs = [desk.execute("refund 900").run_id]
        until(lambda: hook.tried)
        runs += [desk.execute("refund 900").run_id for _ in range(10)]
        time.sleep(0.3)
        hook.answering.set()
        until(lambda: {notice["run_id"] for notice in hook.notices} == set(runs))
    assert len(hook.notices) == len(runs)


def test_what_arrives_during_a_burst_joins_its_message(hook, monkeypatch):
    journal = open_journal(None)
    desk, arrivals = build(journal), iter(["refund 2", "ask", "nothing"])
    desk.execute("refund 1")
    monkeypatch.setattr(time, "sleep", lambda seconds: desk.execute(next(arrivals)))
    outbox_of(journal, hook).attend()
    assert (len(hook.taken), hook.kinds) == (1, ["proposal", "proposal", "question"])


def test_a_dead_target_delays_no_run_and_no_other_target_and_is_reported(journal, hook, brisk, caplog):
    desk = build(journal)
    with WebServer() as dead, sending([outbox_of(journal, dead), outbox_of(journal, hook)]):
        dead.status = 500
        dead.answering.clear()
        first = desk.execute("refund 1")
        until(lambda: dead.tried and hook.taken)
        assert approve(desk, first).status == "completed"
        second = desk.execute("refund 2")
        until(lambda: len(hook.taken) == 2)
        dead.answering.set()
        until(lambda: len(dead.tried) > 2)
        dead.status = 200
        until(lambda: len(caplog.messages) == 2)
    assert [notice["run_id"] for notice in dead.notices] == [second.run_id]
    assert caplog.messages == [
        "Notice target 1 (webhook) failed: it answered HTTP 500. Its notices are kept, and will be tried again.",
        "Notice target 1 (webhook) works again, and has taken 1 notice.",
    ]


def test_a_damaged_run_is_reported_and_silences_no_other(tmp_path, hook, caplog):
    desk = build(tmp_path / "runs.db")
    damaged, whole = desk.execute("refund 1"), desk.execute("refund 2")
    with sqlite3.connect(tmp_path / "runs.db") as database:
        database.execute("UPDATE events SET body = '{' WHERE run_id = ?", [damaged.run_id])
    box = outbox_of(open_journal(tmp_path / "runs.db"), hook)
    box.send_due(), box.send_due()
    assert [notice["run_id"] for notice in hook.notices] == [whole.run_id]
    [report] = caplog.messages
    assert damaged.run_id in report
