"""The shop, through its web service, with a scripted model."""

import json

import pytest
from fastapi.testclient import TestClient

from handrail.testing import ScriptedModel
from shop import records, service, team

TO_BILLING = {"action": "transfer_to_billing", "arguments": {"reason": "a refund"}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("SHOP_FOLDER", str(tmp_path))


def refund(order, cents):
    return {"action": "refund", "arguments": {"order": order, "cents": cents}}


def open_shop(*replies):
    """A client for each account. Here an account's key is its name."""
    accounts = {name: name for name in (*service.CUSTOMERS, *service.STAFF)}
    app = service.create_app(team.desk(ScriptedModel(list(replies))), accounts)
    return {name: TestClient(app, headers={"Authorization": f"Bearer {name}"}) for name in accounts}


def say(client, text):
    return [json.loads(line) for line in client.post("/chat/help", json={"text": text}).iter_lines()]


def refunds():
    with records.transaction() as database:
        return [tuple(row) for row in database.execute("SELECT order_id, cents FROM refunds")]


def test_a_small_refund_goes_alone():
    clients = open_shop(TO_BILLING, refund("A-17", 500), "I have refunded $5.")
    updates = say(clients["c-1"], "The kettle is scratched")
    assert [update["type"] for update in updates] == ["handoff", "tool", "text", "done"]
    assert refunds() == [("A-17", 500)]


def test_a_large_refund_needs_two_people_from_finance_and_the_chat_goes_on():
    clients = open_shop(TO_BILLING, refund("A-18", 79_900), "It is with our staff.", "It is refunded.")
    run_id = say(clients["c-1"], "The espresso machine leaks")[-1]["run_id"]
    assert say(clients["c-1"], "Any news?")[-1]["output"] == "It is with our staff."
    (proposal,) = clients["clerk"].get("/staff/api/pending").json()
    assert proposal["writes"][0]["preview"] == "Refunds $799.00 of $799.00 for the espresso machine to c-1"

    def approve(name):
        path = f"/staff/api/proposals/{proposal['id']}/approve"
        return clients[name].post(path, json={"digest": proposal["digest"]}).status_code

    assert [approve(name) for name in ("c-1", "clerk", "accountant")] == [401, 409, 202]
    assert refunds() == []
    assert approve("controller") == 202
    assert clients["clerk"].get(f"/staff/api/runs/{run_id}?wait=30").json()["status"] == "completed"
    assert refunds() == [("A-18", 79_900)]
    assert clients["c-1"].get("/chat/help").json()[-1]["content"] == "It is refunded."


def test_a_customer_reaches_neither_the_orders_nor_the_chat_of_another():
    clients = open_shop("Hello.", TO_BILLING, refund("A-17", 500), "That is not your order.")
    say(clients["c-1"], "Hello")
    assert clients["c-2"].get("/chat/help").json() == []
    assert say(clients["c-2"], "Refund A-17")[-1]["output"] == "That is not your order."
    assert refunds() == []
