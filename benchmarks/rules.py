"""Approval rules: whether a limit holds across processes that are killed, and what judging and counting cost.

    python benchmarks/rules.py [race] [judging] [counting]        # needs PostgreSQL (`make servers`)

There is no model in these trials.
"""

import multiprocessing
import os
import random
import signal
import sqlite3
import statistics
import sys
import tempfile
import threading
import time
from contextlib import closing
from datetime import timedelta
from itertools import count
from pathlib import Path

import psycopg

from handrail import AgentResult, BaseAgent, Coordinator, tool
from handrail.approval import Allow, Limit, ProposedWrite, Require
from handrail.approval.rulebook import Rulebook
from handrail.approval.verdict import Case, judge

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from local_servers import LocalPostgres

PROCESSES, ROUNDS = 50, 3
MOMENTS = ("turn_ended", "approved", "write_started", "write_ended", "any")


def desk_on(store, log, most=20_000):
    @tool(writes=True, idempotent=True)
    def refund(cents: int, *, idempotency_key: str) -> None:
        with log.open("a") as file:
            file.write(f"{idempotency_key}\n")

    class Clerk(BaseAgent):
        def handle(self, context):
            return AgentResult.propose(refund.propose(4_900))

    rule = Allow("refund", limit=Limit(most, of="cents", within=timedelta(days=1), per="customer"))
    return Coordinator([Clerk("clerk", [], tools=[refund])], store=store, approval=[rule])


def ask(desk, customer, run_id=None):
    return desk.execute("refund", run_id=run_id, metadata={"customer": customer})


def racer(desk, customer, number, dies_at, start):
    def die():
        os.kill(os.getpid(), signal.SIGKILL)

    desk.runs()
    start.wait()
    if dies_at == "any":
        threading.Timer(random.Random(f"{customer}{number}").uniform(0, 0.3), die).start()
    ask(
        desk.using(on_event=lambda event: event["type"] == dies_at and die()),
        customer,
        f"{customer}-{number}",
    )


def race(name, store, folder):
    """$200 a day, and 50 processes that each ask for $49. With kills, half of them are marked to die."""
    context, passed = multiprocessing.get_context("fork"), True
    for kills in (False, True):
        outcomes, killed = [], 0
        for round_number in range(ROUNDS):
            customer = f"c{kills:d}{round_number}"
            log = folder / f"{name}-{customer}.log"
            desk, start = desk_on(store, log), context.Barrier(PROCESSES)
            fates = [MOMENTS[n // 2 % len(MOMENTS)] if kills and n % 2 else None for n in range(PROCESSES)]
            racers = [
                context.Process(target=racer, args=(desk, customer, number, fate, start))
                for number, fate in enumerate(fates)
            ]
            for process in racers:
                process.start()
            for process in racers:
                process.join()
            killed += sum(process.exitcode == -signal.SIGKILL for process in racers)
            passed &= all(process.exitcode in (0, -signal.SIGKILL) for process in racers)
            runs = [ask(desk, customer, f"{customer}-{number}") for number in range(PROCESSES)]
            statuses = [run.status for run in runs]
            sent = len(set(log.read_text().split()))
            outcomes.append((sent, statuses.count("completed"), statuses.count("waiting")))
            desk.close()
        print(f"race      {name:11}{killed:3} killed; in each round (sent, completed, waiting): {outcomes}")
        passed &= set(outcomes) == {(4, 4, PROCESSES - 4)}
    return passed


def judging():
    """All 100 rules name the write's tool, so every condition is evaluated."""
    kinds = {
        "Python": lambda n: lambda w: w.arguments["cents"] > n and w.metadata["customer"] != "staff",
        "CEL": lambda n: f"arguments.cents > {n} && metadata.customer != 'staff'",
    }
    costs = []
    for kind, condition in kinds.items():
        rules = [Require("refund", when=condition(1_000 * n)) for n in range(1, 100)]
        rulebook = Rulebook([*rules, Allow("refund", limit=Limit(9, of="cents", within=60, per="customer"))])
        began = time.process_time()
        for _ in range(1_000):
            write = ProposedWrite("refund", {"order": "A-17", "cents": 900}, "shop", "ana", {"customer": "c"})
            assert judge([Case(write, "key", [rulebook])]).allowed_by
        costs.append(time.process_time() - began)
        print(f"judging   {kind:11}{costs[-1]:.2f} ms of CPU for a proposal against 100 rules")
    return max(costs) < 1


def add_earlier_writes(store, number):
    """Copies of the last share, all inside the window and on the one counter, which is the dearest case."""
    table = "handrail_shares" if "://" in store else "shares"
    room = ("", "") if table == "shares" else (", room", ", room")
    statement = f"""
        WITH RECURSIVE copies (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM copies WHERE n < {number})
        INSERT INTO {table} (counter, write_key, at, amount, total, kept_until{room[0]})
        SELECT counter, random() || '-' || n, at, amount,
            CAST(total AS bigint) + CAST(n AS bigint) * 4900, kept_until{room[1]}
        FROM (SELECT * FROM {table} ORDER BY number DESC LIMIT 1) AS last, copies ORDER BY n"""
    if table == "shares":
        connection = sqlite3.connect(store, isolation_level=None)
    else:
        connection = psycopg.connect(store, autocommit=True)
    with closing(connection):
        connection.execute(statement)
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)" if table == "shares" else "CHECKPOINT")


def counting(name, new_store, folder):
    """Whole runs that go alone, taken in turns on two journals so that both meet the same load."""
    desks = {}
    for earlier in (1_000, 1_000_000):
        store = new_store()
        desks[earlier] = desk_on(store, folder / "counting.log", most=10**12)
        ask(desks[earlier], "c")
        add_earlier_writes(store, earlier - 1)
    times = {earlier: [] for earlier in desks}
    for _ in range(200):
        for earlier, desk in desks.items():
            began = time.perf_counter()
            assert ask(desk, "c").status == "completed"
            times[earlier].append(time.perf_counter() - began)
    few, many = (1_000 * statistics.median(taken) for taken in times.values())
    print(f"counting  {name:11}a run takes {few:.2f} ms after 1,000 writes and {many:.2f} ms after 1,000,000")
    return many <= 2 * few


def main(parts):
    passed = [judging()] if "judging" in parts else []
    with tempfile.TemporaryDirectory() as temporary, LocalPostgres(Path(temporary)) as postgres:
        folder, numbers = Path(temporary), count()

        def new_database():
            database = f"trial{next(numbers)}"
            with psycopg.connect(postgres.url(), autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {database}")
            return postgres.url(database)

        stores = {"SQLite": lambda: f"{folder}/{next(numbers)}.db", "PostgreSQL": new_database}
        for name, new_store in stores.items():
            if "race" in parts:
                passed.append(race(name, new_store(), folder))
            if "counting" in parts:
                passed.append(counting(name, new_store, folder))
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or ["race", "judging", "counting"]))
