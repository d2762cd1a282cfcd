"""A run's page, for someone who is looking for what went wrong."""

import random
import re
import time
from dataclasses import replace

from bs4 import BeautifulSoup
from fastapi.testclient import TestClient
from kit import agent, done
from simulator.schedules import play
from web import shop

from handrail import Budget, Coordinator, FunctionModel
from handrail.journal import open_journal
from handrail.journal.base import RunFilter
from handrail.web import Person, inbox
from handrail.web.tokens import RIGHTS

SEEDS = 10


def viewer(desk):
    """Its dispatcher does nothing, so that looking moves no run."""
    app = inbox(desk.using(dispatcher=lambda _: None), identify=lambda _: Person("ops", RIGHTS))
    client = TestClient(app)
    return lambda url: BeautifulSoup(client.get(url).raise_for_status().text, "html.parser")


def words(tag):
    return " ".join(tag.get_text(" ").split())


def test_a_wide_fan_out_opens_on_its_failure_and_each_call_has_its_own_reply():
    desk = shop.build()
    run = desk.execute("wide 120", budget=Budget(None, None, None), metadata={"tier": "gold"})
    get = viewer(desk)
    page = get(f"/runs/{run.run_id}")
    failure = page.select_one("section.card")
    assert "Branch 118 of 120: part 118 counter attempt 2 failed" in words(failure)

    later = get(page.svg.select_one(".failed").parent["href"])
    turn = later.find(id=page.svg.select_one(".failed").parent["href"].partition("#")[2])
    assert "shelf 118 fell over" in words(turn) and "115 more" in words(page.svg)
    calls = [
        words(step) for one in (page, later) for step in one.select("#timeline li") if step.select(".reply")
    ]
    assert len(calls) == 122 and all(
        re.search(r"(shelf \d+) function replied: counted \1 ", call) for call in calls
    )

    step = words(get(turn.select_one("li a")["href"]))
    assert "Prompt system You count shelves. user shelf 118" in step and "part 118 Metadata tier gold" in step


def test_the_graph_keeps_an_agent_that_was_stopped_before_its_turn():
    desk = shop.build()
    run = desk.execute("refund A", budget=Budget(turns=1))
    assert words(viewer(desk)(f"/runs/{run.run_id}").svg.select_one(".stopped")).endswith("billing stopped")


def test_a_reservation_is_not_shown_as_cost():
    def time_out(request):
        raise TimeoutError

    model = FunctionModel(time_out, price=(1000, 1000))
    model.retries = 0
    desk = Coordinator([agent("asker", lambda context: done(model.ask("hello")))])
    facts = words(viewer(desk)(f"/runs/{desk.execute('go').run_id}").find(id="facts"))
    assert "Tokens 0 Cost $0.00" in facts and re.search(r"Reserved for 1 model call .* tokens, \$\d", facts)


def rewind(journal, source, summary, events, monkeypatch):
    """Make `journal` show one run of `source`, as it was after these events."""
    row = replace(summary, needs_person=True)
    monkeypatch.setattr(journal, "read", lambda run_id, position=0: events[position:])
    monkeypatch.setattr(
        journal, "runs", lambda wanted: [] if wanted.status or wanted.expires_before else [row]
    )
    monkeypatch.setattr(journal, "thread_items", source.thread_items)
    monkeypatch.setattr(time, "time", lambda: events[-1].at)


def test_every_page_renders_for_the_simulators_runs_at_any_moment(monkeypatch):
    worlds = [play(seed).world for seed in range(SEEDS)]
    journal, dice, cards = open_journal(None), random.Random(0), set()
    get = viewer(worlds[0].reader.using(store=journal))
    for store, summary in [(world.store, run) for world in worlds for run in world.store.runs(RunFilter())]:
        events, run = store.read(summary.run_id), f"/runs/{summary.run_id}"
        for length in {len(events), *dice.choices(range(1, len(events) + 1), k=2)}:
            rewind(journal, store, summary, events[:length], monkeypatch)
            page = get(run)
            assert not page.select("[id$=damaged]") and not get("/").select("[id$=damaged]")
            get(f"{run}/steps/{dice.randint(1, length)}")
            for form in page.select("form[action$='/approve']"):
                get(form["action"].removesuffix("/approve"))
                get(form["action"].replace("/approve", "/edit"))
            cards |= {badge.text for badge in page.select("article > header .badge")}
    assert cards > {"Proposal"}
    for world in worlds:
        threads = {run.thread for run in world.store.runs(RunFilter())} - {None}
        get = threads and viewer(world.reader)
        assert all(get(f"/threads/{thread}").select(".said") for thread in threads)
