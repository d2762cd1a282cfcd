"""A waiting thread, a half-approved proposal and a used limit, as each journal format holds them."""

import shutil
from pathlib import Path

import pytest
from formats.ruled_app import CUSTOMER, build
from servers import postgres, postgres_url, sql  # noqa: F401

from handrail import DecisionError

HERE = Path(__file__).parent


@pytest.fixture(params=["journal-3.sqlite", "postgres-2.sql"])
def store(request, tmp_path):
    if request.param.endswith(".sqlite"):
        return shutil.copy(HERE / request.param, tmp_path)
    url = request.getfixturevalue("postgres_url")
    sql(url, (HERE / request.param).read_text(encoding="utf-8"))
    return url


def test_a_waiting_thread_goes_on(store):
    landed, prompts = [], []
    desk, _ = build(store, landed, prompts)
    chat = desk.thread("ticket", **CUSTOMER)
    waiting = chat.send("500", message_id="m1")
    assert (waiting.writes[0].preview, prompts) == ("Refunds 500 cents", [])
    desk.approve(waiting.proposals[0].id, digest=waiting.proposals[0].digest)
    said = ["hello", "Noted.", "500", "any news?", "Noted."]
    assert (landed, prompts[0][:5]) == ([("c-9", 500)], said)
    assert [item["content"] for item in chat.history()] == [*said, "Noted."]


def test_a_half_approved_proposal_needs_one_more(store):
    landed = []
    desk, _ = build(store, landed, [])
    proposal = desk.proposal("half-approved")
    with pytest.raises(DecisionError, match="already been counted"):
        desk.approve(proposal.id, digest=proposal.digest, by="first", groups=["finance"])
    desk.approve(proposal.id, digest=proposal.digest, by="second", groups=["finance"])
    assert landed == [("c-9", 5000)]


def test_a_used_limit_and_key_stay_used(store):
    landed = []
    _, gate = build(store, landed, [])
    assert gate.submit("refund", {"cents": 100}, key="used", **CUSTOMER).status == "completed"
    statuses = [gate.submit("refund", {"cents": cents}, **CUSTOMER).status for cents in (51, 50)]
    assert (statuses, landed) == (["waiting", "completed"], [("c-9", 50)])
