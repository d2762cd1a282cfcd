import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from web import shop

from handrail.web.tokens import RIGHTS

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
expect.set_options(timeout=20_000)


@pytest.fixture(scope="module")
def browser(missing):
    program = (
        shutil.which("chromium") or shutil.which("chromium-browser") or missing("Chromium is not on PATH")
    )
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, site):
    """Opens tabs of one signed-in browser. Any script error, policy breach or outside request fails the test."""
    contexts, faults = [], []

    def open_tab(path="/", **options):
        if not contexts:
            contexts.append(browser.new_context(base_url=site.url, **options))
            contexts[0].request.post("/sign-in", form={"token": site.tokens.create("ops", RIGHTS)})
        tab = contexts[0].new_page()
        tab.on("pageerror", faults.append)
        tab.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        tab.on("request", lambda request: request.url.startswith(site.url) or faults.append(request.url))
        tab.goto(path)
        return tab

    yield open_tab
    contexts[0].close()
    assert faults == []


def press(tab, name):
    tab.get_by_role("button", name=name).click()


def orders():
    return [write.get("order") for write in shop.written()]


def test_a_proposal_arrives_live_and_some_of_it_is_approved(site, visit):
    tab = visit()
    expect(tab.get_by_text("Nothing needs you")).to_be_visible()
    proposal = site.proposal("refund A B C")
    for shown in ("billing wants to make 3 writes", "Charged twice.", "pay.example.org", "Expires in 7 days"):
        expect(tab.get_by_role("article")).to_contain_text(shown)
    tab.get_by_label("Send write 2").uncheck()
    press(tab, "Approve 2 of 3")
    expect(tab.locator("#latest")).to_contain_text("1 written, 2 declined, 3 written")
    decision = site.desk.result(proposal.id).proposals[0].decision
    assert (orders(), decision.by, decision.via) == (["A", "C"], "ops", "inbox")


def test_an_edit_keeps_what_was_typed_until_it_is_valid_and_then_needs_approval(site, visit):
    site.proposal()
    tab = visit()
    tab.get_by_role("link", name="Edit").click()
    tab.get_by_label("cents").fill("lots")
    tab.get_by_label("note").fill("007")
    press(tab, "Save and review")
    expect(tab.get_by_role("alert")).to_contain_text("cents")
    tab.get_by_label("cents").fill("450")
    press(tab, "Save and review")
    expect(tab.get_by_role("cell", name="450")).to_be_visible()
    assert shop.written() == []
    press(tab, "Approve")
    expect(tab.get_by_text("refund-A-17").first).to_be_visible()
    assert shop.written() == [{"order": "A-17", "cents": 450, "note": "007"}]


def test_a_typed_reason_survives_live_updates_and_is_recorded(site, visit):
    first = site.proposal()
    tab = visit()
    tab.get_by_label("Reason for rejecting").fill("Paid already")
    site.proposal("refund other")
    expect(tab.get_by_role("article")).to_have_count(2)
    tab.keyboard.press("Enter")
    expect(tab.locator("#latest")).to_contain_text("rejected")
    assert site.desk.result(first.id).proposals[0].decision.reason == "Paid already"
    assert shop.written() == []


def test_two_tabs_racing_write_once_and_the_loser_is_told(site, visit):
    proposal = site.proposal()
    tabs = [visit(), visit()]
    for tab in tabs:
        tab.get_by_label("Reason for rejecting").fill("in use, so the card stays")
    for tab in tabs:
        tab.get_by_role("button", name="Approve").evaluate("button => setTimeout(() => button.click(), 200)")
    for tab in tabs:
        expect(tab.locator("#latest, [role=alert]")).to_contain_text(re.compile("written|already"))
    assert sum("already approved by ops" in tab.content() for tab in tabs) == 1
    assert (orders(), site.desk.result(proposal.id).status) == (["A-17"], "completed")


def test_a_stale_page_cannot_approve_an_edit_that_it_did_not_show(site, visit):
    proposal = site.proposal()
    tab = visit(java_script_enabled=False)
    site.desk.edit(proposal.id, {"cents": 90_000})
    press(tab, "Approve")
    expect(tab.get_by_role("alert")).to_contain_text("already edited")
    assert (shop.written(), len(site.desk.pending())) == ([], 1)


def test_a_models_markup_stays_text_on_every_page(site, visit):
    proposal = site.proposal("markup <b>bold</b>")
    site.desk.execute("ask markup")
    tab = visit()
    for path in (
        "/",
        f"/runs/{proposal.run_id}",
        f"/proposals/{proposal.id}",
        f"/proposals/{proposal.id}/edit",
    ):
        tab.goto(path)
        assert tab.locator("main img, main script, main b").count() == 0
        assert "\u202e" not in tab.content() and "\\u202e009" in tab.content()
        assert tab.title().endswith("Handrail")
    tab.get_by_label("cents").fill("1")
    press(tab, "Save and review")
    expect(tab.get_by_role("cell").last).to_have_text(shop.MARKUP.replace("\u202e", "\\u202e"))
    assert site.desk.result(proposal.id).writes[0].arguments["note"] == shop.MARKUP


def test_the_keyboard_is_enough_and_enter_on_a_checkbox_approves_nothing(site, visit):
    site.proposal("refund A B")
    tab = visit()
    while tab.evaluate("document.activeElement.type") != "checkbox":
        tab.keyboard.press("Tab")
    for key in ("Enter", "Space", "Tab", "Tab", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("#latest")).to_contain_text("1 declined, 2 written")
    assert orders() == ["B"]


def test_on_a_dark_phone_no_page_is_wider_than_the_screen(site, visit):
    proposal = site.proposal(f"refund {'x' * 300} B")
    tab = visit(viewport={"width": 360, "height": 740}, color_scheme="dark")
    for path in ("/", "/runs", "/new", f"/runs/{proposal.run_id}", f"/proposals/{proposal.id}/edit"):
        tab.goto(path)
        assert tab.evaluate("document.documentElement.scrollWidth") <= 360, path
    assert tab.evaluate("getComputedStyle(document.documentElement).backgroundColor") == "rgb(19, 23, 22)"


def test_a_run_is_started_escalated_and_answered(visit):
    tab = visit("/new")
    tab.get_by_label("Task").fill("crash now")
    press(tab, "Start")
    expect(tab.get_by_role("article")).to_contain_text("the ledger is down")
    tab.get_by_label("Your answer").fill("it is back")
    press(tab, "Answer")
    expect(tab.locator("#output")).to_contain_text("You said it is back")


def test_stuck_writes_are_resolved_tried_again_and_undone(site, visit, home):
    tab = visit(f"/runs/{site.proposal('refund lost closed').run_id}")
    press(tab, "Approve all 2")
    press(tab, "It happened")
    expect(tab.get_by_role("article")).to_contain_text("the order is closed")
    (home / "reopened").touch()
    press(tab, "Try again")
    press(tab, "Undo its writes")
    press(tab, "Approve all 2")
    expect(tab.locator(".badge.undone")).to_have_count(2)
    assert [write.get("undone") for write in shop.written()] == [None, "closed", "lost"]


def test_a_button_that_an_update_has_just_moved_cannot_be_clicked(site, visit):
    site.proposal()
    tab = visit()
    tab.evaluate("""() => {
        const buttons = () => [...document.querySelectorAll("button.primary")];
        const states = () => buttons().map(button => getComputedStyle(button).pointerEvents);
        window.seen = new Promise(done => new MutationObserver(() => done(states())).observe(live, {childList: true}));
    }""")
    site.proposal("refund newer")
    assert tab.evaluate("window.seen") == ["none", "none"]
