"""What every journal must do. Each test runs on memory, SQLite and PostgreSQL."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from threading import Barrier

import pytest
from servers import eventually

from handrail import AgentResult, BaseAgent, Budget, Coordinator, DecisionError, TaskStatus, tool
from handrail.concurrency.pace import Blocking, finish
from handrail.journal import open_journal
from handrail.journal.base import RunFilter, RunSummary
from handrail.protocol.events import Claimed, Noted, RunStarted
from handrail.protocol.state import MAIN
from handrail.runtime.run_log import Fenced, RunLog

pytestmark = pytest.mark.filterwarnings("ignore:.*keeps its journal in memory")

START = RunStarted("desk", "a task", "clerk", Budget())
DONE, WAITING = TaskStatus.COMPLETED, TaskStatus.WAITING


def summary(run_id, **fields):
    return replace(
        RunSummary(run_id, "desk", "a task", TaskStatus.IN_PROGRESS, False, None, 1.5, 1.5), **fields
    )


def begin(journal, run_id, **fields):
    assert journal.append(run_id, 0, START, summary(run_id, **fields))


def note(data):
    return Noted(MAIN, "clerk", "note", "key", data)


def listed(journal, **wanted):
    return [row.run_id for row in journal.runs(RunFilter(**wanted))]


def at_once(function, count=8):
    barrier = Barrier(count)
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(lambda number: (barrier.wait(), function(number))[1], range(count)))


def test_events_come_back_in_order_from_any_position(journal):
    begin(journal, "a")
    begin(journal, "A")
    notes = [note(number) for number in range(12)]
    for position, event in enumerate(notes, 1):
        assert journal.append("a", position, event, None)
    assert list(journal.read("a")) == [START, *notes]
    assert list(journal.read("a", 11)) == notes[10:]
    assert list(journal.read("A")) == [START]
    assert not journal.read("a", 13)
    assert not journal.read("absent")


@pytest.mark.parametrize(
    "data",
    ["nul \0 and \\u0000", "it's 100%s ?", "é 漢 🙂", "x" * 2_000_000, 2**62, 0.1, {"b": 1, "a": [None]}],
    ids=["nul", "quotes", "unicode", "large", "integer", "float", "key order"],
)
def test_data_comes_back_exactly(journal, data):
    begin(journal, "a")
    assert journal.append("a", 1, note(data), None)
    assert repr(journal.read("a", 1)[0].data) == repr(data)


def test_a_place_that_is_taken_changes_nothing(journal):
    begin(journal, "a")
    first = note("first")
    assert journal.append("a", 1, first, None)
    assert not journal.append("a", 1, first, None)
    assert not journal.append("a", 1, note("second"), summary("a", status=DONE))
    assert not journal.append("a", 0, START, summary("a", task="another"))
    assert list(journal.read("a")) == [START, first]
    assert journal.runs(RunFilter()) == [summary("a")]


@pytest.mark.parametrize("position", [0, 1])
def test_one_of_many_appends_wins_and_the_index_is_the_winners(journal, position):
    if position:
        begin(journal, "a")
    won = at_once(lambda n: journal.append("a", position, note(n), summary("a", updated_at=float(n))))
    assert won.count(True) == 1
    assert journal.read("a")[position].data == journal.runs(RunFilter())[0].updated_at == won.index(True)


def test_the_index_follows_the_run_and_keeps_times_exactly(journal):
    begin(journal, "a")
    later = summary("a", status=WAITING, needs_person=True, expires_at=1798189549.1234567, updated_at=2.1)
    assert journal.append("a", 1, note(1), later)
    assert journal.runs(RunFilter()) == [later]


@pytest.mark.parametrize(
    ("wanted", "expected"),
    [
        ({}, "dcba"),
        ({"app": "other"}, "d"),
        ({"status": WAITING}, "cb"),
        ({"needs_person": True}, "cb"),
        ({"needs_person": False, "app": "desk"}, "a"),
        ({"expires_before": 10.0}, "b"),
        ({"limit": 2}, "dc"),
        ({"before": "c", "limit": 1}, "b"),
        ({"before": "d", "status": WAITING}, "cb"),
        ({"before": "absent"}, ""),
        ({"before": "c\0"}, ""),
        ({"run_id": "b"}, "b"),
        ({"run_id": "b", "app": "other"}, ""),
    ],
)
def test_listing_is_newest_first_and_filtered(journal, wanted, expected):
    begin(journal, "a")
    begin(journal, "b", status=WAITING, needs_person=True, expires_at=10.0)
    begin(journal, "c", status=WAITING, needs_person=True, expires_at=20.0)
    begin(journal, "d", app="other")
    assert journal.append("a", 1, note(1), summary("a", status=DONE, updated_at=99.0))
    assert listed(journal, **wanted) == list(expected)


def test_pruning_takes_only_old_finished_runs_that_need_nobody(journal):
    begin(journal, "old", status=DONE)
    begin(journal, "theirs", status=DONE, app="other")
    begin(journal, "recent", status=DONE, updated_at=50.0)
    begin(journal, "working")
    begin(journal, "waiting", status=WAITING, needs_person=True)
    begin(journal, "in-doubt", status=TaskStatus.CANCELLED, needs_person=True)
    assert journal.prune("desk", 10.0) == ["old"]
    assert journal.prune(None, 10.0) == ["theirs"]
    assert listed(journal) == ["in-doubt", "waiting", "working", "recent"]
    assert not journal.append("old", 1, note(1), None)
    assert not journal.append("old", 1, note(1), summary("old"))
    assert not journal.read("old")


def test_a_claim_has_one_holder_until_it_is_released(journal):
    [release] = filter(None, at_once(lambda _: journal.claim("a")))
    journal.claim("a.p1.w1")()
    assert journal.claim("a") is None
    release()
    journal.claim("a")()


def test_a_closed_journal_opens_again(journal):
    begin(journal, "a")
    journal.close()
    assert listed(journal) == ["a"]


def test_a_driver_that_has_been_replaced_records_nothing(journal):
    stale, current = RunLog(journal, "a"), RunLog(journal, "a")
    assert finish(stale.begin(Blocking(), START))
    stale.own()
    finish(current.refresh(Blocking()))
    finish(current.record(Blocking(), lambda _: Claimed()))
    with pytest.raises(Fenced):
        finish(stale.record(Blocking(), lambda _: note("late")))
    assert [type(event) for event in journal.read("a")] == [RunStarted, Claimed]


def test_approvers_at_once_cause_one_write(journal):
    sent = []

    @tool(writes=True)
    def send(text: str) -> str:
        sent.append(text)
        return text

    class Clerk(BaseAgent):
        def handle(self, context):
            return AgentResult.propose(send.propose(text=context.task_description))

    desk = Coordinator([Clerk("clerk", [], tools=[send])], store=journal)
    [proposal] = desk.execute("nul \0 inside").proposals

    def approve(_):
        try:
            return desk.approve(proposal.id, digest=proposal.digest).status
        except DecisionError:
            return None

    assert list(filter(None, at_once(approve))) == [DONE]
    assert sent == ["nul \0 inside"]


def test_many_processes_open_a_new_store_at_once(store):
    script = (
        "import sys; from handrail.journal import open_journal; journal = open_journal(sys.argv[1])\n"
        "print(flush=True); input(); journal.claim(sys.argv[2])()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    others = [subprocess.Popen([sys.executable, "-c", script, store, str(n)], **pipes) for n in range(4)]
    for other in others:
        other.stdout.readline()
    for other in others:
        other.stdin.write(b"\n")
        other.stdin.flush()
    assert [(other.communicate()[1], other.returncode) for other in others] == [(b"", 0)] * 4


def test_a_dead_holders_claim_comes_free(store):
    script = (
        "import sys; from handrail.journal import open_journal\n"
        "print(bool(open_journal(sys.argv[1]).claim('a')), flush=True); input()"
    )
    journal, pipes = open_journal(store), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, store], **pipes) as holder:
        assert holder.stdout.readline() == b"True\n"
        assert journal.claim("a") is None
        holder.kill()
    eventually(lambda: journal.claim("a"))()
