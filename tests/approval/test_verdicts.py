"""From rules and writes to what a proposal requires, with no run."""

import itertools
from datetime import timedelta
from decimal import Decimal

import pytest

from handrail import InputError
from handrail.approval import Allow, Deny, Limit, ProposedWrite, Require
from handrail.approval.rulebook import Rulebook
from handrail.approval.verdict import Case, judge

DAY = timedelta(days=1)


def verdict_on(rules, *calls, tool="refund", metadata=None):
    rulebook = Rulebook(rules)
    writes = [ProposedWrite(tool, arguments, "shop", "ana", metadata, "clerk") for arguments in calls]
    return judge(Case(write, f"key{n}", [rulebook]) for n, write in enumerate(writes))


def outcome(verdict):
    if verdict.denied_by:
        return "denied"
    if verdict.requirements:
        return "required"
    return "alone" if verdict.allowed_by else "one person"


@pytest.mark.parametrize(
    ("cents", "expected"), [(1, "alone"), (20, "required"), (200, "denied"), (-1, "one person")]
)
def test_the_strictest_rule_wins_in_any_order(cents, expected):
    rules = [
        Allow("re*", when=lambda w: w.arguments["cents"] > 0),
        Require("refund", when="arguments.cents > 10"),
        Require("*", when=lambda w: w.arguments["cents"] > 15, among=["legal"]),
        Deny("refund", when="arguments.cents > 100"),
    ]
    first, *others = [verdict_on(order, {"cents": cents}) for order in itertools.permutations(rules)]
    assert outcome(first) == expected
    assert all(other == first for other in others)


def test_a_proposal_goes_alone_only_if_every_write_is_allowed():
    rules = [Allow("refund", when="arguments.cents < 10")]
    assert outcome(verdict_on(rules, {"cents": 1}, {"cents": 2})) == "alone"
    assert outcome(verdict_on(rules, {"cents": 1}, {"cents": 20})) == "one person"


@pytest.mark.parametrize(
    "when",
    [
        lambda w: w.arguments["absent"],
        lambda w: 1,
        lambda w: None,
        "arguments.absent > 1",
        "arguments.cents",
        "arguments.note < 50",
        "arguments.flag <= 50",
    ],
)
def test_a_condition_that_gives_no_answer_closes_the_gate(when):
    call = {"cents": 1, "note": "7", "flag": True}
    verdicts = [verdict_on([kind("refund", when=when)], call) for kind in (Allow, Require, Deny)]
    assert list(map(outcome, verdicts)) == ["one person", "required", "denied"]
    assert all("failed" in verdict.notes[0] for verdict in verdicts)


def test_cel_never_judges_only_the_start_of_a_text():
    rules = [Allow("refund", when="arguments.to[0].endsWith('@shop.example')")]
    assert outcome(verdict_on(rules, {"to": ["a@shop.example"]})) == "alone"
    assert outcome(verdict_on(rules, {"to": ["a@shop.example\0@other.example"]})) == "one person"


def test_a_condition_sees_the_write_and_its_run_and_can_change_neither():
    def meddle(write):
        write.arguments["items"].clear()
        write.metadata.clear()
        return (write.tool, write.destination, write.by, write.agent) == ("refund", "shop", "ana", "clerk")

    cel = "size(arguments.items) == 1 && metadata.vip && [tool, destination, by, agent].join() != ''"
    rules = [Allow("refund", when=meddle, name="a"), Allow("refund", when=cel, name="b")]
    assert verdict_on(rules, {"items": [1]}, metadata={"vip": True}).allowed_by == ["a", "b"]


@pytest.mark.parametrize("cents", [-1, "5", True, None, [1]])
def test_an_amount_that_cannot_be_counted_goes_to_a_person(cents):
    verdict = verdict_on([Allow("refund", limit=Limit(9, of="cents", within=DAY))], {"cents": cents})
    assert outcome(verdict) == "one person"
    assert "a number from 0 up" in verdict.notes[0]


def test_limits_with_one_name_count_a_write_once():
    rules = [Allow("refund", limit=Limit(n, of="cents", within=n * DAY, per="customer")) for n in (1, 30)]
    [share] = verdict_on(rules, {"cents": 0.1}, metadata={"customer": 7}).shares
    assert (share.amount, len(share.bounds)) == (Decimal("0.1"), 2)
    assert verdict_on(rules, {"cents": 1}, metadata={"customer": "7"}).shares[0].counter == share.counter
    assert "customer in the run's trusted metadata" in verdict_on(rules, {"cents": 1}).notes[0]


@pytest.mark.parametrize(
    "make",
    [
        lambda: Allow(""),
        lambda: Allow("a", when=True),
        lambda: Allow("a", limit=5),
        lambda: Require("a", approvals=0),
        lambda: Require("a", among=[]),
        lambda: Require("a", self_approval="no"),
        lambda: Limit(float("nan"), within=DAY),
        lambda: Limit(1, within=0),
        lambda: Rulebook(Allow("a")),
        lambda: Rulebook(["allow"]),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(make):
    with pytest.raises(InputError):
        make()


def test_a_file_holds_the_same_rules_as_windows_saves_it(tmp_path):
    text = """
        [[allow]]
        tool = "refund"
        when = "arguments.cents <= 5000"
        limit = { amount = 20_000, of = "cents", within = "1 Day", per = "customer" }
        [[require]]
        tool = "refund"
        when = "arguments.cents > 50000"
        approvals = 2
        among = ["finance"]
        [[deny]]
        tool = "delete_*"
        reason = "Staff close accounts."
    """
    path = tmp_path / "rules.toml"
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    [share] = verdict_on(path, {"cents": 49}, metadata={"customer": "c"}).shares
    assert (share.bounds[0].amount, share.bounds[0].seconds) == (20_000, 86_400)
    assert verdict_on(path, {"cents": 60_000}).requirements[0].describe() == "2 approvals from finance"
    assert verdict_on(str(path), {}, tool="delete_user").denied_by.reason == "Staff close accounts."


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[alow]]\ntool = "a"', "Did you mean allow"),
        ('[allow]\ntool = "a"', "double brackets"),
        ('[[require]]\ntool = "a"\napproval = 2', r"\[\[require\]\] number 1: .*Did you mean approvals"),
        ("[[deny]]", "tool is missing"),
        ('[[deny]]\ntool = "a"\nlimit = {}', "'limit' is not known"),
        ('[[allow]]\ntool = "a"\nwhen = "argument.cents < 5"', "The variables are"),
        ('[[allow]]\ntool = "a"\nwhen = "1 + 1"', "gives int"),
        ('[[allow]]\ntool = "a"\nwhen = false', "in quotes"),
        ('[[allow]]\ntool = "a"\nlimit = { amount = 1, within = "1 month" }', "30 days"),
        ('[[allow]]\ntool = "a"\nlimit = { amount = 1 }', "within is missing"),
        ("[[allow]\n", "not valid TOML.*line 1"),
    ],
)
def test_a_mistake_in_a_file_is_named(tmp_path, text, cause):
    (tmp_path / "rules.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        Rulebook(tmp_path / "rules.toml")
