"""A limit holds across runs, threads, crashes, prunes and deploys, in every kind of journal."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import pytest
from approval.shop import Shop, approve, ask
from kit import Crash
from servers import sql

from handrail import WriteRefused
from handrail.approval import Allow, Limit, Require
from handrail.journal.memory import MemoryJournal

pytestmark = pytest.mark.filterwarnings("ignore:.*keeps its journal in memory")
DAY = timedelta(days=1)


def up_to(amount, within=DAY, **options):
    return Allow("refund", limit=Limit(amount, **{"of": "cents", "per": "customer"} | options, within=within))


def goes(desk, *cents, **options):
    return ask(desk, *cents, **options).status == "completed"


@pytest.fixture
def a_day_later(any_shop, request, monkeypatch):
    def wait():
        if "postgres" in request.node.name:
            sql(request.getfixturevalue("postgres_url"), "UPDATE handrail_shares SET at = at - 86400")
        else:
            monkeypatch.setattr(time, "time", lambda clock=time.time: clock() + 86_400)

    return wait


def test_it_sums_exactly_for_each_customer_and_a_person_decides_past_it(any_shop):
    desk = any_shop.desk([up_to(0.6)])
    assert goes(desk, 0.1, 0.2)
    [waiting] = ask(desk, 0.15, 0.16).waiting_for
    assert "0.3 of 0.6 is used, and this adds 0.31" in waiting.notes[0]
    assert approve(desk, "ana").status == "completed"
    assert goes(desk, 0.3), "what a person approved was counted"
    assert not goes(desk, 0.01)
    assert goes(desk, 0.6, customer="c2")


def test_it_survives_a_prune_and_a_deploy_and_its_window_slides(any_shop, a_day_later):
    desk = any_shop.desk([up_to(100)])
    assert goes(desk, 60, run_id="r")
    assert desk.prune(0) == ["r"]
    daily_and_weekly = any_shop.desk([up_to(110), up_to(200, 7 * DAY)])
    assert not goes(daily_and_weekly, 51)
    assert goes(daily_and_weekly, 50, run_id="r")
    a_day_later()
    assert not goes(daily_and_weekly, 91)
    assert goes(daily_and_weekly, 90)


def test_the_limit_of_every_matching_rule_must_hold(any_shop):
    desk = any_shop.desk([Allow("*"), up_to(100), up_to(2, of=None, per=None)])
    assert [goes(desk, 60, customer=name) for name in "aabc"] == [True, False, True, False]


def test_a_share_returns_only_when_its_write_is_declined(any_shop):
    desk, any_shop.faults = any_shop.desk([up_to(100)]), [WriteRefused("no"), TimeoutError()]
    refused, _unknown = ask(desk, 50), ask(desk, 30)
    assert goes(desk, 20)
    assert not goes(desk, 1)
    desk.resume(refused.run_id, skip=True)
    assert not goes(desk, 51)
    assert goes(desk, 50)


def test_a_share_returns_when_the_agent_is_told_or_people_reject_it(any_shop):
    any_shop.faults = [WriteRefused("no")] * 2
    ask(any_shop.desk([up_to(100)], on_refused="tell_agent"), 40, 60)
    desk = any_shop.desk([up_to(100)])
    run = ask(desk, 100)
    assert run.proposals[0].state == "approved"
    any_shop.desk([up_to(100), Require("refund")]).resume(run.run_id)
    desk.reject(run.run_id)
    assert goes(desk, 100)


def test_runs_that_ask_at_once_never_pass_it_together(any_shop):
    desk = any_shop.desk([up_to(200)])

    async def as_tasks():
        await asyncio.gather(*(desk.aexecute("[49]", metadata={"customer": "c2"}) for _ in range(10)))

    with ThreadPoolExecutor(10) as pool:
        list(pool.map(lambda _: ask(desk, 49), range(10)))
    asyncio.run(as_tasks())
    assert (any_shop.sent, len(desk.pending())) == ([49] * 8, 12)


def test_the_journal_refuses_an_approval_whose_room_was_taken_meanwhile(any_shop, monkeypatch):
    desk, used = any_shop.desk([up_to(100)]), any_shop.journal.used

    def overtaken(*arguments):
        monkeypatch.undo()
        so_far = used(*arguments)
        with ThreadPoolExecutor() as other:
            other.submit(ask, desk, 70).result()
        return so_far

    monkeypatch.setattr(any_shop.journal, "used", overtaken)
    assert not goes(desk, 60)
    assert any_shop.sent == [70]


@pytest.mark.parametrize("after", ["turn_ended", "approved"])
def test_a_crash_on_either_side_of_the_approval_counts_once(any_shop, after):
    def die(event):
        if event["type"] == after:
            raise Crash

    desk = any_shop.desk([up_to(100)])
    with pytest.raises(Crash):
        ask(desk.using(on_event=die), 50, run_id="r")
    assert desk.resume("r").status == "completed"
    assert [goes(desk, 50), goes(desk, 1)] == [True, False]


def test_a_journal_that_keeps_no_count_lets_nothing_limited_go_alone():
    class Plain(MemoryJournal):
        def used(self, counter, seconds):
            return None

    [waiting] = ask(Shop(Plain()).desk([up_to(100)]), 1).waiting_for
    assert "cannot be counted" in waiting.notes[0]
