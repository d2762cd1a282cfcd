"""How fast the pages answer with a large journal: python benchmarks/inbox_latency.py [--postgres URL]"""

import argparse
import os
import sqlite3
import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import httpx
import psutil
from inbox_desk import desk, start_server

from handrail import Budget
from handrail.journal.rows import SUMMARY_COLUMNS
from handrail.web.tokens import Tokens

LIMIT_MS = 100
WIDE_LIMIT_MS = 1000
COLUMNS = SUMMARY_COLUMNS.removeprefix("id, ")


def fill(store: str, runs: int) -> None:
    """Execute one run that waits for approval of three writes and nine that finish, and copy their rows."""
    filling = desk.using(store=store)
    filling.execute("ticket about a rare zebra")
    filling.execute("branches 1000", run_id="wide", budget=Budget(None, None, None))
    for number in range(10):
        task = f"{'ticket' if number else 'refund'} {number}"
        filling.execute(task, run_id=f"run-{number}", by="alice", metadata={"shop": f"s{number % 2}"})
    filling.close()
    (copy_in_postgres if store.startswith("postgres") else copy_in_sqlite)(store, runs)


def copy_in_sqlite(store: str, runs: int) -> None:
    copies = [(f"run-{number}", f"run-{number % 10}") for number in range(10, runs)]
    statements = [
        f"INSERT INTO runs (id, {COLUMNS}) SELECT ?1, {COLUMNS} FROM runs WHERE id = ?2",
        """INSERT INTO events SELECT (copy.number << 32) + position, ?1, position, replace(body, ?2, ?1)
        FROM runs copy, runs source JOIN events ON place BETWEEN source.number << 32 AND (source.number << 32) + 99
        WHERE copy.id = ?1 AND source.id = ?2""",
        """INSERT INTO terms (rowid, words, labels) SELECT copy.number, words, labels
        FROM runs copy, runs source JOIN terms ON terms.rowid = source.number WHERE copy.id = ?1 AND source.id = ?2""",
    ]
    with closing(sqlite3.connect(store)) as database, database:
        for statement in statements:
            database.executemany(statement, copies)


def copy_in_postgres(store: str, runs: int) -> None:
    import psycopg

    copies = f"generate_series(10, {runs - 1}) AS n"
    with psycopg.connect(store, autocommit=True) as database:
        database.execute(f"""INSERT INTO handrail_runs (id, terms, {COLUMNS}) SELECT 'run-' || n, terms, {COLUMNS}
            FROM {copies} JOIN handrail_runs ON id = 'run-' || n % 10 ORDER BY n""")
        database.execute(f"""INSERT INTO handrail_events SELECT 'run-' || n, position, token,
            replace(body, run_id, 'run-' || n) FROM {copies} JOIN handrail_events ON run_id = 'run-' || n % 10""")
        database.execute("VACUUM ANALYZE")  # as the server would have done while that many runs were made


def measure(home: Path, store: str, runs: int, requests: int) -> bool:
    middle = f"run-{runs // 20 * 10}"
    paths = ["/", f"/?before={middle}", "/?q=item", "/?mine=1", "/runs", f"/runs?before={middle}"]
    paths += ["/runs?status=waiting", "/runs?q=zebra", "/runs?q=ticket", "/api/pending", "/api/runs?q=ticket"]
    tokens = Tokens(home / "tokens.db")
    everyone = tokens.create("benchmark", ["view", "approve"])
    scoped = tokens.create("scoped", ["view", "approve"], scope={"shop": "s0"})
    asked = [(path, path, everyone) for path in paths]
    asked += [(f"{path} in a scope", path, scoped) for path in ("/", "/runs", "/runs?q=ticket")]
    server, url = start_server(home, store=store)
    try:
        with httpx.Client(base_url=url, timeout=60) as client:
            client.get("/static/icon.svg")  # waits until the server has started
            print(f"{'path':28}{'first':>8}{'median':>8}{'p95':>8}{'CPU':>8}  ms")
            slowest = max(time_of(client, server.pid, *one, requests) for one in asked)
            wide = time_of(client, server.pid, "a run of 1,000 branches", "/runs/wide", everyone, 10)
    finally:
        server.terminate()
        server.wait()
    return slowest < LIMIT_MS and wide < WIDE_LIMIT_MS


def time_of(client: httpx.Client, server: int, name: str, path: str, token: str, requests: int) -> float:
    """Print its times and the server's CPU time for one request, and return the 95th percentile."""
    times, cpu_before = [], sum(psutil.Process(server).cpu_times()[:2])
    for _ in range(requests):
        began = time.perf_counter()
        client.get(path, headers={"Authorization": f"Bearer {token}"}).raise_for_status()
        times.append((time.perf_counter() - began) * 1000)
    cpu = (sum(psutil.Process(server).cpu_times()[:2]) - cpu_before) * 1000 / requests
    p95 = statistics.quantiles(times, n=20, method="inclusive")[-1]
    print(f"{name:28}{times[0]:8.1f}{statistics.median(times):8.1f}{p95:8.1f}{cpu:8.1f}", flush=True)
    return p95


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--requests", type=int, default=40)
    parser.add_argument("--postgres", metavar="URL", help="an empty database, in place of SQLite")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        store = options.postgres or f"{scratch}/journal.db"
        fill(store, options.runs)
        print(f"{options.runs:,} runs, a tenth of them waiting; load average {os.getloadavg()[0]:.1f}")
        is_quick = measure(Path(scratch), store, options.runs, options.requests)
        sys.exit(0 if is_quick else f"Slower than {LIMIT_MS} ms, or {WIDE_LIMIT_MS} ms for the wide run.")


if __name__ == "__main__":
    main()
