"""Async methods leave the caller's event loop free, whatever the journal is doing."""

import asyncio
import sqlite3
import threading
from contextlib import closing

import pytest
from kit import Service, agent, done, until

from handrail import Coordinator, FunctionModel, note, remaining_budget
from handrail.files.database import Database


async def with_locked_journal(store, start):
    """Only this coroutine frees the journal, so a call that blocked the loop would never end."""
    with closing(sqlite3.connect(store, isolation_level=None)) as other:
        other.execute("BEGIN IMMEDIATE")
        call = asyncio.ensure_future(start())
        await asyncio.sleep(0.02)
        assert not call.done()
    return await call


def test_every_async_method_waits_for_a_locked_journal_off_the_loop(store, monkeypatch):
    service = Service(undo=lambda n: None)
    desk = Coordinator([service.proposer(1)], store=store)
    desk.runs()
    on_the_loop, execute = [], Database.execute

    def watched(self, sql, *parameters):
        if threading.current_thread() is threading.main_thread():
            on_the_loop.append(sql)
        return execute(self, sql, *parameters)

    chat = desk.thread("t")
    monkeypatch.setattr(Database, "execute", watched)

    async def use():
        run = await with_locked_journal(store, lambda: desk.aexecute("task"))
        edited = await with_locked_journal(store, lambda: desk.aedit(run.run_id, {"n": 2}))
        await with_locked_journal(store, lambda: desk.aapprove(edited.id, digest=edited.digest))
        await with_locked_journal(store, lambda: desk.aundo(run.run_id))
        await with_locked_journal(store, lambda: desk.areject(run.run_id))
        message = await with_locked_journal(store, lambda: chat.asend("hello"))
        await with_locked_journal(store, lambda: desk.acancel(message.run_id))
        return [update async for update in desk.afollow(message.run_id)]

    assert asyncio.run(use())[-1]["status"] == "cancelled"
    assert (service.landed, on_the_loop) == ([2], [])


def test_a_turn_may_note_and_look_at_its_budget_while_the_journal_is_locked(store):
    model = FunctionModel(lambda request: "ok")

    async def handle(context):
        async def note_and_ask():
            note("step", remaining_budget().model_calls)
            return await model.aask("hi")

        return done(await with_locked_journal(store, note_and_ask))

    desk = Coordinator([agent("a", handle)], store=store)
    run = asyncio.run(desk.aexecute("task"))
    kinds = [event["type"] for event in desk.events(run.run_id)]
    assert kinds == ["run_started", "noted", "call_reserved", "call_settled", "turn_ended"]


def test_a_blocking_call_on_the_loop_does_not_deadlock_with_an_async_one(store):
    model = FunctionModel(lambda request: "ok")

    async def handle(context):
        others = [asyncio.ensure_future(model.aask(f"async {n}")) for n in range(3)]
        await asyncio.sleep(0)
        return done([model.ask("blocking"), *await asyncio.gather(*others)])

    assert asyncio.run(Coordinator([agent("a", handle)], store=store).aexecute("task")).output == ["ok"] * 4


def test_on_event_is_called_on_the_loop_and_in_order(store):
    seen = []

    async def handle(context):
        await asyncio.gather(*(FunctionModel(lambda request: "ok").aask(str(n)) for n in range(5)))
        return done()

    def watch(event):
        seen.append((event["number"], threading.current_thread() is threading.main_thread()))

    asyncio.run(Coordinator([agent("a", handle)], store=store, on_event=watch).aexecute("task"))
    assert seen == [(number, True) for number in range(1, 13)]


def test_a_cancelled_approval_leaves_its_run_in_sight(store):
    sending, landing = threading.Event(), threading.Event()
    service = Service()
    service.faults[1] = [lambda n: (sending.set(), landing.wait(20))]
    desk = Coordinator([service.proposer(2)], store=store)
    (proposal,) = desk.execute("task", run_id="r").proposals

    async def cancel():
        approving = asyncio.ensure_future(desk.aapprove(proposal.id, digest=proposal.digest))
        await asyncio.to_thread(sending.wait, 20)
        approving.cancel()
        with pytest.raises(asyncio.CancelledError):
            await approving

    asyncio.run(cancel())
    assert [row.run_id for row, _ in desk.inbox()] == ["r"]
    landing.set()
    until(lambda: desk.resume("r").status == "completed")
    assert service.landed == [1, 2]


def test_a_dispatcher_is_called_on_the_callers_loop(store):
    async def main():
        tasks = []
        desk = Coordinator([agent("a", lambda context: done("ok"))], store=store)
        front = desk.using(dispatcher=lambda run_id: tasks.append(asyncio.create_task(desk.adrive(run_id))))
        await front.aexecute("task")
        return await tasks[0]

    assert asyncio.run(main()).output == "ok"
