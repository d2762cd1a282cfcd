"""An attachment is stored once for a run, comes back whole, and goes with its run."""

import sqlite3
from contextlib import closing

import pytest

from handrail import Agent, Coordinator, HandoffContext, StoreError, attachment, tool
from handrail.testing import ScriptedModel

PHOTO = attachment(b"\x89PNG\r\n\x1a\n" + b"photo!" * 50_000)
OTHER = attachment(b"GIF89a" + b"other!" * 50_000)
LOOKALIKES = [{"data": "#" + "a" * 64}, {"data": "\\u0023" + "a" * 64}, '"data":"\\u0023' + "a" * 64 + '"']


@tool
def scan(number: int) -> list:
    return [PHOTO, OTHER]


def desk(store):
    scans = [{"action": "scan", "arguments": {"number": number}} for number in range(5)]
    model = ScriptedModel([*scans, "Done."])
    model.takes_attachments = True
    return Coordinator([Agent("a", "", model=model, tools=[scan])], store=store)


def query(store, statement):
    if store.startswith("postgres"):
        import psycopg

        with psycopg.connect(store) as connection:
            return connection.execute(statement.format("handrail_")).fetchall()
    with closing(sqlite3.connect(store)) as connection, connection:
        return connection.execute(statement.format("")).fetchall()


def test_an_attachment_is_stored_once_read_back_whole_and_pruned(store):
    history = [{"role": "user", "content": [PHOTO, *LOOKALIKES]}]
    run = desk(store).execute(HandoffContext("Scan", history))
    again = desk(store).result(run.run_id).context.conversation_history
    assert (run.output, again[0], again) == ("Done.", history[0], run.context.conversation_history)
    assert again[-2]["content"][1:] == [PHOTO, OTHER]
    assert query(store, "SELECT count(*) FROM {}attachments") == [(2,)]
    assert query(store, "SELECT sum(length(body)) FROM {}events")[0][0] < len(PHOTO["data"]) / 10
    assert desk(store).prune(0) == [run.run_id]
    assert query(store, "SELECT count(*) FROM {}attachments") == [(0,)]


def test_a_missing_attachment_is_named(store):
    run = desk(store).execute("Scan")
    query(store, "DELETE FROM {}attachments RETURNING digest")
    with pytest.raises(StoreError, match=f"An attachment of run {run.run_id} is missing"):
        desk(store).result(run.run_id)
