"""What the inbox says and does where a run has several cards, a write hangs, or rules ask for several people."""

import re

from bs4 import BeautifulSoup
from kit import until
from web import shop

from handrail.approval import Require
from handrail.host import drivers, needs
from handrail.web import cards, pages


def page(client, url="/"):
    return BeautifulSoup(client.get(url, follow_redirects=True).text, "html.parser")


def words(tag):
    return " ".join(tag.get_text(" ").split())


def press(client, card, name):
    """Send the form as a browser would, and return the page that follows."""
    button = next(button for button in card.select("button") if button.text.strip().startswith(name))
    form = button.find_parent("form")
    fields = {field["name"]: field["value"] for field in form.select("input[type=hidden]")}
    fields |= {button["name"]: button["value"]} if button.get("name") else {}
    answer = client.post(button.get("formaction", form["action"]), data=fields, follow_redirects=True)
    return BeautifulSoup(answer.text, "html.parser")


def orders():
    return [write["order"] for write in shop.written()]


def test_skipping_or_trying_one_refused_write_leaves_the_other_alone(site, api, home):
    run = site.desk.execute("apart closed1 closed2 closed3")
    for proposal in run.proposals:
        site.desk.approve(proposal.id, digest=proposal.digest)
    (home / "reopened").touch()
    for order, button, sent in (("closed1", "Skip", []), ("closed3", "Try again", ["closed3"])):
        press(
            api, next(card for card in page(api).select("article") if f"1 {order} 900" in words(card)), button
        )
        api.get(f"/api/runs/{run.run_id}?wait=20")
        assert orders() == sent
    assert [write.arguments["order"] for write in site.desk.result(run.run_id).waiting_for] == ["closed2"]


def test_the_outcome_is_that_of_the_proposal_that_was_decided(site, api):
    first, second = site.desk.execute("apart A B").proposals
    site.desk.approve(second.id, digest=second.digest)
    after = press(api, page(api).find(id=first.id), "Reject")
    assert words(after.find(id="latest")).startswith("Rejected by ops. Nothing was written for it.")


def test_hanging_writes_are_shown_and_stop_no_other_run(serve, monkeypatch):
    for module in (drivers, needs):
        monkeypatch.setattr(module, "SLOW_SECONDS", 0.05)
    site = serve(workers=2)
    api = site.client("ops")
    for proposal in [site.proposal("refund hang") for _ in range(2)] + [site.proposal("refund A")]:
        api.post(f"/api/proposals/{proposal.id}/approve", json={"digest": proposal.digest})
    until(lambda: orders() == ["A"])
    until(lambda: len(page(api).select("article")) == 2)
    card = page(api).article
    assert "is still being sent" in words(card) and "2 runs waiting" in words(page(api).find(id="heading"))
    assert [button.text for button in card.select("button")] == ["Cancel the run"]
    assert api.get("/api/pending").json() == []


def test_a_run_that_nothing_drives_is_listed(serve, home):
    run = shop.build(home / "journal.db").using(dispatcher=lambda _: None).execute("refund A")
    card = page(serve(own=None).client("ops")).article
    assert "Nothing is driving this run" in words(card) and card["data-subject"] == run.run_id


def test_cards_say_what_the_rules_require_and_whom_they_need(serve):
    rule = Require("refund", approvals=2, among=["finance"], reason="Refunds need two people.")
    site = serve(approval=[rule])
    ana, bea, sam = (
        site.client(name, groups=groups)
        for name, groups in [("ana", ["finance"]), ("bea", ["finance"]), ("sam", [])]
    )
    site.proposal("refund A")
    site.desk.execute("ask me")
    assert "Requires 2 approvals from finance. Refunds need two people." in words(page(sam))
    assert "sam is not among those who are asked" in words(page(sam))
    assert [button.text for button in page(sam).select("article")[1].select("button")] == ["Edit"]
    assert "1 run waiting" in words(page(sam, "/?mine=1")) and "2 runs waiting" in words(
        page(ana, "/?mine=1")
    )

    card = page(ana).select("article")[1]
    assert "Approved by ana so far. Nothing is sent until" in words(
        press(ana, card, "Approve").find(id="latest")
    )
    assert "already approved by ana" in words(press(ana, card, "Approve").find(id="latest"))
    assert ("refund A" in words(page(ana, "/?mine=1")), orders()) == (False, [])
    press(bea, page(bea, "/?mine=1").select("article")[1], "Approve")
    until(lambda: orders() == ["A"])


def test_needs_me_reads_on_past_runs_that_need_someone_else(serve, monkeypatch):
    monkeypatch.setattr(cards, "MOST_READ", 4)
    monkeypatch.setattr(pages, "INBOX_PAGE", 2)
    site = serve(approval=[Require("refund", among=["finance"])])
    for task in ("ask first", "refund A", "ask second", "refund B", "refund C", "refund D"):
        site.desk.execute(task)
    sam = site.client("sam")
    newest = page(sam, "/?mine=1")
    older = page(sam, newest.select_one("[rel=next]")["href"])
    assert ["ask second" in words(one.article) for one in (newest, older)] == [True, False]
    assert "ask first" in words(older.article) and "waiting" not in words(newest.find(id="heading"))


def test_search_and_filters_keep_true_counts(site, api):
    for number in range(23):
        site.proposal(f"refund order{number}", by="alice" if number % 2 else "bob")
    site.proposal("letter hello", metadata={"customer": "c-9"})
    for query, count in [
        ("", 24),
        ("q=ALICE", 11),
        ("q=order7", 1),
        ("tool=send_letter", 1),
        ("q=bob+order3", 0),
    ]:
        inbox = page(api, f"/?{query}")
        assert len(inbox.select("article")) == min(count, 20)
        assert inbox.title.text.startswith(f"({count}) " if count else "Inbox")
        assert words(page(api, f"/runs?{query}").find(id="heading")).startswith(f"Runs {count} run")
    assert [run["task"] for run in api.get("/api/runs?q=accounts payable").json()] == ["letter hello"]


def test_the_api_refuses_a_version_that_has_moved_on(site, api):
    run = site.approved("refund A closed")
    site.desk.resume(run.run_id, by="bea")
    for action in ("resume", "undo", "cancel"):
        answer = api.post(f"/api/runs/{run.run_id}/{action}", json={"seen": run.version})
        assert answer.status_code == 409 and "bea" in answer.json()["error"]


def test_a_thread_is_sent_to_by_its_customer_or_by_someone_who_may_vouch(site, home):
    home.mkdir(exist_ok=True)
    (home / "go").touch()
    chat = site.desk.thread("tickets/17 é", by="alice", metadata={"customer": "c-9"})
    chat.send("stream one")
    second = chat.send("stream two")
    staff, backend = site.client("sam", ["view", "start", "approve"]), site.client("backend")
    url = page(staff, f"/runs/{second.run_id}").select_one("#heading a")["href"]
    assert not page(staff, url).select("#send") and len(page(staff, url).select(".said")) == 4
    form = {"key": "k", "task": "stream three"}
    assert staff.post(url, data=form).status_code == 404
    assert [backend.post(url, data=form).status_code for _ in range(2)] == [303, 303]
    assert [(run.by, run.metadata) for run in chat.runs()] == [("alice", {"customer": "c-9"})] * 3
    call = next(event for event in site.desk.events(second.run_id) if event["type"] == "call_reserved")
    prompt = page(staff, f"/runs/{second.run_id}/steps/{call['number']}").select_one("section")
    assert re.search(
        "Talk.* user stream one assistant <b>One</b> moment, please.* user stream two", words(prompt)
    )
