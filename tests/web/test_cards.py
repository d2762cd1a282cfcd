"""Every button of every kind of card, pressed in a browser: first on a stale page, and then on a fresh one."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field

import pytest
from kit import until
from playwright.sync_api import expect
from web import shop
from web.browsing import browser, press, visit  # noqa: F401

from handrail import Budget
from handrail.host import needs

STAY_STALE = "if (!location.search.includes('did=')) window.fetch = () => new Promise(() => {})"
"""No page updates itself, except the one that says what a press did."""


def proposal(site):
    return site.proposal("refund A")


def question(site):
    return site.desk.execute("ask me").waiting_for[0]


def escalation(site):
    return site.desk.execute("crash now").waiting_for[0]


def refused(site):
    return site.approved("refund A closed C").waiting_for[0]


def unknown(site):
    return site.approved("refund lost").waiting_for[0]


def unknown_with_lookup(site):
    return site.approved("letter lost", metadata={"customer": "c-9"}).waiting_for[0]


def halted(site):
    waiting = site.proposal("refund A")
    return shop.build(site.desk.store, tools=()).approve(waiting.id, digest=waiting.digest)


def out_of_budget(site):
    return site.desk.execute("chatty agent")


def undo(site):
    return site.desk.undo(site.approved("refund A").run_id).waiting_for[0]


def finished(site):
    return site.approved("refund A")


def hanging(site):
    waiting = site.proposal("refund hang B")
    approval = {"digest": waiting.digest}
    threading.Thread(target=site.desk.approve, args=[waiting.id], kwargs=approval, daemon=True).start()
    until(lambda: site.desk.result(waiting.id).writes[0].state == "unknown")
    return waiting


def colleague_acts(desk, subject):
    """Whatever makes the page stale, while leaving as much as it can for the stale button to act on."""
    run = desk.result(subject.run_id)
    waiting = run.waiting_for[0] if run.waiting_for else None
    if run.out_of_budget:
        desk.resume(run.run_id, budget=Budget(model_calls=4), by="bea")
    elif run.status == "completed":
        desk.reject(desk.undo(run.run_id).waiting_for[0].id, by="bea")
    elif waiting is None:
        desk.cancel(run.run_id, by="bea")
    elif waiting.kind == "proposal":
        desk.edit(waiting.id, {"order": "Z"}, by="bea")
    elif waiting.kind == "question":
        desk.answer(waiting.id, "mine", by="bea")
    else:
        desk.resume(run.run_id, retry=[waiting.id], by="bea")


@dataclass
class Press:
    card: Callable
    button: str
    says: str
    sends: list = field(default_factory=list)
    typing: tuple = ()
    status: str = "completed"


PRESSES = [
    Press(proposal, "Approve", "Approved by ops. Written: 1 of 1", ["A"]),
    Press(proposal, "Reject", "Rejected by ops. Nothing was written", status="rejected"),
    Press(proposal, "Edit", "Saving makes a new proposal", status="waiting"),
    Press(question, "Answer", "Answered by ops. The run has completed", typing=("Your answer", "A-17")),
    Press(question, "Cancel the run", "ops cancelled the run", status="cancelled"),
    Press(escalation, "Answer", "Answered by ops", typing=("Your answer", "it is back")),
    Press(refused, "Try again", "Write 2 (refund) is written", ["closed", "C"]),
    Press(refused, "Skip it", "Write 2 (refund) was left out", ["C"]),
    Press(refused, "Undo what", "Take back 1 write", status="waiting"),
    Press(refused, "Cancel the run", "ops cancelled the run", status="cancelled"),
    Press(unknown, "It happened", "Write 1 (refund) is written", typing=("Receipt", "re_77")),
    Press(unknown, "It did not happen", "Write 1 (refund) is written", ["lost"]),
    Press(unknown_with_lookup, "Let the tool find out", "Write 1 (send_letter) is written"),
    Press(hanging, "Cancel the run", "ops cancelled the run", status="cancelled"),
    Press(halted, "Resume", "ops resumed. The run has completed", ["A"]),
    Press(halted, "Cancel the run", "ops cancelled the run", status="cancelled"),
    Press(
        out_of_budget, "Raise the budget", "ops resumed with a new budget", typing=("Model calls", "1,000")
    ),
    Press(undo, "Approve", "Undone: 1 write", ["undo A"]),
    Press(undo, "Reject", "Rejected by ops"),
    Press(finished, "Undo its writes", "Take back 1 write", status="waiting"),
]


@pytest.mark.parametrize("case", PRESSES, ids=lambda case: f"{case.card.__name__}: {case.button}")
def test_a_button_is_refused_on_a_stale_page_and_acts_on_a_fresh_one(site, visit, home, monkeypatch, case):
    monkeypatch.setattr(needs, "SLOW_SECONDS", 0)
    tab = visit(None)
    tab.add_init_script(STAY_STALE)

    def show():
        subject = case.card(site)
        is_in_the_inbox = case.card not in (out_of_budget, finished)
        tab.goto(site.url if is_in_the_inbox else f"{site.url}/runs/{subject.run_id}")
        place = tab.locator(f"article[id^='{subject.run_id}']" if is_in_the_inbox else "main")
        if case.typing:
            place.get_by_label(case.typing[0]).fill(case.typing[1])
        return subject, place

    subject, place = show()
    colleague_acts(site.desk, subject)
    before = site.desk.events(subject.run_id), shop.written()
    press(place, case.button)
    expect(tab.get_by_role("alert")).to_contain_text("bea")
    assert (site.desk.events(subject.run_id), shop.written()) == before

    subject, place = show()
    (home / "reopened").touch()
    sent_before = len(shop.written())
    press(place, case.button)
    expect(tab.locator("main")).to_contain_text(case.says)
    until(lambda: site.desk.result(subject.run_id).status == case.status)
    sent = [write.get("order") or f"undo {write['undone']}" for write in shop.written()[sent_before:]]
    assert sent == case.sends
    if case.button == "It happened":
        assert site.desk.result(subject.run_id).writes[0].receipt == "re_77"
