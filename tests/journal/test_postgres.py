"""What only the PostgreSQL journal has to get right: leases, a server that goes away, and a password."""

import signal
import socket
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from types import SimpleNamespace

import pytest
from local_servers import free_port
from servers import eventually, sql

from handrail import AgentResult, BaseAgent, Coordinator, InputError, StoreError, TaskStatus, tool
from handrail.journal import open_journal
from handrail.journal.base import RunFilter
from handrail.journal.postgres import PostgresJournal, contact, leases, schema, server


def desk_on(store, sent):
    @tool(writes=True)
    def send(text: str) -> None:
        sent.append(text)

    class Clerk(BaseAgent):
        def handle(self, context):
            return AgentResult.propose(send.propose(text=context.task_description))

    return Coordinator([Clerk("clerk", [], tools=[send])], store=store)


HOLDER = """
import sys
from handrail.journal.postgres import PostgresJournal

release = PostgresJournal(sys.argv[1], lease=1).claim(sys.argv[2])
print(flush=True)
input()
release()
"""


@contextmanager
def holder_of(name, url):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER, url, name], **pipes) as holder:
        holder.stdout.readline()
        try:
            yield holder
        finally:
            holder.send_signal(signal.SIGCONT)
            holder.communicate(b"\n")
    assert holder.returncode == 0


def lapses_at(url):
    return sql(url, "SELECT max(lapses_at) FROM handrail_leases")[0][0]


def leave_a_lapsed_lease(url, name):
    """As a holder does that has died, or that could not reach the server."""
    open_journal(url).runs(RunFilter())
    sql(url, f"INSERT INTO handrail_leases VALUES ('{name}', gen_random_uuid(), now() - interval '1 hour')")


def test_a_lease_is_renewed_while_its_holder_lives_and_lapses_when_it_freezes(postgres_url):
    journal = PostgresJournal(postgres_url, lease=1)
    with holder_of("a", postgres_url) as holder:
        for _ in range(2):
            before = lapses_at(postgres_url)
            eventually(lambda before=before: lapses_at(postgres_url) > before)
        holder.send_signal(signal.SIGSTOP)
        release = eventually(lambda: journal.claim("a"))
    assert sql(postgres_url, "SELECT name FROM handrail_leases") == [("a",)], "the old holder released it"
    release()


@pytest.mark.parametrize("name", ["run", "run.p1.w1"])
def test_a_lease_that_lapsed_is_not_taken_just_after_a_restart(postgres, postgres_url, name):
    leave_a_lapsed_lease(postgres_url, name)
    postgres.stop()
    postgres.start()
    newcomer = f"{postgres_url}&application_name=newcomer"
    assert PostgresJournal(newcomer, lease=3600).claim(name) is None
    eventually(lambda: PostgresJournal(newcomer, lease=0.3).claim(name))()
    open_journal(newcomer).close()


def test_a_process_that_saw_an_outage_gives_holders_time_to_renew(postgres_url, monkeypatch):
    leave_a_lapsed_lease(postgres_url, "run")
    journal, clock = PostgresJournal(postgres_url, lease=0.01), Clock(monkeypatch)
    others = "backend_type = 'client backend' AND pid <> pg_backend_pid()"
    sql(postgres_url, f"SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE {others}")
    assert journal.claim("run") is None
    clock.now += 0.02
    journal.claim("run")()


@pytest.mark.parametrize("renews", [True, False])
def test_a_newcomer_watches_a_writes_lease_before_taking_it(postgres_url, monkeypatch, renews):
    """The network was down, so the server knows of no outage, and nor does a process that has just started."""
    clock = Clock(monkeypatch)
    leave_a_lapsed_lease(postgres_url, "run.p1.w1")
    began = clock.now

    def sleep(_):
        clock.now += 0.004
        if renews and clock.now - began > 0.005:
            sql(postgres_url, "UPDATE handrail_leases SET lapses_at = now() + interval '1 hour'")

    monkeypatch.setattr(leases, "time", SimpleNamespace(sleep=sleep))
    monkeypatch.setattr(leases._Renewer, "add", lambda *_: None)
    release = PostgresJournal(postgres_url, lease=0.01).claim("run.p1.w1")
    assert (release is None) == renews
    assert renews or clock.now - began >= 0.01


class Clock:
    """Stands still for what a process remembers of its server, until a test moves it."""

    def __init__(self, monkeypatch):
        self.now = time.monotonic()
        monkeypatch.setattr(contact, "time", SimpleNamespace(monotonic=lambda: self.now))


class Mourning(PostgresJournal):
    """A dead process's lease lapses only once this journal has been refused it three times."""

    def __init__(self, url):
        super().__init__(url, lease=0.01)
        self.url, self.refusals, self.lease = url, 0, 3600

    def claim(self, name):
        release = super().claim(name)
        self.refusals += release is None
        if release is None and self.refusals == 3:
            sql(self.url, f"UPDATE handrail_leases SET lapses_at = now() WHERE name = '{name}'")
        return release


@pytest.mark.parametrize("held", ["run", "write"])
def test_a_decision_outwaits_the_lease_of_a_dead_process(postgres_url, held):
    sent, journal = [], Mourning(postgres_url)
    desk = desk_on(journal, sent)
    [proposal] = desk.execute("hello").proposals
    name = proposal.run_id if held == "run" else proposal.writes[0].id
    sql(postgres_url, f"INSERT INTO handrail_leases VALUES ('{name}', gen_random_uuid(), 'infinity')")
    assert desk.approve(proposal.id, digest=proposal.digest).status is TaskStatus.COMPLETED
    assert sent == ["hello"]
    assert journal.refusals >= 3


def test_a_live_senders_lease_stops_the_write(postgres_url):
    sent, journal = [], PostgresJournal(postgres_url, lease=0.5)
    desk = desk_on(journal, sent)
    [proposal] = desk.execute("hello").proposals
    release = PostgresJournal(postgres_url, lease=3600).claim(proposal.writes[0].id)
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
    """A person's machine, which loses every race to the workers unless it holds the run."""

    tries, is_holding = 0, False

    def append(self, *arguments):
        self.tries += 1
        assert self.tries <= 10, "it loses every race"
        run_id, position = arguments[:2]
        if not self.is_holding:
            eventually(lambda: self.read(run_id, position))
        return super().append(*arguments)

    @contextmanager
    def hold(self):
        with super().hold():
            self.is_holding = True
            yield
            self.is_holding = False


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


def test_the_first_connection_waits_for_a_server_that_is_restarting(postgres, postgres_url, monkeypatch):
    postgres.stop()
    monkeypatch.setattr(contact.Contact, "failed", lambda _: postgres.start())
    assert desk_on(postgres_url, []).execute("hello").status is TaskStatus.WAITING


def test_only_a_server_that_has_been_reached_is_waited_for_at_length(postgres, postgres_url, monkeypatch):
    now, known = [0.0], desk_on(postgres_url, [])

    def sleep(_):
        now[0] += 1
        if now[0] == 20:
            postgres.start()

    known.runs()
    known.close()
    monkeypatch.setattr(server, "time", SimpleNamespace(monotonic=lambda: now[0], sleep=sleep))
    postgres.stop()
    try:
        with pytest.raises(StoreError, match=f"port {postgres.port} failed: Connection refused"):
            desk_on(f"{postgres_url}&application_name=new", []).runs()
        assert now[0] <= 3
    finally:
        assert known.runs() == []


def set_read_only(postgres, value):
    """Sessions behave as on a standby, also those that are already open."""
    sql(postgres.url(), f"ALTER SYSTEM SET default_transaction_read_only = {value}")
    sql(postgres.url(), "SELECT pg_reload_conf()")
    eventually(lambda: sql(postgres.url(), "SHOW default_transaction_read_only") == [(value,)])


def test_a_process_leaves_a_demoted_server_and_a_reader_may_use_one(postgres, postgres_url, monkeypatch):
    desk, failures = desk_on(postgres_url, []), []
    first = desk.execute("hello")

    def promote(_):
        failures.append(sql(postgres.url(), "SHOW default_transaction_read_only"))
        set_read_only(postgres, "off")

    set_read_only(postgres, "on")
    try:
        reader = desk_on(f"{postgres_url}&application_name=reader", [])
        assert [row.run_id for row in reader.runs()] == [first.run_id]
        reader.close()
        monkeypatch.setattr(contact.Contact, "failed", promote)
        assert desk.execute("again").status is TaskStatus.WAITING
    finally:
        set_read_only(postgres, "off")
    assert failures[0] == [("on",)]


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
def test_a_bad_url_gives_one_line_without_its_password(postgres, monkeypatch, url, error, cause):
    monkeypatch.setattr(server, "PATIENCE", 0.0)
    with pytest.raises(error, match=cause) as raised:
        open_journal(url.format(port=postgres.port, closed=free_port())).runs(RunFilter())
    assert "\n" not in str(raised.value)
    assert "hush" not in "".join(traceback.format_exception(raised.value))
