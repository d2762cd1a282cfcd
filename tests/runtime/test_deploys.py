"""New code meets writes that old code began, and tools that misbehave."""

import functools
import math
import threading
import time
from contextlib import contextmanager
from datetime import timedelta

import pytest
from kit import Crash, Service, agent, approve, spread, states, until

from handrail import AgentResult, Coordinator, DecisionError, WriteRefused, tool


def crashed_while_sending(store, **options):
    service = Service(**options)
    service.faults[1] = [service.raises(Crash(), after_landing=True)]
    desk = Coordinator([service.proposer(1)], store=store)
    desk.execute("task", run_id="r")
    with pytest.raises(Crash):
        approve(desk)


def deploy(store, **options):
    service = Service(**options)
    return service, Coordinator([service.proposer(1)], store=store).drive("r")


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"idempotent": True}),
        ({"idempotent": True}, {}),
        ({"idempotent": True, "key_lifetime": 0}, {"idempotent": True}),
        ({}, {"lookup": lambda n: None, "settling_time": 0}),
        ({"lookup": lambda n: None, "settling_time": 600}, {"lookup": lambda n: None, "settling_time": 0}),
    ],
)
def test_only_what_an_attempt_was_made_with_protects_it(store, before, after):
    crashed_while_sending(store, **before)
    service, run = deploy(store, **after)
    assert (run.status, states(run), service.keys) == ("waiting", ["unknown"], [])


def test_a_lookup_that_a_deploy_adds_may_still_find_the_write(store):
    crashed_while_sending(store)
    service, run = deploy(store, lookup=lambda n: "found")
    assert (run.writes[0].receipt, service.keys) == ("found", [])


def test_a_step_of_the_clock_does_not_settle_a_write(store, monkeypatch):
    options = {"lookup": lambda n: None, "settling_time": 600}
    crashed_while_sending(store, **options)
    monkeypatch.setattr(time, "time", functools.partial(lambda real: real() + 3600, time.time))
    service, run = deploy(store, **options)
    assert ("may still land" in run.error, service.keys) == (True, [])


@pytest.mark.parametrize("new_type", [bool, float])
def test_an_argument_whose_type_has_changed_is_not_sent(store, new_type):
    sent = []

    def desk(kind):
        @tool(writes=True)
        def put(n: kind) -> None:
            sent.append(n)

        return Coordinator(
            [agent("a", lambda c: AgentResult.propose(put.propose(1)), tools=[put])], store=store
        )

    desk(int).execute("task")
    assert ("other arguments" in approve(desk(new_type)).error, sent) == (True, [])


def generator():
    yield


async def async_generator():
    yield


@pytest.mark.parametrize("body", [generator, async_generator, contextmanager(generator)])
def test_a_tool_that_returns_without_running_its_body_has_not_written(store, body):
    put = tool(lambda: body(), name="put", writes=True)
    desk = Coordinator([agent("a", lambda c: AgentResult.propose(put.propose()), tools=[put])], store=store)
    desk.execute("task")
    run = approve(desk)
    assert (states(run), "may never have run" in run.error) == (["unknown"], True)


def test_a_late_receipt_leaves_the_run_in_sight(store):
    landing = threading.Event()
    service = Service(timeout=0.05)
    service.faults[1] = [lambda n: landing.wait(20)]
    desk = Coordinator([service.proposer(2)], store=store)
    desk.execute("task", run_id="r")
    assert states(approve(desk)) == ["unknown", "not_sent"]
    landing.set()
    until(lambda: states(desk.result("r"))[0] == "written")
    assert [row.run_id for row, _ in desk.inbox()] == desk.ready() == ["r"]
    assert "Resume it" in desk.result("r").error
    patient = Service()
    assert Coordinator([patient.proposer(2)], store=store).resume("r").status == "completed"
    assert (patient.landed, desk.inbox()) == ([2], [])


def test_skipping_one_refused_write_can_leave_the_other_alone(store):
    service = Service()
    service.faults = {n: [service.raises(WriteRefused("no"))] for n in (1, 2)}

    def propose(context):
        return AgentResult.propose(service.put.propose(context.intermediate_results["n"] + 1))

    team = [agent("a", lambda c: spread("b", "b")), agent("b", propose, tools=[service.put])]
    desk = Coordinator(team, store=store)
    desk.execute("task", run_id="r")
    shown = [approve(desk) for _ in range(2)][-1]
    first, second = shown.waiting_for
    desk.resume("r", skip=[first.id], retry=[], seen=shown.version, by="clerk")
    assert service.landed == []
    with pytest.raises(DecisionError, match="clerk acted"):
        desk.resume("r", retry=[second.id], seen=shown.version)
    assert desk.resume("r", retry=[second.id]).status == "completed"
    assert service.landed == [second.arguments["n"]]


@pytest.mark.parametrize("lifetime", [math.inf, timedelta(days=1)])
def test_a_key_protects_after_a_restart_however_its_lifetime_is_written(store, lifetime):
    service = Service(idempotent=True, key_lifetime=lifetime)
    service.faults[1] = [service.raises(TimeoutError())]
    desk = Coordinator([service.proposer(1)], store=store)
    desk.execute("task")
    assert states(desk.resume(approve(desk).run_id)) == ["written"]
