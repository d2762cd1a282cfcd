"""The cluster under faults, its scaling, and what runs cost. Each part starts its own servers on loopback.

    python benchmarks/cluster.py [faults] [scaling] [memory] [cost]

The model only sleeps, so the figures are Handrail's and not a model's. The exit status is 1 if a goal is missed.
"""

import argparse
import asyncio
import math
import os
import signal
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import psutil
from cluster_site import ENTRIES, Site
from temporalio.client import Client

sys.path.append(str(Path(__file__).parents[1] / "scripts"))
from local_servers import LocalPostgres, LocalTemporal

TIME_LIMIT = 310
AT_ONCE = 100
"""Unfinished runs: far more than the workers can hold, so a dead worker's runs have a queue to pass."""
UNFINISHED = "SELECT count(*) FROM handrail_runs WHERE status IN ('in_progress', 'waiting')"


def refunds(site, count):
    """Submit runs that each propose two writes, approve them, and return the runs when none is unfinished."""
    desk, submitted, deadline = site.desk, 0, time.monotonic() + TIME_LIMIT
    while time.monotonic() < deadline:
        [(unfinished,)] = site.sql(UNFINISHED)
        if submitted == count and not unfinished:
            break
        numbers = range(submitted, min(submitted + AT_ONCE - unfinished, count))
        with ThreadPoolExecutor(8) as fronts:
            list(fronts.map(lambda number: desk.execute(f"order{number}", "refund"), numbers))
            list(fronts.map(lambda wait: desk.approve(wait.id, digest=wait.digest), desk.pending()))
        submitted += len(numbers)
        time.sleep(0.25)
    return desk.runs(limit=None)


def until_none_in_progress(site):
    deadline = time.monotonic() + TIME_LIMIT
    while site.desk.runs("in_progress", limit=1):
        if time.monotonic() > deadline:
            sys.exit(f"Runs were still in progress after {TIME_LIMIT} s.")
        time.sleep(0.1)


def take_over(site, worker, fault):
    """Send the signal. For each run that the worker owned, the seconds until another worker claimed it."""
    struck = site.destination.strike(worker, fault)
    leases = "SELECT name, token FROM handrail_leases WHERE name IN (SELECT id FROM handrail_runs)"
    held, queued = set(site.sql(leases)), len(site.desk.runs("in_progress", limit=None))
    time.sleep(3)  # no live worker keeps a run for this long
    delays = []
    for run_id, _ in held & set(site.sql(leases)):
        while not (claims := claims_after(site, run_id, struck)) and time.time() - struck < 60:
            time.sleep(0.2)
        delays.append(min(claims, default=time.time()) - struck)
    delays = delays or [math.inf]  # it was in a write, so finding no run means that nothing was measured
    print(f"  {fault.name} hit {len(delays)} of {queued} runs in progress, for up to {max(delays):.1f} s")
    return delays


def claims_after(site, run_id, moment):
    return [e["at"] for e in site.desk.events(run_id) if e["type"] == "claimed" and e["at"] > moment]


def do_harm(site):
    """The delay of each takeover, and whether the last fault still found runs to harm."""
    first, second, third = site.workers
    delays = take_over(site, first, signal.SIGKILL)
    site.start_worker()
    delays += take_over(site, second, signal.SIGSTOP)
    second.send_signal(signal.SIGCONT)
    delays += take_over(site, third, signal.SIGKILL)
    site.start_worker()
    for server in (site.postgres, site.temporal):
        time.sleep(4)
        in_time, crashed = bool(site.desk.runs("in_progress", limit=1)), time.monotonic()
        server.crash()
        time.sleep(3)
        server.start()
        print(f"  {type(server).__name__} crashed, and was back after {time.monotonic() - crashed:.1f} s")
    return delays, in_time


def faults(site, count=1000):
    for _ in range(3):
        site.start_worker()
    began = time.monotonic()
    with ThreadPoolExecutor() as pool:
        finishing = pool.submit(refunds, site, count)
        delays, in_time = do_harm(site)
    statuses = Counter(run.status.value for run in finishing.result())
    applied, requests = site.destination.applied, site.destination.requests
    expected = Counter(f"order{number}-{side}" for number in range(count) for side in ENTRIES)
    print(f"  runs after {time.monotonic() - began:.0f} s: {dict(statuses)}")
    twice, missing = (applied - expected).total(), (expected - applied).total()
    print(f"  writes: {applied.total()} applied, {twice} twice, {missing} missing")
    print(f"  requests that repeated a key: {requests.total() - len(requests)}")
    print(f"  slowest of {len(delays)} takeovers: {max(delays):.1f} s; every fault came in time: {in_time}")
    return statuses == {"completed": count} and applied == expected and max(delays) <= 15 and in_time


def scaling(site):
    """Runs of ten model calls, timed from the first one's submission to the last one's end."""
    rates = []
    for workers in (1, 3):
        while len(site.workers) < workers:
            site.start_worker()
        count, began = 10 * workers * site.concurrency, time.monotonic()
        runs = [site.desk.execute(f"thought{number}", "think") for number in range(count)]
        until_none_in_progress(site)
        seconds = time.monotonic() - began
        completed = sum(site.desk.result(run.run_id).status.value == "completed" for run in runs)
        rates.append(completed / seconds)
        print(
            f"  {workers} x {site.concurrency} at once: {completed} of {count} runs, {rates[-1]:.1f} a second"
        )
    print(f"  three workers against one: {rates[1] / rates[0]:.2f} times")
    return rates[1] >= 2.5 * rates[0]


def memory(site, count=100_000):
    """The waiting runs are copies, made in SQL, of one that the worker drove."""
    worker = psutil.Process(site.start_worker().pid)
    original = [site.desk.execute(f"order{number}", "refund") for number in range(20)][-1].run_id
    until_none_in_progress(site)
    time.sleep(10)
    before = worker.memory_info().rss / 2**20
    columns = "app, task, status, needs_person, expires_at, started_at, updated_at"
    site.sql(
        f"""WITH copies AS (INSERT INTO handrail_runs (id, {columns})
            SELECT 'copy' || n, {columns} FROM handrail_runs, generate_series(1, %s) n WHERE id = %s RETURNING id)
        INSERT INTO handrail_events SELECT id, position, token, replace(body, run_id, id)
        FROM copies, handrail_events WHERE run_id = %s""",
        *(count, original, original),
    )
    cpu = cpu_seconds(worker.pid)
    time.sleep(20)
    after, cpu = worker.memory_info().rss / 2**20, cpu_seconds(worker.pid) - cpu
    fresh = psutil.Process(site.start_worker().pid)
    time.sleep(3)
    [(waiting,)] = site.sql("SELECT count(*) FROM handrail_runs WHERE status = 'waiting'")
    workflows = asyncio.run(open_workflows(site))
    print(f"  a worker with 20 waiting runs: {before:.1f} MiB; with {waiting:,}: {after:.1f} MiB")
    print(f"  a worker started afterwards: {fresh.memory_info().rss / 2**20:.1f} MiB")
    print(f"  open workflows: {workflows}; the idle worker's CPU: {cpu / 20:.1%}")
    return after - before < 1 and not workflows and site.desk.result(f"copy{count}").status.value == "waiting"


async def open_workflows(site):
    client = await Client.connect(site.temporal.address)
    return (await client.count_workflows("ExecutionStatus = 'Running'")).count


def cost(site, count=300):
    """What one run of the `faults` kind takes when nothing goes wrong."""
    workers = [site.start_worker().pid for _ in range(3)]

    def readings():
        tables = "pg_total_relation_size('handrail_runs') + pg_total_relation_size('handrail_events')"
        [(size, wal, events)] = site.sql(
            f"SELECT {tables}, pg_current_wal_lsn() - '0/0', count(*) FROM handrail_events"
        )
        return {
            "ms of the workers' CPU": 1000 * sum(map(cpu_seconds, workers)),
            "ms of PostgreSQL's CPU": 1000 * cpu_seconds(site.postgres.process.pid),
            "ms of Temporal's CPU": 1000 * cpu_seconds(site.temporal.process.pid),
            "events": events,
            "kB of tables and indexes": size / 1000,
            "kB of write-ahead log": float(wal) / 1000,
        }

    before = readings()
    runs = refunds(site, count)
    for name, after in readings().items():
        print(f"  {(after - before[name]) / count:5.1f} {name}")
    print(f"  {max(psutil.Process(pid).memory_info().rss for pid in workers) / 2**20:5.0f} MiB for a worker")
    return all(run.status.value == "completed" for run in runs)


def cpu_seconds(pid):
    process = psutil.Process(pid)
    return sum(sum(each.cpu_times()[:4]) for each in [process, *process.children()])


PARTS = {"faults": (faults, 3), "scaling": (scaling, 4), "memory": (memory, 20), "cost": (cost, 20)}


def measure(name, concurrency):
    part, usual_concurrency = PARTS[name]
    print(name)
    with tempfile.TemporaryDirectory(prefix="handrail-") as place:
        folder = Path(place)
        folder.chmod(0o711)  # under root, PostgreSQL runs as another user
        with (
            LocalPostgres(folder / "postgres") as postgres,
            LocalTemporal(folder / "temporal") as temporal,
            closing(Site(postgres, temporal, folder, concurrency or usual_concurrency)) as site,
        ):
            passed = part(site)
    print(f"  {'passed' if passed else 'FAILED'}, at a load average of {os.getloadavg()[0]:.1f}")
    return passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)}; all by default")
    parser.add_argument("--concurrency", type=int, help="each worker's limit")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()!r}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    outcomes = [measure(name, options.concurrency) for name in options.parts or PARTS]
    sys.exit(not all(outcomes))
