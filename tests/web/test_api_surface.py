"""The HTTP API is promised for good, so a change to it must be deliberate, described and documented."""

from pathlib import Path

import pytest
from web import api_surface, shop

HERE = Path(__file__).parent


@pytest.fixture
def description(api):
    return api.get("/openapi.json").json()


def test_the_routes_parameters_and_fields_are_as_pinned(description):
    """After adding to them, save the list again. Nothing may be taken out, or made to mean something else."""
    assert api_surface.lines(description) == (HERE / "api_surface.txt").read_text().splitlines()


def test_the_manual_has_every_route_with_what_it_takes(description):
    rows = (HERE.parents[1] / "docs" / "http-api.md").read_text().splitlines()
    for path, methods in description["paths"].items():
        for method, route in methods.items():
            [row] = [row for row in rows if row.startswith(f"| `{method.upper()} {path[len('/api') :]}`")]
            names = [one["name"] for one in route.get("parameters", []) if one["in"] == "query"]
            body = api_surface.contents(route.get("requestBody", {})).removesuffix(" | null")
            names += description["components"]["schemas"][body]["properties"] if body else []
            assert [name for name in names if f"`{name}`" not in row] == [], row


def test_responses_have_exactly_the_fields_that_are_described(site, api, home, description):
    stuck, halted = site.proposal("refund lost"), site.proposal()
    site.desk.approve(stuck.id, digest=stuck.digest)
    shop.build(home / "journal.db", tools=()).approve(halted.id, digest=halted.digest)
    site.desk.execute("ask me")
    site.proposal()

    run = api.get(f"/api/runs/{stuck.run_id}").json()
    examples = {f"Pending{wait['kind'].title()}": wait for wait in api.get("/api/pending").json()}
    assert len(examples) == 4
    examples |= {
        "Run": run,
        "Usage": run["usage"],
        "CallUsage": run["usage"]["by_call"][0],
        "Proposal": run["proposals"][0],
        "Decision": run["proposals"][0]["decision"],
        "Write": run["writes"][0],
        "RunSummary": api.get("/api/runs").json()[0],
        "Accepted": api.post(f"/api/runs/{stuck.run_id}/cancel").json(),
        "Problem": api.get("/api/runs/absent").json(),
    }
    for name, example in examples.items():
        assert set(example) == set(description["components"]["schemas"][name]["properties"]), name


def test_an_idempotency_key_names_the_same_run_in_every_release(api):
    """A client may repeat its request across an upgrade."""
    started = api.post("/api/runs", json={"task": "refund A"}, headers={"Idempotency-Key": "ticket 7"})
    assert started.json()["run_id"] == "c60a4459642421a6785f"
