"""Whose a run is, and a write's check, preview and refusal."""

import sqlite3
from contextlib import closing
from typing import Annotated

import pytest
from kit import Service, agent, approve, done, states
from threads.chats import Script, Shop, act

from handrail import (
    AgentResult,
    Coordinator,
    DecisionError,
    FromRun,
    HandoffContext,
    InputError,
    ToolError,
    WriteRefused,
    tool,
)
from handrail.protocol.results import WriteRequest

ALICE = {"by": "alice", "metadata": {"customer": "c-9"}}


def coded(shop, store, handle=None, **options):
    handle = handle or (lambda context: AgentResult.propose(shop.refund.propose(900)))
    return Coordinator([agent("a", handle, tools=[shop.refund])], store=store, **options)


def test_neither_an_agent_nor_a_context_can_change_whose_account_is_touched(store):
    shop = Shop()

    def meddle(context):
        assert context.metadata == {"customer": "c-9", "note": 1}
        context.metadata["customer"] = "c-1"
        return AgentResult.propose(shop.refund.propose(900))

    desk = coded(shop, store, meddle)
    run = desk.execute(HandoffContext("refund", metadata={"customer": "c-2", "note": 1}), **ALICE)
    assert run.writes[0].preview == "Refunds 900 cents to c-9"
    assert approve(desk, by="ops").metadata == {"customer": "c-9"}
    assert shop.refunds == [("c-9", 900)]


def test_a_forged_request_and_a_missing_key_are_refused(store):
    shop = Shop()
    forged = WriteRequest("refund", {"cents": 1, "customer": "c-1"})
    assert (
        "customer" in coded(shop, store, lambda c: AgentResult.propose(forged)).execute("go", **ALICE).error
    )
    untrusted = coded(shop, store).execute(HandoffContext("go", metadata={"customer": "c-1"}))
    assert "needs 'customer'" in untrusted.error and not untrusted.proposals


def test_a_model_that_names_another_customer_is_corrected(store):
    shop, model = Shop(), Script(act("refund", cents=900, customer="c-1"), act("refund", cents=900))
    run = shop.desk(store, model).execute("refund", **ALICE)
    assert run.writes[0].arguments == {"cents": 900, "customer": "c-9"}
    assert "customer" not in model.prompt(0)


def test_an_editor_cannot_change_the_customer_of_a_write_or_of_its_undo(store):
    charged = []
    shop = Shop(undo=lambda cents, customer: charged.append((customer, cents)))
    desk = coded(shop, store)
    run = desk.execute("refund", **ALICE)
    for _ in ("the refund", "its undo"):
        with pytest.raises(ToolError, match="comes from the run"):
            desk.edit(desk.pending()[0].id, {"customer": "c-1"})
        if approve(desk).writes[0].state == "written":
            desk.undo(run.run_id)
    assert shop.refunds == charged == [("c-9", 900)]


def test_a_parameter_that_becomes_trusted_halts_a_write_for_someone_else(store):
    @tool(writes=True)
    def refund(cents: int, customer: str) -> None: ...

    before = agent("a", lambda c: AgentResult.propose(refund.propose(900, "c-1")), tools=[refund])
    Coordinator([before], store=store).execute("refund", **ALICE)
    shop = Shop()
    assert "other arguments" in approve(coded(shop, store)).error
    assert shop.refunds == []


def test_a_run_id_is_not_shared_between_people(store):
    desk = Coordinator([agent("a", lambda context: done())], store=store)
    desk.execute("go", run_id="r", **ALICE)
    assert desk.execute("go", run_id="r", **ALICE).by == "alice"
    for other in ({"by": "bob"}, {"metadata": {"customer": "c-1"}}, {"by": None}):
        with pytest.raises(InputError, match="already used"):
            desk.execute("go", run_id="r", **ALICE | other)


def test_a_nested_run_inherits_who_it_is_for(store):
    @tool
    def whose(customer: Annotated[str, FromRun("customer")]) -> str:
        return customer

    inner = Coordinator([agent("inner", lambda c: done([whose(), c.metadata]), tools=[whose])])
    outer = Coordinator([agent("a", lambda c: done(inner.execute("look").output))], store=store)
    assert outer.execute("go", **ALICE).output == ["c-9", {"customer": "c-9"}]
    switching = Coordinator([agent("b", lambda c: inner.execute("look", metadata={"customer": "c-1"}))])
    assert "cannot have another" in switching.execute("go", **ALICE).error


def test_a_check_lets_the_model_correct_itself(store):
    model = Script(act("refund", cents=99_999), act("refund", cents=900))
    run = Shop().desk(store, model).execute("refund", **ALICE)
    assert "insufficient balance" in model.said()[-1]
    assert [write.arguments["cents"] for write in run.writes] == [900]


def test_an_edit_is_checked_and_previewed_again(store):
    desk = coded(Shop(), store)
    (proposal,) = desk.execute("refund", **ALICE).proposals
    with pytest.raises(DecisionError, match="insufficient balance"):
        desk.edit(proposal.id, {"cents": 99_999})
    assert desk.edit(proposal.id, {"cents": 500}).writes[0].preview == "Refunds 500 cents to c-9"


def test_a_write_is_checked_again_before_it_is_sent(store):
    shop = Shop()
    desk = coded(shop, store)
    desk.execute("refund", **ALICE)
    shop.balance = 0
    run = approve(desk)
    assert (run.status, run.proposals[0].report(), shop.refunds) == (
        "waiting",
        "1 refused (insufficient balance)",
        [],
    )
    shop.balance = 900
    assert desk.resume(run.run_id).status == "completed"


@pytest.mark.parametrize("check", [lambda: False, lambda: 1 / 0])
def test_a_check_that_gives_no_clear_pass_keeps_the_gate_shut(store, check):
    assert not coded(Shop(check=check), store).execute("refund", **ALICE).proposals
    coded(Shop(), store).execute("refund", **ALICE)
    broken = Shop(check=check)
    assert (states(approve(coded(broken, store))), broken.refunds) == (["not_sent"], [])


def test_a_preview_is_part_of_what_is_approved(store):
    desk = coded(Shop(), store)
    desk.execute("refund", **ALICE)
    with closing(sqlite3.connect(store)) as database, database:
        database.execute("UPDATE events SET body = replace(body, 'Refunds 900', 'Refunds 9')")
    with pytest.raises(DecisionError, match="changed in the journal"):
        approve(desk)


def test_a_refusal_can_go_to_the_agent_but_an_unknown_write_always_waits(store):
    service = Service(on_refused="tell_agent")
    service.faults[2] = [
        service.raises(WriteRefused("insufficient balance")),
        service.raises(OSError("reset")),
    ]
    teller = agent("teller", lambda context: done([write.error for write in context.outcome.writes]))
    desk = Coordinator([service.proposer(3, then="teller"), teller], store=store)
    desk.execute("first")
    told = approve(desk)
    assert (told.status, states(told)) == ("completed", ["written", "declined", "declined"])
    assert told.output == [None, "insufficient balance", "an earlier write was refused"]
    desk.execute("second")
    doubtful = approve(desk)
    assert (doubtful.status, states(doubtful)) == ("waiting", ["written", "unknown", "not_sent"])
