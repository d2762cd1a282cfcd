"""People decide in random orders, through processes with other rules or none. A separate tally checks each send."""

import random
from contextlib import suppress

import pytest
from approval.shop import Shop, ask

from handrail import DecisionError
from handrail.approval import Allow, Require

PEOPLE = {
    "sam": ["finance"],
    "ana": ["finance"],
    "ANA": ["finance"],
    "bo": ["finance"],
    "cy": ["finance"],
    "eve": [],
}
# How many people from finance each deploy asks for above 50 cents. `None` is a process with no rules.
DEPLOYS = [None, 0, 1, 2]


def rules_asking(people):
    if people is None:
        return None
    rules = [Allow("refund", when=lambda w: w.arguments["cents"] <= 50)]
    if people:
        rules.append(
            Require("refund", when=lambda w: w.arguments["cents"] > 50, approvals=people, among=["finance"])
        )
    return rules


def play(seed):
    """Whether the write was sent."""
    dice, shop = random.Random(seed), Shop(None)
    desks = {people: shop.desk(rules_asking(people)) for people in DEPLOYS}
    needed = dice.choice([0, 1, 2])
    run_id, cents = ask(desks[needed], 900, by="sam").run_id, 900
    barred, approvers = {"sam"}, set()
    for _ in range(15):
        deploy, who = dice.choice(DEPLOYS), dice.choice(list(PEOPLE))
        desk, step = desks[deploy], dice.choice(["approve"] * 4 + ["edit", "resume"])
        with suppress(DecisionError):
            if step == "edit":
                cents = (
                    desk.edit(run_id, {"cents": dice.choice([5, 900])}, by=who).writes[0].arguments["cents"]
                )
                barred, approvers = barred | {who.lower()}, set()
            elif step == "approve":
                desk.approve(run_id, digest=desk.proposal(run_id).digest, by=who, groups=PEOPLE[who])
                approvers.add(who.lower())
            else:
                desk.resume(run_id)
            if deploy and cents > 50 and (step == "edit" or shop.sent):
                needed = max(needed, deploy)
        if shop.sent:
            assert (shop.sent, deploy is None) == ([cents], False), seed
            assert approvers, seed
            assert len(approvers - barred - {"eve"}) >= needed, seed
            return True
    return False


@pytest.mark.filterwarnings("ignore:.*keeps its journal in memory")
def test_no_order_sends_a_write_with_fewer_eligible_people_than_were_required():
    assert sum(map(play, range(300))) > 100
