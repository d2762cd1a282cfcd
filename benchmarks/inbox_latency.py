"""How fast the inbox and the run list answer with a large journal: python benchmarks/inbox_latency.py"""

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
from inbox_desk import desk, start_server

from handrail.journal.rows import SUMMARY_COLUMNS
from handrail.web.tokens import Tokens

LIMIT_MS = 100


def fill(home: Path, runs: int) -> None:
    """Execute one run that waits for approval of three writes and nine that finish, and copy their rows."""
    filling = desk.using(store=home / "journal.db")
    for number in range(10):
        filling.execute(f"{'ticket' if number else 'refund'} {number}", run_id=f"run-{number}")
    filling.close()
    with closing(sqlite3.connect(home / "journal.db")) as database, database:
        copies = [(f"run-{number}", f"run-{number % 10}") for number in range(10, runs)]
        columns = SUMMARY_COLUMNS.removeprefix("id, ")
        database.executemany(
            f"INSERT INTO runs (id, {columns}) SELECT ?1, {columns} FROM runs WHERE id = ?2", copies
        )
        database.executemany(
            """INSERT INTO events SELECT (copy.number << 32) + position, ?1, position, replace(body, ?2, ?1)
            FROM runs copy, runs source JOIN events ON place BETWEEN source.number << 32 AND (source.number << 32) + 99
            WHERE copy.id = ?1 AND source.id = ?2""",
            copies,
        )


def measure(home: Path, runs: int, requests: int) -> bool:
    middle = f"run-{runs // 20 * 10}"
    paths = ["/", f"/?before={middle}", "/runs", f"/runs?before={middle}", "/runs?status=waiting"]
    paths += ["/runs?status=failed", f"/runs/{middle}", "/api/pending", "/api/runs"]
    token = Tokens(home / "tokens.db").create("benchmark", ["view", "approve"])
    server, url = start_server(home)
    slowest = 0.0
    try:
        with httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60) as client:
            client.get("/static/icon.svg")  # waits until the server has started
            print(f"{'path':28}{'first':>8}{'median':>8}{'p95':>8}  ms")
            for path in paths:
                times = []
                for _ in range(requests):
                    began = time.perf_counter()
                    client.get(path).raise_for_status()
                    times.append((time.perf_counter() - began) * 1000)
                p95 = statistics.quantiles(times, n=20)[-1]
                slowest = max(slowest, p95)
                print(f"{path:28}{times[0]:8.1f}{statistics.median(times):8.1f}{p95:8.1f}")
    finally:
        server.terminate()
        server.wait()
    return slowest < LIMIT_MS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    parser.add_argument("--requests", type=int, default=100)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        home = Path(scratch)
        fill(home, options.runs)
        waiting = len(desk.using(store=home / "journal.db").runs("waiting", limit=None))
        print(f"{options.runs:,} runs, {waiting:,} waiting; load average {os.getloadavg()[0]:.1f}")
        sys.exit(0 if measure(home, options.runs, options.requests) else f"Slower than {LIMIT_MS} ms.")


if __name__ == "__main__":
    main()
