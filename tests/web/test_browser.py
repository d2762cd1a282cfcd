import re

import pytest
from playwright.sync_api import expect
from web import shop
from web.browsing import browser, press, visit  # noqa: F401

from handrail.web import pages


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
    press(tab, "Edit")
    tab.get_by_label("cents").fill("lots")
    tab.get_by_label("note").fill("007")
    press(tab, "Save and review")
    expect(tab.get_by_role("alert")).to_contain_text("cents")
    tab.get_by_label("cents").fill("450")
    press(tab, "Save and review")
    expect(tab.get_by_role("cell", name="450")).to_be_visible()
    assert shop.written() == []
    press(tab, "Approve")
    expect(tab.locator("#latest")).to_contain_text("Written: 1 of 1")
    assert shop.written() == [{"order": "A-17", "cents": 450, "note": "007"}]


def test_a_typed_reason_survives_live_updates_and_is_recorded(site, visit):
    first = site.proposal()
    tab = visit()
    tab.get_by_label("Reason for rejecting").fill("Paid already")
    site.proposal("refund other")
    expect(tab.get_by_role("article")).to_have_count(2)
    tab.keyboard.press("Enter")
    expect(tab.locator("#latest")).to_contain_text("Rejected by ops")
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
        expect(tab.locator("#latest, [role=alert]")).to_contain_text("pproved by ops")
    assert sum("already approved by ops" in tab.content() for tab in tabs) == 1
    assert (orders(), site.desk.result(proposal.id).status) == (["A-17"], "completed")


def test_a_stale_page_cannot_approve_an_edit_that_it_did_not_show(site, visit):
    proposal = site.proposal()
    tab = visit(with_script=False)
    site.desk.edit(proposal.id, {"cents": 90_000})
    press(tab, "Approve")
    expect(tab.get_by_role("alert")).to_contain_text("already edited")
    assert (shop.written(), len(site.desk.pending())) == ([], 1)


def test_a_models_markup_stays_text_on_every_page(site, visit):
    proposal = site.proposal("markup <b>bold</b>")
    site.desk.execute("ask markup")
    tab = visit(None)
    for path in (
        "/",
        f"/runs/{proposal.run_id}",
        f"/proposals/{proposal.id}",
        f"/proposals/{proposal.id}/edit",
    ):
        tab.goto(site.url + path)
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
    tab = visit(None)
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.emulate_media(color_scheme="dark")
    own_pages = f"/runs/{proposal.run_id}", f"/proposals/{proposal.id}", f"/proposals/{proposal.id}/edit"
    for path in ("/", "/runs", "/new", "/sign-in", f"/runs/{'x' * 99}", *own_pages):
        tab.goto(site.url + path)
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
    expect(tab.locator("#latest")).to_contain_text("Undone: 2 writes")
    expect(tab.locator("#heading .badge")).to_have_text("undone")
    expect(tab.get_by_role("button", name="Undo")).to_have_count(0)
    tab.goto(f"{site.url}/runs")
    expect(tab.locator(".rows .badge")).to_have_text("undone")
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


@pytest.mark.parametrize("with_script", [True, False])
def test_a_second_click_on_the_same_spot_approves_nothing_more(site, visit, with_script):
    for order in "CBA":
        site.proposal(f"refund {order}")
    tab = visit(with_script=with_script)
    box = tab.get_by_role("button", name="Approve").first.bounding_box()
    spot = box["x"] + 20, box["y"] + 20
    with tab.expect_navigation():
        tab.mouse.dblclick(*spot)
    if with_script:
        expect(tab.locator("#latest")).to_be_focused()
        tab.mouse.click(*spot)
        tab.wait_for_timeout(300)  # long enough for that click to have been sent, had it reached a button
    else:
        expect(tab.locator("#live")).to_have_css("animation-name", "settle")
    expect(tab.locator("#latest")).to_contain_text(re.compile("pproved by ops. Written: 1 of 1"))
    assert (orders(), len(site.desk.pending())) == (["A"], 2)


def test_an_edit_form_follows_the_schema_and_keeps_line_breaks(site, visit):
    proposal = site.proposal("letter hello", by="alice", metadata={"customer": "c-9"})
    tab = visit()
    expect(tab.get_by_role("article")).to_contain_text(
        re.compile(r"Writes to c-9 about hello\s+Asked by\s*alice")
    )
    press(tab, "Edit")
    expect(tab.get_by_label("customer")).to_be_disabled()
    tab.get_by_label("body").fill('{"not": json}\nBye')
    tab.get_by_label("signed").select_option("false")
    tab.get_by_label("copies").fill('[{"urgent": False}]')
    tab.get_by_label("cc").fill("")
    tab.get_by_label("pages").fill("9,000")
    press(tab, "Save and review")
    expect(tab.get_by_role("alert")).to_contain_text("Write 1, delivery.copies: it is not valid JSON")
    tab.get_by_label("copies").fill("[]")
    press(tab, "Save and review")
    expect(tab.get_by_role("alert")).to_contain_text(re.compile("Write 1: .*pages"))
    tab.get_by_label("pages").fill("1,000")
    press(tab, "Save and review")
    expect(tab.locator(".edits")).to_contain_text(re.compile(r"ops changed pages\s+from 1 to 1000"))
    press(tab, "Approve")
    expect(tab.locator("#latest")).to_contain_text("Written")
    changed = {
        "body": '{"not": json}\r\nBye',
        "delivery": {"signed": False, "copies": []},
        "cc": None,
        "pages": 1000,
    }
    assert shop.written() == [{"subject": "hello", "priority": "low"} | changed]
    assert site.desk.result(proposal.id).writes[0].arguments["customer"] == "c-9"


@pytest.mark.parametrize("with_script", [True, False])
def test_an_unticked_write_stays_unticked_through_an_edit(site, visit, with_script):
    site.proposal("refund A B")
    tab = visit(with_script=with_script)
    tab.get_by_label("Send write 1").uncheck()
    press(tab, "Edit")
    tab.get_by_label("cents").last.fill("5")
    press(tab, "Save and review")
    if with_script:
        tab.goto(f"{site.url}/")
    expect(tab.get_by_label("Send write 1")).not_to_be_checked()
    tab.get_by_role("button", name="Approve 1 of 2").press("Enter")
    expect(tab.locator("#latest")).to_contain_text("1 declined, 2 written")
    assert [(write["order"], write["cents"]) for write in shop.written()] == [("B", 5)]


def test_a_card_in_use_that_leaves_the_page_says_what_is_true(site, visit, monkeypatch):
    monkeypatch.setattr(pages, "INBOX_PAGE", 1)
    first = site.proposal()
    tab = visit()
    tab.get_by_label("Reason for rejecting").fill("Half typed")
    with tab.expect_response(f"**/outcomes/{first.id}"):
        site.proposal("refund newer")
    expect(tab.get_by_role("article")).to_have_count(2)
    expect(tab.locator(".stale")).to_have_count(0)
    site.desk.reject(first.id, by="bea")
    expect(tab.locator(".stale")).to_contain_text("Rejected by bea")


def test_an_inbox_is_worked_by_keyboard_and_keeps_its_place(site, visit, monkeypatch):
    monkeypatch.setattr(pages, "INBOX_PAGE", 3)
    for order in "FEDCBA":
        site.proposal(f"refund {order}", by="alice")
    site.proposal("refund other")
    tab = visit()
    for key in ("/", *"alice", "Enter"):
        tab.keyboard.press(key)
    expect(tab.locator("#heading")).to_contain_text("6 runs waiting")
    tab.get_by_role("link", name="Older").press("Enter")
    tab.wait_for_url("**before=**")
    for moves in ("jj", "j"):
        with tab.expect_navigation():
            for key in (*moves, "Tab", "Tab", "Enter"):
                tab.keyboard.press(key)
        expect(tab.locator("#latest")).to_be_focused()
    expect(tab.get_by_role("article")).to_contain_text("refund D")
    assert orders() == ["E", "F"] and "q=alice" in tab.url


def test_a_thread_streams_its_reply_and_has_its_proposals_in_place(site, visit, home):
    tab = visit("/new")
    tab.get_by_label("Task").fill("refund A")
    press(tab, "Begin a conversation")
    expect(tab.locator("#message-1 + article")).to_contain_text("billing wants to make 1 write")
    press(tab, "Approve")
    expect(tab.locator("#message-1 ~ details")).to_contain_text("Approved by ops. Written: 1 of 1")
    assert orders() == ["A"] and "/threads/" in tab.url

    (home / "go").touch()
    site.desk.thread("t").send("stream please")
    (home / "go").unlink()
    tab.goto(f"{site.url}/threads/t")
    tab.get_by_label("Message").fill("again")
    tab.keyboard.press("Enter")
    expect(tab.locator("[data-follow] .text")).to_contain_text("<b>One</b> moment..")
    (home / "go").touch()
    expect(tab.locator("#message-4")).to_have_text("<b>One</b> moment, please.")
