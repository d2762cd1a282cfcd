"""`Gate`: one call is one run, whoever makes it and however often."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import pytest
from kit import agent, done
from servers import postgres, postgres_url  # noqa: F401

from handrail import Coordinator, FromRun, Gate, InputError, TaskStatus, ToolError, WriteRefused, tool

pytestmark = pytest.mark.filterwarnings("ignore:.*keeps its journal in memory")
REFUND = {"order": "A-17", "cents": 900}


@pytest.fixture
def landed():
    return []


@pytest.fixture
def tools(landed):
    def is_open(order):
        if order == "closed":
            raise WriteRefused("That order is closed.")

    @tool(writes=True, check=is_open)
    def refund(order: str, cents: int) -> str:
        landed.append((order, cents))
        return f"refund {len(landed)}"

    @tool(writes=True)
    def close_account(customer: Annotated[str, FromRun("customer")]) -> str:
        return customer

    @tool
    def balance(order: str) -> int:
        return 900

    return [refund, close_account, balance]


@pytest.fixture
def gate(tools, store):
    return Gate(tools, store=store)


@pytest.fixture(params=["memory", "sqlite", "postgres"])
def each_gate(request, tools, store):
    if request.param == "postgres":
        store = request.getfixturevalue("postgres_url")
    return Gate(tools, store=None if request.param == "memory" else store)


def approve(gate, run):
    return gate.approve(run.run_id, digest=run.proposals[-1].digest)


def test_a_call_waits_for_approval_and_its_key_gives_the_same_run(each_gate, landed):
    run = each_gate.submit("refund", REFUND, key="k", by="agent-7", reason="Charged twice.")
    assert (run.status, run.by, run.proposals[0].reason, landed) == (
        "waiting",
        "agent-7",
        "Charged twice.",
        [],
    )
    approve(each_gate, run)
    again = each_gate.submit("refund", dict(reversed(REFUND.items())), key="k", by="agent-7")
    assert (again.run_id, again.writes[0].receipt, landed) == (run.run_id, "refund 1", [("A-17", 900)])


def test_a_key_whose_run_was_pruned_raises(each_gate, landed):
    approve(each_gate, each_gate.submit("refund", REFUND, key="k"))
    assert len(each_gate.prune(0)) == 1
    with pytest.raises(InputError, match="pruned"):
        each_gate.submit("refund", REFUND, key="k")
    assert each_gate.runs() == []


def test_wait_sees_a_decision_made_elsewhere(each_gate):
    run = each_gate.submit("refund", REFUND)
    assert each_gate.wait(run.run_id, timeout=0.1).status is TaskStatus.WAITING
    threading.Timer(0.1, approve, [each_gate, run]).start()
    assert each_gate.wait(run.run_id, timeout=30).status is TaskStatus.COMPLETED


@pytest.mark.parametrize(
    ("name", "arguments", "options"),
    [
        ("refund", {"order": "A" * 300 + "2", "cents": 1}, {}),
        ("refund", {"order": "A" * 300 + "1", "cents": 2}, {}),
        ("balance", {"order": "A"}, {}),
        ("refund", {"order": "A" * 300 + "1", "cents": 1}, {"by": "another"}),
        ("refund", {"order": "A" * 300 + "1", "cents": 1}, {"metadata": {"customer": "c-2"}}),
    ],
)
def test_a_key_cannot_be_used_for_another_call(gate, name, arguments, options):
    gate.submit("refund", {"order": "A" * 300 + "1", "cents": 1}, key="k")
    with pytest.raises(InputError, match="'k' was already used"):
        gate.submit(name, arguments, key="k", **options)


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("refnd", REFUND, "no tool named 'refnd'"),
        ("refund", {"order": "A-17"}, "cents"),
        ("refund", ["A-17"], "must be a dict"),
        ("close_account", {}, "'customer'"),
        ("close_account", {"customer": "c-1"}, "customer"),
    ],
)
def test_a_call_that_cannot_be_made_raises_and_spends_no_key(gate, name, arguments, cause):
    with pytest.raises(ToolError, match=cause):
        gate.submit(name, arguments, key="k")
    assert gate.submit("refund", REFUND, key="k").status is TaskStatus.WAITING


def test_a_check_that_refuses_ends_the_run_with_its_reason(gate):
    run = gate.submit("refund", {"order": "closed", "cents": 1})
    assert (run.status, run.proposals) == (TaskStatus.FAILED, [])
    assert "That order is closed." in run.error


def test_a_read_is_made_at_once(gate):
    assert gate.submit("balance", {"order": "A-17"}).output == 900


def test_callers_that_race_with_one_key_share_one_proposal(tools, store):
    with ThreadPoolExecutor(6) as pool:
        runs = list(pool.map(lambda _: Gate(tools, store=store).submit("refund", REFUND, key="k"), range(6)))
    assert {proposal.id for run in runs for proposal in run.proposals} == {f"{runs[0].run_id}.p1"}


def test_inside_a_turn_a_call_is_a_run_of_its_own_for_the_same_customer(gate, store):
    desk = Coordinator([agent("outer", lambda _: done(gate.submit("close_account").run_id))], store=store)
    outer = desk.execute("task", by="ana", metadata={"customer": "c-9"})
    inner = gate.result(outer.output)
    assert (outer.status, inner.status, inner.by) == ("completed", "waiting", "ana")
    assert approve(gate, inner).writes[0].receipt == "c-9"


def test_wait_sends_what_was_approved_and_left(gate, landed):
    run = approve(gate.using(dispatcher=lambda run_id: None), gate.submit("refund", REFUND))
    assert (gate.wait(run.run_id, timeout=30).status, len(landed)) == (TaskStatus.COMPLETED, 1)


def test_wait_ends_when_the_proposal_expires(tools, store):
    gate, began = Gate(tools, store=store, expires_in=0.3), time.monotonic()
    assert gate.wait(gate.submit("refund", REFUND).run_id, timeout=50).status is TaskStatus.EXPIRED
    assert time.monotonic() - began < 40


def test_many_async_waits_need_no_thread_each(gate):
    async def main():
        runs = await asyncio.gather(
            *(gate.asubmit("close_account", metadata={"customer": "c"}) for _ in range(60))
        )
        before = threading.active_count()
        waits = asyncio.gather(*(gate.await_(run.run_id, 60) for run in runs))
        await asyncio.sleep(0.3)
        assert threading.active_count() <= before + 2
        await asyncio.gather(*(gate.areject(run.run_id) for run in runs))
        return {run.status for run in await waits}

    assert asyncio.run(main()) == {TaskStatus.REJECTED}
