import asyncio
import threading
from functools import partial
from itertools import pairwise

import pytest
from kit import agent, done, fail, spread, to

from handrail import AgentResult, Coordinator, Escalate, InputError, Retry, Revoked, Skip, TaskStatus
from handrail.concurrency.pace import Blocking
from handrail.testing import ScriptedModel

TIMEOUT = 0.01


async def overrun(clock, context):
    clock.time += 2 * TIMEOUT
    await asyncio.Event().wait()


def cancelled(context):
    raise asyncio.CancelledError


FAILURES = {
    "cancelled": cancelled,
    "exception": fail,
    "result": lambda c: AgentResult(TaskStatus.FAILED, error="no"),
    "invalid": lambda c: "just text",
}


@pytest.mark.parametrize("kind", [*FAILURES, "timeout"])
def test_retry_then_escalate_covers_every_kind_of_failure(clock, kind):
    handle = partial(overrun, clock) if kind == "timeout" else FAILURES[kind]
    policy = Retry(2, Escalate("senior"), delay=0)
    junior = agent("junior", handle, on_failure=policy, timeout=TIMEOUT)
    desk = Coordinator([junior, agent("senior", lambda c: done(c.last_error))])
    run = desk.execute("task")
    errors = [event["error"] for event in desk.events(run.run_id) if event["type"] == "turn_failed"]
    assert (run.status, run.handoff_chain) == (TaskStatus.COMPLETED, ["junior", "senior"])
    assert errors == [run.output] * 3


def test_retries_back_off(clock, monkeypatch):
    began = []

    async def pass_the_time(pace, seconds):
        clock.time += max(seconds, 1e-6)  # a shorter time would be lost in rounding the date

    monkeypatch.setattr(Blocking, "pause", pass_the_time)
    flaky = agent("a", lambda c: began.append(clock.time) or fail(c))
    Coordinator([flaky], on_failure=Retry(3, delay=2, max_delay=5)).execute("task")
    assert [round(after - before, 3) for before, after in pairwise(began)] == [2, 4, 5]


def test_a_retry_calls_the_model_afresh():
    model = ScriptedModel(["bad", "good"])

    def handle(context):
        reply = model.ask("same prompt")
        return done(reply) if reply == "good" else fail(context)

    assert Coordinator([agent("a", handle)], on_failure=Retry(1, delay=0)).execute("task").output == "good"


def test_a_retry_is_not_mistaken_for_the_turn_after_a_pause():
    seen = []
    run = Coordinator(
        [agent("a", lambda c: seen.append((c.outcome, c.last_error)) or fail(c))],
        on_failure=Retry(1, delay=0),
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


def test_a_handler_that_has_timed_out_can_make_no_further_call(clock):
    model, let_go, threads, refused = ScriptedModel(["late"]), threading.Event(), [], []

    def slow(context):
        threads.append(threading.current_thread())
        clock.time += 2 * TIMEOUT
        let_go.wait()
        try:
            model.ask("anyone there?")
        except Revoked as error:
            refused.append(error)
        return done("too late")

    desk = Coordinator([agent("slow", slow, timeout=TIMEOUT)])
    run = desk.execute("task")
    let_go.set()
    threads[0].join()
    assert "timed out" in run.error
    assert (len(refused), model.calls) == (1, [])
    assert desk.result(run.run_id).outputs == []


def test_a_time_out_holds_for_an_async_handler_that_blocks_its_loop(clock):
    model = ScriptedModel(["late"])

    async def block(context):
        clock.time += 2 * TIMEOUT
        return done(model.ask("anyone there?"))

    run = asyncio.run(Coordinator([agent("a", block, timeout=TIMEOUT)]).aexecute("task"))
    assert "timed out" in run.error and model.calls == []


@pytest.mark.parametrize("option", [{"delay": "1"}, {"delay": float("nan")}, {"max_delay": None}])
def test_a_delay_that_is_no_number_is_refused_at_once(option):
    with pytest.raises(InputError, match=f"{next(iter(option))}=.* seconds"):
        Retry(1, **option)
