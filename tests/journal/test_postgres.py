"""What only the PostgreSQL journal has to get right: leases, a server that goes away, and a password."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from local_servers import free_port
from servers import eventually, sql

from handrail import AgentResult, BaseAgent, Coordinator, InputError, StoreError, TaskStatus, tool
from handrail.journal import open_journal
from handrail.journal.base import RunFilter
from handrail.journal.postgres import PostgresJournal, schema


def desk_on(store, sent):
    @tool(writes=True)
    def send(text: str) -> None:
        sent.append(text)

    class Clerk(BaseAgent):
        def handle(self, context):
            return AgentResult.propose(send.propose(text=context.task_description))

    return Coordinator([Clerk("clerk", [], tools=[send])], store=store)


def test_a_lease_lasts_while_its_holder_lives_and_lapses_when_it_freezes(postgres_url):
    script = (
        "import sys; from handrail.journal.postgres import PostgresJournal\n"
        "release = PostgresJournal(sys.argv[1], lease=2).claim('a'); print(flush=True); input(); release()"
    )
    journal, pipes = open_journal(postgres_url), {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, postgres_url], **pipes) as holder:
        holder.stdout.readline()
        time.sleep(2.5)
        assert journal.claim("a") is None
        holder.send_signal(signal.SIGSTOP)
        try:
            release = eventually(lambda: journal.claim("a"))
        finally:
            holder.send_signal(signal.SIGCONT)
        holder.communicate(b"\n")
    assert holder.returncode == 0
    assert journal.claim("a") is None, "the old holder released a lease that was no longer its own"
    release()


@pytest.mark.parametrize("held", ["run", "write"])
def test_a_decision_outwaits_the_lease_of_a_dead_process(postgres_url, held):
    sent = []
    desk = desk_on(postgres_url, sent)
    [proposal] = desk.execute("hello").proposals
    name, seconds = (proposal.run_id, 3.5) if held == "run" else (proposal.writes[0].id, 1)
    sql(
        postgres_url,
        f"INSERT INTO handrail_leases VALUES ('{name}', gen_random_uuid(), now() + '{seconds} s')",
    )
    assert desk.approve(proposal.id, digest=proposal.digest).status is TaskStatus.COMPLETED
    assert sent == ["hello"]


def test_a_live_senders_lease_stops_the_write(postgres_url):
    sent, journal = [], PostgresJournal(postgres_url, lease=0.5)
    desk = desk_on(journal, sent)
    [proposal] = desk.execute("hello").proposals
    release = open_journal(postgres_url).claim(proposal.writes[0].id)
    assert "still running" in desk.approve(proposal.id, digest=proposal.digest).error
    assert sent == []
    release()


RESTLESS = """
import sys
from handrail import BaseAgent, Coordinator, note

class Restless(BaseAgent):
    def handle(self, context):
        while True:
            note("still here", 1)

Coordinator([Restless("clerk", [])], store=sys.argv[1]).execute("go on for ever", run_id="restless")
"""


class Distant(PostgresJournal):
    """A person's machine, which is further from the database than the workers are."""

    tries = 0

    def append(self, *arguments):
        self.tries += 1
        assert self.tries <= 10, "it loses every race"
        time.sleep(0.1)
        return super().append(*arguments)


def test_a_run_that_never_rests_can_be_cancelled(postgres_url):
    desk = desk_on(Distant(postgres_url), [])
    with subprocess.Popen([sys.executable, "-c", RESTLESS, postgres_url]) as driver:
        try:
            eventually(lambda: desk.runs() and desk.events("restless", after=20))
            assert desk.cancel("restless").status is TaskStatus.CANCELLED
            assert driver.wait(60) == 0
        finally:
            driver.kill()
    assert sql(postgres_url, "SELECT * FROM pg_locks WHERE locktype = 'advisory'") == []


def test_a_frozen_hold_lapses_and_its_holder_then_loses_the_race(postgres_url):
    journal, desk = open_journal(postgres_url), desk_on(postgres_url, [])
    run_id = desk.execute("hello").run_id
    with ThreadPoolExecutor() as others, journal.hold():
        seen = journal.read(run_id)
        assert others.submit(desk.cancel, run_id).result(60).status is TaskStatus.CANCELLED
        assert not journal.append(run_id, len(seen), seen[-1], None)
        assert len(journal.read(run_id)) > len(seen)
    assert sql(postgres_url, "SELECT * FROM pg_locks WHERE locktype = 'advisory'") == []


def test_a_run_goes_on_through_a_crash_of_the_server(postgres, postgres_url):
    sent = []
    desk = desk_on(postgres_url, sent)
    [proposal] = desk.execute("hello").proposals
    postgres.crash()
    with ThreadPoolExecutor() as pool:
        approved = pool.submit(desk.approve, proposal.id, digest=proposal.digest)
        postgres.start()
    assert approved.result().status is TaskStatus.COMPLETED
    assert sent == ["hello"]


class LossyRelay:
    """Passes connections on to the server, but hangs up in place of two in three replies to a commit."""

    def __init__(self, port):
        self.listener, self.commits = socket.create_server(("127.0.0.1", 0)), 0
        self.port = self.listener.getsockname()[1]
        threading.Thread(target=self.accept, args=[port], daemon=True).start()

    def accept(self, port):
        with suppress(OSError):
            while True:
                ends = self.listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                threading.Thread(target=self.copy, args=ends, daemon=True).start()
                threading.Thread(target=self.copy, args=ends[::-1], daemon=True).start()

    def copy(self, source, target):
        with suppress(OSError), source:
            while data := source.recv(65536):
                if b"INSERT 0 1\0" in data or b"UPDATE 1\0" in data:
                    self.commits += 1
                    if self.commits % 3:
                        break
                target.sendall(data)
            target.shutdown(socket.SHUT_RDWR)


def test_a_commit_whose_reply_is_lost_counts_once(postgres, postgres_url):
    relay, sent = LossyRelay(postgres.port), []
    desk = desk_on(postgres_url.replace(f":{postgres.port}/", f":{relay.port}/"), sent)
    [proposal] = desk.execute("hello").proposals
    assert desk.approve(proposal.id, digest=proposal.digest).status is TaskStatus.COMPLETED
    types = [event["type"] for event in desk.events(proposal.run_id)]
    assert types == ["run_started", "turn_ended", "approved", "claimed", "write_started", "write_ended"]
    assert (sent, len(desk.runs())) == (["hello"], 1)
    assert relay.commits >= 9
    desk.close()
    relay.listener.close()


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_uses_connections_of_its_own(postgres_url):
    journal = open_journal(postgres_url)
    release = journal.claim("a")
    if (child := os.fork()) == 0:
        refused = False
        try:
            refused = journal.claim("a") is None
            journal.close()
        finally:
            os._exit(0 if refused else 1)
    assert os.waitpid(child, 0)[1] == 0
    release()
    journal.claim("a")()


def test_a_later_migration_is_applied_once_and_older_code_then_refuses(postgres_url, monkeypatch):
    desk = desk_on(postgres_url, [])
    run = desk.execute("hello")
    with monkeypatch.context() as newer:
        newer.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "ALTER TABLE handrail_runs ADD extra int;"])
        for _ in range(2):
            desk.close()
            assert desk.pending()[0].run_id == run.run_id
    desk.close()
    with pytest.raises(StoreError, match="newer version of Handrail"):
        desk.pending()


def test_a_damaged_event_is_named(postgres_url):
    desk = desk_on(postgres_url, [])
    run = desk.execute("hello")
    sql(postgres_url, "UPDATE handrail_events SET body = '{' WHERE position = 1")
    with pytest.raises(StoreError, match=f"Event 2 of run {run.run_id} cannot be read"):
        desk.result(run.run_id)


@pytest.mark.parametrize(
    ("url", "error", "cause"),
    [
        (
            "postgresql://handrail:hush@127.0.0.1:{port}/postgres",
            StoreError,
            "password authentication failed",
        ),
        ("postgres://handrail@127.0.0.1:{closed}/postgres?password=hush", StoreError, "Connection refused"),
        ("postgresql://handrail:x@hush@127.0.0.1:{port}/postgres", InputError, "percent-encoded"),
        ("postgresql://handrail:hush/x@127.0.0.1:{port}/postgres", InputError, "percent-encoded"),
        ("postgresql://handrail:hush%zz@127.0.0.1:{port}/postgres", InputError, "percent-encoded"),
        ("postgresql://handrail:hush@127.0.0.1:{port}/postgres?nonsense=1", InputError, "cannot be read"),
        ("postgresql+psycopg://handrail:hush@127.0.0.1/postgres", InputError, "a postgresql:// URL"),
    ],
)
def test_a_bad_url_gives_one_line_without_its_password(postgres, url, error, cause):
    with pytest.raises(error, match=cause) as raised:
        open_journal(url.format(port=postgres.port, closed=free_port())).runs(RunFilter())
    assert "\n" not in str(raised.value)
    assert "hush" not in "".join(traceback.format_exception(raised.value))
