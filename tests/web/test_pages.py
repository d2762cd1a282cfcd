import sqlite3

from bs4 import BeautifulSoup
from web import shop

from handrail.web import pages, run_pages


def html(response):
    return BeautifulSoup(response.text, "html.parser")


def words(tag):
    return " ".join(tag.get_text(" ").split())


def test_a_runs_page_shows_handoffs_context_changes_calls_and_receipts(site, api):
    proposal = site.proposal()
    site.desk.approve(proposal.id, digest=proposal.digest, by="ops")
    page, usage = html(api.get(f"/runs/{proposal.run_id}")), site.desk.result(proposal.id).usage
    assert page.svg["aria-label"].strip() == "triage to billing."
    assert words(page.select_one(".changes")) == (
        'added intermediate_results.found {"order": "A-17", "charges": 2} added metadata.tier gold'
    )
    assert f"Model calls 2 Tool calls 1 Tokens {usage.tokens} Cost unknown" in words(
        page.select_one("#facts")
    )
    assert "written Receipt: refund-A-17" in words(page.find(id=f"{proposal.id}-receipts"))


def test_the_graph_shows_branches_parting_and_joining(site, api):
    page = html(api.get(f"/runs/{site.proposal('split it').run_id}"))
    assert (
        page.svg["aria-label"].strip()
        == "triage to stock. triage to post. stock to billing. post to billing."
    )
    assert words(page.svg.select_one(".waiting .caption")) == "waiting"


def test_the_inbox_runs_and_timeline_are_paged(site, api, monkeypatch):
    for module, name in ((pages, "INBOX_PAGE"), (pages, "RUNS_PAGE"), (run_pages, "STEPS_PAGE")):
        monkeypatch.setattr(module, name, 2)
    ids = [site.proposal().run_id for _ in range(3)][::-1]
    site.desk.cancel(site.proposal().run_id)

    def walk(url, selector):
        while url:
            page = html(api.get(url))
            yield from (tag["id"] for tag in page.select(selector))
            url = (page.select_one("[rel=next]") or {}).get("href")

    assert list(walk("/", "article")) == [f"{run_id}.p1" for run_id in ids]
    assert list(walk("/runs?status=waiting", ".rows li")) == ids
    numbers = [
        f"event-{event['number']}" for event in site.desk.events(ids[0]) if event["type"] != "call_settled"
    ]
    assert list(walk(f"/runs/{ids[0]}", ".timeline > li")) == numbers
    assert api.get("/runs", params={"q": f" {ids[1]}.p1"}).headers["location"] == f"/runs/{ids[1]}"


def test_a_long_proposal_can_be_approved_only_where_all_of_it_is_shown(site, api):
    proposal = site.proposal("refund " + " ".join(map(str, range(1200))))
    assert not html(api.get("/")).select("form[action$=approve]")
    only = [box["value"] for box in html(api.get(f"/proposals/{proposal.id}")).select("[name=only]")]
    url = f"/proposals/{proposal.id}/approve"
    assert len(only) == 1200
    assert api.post(url, data={"digest": proposal.digest}).status_code == 422
    assert api.post(url, data={"digest": "old", "only": only}).status_code == 409


def test_a_stale_page_cannot_resolve_a_later_attempt(site, api):
    proposal = site.proposal("refund lost")
    site.desk.approve(proposal.id, digest=proposal.digest)
    shown = html(api.get("/")).select("article input[type=hidden]")
    form = {"happened": "false"} | {field["name"]: field["value"] for field in shown}
    assert api.post(f"/writes/{proposal.id}.w1/resolve", data=form).status_code == 303
    api.get(f"/api/runs/{proposal.run_id}?wait=20")
    again = api.post(f"/writes/{proposal.id}.w1/resolve", data=form)
    assert again.status_code == 409 and "ops acted on run" in again.text


def test_a_spent_budget_is_raised_from_the_runs_page(site, api):
    run_id = site.desk.execute("chatty agent").run_id
    form = {
        field["name"]: field["value"] for field in html(api.get(f"/runs/{run_id}")).select("#budget input")
    }
    assert api.post(f"/runs/{run_id}/resume", data=form | {"model_calls": "many"}).status_code == 422
    api.post(f"/runs/{run_id}/resume", data=form | {"model_calls": "8"})
    assert api.get(f"/api/runs/{run_id}?wait=20").json()["status"] == "completed"


def test_a_damaged_run_is_named_and_hides_no_other(site, api, home):
    good, bad = site.proposal(), site.proposal()
    with sqlite3.connect(home / "journal.db") as database:
        database.execute("UPDATE events SET body = '{' WHERE run_id = ? AND position = 2", (bad.run_id,))
    database.close()
    page = html(api.get("/"))
    assert bad.run_id in words(page.select_one(".notice.bad")) and page.article["id"] == good.id


def test_without_its_app_a_run_is_shown_but_not_decided(serve, home):
    proposal = shop.build(home / "journal.db").execute("refund A").proposals[0]
    api = serve(own=None).client("ops")
    assert "--app" in words(html(api.get("/")).article)
    refused = api.post(f"/api/proposals/{proposal.id}/approve", json={"digest": proposal.digest})
    assert refused.status_code == 409 and "--app" in refused.json()["error"]


def test_a_stuck_write_says_who_wanted_it_and_why(site, api):
    proposal = site.proposal("refund closed")
    site.desk.approve(proposal.id, digest=proposal.digest)
    card = words(html(api.get("/")).article)
    assert "A write by billing was refused" in card and "Why Charged twice." in card
