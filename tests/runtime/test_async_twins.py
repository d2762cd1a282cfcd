import asyncio
import inspect

import pytest
from kit import Service, agent, approve, done

from handrail import AgentResult, Coordinator, WriteRefused

OPERATIONS = ["execute", "approve", "reject", "answer", "resolve", "resume", "undo", "cancel", "drive"]


@pytest.mark.parametrize("name", OPERATIONS)
def test_a_twin_takes_the_same_arguments(name):
    plain, twin = getattr(Coordinator, name), getattr(Coordinator, f"a{name}")
    assert inspect.iscoroutinefunction(twin)
    assert inspect.signature(twin) == inspect.signature(plain)


def test_the_twins_take_a_run_through_every_kind_of_stop(store):
    service = Service(undo=lambda n: service.landed.remove(n))
    service.faults = {
        1: [service.raises(OSError("lost"), after_landing=True)],
        2: [service.raises(WriteRefused())],
    }
    desk = Coordinator([service.proposer(3)], store=store)

    async def operate():
        (proposal,) = (await desk.aexecute("task", run_id="r")).proposals
        await desk.aapprove("r", digest=proposal.digest)
        run = await desk.aresolve("r.p1.w1", True, receipt="seen")
        assert [write.state for write in run.writes] == ["written", "failed", "not_sent"]
        assert (await desk.adrive("r")).status == "waiting"
        run = await desk.aresume("r", skip=True)
        assert (run.status, run.writes[0].receipt, service.landed) == ("completed", "seen", [1, 3])
        await desk.aundo("r")

    asyncio.run(operate())
    approve(desk)
    assert service.landed == []


def test_the_twins_answer_reject_and_cancel(store):
    asker = agent(
        "asker", lambda c: done(c.outcome.answer) if c.outcome else AgentResult.ask_person("?"), ["ask"]
    )
    desk = Coordinator([Service().proposer(1), asker], store=store)

    async def operate():
        await desk.aexecute("task", "ask", run_id="asks")
        assert (await desk.aanswer("asks", "blue")).output == "blue"
        for run_id in ("one", "two"):
            await desk.aexecute("task", run_id=run_id)
        decision = (await desk.areject("one", "too dear", by="ops")).proposals[0].decision
        assert (decision.reason, decision.by) == ("too dear", "ops")
        assert (await desk.acancel("two")).status == "cancelled"

    asyncio.run(operate())
    assert desk.pending() == []
