"""What the rules require is recorded, and no order of decisions or deploys sends a write with less."""

import asyncio
import sqlite3

import pytest
from approval.shop import approve, ask
from kit import Crash, agent, done, states, to

from handrail import Coordinator, DecisionError, InputError, WriteRefused, waiting_proposals, withdraw
from handrail.approval import Allow, Deny, Require

TWO = Require("refund", approvals=2, among=["finance"])
SMALL = Allow("refund", when=lambda w: w.arguments["cents"] <= 50, name="small")


def test_an_allowed_write_goes_alone_and_its_decision_names_the_rule(shop):
    desk, statuses = shop.desk([SMALL]), []
    run = ask(desk.using(on_event=lambda _: statuses.append(desk.runs()[0].needs_person)), 5, 6)
    assert (run.status, shop.sent) == ("completed", [5, 6])
    decision = run.proposals[0].decision
    assert (decision.by, decision.via, decision.rules) == ("rule: small", "rule", ("small",))
    assert not any(statuses), "a notice would have gone out"
    assert asyncio.run(desk.aexecute("[7]")).status == "completed"


def test_with_no_match_any_one_person_decides(shop):
    desk = shop.desk([SMALL])
    assert ask(desk, 5, 600).status == "waiting"
    assert approve(desk, "sam").status == "completed"


def test_a_denied_proposal_is_rejected_and_the_agent_is_told_why(shop):
    desk = shop.desk([SMALL, Deny("ref*", when="arguments.cents == 6", reason="Not six.")], then="listener")
    run = ask(desk, 5, 6)
    assert (run.proposals[0].state, states(run)) == ("rejected", ["declined"] * 2)
    assert (shop.sent, shop.told) == ([], ["Not six."])


def test_each_approval_is_by_another_eligible_person(shop):
    desk = shop.desk([TWO])
    ask(desk, 900, by="Sam")
    assert approve(desk, "ana", "Finance").status == "waiting"
    for who, cause in [
        ((" ANA", "finance"), "already been counted"),
        (("bo", "sales"), r"not among .* In all, it needs 2 approvals from finance \(so far: ana\)"),
        (("sam", "finance"), "started the run"),
    ]:
        with pytest.raises(DecisionError, match=cause):
            approve(desk, *who)
    assert shop.sent == []
    run = approve(desk, "bo", "finance")
    assert (run.status, shop.sent) == ("completed", [900])
    assert [one.by for one in run.proposals[0].approvals] == ["ana", "bo"]


def test_each_requirement_is_met_separately(shop):
    desk = shop.desk([Require("refund", among=["finance"]), Require("*", among=["lee"], self_approval=True)])
    ask(desk, 900, by="lee")
    assert approve(desk, "ana", "finance").status == "waiting"
    with pytest.raises(DecisionError, match="1 approval from lee"):
        approve(desk, "bo", "finance")
    assert approve(desk, "lee").status == "completed"


def test_two_people_may_decide_from_pages_opened_together(shop):
    desk = shop.desk([TWO])
    seen = ask(desk, 900).version
    approve(desk, "ana", "finance", seen=seen)
    assert approve(desk, "bo", "finance", seen=seen).status == "completed"


def test_one_eligible_person_can_reject(shop):
    desk = shop.desk([TWO])
    run = ask(desk, 900)
    approve(desk, "ana", "finance")
    with pytest.raises(DecisionError, match="not among"):
        desk.reject(run.run_id, by="eve")
    assert desk.reject(run.run_id, by="bo", groups=["finance"]).status == "rejected"


@pytest.mark.parametrize(("second", "sent"), [([2, 3], [2]), (None, [1, 2]), ([3], [])])
def test_only_what_all_of_them_approved_is_sent(shop, second, sent):
    desk = shop.desk([TWO])
    ask(desk, 1, 2, 3)
    approve(desk, "ana", "finance", only=[1, 2])
    approve(desk, "bo", "finance", only=second)
    assert shop.sent == sent


def test_an_edit_clears_approvals_keeps_requirements_and_bars_every_editor(shop):
    desk = shop.desk([SMALL, Require("refund", when="arguments.cents > 50", approvals=2)])
    run = ask(desk, 900)
    approve(desk, "ana")
    desk.edit(run.run_id, {"cents": 6}, by="bo")
    edited = desk.edit(run.run_id, {"cents": 5}, by="cy")
    assert (edited.approvals, edited.requirements) == ((), run.proposals[0].requirements)
    with pytest.raises(DecisionError, match="edited the proposal"):
        approve(desk, "bo")
    assert approve(desk, "ana").status == "waiting"
    assert (approve(desk, "di").status, shop.sent) == ("completed", [5])


def test_an_edit_is_judged_too(shop):
    rules = [
        Require("refund", when="arguments.cents > 500", approvals=2),
        Deny("*", when="arguments.cents > 999"),
    ]
    desk = shop.desk(rules, then="listener")
    run = ask(desk, 100)
    assert desk.edit(run.run_id, {"cents": 900}).requirements[0].approvals == 2
    assert desk.edit(run.run_id, {"cents": 1000}).state == "rejected"
    assert len(shop.told) == 1


def test_an_undo_is_never_allowed_and_requires_what_the_original_did(shop):
    desk = shop.desk([Allow("*"), Require("refund", when="arguments.cents > 50", approvals=2)])
    assert desk.undo(ask(desk, 5).run_id).status == "waiting"
    approve(desk, "sam")
    run = ask(desk, 900)
    approve(desk, "ana")
    approve(desk, "bo")
    desk.undo(run.run_id)
    assert approve(desk, "ana").status == "waiting"
    approve(desk, "bo")
    assert shop.sent == [5, -5, 900, -900]


def test_a_repeat_is_never_allowed(shop):
    [proposal] = ask(shop.desk([SMALL]), 5, 5).waiting_for
    assert "repeat" in proposal.notes[0]
    assert shop.sent == []


def test_saying_that_a_write_did_not_happen_takes_the_same_people(shop):
    desk, shop.faults = shop.desk([TWO]), [TimeoutError(), TimeoutError()]
    ask(desk, 900)
    approve(desk, "ana", "finance")
    [write] = approve(desk, "bo", "finance").waiting_for
    for _ in range(2):  # what was said of one attempt does not count for the next
        with pytest.raises(DecisionError, match="stays unknown"):
            desk.resolve(write.id, False, by="eve")
        assert states(desk.resolve(write.id, False, by="ana", groups=["finance"])) == ["unknown"]
        with pytest.raises(DecisionError, match="already been counted"):
            desk.resolve(write.id, False, by="ana", groups=["finance"])
        assert shop.sent == []
        desk.resolve(write.id, False, by="bo", groups=["finance"])
    assert shop.sent == [900]


def test_looser_rules_cannot_weaken_a_proposal(shop):
    ask(shop.desk([TWO]), 900)
    loose = shop.desk([Allow("*")])
    assert approve(loose, "ana", "finance").status == "waiting"
    assert approve(loose, "bo", "finance").status == "completed"


def test_requirements_are_in_the_digest(shop, tmp_path):
    desk = shop.desk([TWO])
    ask(desk, 900)
    database = sqlite3.connect(tmp_path / "runs.db", isolation_level=None)
    database.execute("""UPDATE events SET body = replace(body, '"approvals":2', '"approvals":1')""")
    database.close()
    with pytest.raises(DecisionError, match="no longer matches its digest"):
        approve(desk, "ana", "finance")


def test_stricter_rules_send_an_approved_proposal_back_before_any_of_it_goes(shop):
    [first] = ask(shop.desk([]), 5, 900).proposals
    strict = shop.desk([Require("refund", when="arguments.cents > 50", approvals=2, among=["finance"])])
    [again] = approve(strict, "ana", "finance").waiting_for
    assert (again.id, again.state, shop.sent) == (first.id, "pending", [])
    assert again.digest != first.digest
    assert approve(shop.desk([]), "bo", "finance").status == "completed"


def test_what_was_written_stays_written_when_the_rest_is_sent_back(shop):
    desk, shop.faults = shop.desk([SMALL]), [None, WriteRefused("busy")]
    run, strict = ask(desk, 1, 2), shop.desk([SMALL, TWO])
    assert strict.resume(run.run_id).proposals[0].state == "pending"
    with pytest.raises(DecisionError, match="already written"):
        strict.edit(run.run_id, {2: {"cents": 3}})
    assert states(strict.reject(run.run_id, by="ana", groups=["finance"])) == ["written", "declined"]
    assert shop.sent == [1]


def test_withdrawing_what_was_sent_back_leaves_the_written_part_written(shop):
    clerk, shop.faults = shop.clerk(), [None, WriteRefused("busy")]
    propose = clerk.handle

    def handle(context):
        if context.task_description != "never mind":
            return propose(context)
        withdraw(*waiting_proposals())
        return done()

    clerk.handle = handle
    loose, strict = (Coordinator([clerk], store=shop.journal, approval=rules) for rules in ([SMALL], [TWO]))
    run = loose.thread("t").send("[1, 2]")
    strict.resume(run.run_id)
    strict.thread("t").send("never mind")
    assert states(strict.result(run.run_id)) == ["written", "declined"]


@pytest.mark.parametrize("rule", [TWO, Deny("refund")])
def test_stricter_rules_stop_a_write_in_doubt_from_being_sent_again(shop, rule):
    shop.faults = [Crash()]
    with pytest.raises(Crash):
        ask(shop.desk([SMALL], idempotent=True), 5, run_id="r")
    assert states(shop.desk([SMALL, rule], idempotent=True).resume("r")) == ["unknown"]
    assert shop.sent == []


def test_a_new_deny_stops_an_approved_write_in_every_process(shop):
    run = ask(shop.desk(None), 900)
    stopped = approve(shop.desk([Deny("refund", reason="Frozen.")]), "ana")
    assert (stopped.status, states(stopped)) == ("waiting", ["not_sent"])
    assert "Frozen." in stopped.error
    shop.desk(None).resume(run.run_id)
    assert shop.sent == []
    assert shop.desk([]).resume(run.run_id).status == "completed"


def test_a_process_without_the_rules_records_decisions_and_sends_nothing(shop):
    ruled, bare = shop.desk([TWO]), shop.desk(None)
    run = ask(ruled, 900)
    bare.edit(run.run_id, {"cents": 800}, by="cy")
    approve(bare, "ana", "finance")
    left = approve(bare, "bo", "finance")
    assert "was given none" in left.error
    assert bare.resume(run.run_id).version == bare.drive(run.run_id).version == left.version
    assert (shop.sent, bare.runs()[0].needs_person, ruled.ready()) == ([], True, [run.run_id])
    assert (ruled.drive(run.run_id).status, shop.sent) == ("completed", [800])


def test_a_worker_without_the_rules_proposes_nothing(shop):
    run = ask(shop.desk([TWO], dispatcher=lambda _: None), 900)
    assert shop.desk(None).drive(run.run_id).proposals == []


@pytest.mark.parametrize(
    ("outer", "inner", "status", "required"),
    [
        ([SMALL], None, "completed", 0),
        (None, [SMALL], "waiting", 0),
        ([], [SMALL], "waiting", 0),
        ([SMALL], [TWO], "waiting", 1),
        ([Require("*")], [TWO], "waiting", 2),
        ([SMALL], [Deny("refund")], "rejected", 0),
    ],
)
def test_every_enclosing_coordinator_restricts_and_only_the_outermost_allows(
    shop, outer, inner, status, required
):
    run = ask(nested(shop, outer, inner), 5)
    assert (run.status, len(run.proposals[0].requirements)) == (status, required)


def nested(shop, outer, inner):
    team = Coordinator([shop.clerk()], name="billing", approval=inner)
    return Coordinator([agent("front", lambda _: to("billing")), team], store=shop.journal, approval=outer)


def test_the_rules_of_a_nested_coordinator_may_not_go_missing(shop):
    ask(nested(shop, [], [Require("refund")]), 5)
    assert "was given none" in approve(nested(shop, [], None), "ana").error
    assert shop.sent == []


def test_an_agent_can_insist_on_a_person(shop):
    clerk = shop.clerk()
    clerk.always_needs_person = True
    assert ask(Coordinator([clerk], store=shop.journal, approval=[SMALL]), 5).status == "waiting"


def test_a_rule_must_name_a_write_tool(shop):
    with pytest.raises(InputError, match=r"'refnd', which is no write tool .* refund, charge"):
        shop.desk([Deny("refnd")])
    with pytest.warns(UserWarning, match=r"'delete_\*'"):
        shop.desk([Deny("delete_*")])
