"""Use one coordinator from forked processes, and compare the journal with the destination's own log.

    python benchmarks/forks.py [--orders 200]        # needs gunicorn, and PostgreSQL (`make servers`)

The parent has always used the store before it forks, and keeps a thread busy with orders of its own. An order is
proposed and then approved, often by different processes. It must be sent once, and be recorded as completed.
"""

import argparse
import itertools
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
import warnings
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import urlopen

from handrail import AgentResult, BaseAgent, Coordinator, tool

HERE = Path(__file__).parent
warnings.filterwarnings("ignore", ".*fork")


@tool(writes=True)
async def pay(order: str) -> None:
    with Path(os.environ["TRIAL_LOG"]).open("a") as log:
        log.write(f"{order}\n")


class Payer(BaseAgent):
    def handle(self, context):
        return AgentResult.propose(pay.propose(context.task_description))


desk = Coordinator([Payer("payer", [], tools=[pay])], store=os.environ.get("TRIAL_STORE"))


def propose(order):
    desk.execute(order, run_id=order)


def approve(order):
    proposal = desk.proposal(f"{order}.p1")
    desk.approve(proposal.id, digest=proposal.digest)


def place(order):
    propose(order)
    approve(order)


def keep_parent_busy():
    def work():
        for number in itertools.count():
            place(f"busy{number}")
            time.sleep(0.002)

    place("busy")
    threading.Thread(target=work, daemon=True).start()


def preloaded_app():
    keep_parent_busy()

    def app(environ, start_response):
        _, step, order = environ["PATH_INFO"].split("/")
        {"propose": propose, "approve": approve}[step](order)
        start_response("204 No Content", [])
        return []

    return app


def under_gunicorn(orders):
    """Each worker is replaced after ten requests, so the master forks all the time."""
    from local_servers import free_port

    address = f"127.0.0.1:{free_port()}"
    options = ["--preload", "--workers=3", "--max-requests=10", "--log-level=warning", f"--bind={address}"]
    command = [sys.executable, "-m", "gunicorn", *options, f"--chdir={HERE}", "forks:preloaded_app()"]

    def over_http(order):
        for step in ("propose", "approve"):
            urlopen(f"http://{address}/{step}/{order}", timeout=60).close()

    with subprocess.Popen(command) as master:
        try:
            while not desk.runs():
                time.sleep(0.1)
            time.sleep(2)  # it listens only once the app is loaded
            with ThreadPoolExecutor(4) as clients:
                list(clients.map(over_http, orders))
        finally:
            master.send_signal(signal.SIGTERM)


def under_multiprocessing(orders):
    keep_parent_busy()
    with multiprocessing.get_context("fork").Pool(3, maxtasksperchild=5) as pool:
        pool.map(propose, orders, chunksize=1)
        pool.map(approve, orders, chunksize=1)


def as_daemon(orders):
    """Between each proposal and its approval, the process forks and the parent exits in the ordinary way."""
    keep_parent_busy()
    for order in orders:
        propose(order)
        if os.fork():
            sys.exit()
        approve(order)


WAYS = {"gunicorn": under_gunicorn, "multiprocessing": under_multiprocessing, "daemon": as_daemon}


def trial(way, store, log, count):
    """Whether every order was sent once and recorded."""
    settings = os.environ | {"TRIAL_STORE": store, "TRIAL_LOG": str(log)}
    # Reading the output to its end also waits for the last of the daemons.
    command = [sys.executable, __file__, f"--orders={count}", f"--inside={way}"]
    subprocess.run(command, env=settings, stdout=subprocess.PIPE, check=True)
    sent = Counter(log.read_text().split())
    reader = desk.using(store=store)
    completed = {row.run_id for row in reader.runs("completed", limit=None)}
    reader.close()
    lost = sum(order not in completed or order not in sent for order in names(count))
    twice = sum(times > 1 for times in sent.values())
    kind = "PostgreSQL" if "://" in store else "SQLite"
    print(
        f"{way:16}{kind:12}{count} orders, {len(sent) - count} beside them: {lost} lost, {twice} sent twice"
    )
    return not lost and not twice


def names(count):
    return [f"order{number}" for number in range(count)]


def main():
    sys.path.append(str(HERE.parent / "scripts"))
    from local_servers import LocalPostgres

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--orders", type=int, default=200)
    parser.add_argument("--inside", choices=WAYS, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.inside:
        return WAYS[options.inside](names(options.orders))
    import psycopg

    passed = []
    with tempfile.TemporaryDirectory() as folder, LocalPostgres(Path(folder)) as postgres:
        for way in WAYS:
            with psycopg.connect(postgres.url(), autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {way}")
            for number, store in enumerate([f"{folder}/{way}.db", postgres.url(way)]):
                passed.append(trial(way, store, Path(folder, f"{way}{number}.log"), options.orders))
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main())
