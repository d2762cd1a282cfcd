"""Under `aexecute`, a later turn of a chain of async agents is as easy to stop as the first."""

import asyncio
from contextvars import ContextVar

import pytest
from kit import agent, done, to

from handrail import AgentResult, Budget, Coordinator, Retry, TaskStatus
from handrail.testing import ScriptedModel


def ending_in(last, store, **options):
    async def first(context):
        return to("second")

    async def second(context):
        return to("last")

    return Coordinator(
        [agent("first", first), agent("second", second), agent("last", last, **options)], store=store
    )


@pytest.mark.parametrize("stubborn", [False, True])
def test_a_cancellation_stops_a_later_turn_even_if_that_ignores_it(any_store, stubborn):
    model, reached, interrupted, free = ScriptedModel(["late"]), *(asyncio.Event() for _ in range(3))
    tasks = []

    async def last(context):
        tasks.append(asyncio.current_task())
        reached.set()
        try:
            await asyncio.Event().wait()
        except asyncio.CancelledError:
            interrupted.set()
            if not stubborn:
                raise
        await free.wait()
        return done(await model.aask("more"))

    desk = ending_in(last, any_store)

    async def cancel():
        running = asyncio.create_task(desk.aexecute("task", run_id="r"))
        await reached.wait()
        desk.cancel("r")
        assert (await running).status == "cancelled"
        await interrupted.wait()
        free.set()
        await asyncio.wait(tasks)

    asyncio.run(cancel())
    assert (desk.result("r").status, model.calls) == ("cancelled", [])


@pytest.mark.parametrize("caught", [False, True])
@pytest.mark.parametrize("repeat", range(5))  # a closing loop cancels its tasks in no set order
def test_a_loop_that_closes_mid_turn_leaves_the_run_to_be_resumed(store, caught, repeat):
    reached = []

    async def last(context):
        reached.append(True)
        try:
            if len(reached) == 1:
                await asyncio.Event().wait()
        except asyncio.CancelledError:
            if not caught:
                raise
            return AgentResult(TaskStatus.FAILED)
        return done("end")

    desk = ending_in(last, store)

    async def leave():
        running = asyncio.create_task(desk.aexecute("task", run_id="r"))
        while not reached:
            await asyncio.sleep(0)
        return running

    asyncio.run(leave())
    assert desk.result("r").status == "in_progress"
    assert desk.resume("r").output == "end"


def test_a_later_turn_keeps_its_own_time_out_and_policy(clock):
    async def last(context):
        if context.last_error:
            return done(context.last_error)
        clock.time += 1
        return await asyncio.Event().wait()

    run = asyncio.run(ending_in(last, None, timeout=0.01, on_failure=Retry(1, delay=0)).aexecute("task"))
    assert "timed out" in run.output


def test_turns_that_never_wait_leave_room_for_other_tasks():
    async def again(context):
        return to("a")

    desk = Coordinator([agent("a", again)], 1000, budget=Budget(turns=None))

    async def cancel():
        running = asyncio.create_task(desk.aexecute("task", run_id="r"))
        for _ in range(5):
            await asyncio.sleep(0)
        desk.cancel("r")
        return await running

    assert asyncio.run(cancel()).status == "cancelled"


def test_no_turn_begins_once_the_callers_task_is_cancelled():
    turns, running = [], []

    async def again(context):
        turns.append(len(turns))
        if len(turns) == 2:
            running[0].cancel()  # as Ctrl-C does under asyncio.run
        return to("a")

    desk = Coordinator([agent("a", again)], 50)

    async def run():
        running.append(asyncio.create_task(desk.aexecute("task", run_id="r")))
        await asyncio.wait(running)

    asyncio.run(run())
    assert (turns, desk.result("r").status) == ([0, 1], "in_progress")


def test_a_context_variable_that_a_turn_sets_does_not_reach_the_next():
    tenant, seen = ContextVar("tenant"), []

    async def again(context):
        seen.append(tenant.get())
        tenant.set("mine")
        return to("a") if len(seen) < 3 else done()

    tenant.set("the caller's")
    asyncio.run(Coordinator([agent("a", again)]).aexecute("task"))
    assert seen == ["the caller's"] * 3
