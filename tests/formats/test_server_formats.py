"""What released servers and workers stored. Every later version must open it: add more, and change none."""

import asyncio
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from formats.app import build
from formats.test_stored_formats import RUNS
from servers import postgres, postgres_url, sql  # noqa: F401
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

from handrail import StoreError
from handrail.cluster.workflow import DriveRun, queue_of, workflow_of
from handrail.journal import open_journal
from handrail.journal.base import RunFilter
from handrail.web import Person
from handrail.web.tokens import Tokens

HERE = Path(__file__).parent


@pytest.mark.parametrize("run_id", RUNS)
@pytest.mark.parametrize("version", [1, 2])
def test_each_run_of_a_stored_postgres_journal_can_be_finished(version, run_id, postgres_url):  # noqa: F811
    status, finish, writes, prompts = RUNS[run_id]
    sql(postgres_url, (HERE / f"postgres-{version}.sql").read_text(encoding="utf-8"))
    landed, asked = [], []
    desk = build(postgres_url, landed, asked)
    run = desk.result(run_id)
    assert (run.status, run.context.task_description, run.usage.model_calls) == (status, run_id, 1)
    assert [
        row.run_id for row in open_journal(postgres_url).runs(RunFilter(words="EDITED 20", tool="put"))
    ] == ["edited"]
    assert finish(desk, run_id).status == "completed"
    assert (landed, asked) == (writes, prompts)
    assert desk.execute("a new one").run_id == desk.runs()[0].run_id


@pytest.fixture
def token_file(home):
    home.mkdir()
    return shutil.copy(HERE / "tokens-1.sqlite", home / "tokens.db")


def test_a_format_1_token_file_keeps_its_tokens_links_and_sessions(token_file):
    tokens = Tokens()
    ops, shop, gone = tokens.all()
    assert (ops.name, ops.rights, ops.revoked_at) == ("ops", ("view", "approve"), None)
    assert (shop.name, shop.rights, shop.revoked_at) == ("shop", ("start",), None)
    assert tokens.find("hrt_fixture-shop", "token") == shop
    assert tokens.find("hrt_fixture-gone", "token") == gone and gone.revoked_at
    assert tokens.find("hrs_fixture-ops", "session") == ops
    assert tokens.find(tokens.sign_in("hrl_fixture-ops", "link"), "session") == ops


def test_a_format_1_token_file_gains_groups_and_scopes_and_its_tokens_reach_what_they_did(token_file):
    tokens = Tokens()
    secret = tokens.create("ana", ["view", "vouch"], ["finance"], {"shop": 7})
    assert {(old.groups, old.scope, "vouch" in old.rights) for old in tokens.all()[:3]} == {((), None, False)}
    assert Tokens().find(secret, "token").person == Person("ana", ["view", "vouch"], ["finance"], {"shop": 7})
    with closing(sqlite3.connect(token_file)) as database:  # so that a release without scopes refuses it
        assert database.execute("PRAGMA user_version").fetchone() == (2,)


def test_a_format_2_token_keeps_its_groups_and_scope(tmp_path):
    token = Tokens(Path(shutil.copy(HERE / "tokens-2.sqlite", tmp_path))).find("hrt_fixture-ops", "token")
    assert token.person == Person("ops", ["view", "approve", "vouch"], ["finance"], {"customer": "c-9"})


def test_a_token_file_of_a_later_format_is_refused(token_file):
    with closing(sqlite3.connect(token_file)) as database:
        database.execute("PRAGMA user_version = 1000")
    with pytest.raises(StoreError, match="newer version of Handrail"):
        Tokens().all()


def test_a_workflow_that_an_earlier_release_began_can_be_replayed():
    """In this one a worker stops, another takes over, and a decision comes meanwhile."""
    history = WorkflowHistory.from_json("handrail/shop/waiting", (HERE / "workflow-1.json").read_text())
    assert workflow_of("shop", "waiting") == history.workflow_id
    assert queue_of("shop") == history.events[0].workflow_execution_started_event_attributes.task_queue.name
    asyncio.run(Replayer(workflows=[DriveRun]).replay_workflow(history))
