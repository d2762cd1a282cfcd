import asyncio
import contextlib
import contextvars
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from kit import Service, agent, done, spread, to, until

from handrail import (
    AgentResult,
    Budget,
    Coordinator,
    DecisionError,
    NotFound,
    Revoked,
    StoreError,
    TaskStatus,
    tool,
)
from handrail.testing import ScriptedModel

CHAIN = [agent("a", lambda c: to("b", order=7)), agent("b", lambda c: done("end"))]
ASKER = agent("asker", lambda c: AgentResult.ask_person("Well?"), ["ask"])


def run_sql(store, statement):
    with contextlib.closing(sqlite3.connect(store)) as journal, journal:
        return journal.execute(statement).fetchall()


def test_both_streams_give_the_journals_events(any_store):
    desk = Coordinator(CHAIN, store=any_store)

    async def collect():
        return [event async for event in desk.astream("task")]

    for events in (list(desk.stream("task")), asyncio.run(collect())):
        assert [event["type"] for event in events] == ["run_started", "turn_ended", "turn_ended"]
        assert events == desk.events(events[0]["run_id"])
        assert events[2:] == desk.events(events[0]["run_id"], after=2)


def test_a_failing_observer_does_not_stop_the_run(caplog):
    assert Coordinator(CHAIN, on_event=lambda event: 1 / 0).execute("task").output == "end"
    assert "ZeroDivisionError" in caplog.text


def test_the_context_can_be_seen_after_any_step(any_store):
    desk = Coordinator(CHAIN, store=any_store)
    desk.execute("task", run_id="r")
    seen = [desk.context("r", after=number).intermediate_results for number in (1, 2, 3)]
    assert seen == [{}, {"order": 7}, {"order": 7, "b": "end"}]


@pytest.mark.parametrize("branches", [1, 3])
def test_a_cancelled_run_makes_no_new_call(any_store, branches):
    model, cancelled, refused = ScriptedModel(["ok"] * 9), threading.Event(), []

    def work(context):
        model.ask("before")
        cancelled.wait(30)
        try:
            model.ask("after")
        except Revoked:
            refused.append(1)
        return to("work")

    desk = Coordinator(
        [agent("root", lambda c: spread(*["work"] * branches)), agent("work", work)], store=any_store
    )
    with ThreadPoolExecutor() as pool:
        running = pool.submit(desk.execute, "task", run_id="r")
        until(lambda: len(model.calls) == branches)
        desk.cancel("r")
        cancelled.set()
    until(lambda: len(refused) == branches)
    assert running.result().status is TaskStatus.CANCELLED
    assert len(model.calls) == branches


def test_cancelling_interrupts_an_async_turn_and_withdraws_its_proposals(store):
    service, interrupted = Service(), []

    async def hang(context):
        try:
            await asyncio.sleep(60)
        finally:
            interrupted.append(1)

    async def main():
        team = [agent("root", lambda c: spread("hang", "planner")), agent("hang", hang), service.proposer(1)]
        desk = Coordinator(team, store=store)
        running = asyncio.create_task(desk.aexecute("task", run_id="r"))
        await asyncio.to_thread(until, desk.pending)
        (proposal,) = desk.pending()
        await desk.acancel("r")
        assert (await running).status is TaskStatus.CANCELLED
        await asyncio.to_thread(until, lambda: interrupted)
        with pytest.raises(DecisionError, match="cancelled"):
            desk.approve(proposal.id, digest=proposal.digest)

    asyncio.run(main())


def test_finished_runs_can_be_pruned_and_waiting_ones_never_are(any_store):
    desk = Coordinator([*CHAIN, ASKER], store=any_store)
    desk.execute("task", run_id="finished")
    desk.execute("task", "ask", run_id="waiting")
    assert desk.prune() == []
    assert desk.prune(0) == ["finished"]
    assert [row.run_id for row in desk.runs()] == ["waiting"]
    with pytest.raises(NotFound):
        desk.resume("finished")


def test_the_memory_journal_evicts_only_finished_runs():
    desk = Coordinator([*CHAIN, ASKER])
    desk.execute("task", "ask")
    for _ in range(1100):
        desk.execute("task")
    assert len(desk.runs(limit=None)) == 1001
    assert len(desk.pending()) == 1


@pytest.mark.parametrize(
    "damage",
    [
        'UPDATE events SET body = \'{"type": "turn_en\' WHERE position = 1',
        "UPDATE events SET body = json_set(body, '$.next.updates', 3) WHERE position = 1",
        "UPDATE events SET body = json_set(body, '$.branch', 'lost') WHERE position = 1",
        "DELETE FROM events WHERE position = 1",
    ],
)
def test_a_stored_value_that_cannot_be_read_is_an_error_that_names_it(store, damage):
    desk = Coordinator(CHAIN, store=store)
    desk.execute("task", run_id="r")
    run_sql(store, damage)
    with pytest.raises(StoreError, match="Event 2 of run r"):
        desk.resume("r")


def test_the_journal_is_private_versioned_and_in_wal_mode(tmp_path):
    store = tmp_path / "new" / "runs.db"
    desk = Coordinator(CHAIN, store=store)
    desk.execute("task")
    assert {path.stat().st_mode & 0o077 for path in [store.parent, *store.parent.iterdir()]} == {0}
    assert run_sql(store, "PRAGMA journal_mode") == [("wal",)]
    assert run_sql(store, "PRAGMA user_version") == [(3,)]


def test_secrets_in_an_error_never_reach_the_journal(store, monkeypatch):
    monkeypatch.setenv("SHOP_API_KEY", "s3cret/value")

    def leak(context):
        raise ConnectionError("s3cret/value s3cret%2Fvalue https://ops:hunter22@shop.test Bearer abcdefgh123")

    desk = Coordinator([agent("a", leak)], store=store)
    assert desk.execute("task").error == "ConnectionError: *** *** https://***@shop.test Bearer ***"
    assert "s3cret" not in str(run_sql(store, "SELECT body FROM events"))


def test_a_cancellation_gets_through_to_a_run_that_never_rests(any_store):
    busy = tool(lambda: None, name="busy")

    def spin(context):
        while True:
            busy()

    team = [agent("root", lambda c: spread(*["spin"] * 4)), agent("spin", spin, tools=[busy])]
    desk = Coordinator(team, store=any_store, budget=Budget(tool_calls=None, seconds=60))
    with ThreadPoolExecutor() as pool:
        running = pool.submit(desk.execute, "task", run_id="r")
        until(lambda: desk.runs() and desk.events("r", after=500))
        desk.cancel("r")
    assert running.result().status is TaskStatus.CANCELLED


def test_every_run_on_a_loop_notices_its_cancellation(any_store):
    started = asyncio.Semaphore(0)

    async def hang(context):
        started.release()
        await asyncio.Event().wait()

    desk = Coordinator([agent("a", hang)], store=any_store)

    async def cancel_all():
        runs = [asyncio.create_task(desk.aexecute("task", run_id=f"r{n}")) for n in range(20)]
        for _ in runs:
            await started.acquire()
        for n in range(20):
            desk.cancel(f"r{n}")
        return {run.status for run in await asyncio.gather(*runs)}

    assert asyncio.run(cancel_all()) == {"cancelled"}


def test_a_store_that_fails_just_after_a_lost_race_is_a_store_error(store):
    def handle(context):
        with contextlib.suppress(StoreError):
            contextvars.Context().run(outsider.resume, "r", budget=Budget(model_calls=7))
            run_sql(store, "UPDATE events SET body = 'x' || body WHERE position = 0")
            ScriptedModel(["reply"]).ask("anything")
        return done()

    desk = Coordinator([agent("a", handle)], store=store)
    outsider = desk.using(dispatcher=lambda run_id: None)
    with pytest.raises(StoreError, match="Event 1 of run r"):
        desk.execute("task", run_id="r")
