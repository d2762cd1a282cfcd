"""Notices while servers are killed, and what the search for them costs: python benchmarks/notice_crash.py

Two servers share a journal, a real SMTP server and a webhook. Each round proposes a write, and kills both servers
at a random moment of the few seconds in which its notice is gathered and sent.
"""

import argparse
import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).parents[1]
sys.path[:0] = [str(ROOT / "tests"), str(ROOT / "scripts")]

from local_servers import LocalPostgres  # noqa: E402
from notices.desk import build  # noqa: E402
from notices.receivers import MailServer, WebServer  # noqa: E402
from servers import eventually, sql  # noqa: E402

from handrail.journal import open_journal  # noqa: E402


def start_servers(store: str, home: Path, targets: str) -> list[subprocess.Popen]:
    command = [sys.executable, "-m", "handrail", "serve", "--app", "notices.desk:desk", "--port", "0"]
    env = os.environ | {
        "PYTHONPATH": os.pathsep.join(sys.path),
        "HANDRAIL_HOME": str(home),
        "HANDRAIL_STORE": store,
        "HANDRAIL_NOTIFY": targets,
    }
    servers = []
    for _ in range(2):
        servers.append(subprocess.Popen(command, env=env, stdout=subprocess.PIPE))
        assert servers[-1].stdout.readline().startswith(b"Serving")
    return servers


def kill(servers: list[subprocess.Popen]) -> None:
    for server in servers:
        server.kill()
        server.communicate()


def with_kills(store: str, home: Path, rounds: int) -> None:
    desk, chance, proposed, early = build(store), random.Random(0), [], 0
    with MailServer() as mail, WebServer() as hook:

        def arrivals() -> dict[str, Counter]:
            mails = [message.get_content() for message in mail.taken]
            return {
                "mail": Counter(one for one in proposed for text in mails if one in text),
                "webhook": Counter(notice["subject_id"] for notice in hook.notices),
            }

        def all_have_come() -> bool:
            return all(len(counts) == len(proposed) for counts in arrivals().values())

        servers = start_servers(store, home, f"{mail.url} {hook.url}")
        try:
            for _ in range(rounds):
                proposed.append(desk.execute("refund 900").proposals[0].id)
                time.sleep(chance.uniform(0, 3.5))
                kill(servers)
                early += not all_have_come()
                servers = start_servers(store, home, f"{mail.url} {hook.url}")
                eventually(all_have_come)
            repeats = {name: counts.total() - len(counts) for name, counts in arrivals().items()}
            print(
                f"  {rounds} of {rounds} arrived at both; {early} kills came before that; repeats: {repeats}"
            )

            mails, posts, began = len(mail.taken), len(hook.taken), time.monotonic()
            for _ in range(200):
                desk.execute("refund 900")
            ended = time.monotonic()
            eventually(lambda: len(hook.taken) > posts and len(mail.taken) > mails)
            waited = time.monotonic() - ended
            time.sleep(5)
            print(
                f"  200 proposals in {ended - began:.1f} s: {len(mail.taken) - mails} mail and "
                f"{len(hook.taken) - posts} request, the first {waited:.1f} s after the last proposal"
            )
        finally:
            kill(servers)


def add_runs(store: str, first: int, count: int, waiting: bool) -> None:
    """Rows for runs whose notices have been sent, made in SQL because a million real runs would take an hour."""
    is_postgres = store.startswith("postgresql")
    prefix, status = "handrail_" if is_postgres else "", "waiting" if waiting else "completed"
    numbers = (
        f"WITH RECURSIVE n(i) AS (SELECT {first} UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {first + count})"
    )
    event = "'r' || i, 0, 0, '{}' FROM n"
    if not is_postgres:
        event = "number << 32, id, 0, '{}' FROM n JOIN runs ON id = 'r' || i"
    script = f"""
        {numbers} INSERT INTO {prefix}runs (id, app, task, status, needs_person, started_at, updated_at)
            SELECT 'r' || i, 'desk', 'refund', '{status}', {waiting}, 0, 0 FROM n;
        {numbers} INSERT INTO {prefix}events SELECT {event};
        {numbers} INSERT INTO {prefix}notice_cursors SELECT 'r' || i, 'target', 1, NULL, '{{}}' FROM n;"""
    if is_postgres:
        sql(store, f"{script} ANALYZE")
        return
    with closing(sqlite3.connect(store)) as database:
        database.executescript(script)


def search_costs(store: str, most_finished: int) -> None:
    cursors, runs = open_journal(store).cursors, Counter()
    cursors.inboxes()  # which makes the tables
    for waiting, finished in ((100, 1000), (100, most_finished), (10_000, most_finished)):
        for is_waiting, wanted in ((True, waiting), (False, finished)):
            if more := wanted - runs[is_waiting]:
                add_runs(store, runs.total(), more, is_waiting)
                runs[is_waiting] = wanted
        times = []
        for _ in range(31):
            began = time.perf_counter()
            assert not cursors.due("target", "desk", time.time(), 1000)
            times.append(time.perf_counter() - began)
        print(f"  {waiting:,} waiting, {finished:,} finished: {min(times) * 1000:.2f} ms at best")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=10)
    parser.add_argument("--finished", type=int, default=200_000)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as home,
        tempfile.TemporaryDirectory() as data,
        LocalPostgres(Path(data)) as postgres,
    ):
        sql(postgres.url(), "CREATE DATABASE costs")
        stores = {
            "SQLite": (f"{home}/kills.db", f"{home}/costs.db"),
            "PostgreSQL": (postgres.url(), postgres.url("costs")),
        }
        for name, (for_kills, for_costs) in stores.items():
            print(name)
            search_costs(for_costs, options.finished)
            if options.rounds:
                with_kills(for_kills, Path(home), options.rounds)


if __name__ == "__main__":
    main()
