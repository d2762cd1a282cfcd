import asyncio
import threading
import time
from itertools import pairwise

import pytest
from kit import agent, done, fail, spread, to, until

from handrail import AgentResult, Coordinator, Escalate, InputError, Retry, Revoked, Skip, TaskStatus
from handrail.testing import ScriptedModel


async def hang(context):
    await asyncio.sleep(60)


def cancelled(context):
    raise asyncio.CancelledError


FAILURES = {
    "cancelled": cancelled,
    "exception": fail,
    "result": lambda c: AgentResult(TaskStatus.FAILED, error="no"),
    "invalid": lambda c: "just text",
    "timeout": hang,
}


@pytest.mark.parametrize("kind", FAILURES)
def test_retry_then_escalate_covers_every_kind_of_failure(kind):
    policy = Retry(2, Escalate("senior"), delay=0)
    junior = agent("junior", FAILURES[kind], on_failure=policy, timeout=0.05 if kind == "timeout" else None)
    desk = Coordinator([junior, agent("senior", lambda c: done(c.last_error))])
    run = desk.execute("task")
    errors = [event["error"] for event in desk.events(run.run_id) if event["type"] == "turn_failed"]
    assert (run.status, run.handoff_chain) == (TaskStatus.COMPLETED, ["junior", "senior"])
    assert errors == [run.output] * 3


def test_retries_back_off():
    desk = Coordinator([agent("a", fail)], on_failure=Retry(3, delay=0.02, max_delay=0.05))
    failed = [event for event in desk.stream("task") if event["type"] == "turn_failed"]
    waits = [event["next"]["not_before"] - event["at"] for event in failed[:3]]
    assert waits == pytest.approx([0.02, 0.04, 0.05], abs=0.009)
    assert all(after["at"] >= before["next"]["not_before"] for before, after in pairwise(failed))


def test_a_retry_calls_the_model_afresh():
    model = ScriptedModel(["bad", "good"])

    def handle(context):
        reply = model.ask("same prompt")
        return done(reply) if reply == "good" else fail(context)

    assert Coordinator([agent("a", handle)], on_failure=Retry(1, delay=0)).execute("task").output == "good"


def test_a_retry_is_not_mistaken_for_the_turn_after_a_pause():
    seen = []
    run = Coordinator(
        [agent("a", lambda c: seen.append((c.outcome, c.last_error)) or fail(c))], on_failure=Retry(1)
    ).execute("task")
    assert seen == [(None, None), (None, run.error)]


def test_an_agents_policy_comes_before_its_coordinators():
    run = Coordinator([agent("a", fail, on_failure=Retry(1, delay=0))], on_failure=Retry(5)).execute("task")
    assert run.usage.turns == 2


def test_skip_tries_each_capable_agent_once():
    team = [agent("a", fail, ["x"]), agent("other", done, ["y"]), agent("b", fail, ["x"])]
    run = Coordinator(team, on_failure=Skip()).execute("task", "x")
    assert (run.status, run.handoff_chain) == (TaskStatus.FAILED, ["a", "b"])
    run = Coordinator([*team, agent("c", lambda c: done("ok"), ["x"])], on_failure=Skip()).execute(
        "task", "x"
    )
    assert run.output == "ok"


def test_skip_after_a_handoff_looks_for_the_failed_agents_skill():
    team = [
        agent("triage", lambda c: to("a"), ["ticket"]),
        agent("a", fail, ["x"]),
        agent("b", lambda c: done(), ["x"]),
    ]
    assert Coordinator(team, on_failure=Skip()).execute("task", "ticket").handoff_chain == [
        "triage",
        "a",
        "b",
    ]


def test_skip_drops_a_branch_that_nobody_can_take_over():
    team = [
        agent("root", lambda c: spread("bad", "good")),
        agent("bad", fail),
        agent("good", lambda c: done(1)),
    ]
    run = Coordinator(team, on_failure=Skip()).execute("task")
    assert run.status is TaskStatus.COMPLETED
    assert [(b.status, b.skipped) for b in run.branches] == [("failed", True), ("completed", False)]


def test_escalation_in_a_circle_ends():
    team = [agent("a", fail, on_failure=Escalate("b")), agent("b", fail, on_failure=Escalate("a"))]
    run = Coordinator(team).execute("task")
    assert (run.status, run.handoff_chain) == (TaskStatus.FAILED, ["a", "b"])


def test_escalating_to_nobody_is_refused_at_once():
    with pytest.raises(InputError, match="ghost"):
        Coordinator([agent("a", fail, on_failure=Retry(1, Escalate("ghost")))])


def test_escalation_to_a_person_waits_for_advice(store):
    def handle(context):
        return done(context.outcome.answer) if context.outcome else fail(context)

    desk = Coordinator([agent("a", handle)], store=store, on_failure=Escalate())
    (question,) = desk.execute("task").waiting_for
    assert question.escalation and "boom" in question.question
    assert desk.answer(question.id, "use the backup").output == "use the backup"


def test_a_handler_that_has_timed_out_can_make_no_further_call():
    model, let_go, refused = ScriptedModel(["late"]), threading.Event(), []

    def slow(context):
        let_go.wait(20)
        try:
            model.ask("anyone there?")
        except Revoked as error:
            refused.append(error)
        return done("too late")

    desk = Coordinator([agent("slow", slow, timeout=0.05)])
    run = desk.execute("task")
    let_go.set()
    until(lambda: refused)
    assert "timed out" in run.error
    assert model.calls == []
    assert desk.result(run.run_id).outputs == []


def test_a_time_out_holds_for_an_async_handler_that_blocks_its_loop():
    model = ScriptedModel(["late"])

    async def block(context):
        time.sleep(0.05)
        return done(model.ask("anyone there?"))

    run = asyncio.run(Coordinator([agent("a", block, timeout=0.02)]).aexecute("task"))
    assert "timed out" in run.error and model.calls == []
