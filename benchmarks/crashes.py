"""Kill a real process with SIGKILL while it writes, resume it, and count from the destination's own log.

    python benchmarks/crashes.py [--trials 1000] [--seed 0]

Each trial proposes six writes and approves five. The same trials are then put to a naive sender, which
keeps a checkpoint and simply retries, to show that they can find a duplicate.
"""

import argparse
import http.client
import json
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from handrail import AgentResult, BaseAgent, Coordinator, TaskStatus, tool
from handrail.journal.sqlite import SQLiteJournal
from handrail.protocol.events import WriteEnded, WriteStarted

KINDS = ("keys", "lookup", "neither")
BOUNDARIES = tuple(f"{side} {step}" for step in ("intent", "send", "record") for side in ("before", "after"))
PROPOSED = (1, 2, 3, 4, 5, 6)
APPROVED = (1, 2, 3, 5, 6)


class Destination(BaseHTTPRequestHandler):
    """Logs each POST under its trial's name, and honours keys only for the kind that says so."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
        if not body:  # the sender died between its headers and its body
            return
        key, log = self.headers["Idempotency-Key"], self.server.logs[self.path]
        if not (self.path.startswith("/keys") and any(key == seen for _, seen in log)):
            log.append((json.loads(body), key))
        self.do_GET()

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps([item for item, _ in self.server.logs[self.path]]).encode())

    def log_message(self, *_):
        pass


@dataclass
class Trial:
    name: str
    kind: str
    port: int
    folder: Path
    boundary: str | None = None
    """Where it dies, or `None` for a random moment."""
    at_write: int = 1

    def request(self, method, item=None, key=""):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=30)
        try:
            body = None if item is None else json.dumps(item)
            connection.request(method, f"/{self.kind}/{self.name}", body, {"Idempotency-Key": key})
            return json.loads(connection.getresponse().read())
        finally:
            connection.close()

    def send(self, item, key):
        self.passes("before send", item)
        self.request("POST", item, key)
        self.passes("after send", item)

    def passes(self, boundary, item):
        if (boundary, item) == (self.boundary, self.at_write):
            os.kill(os.getpid(), signal.SIGKILL)


class DyingJournal(SQLiteJournal):
    def __init__(self, trial):
        super().__init__(trial.folder / "runs.db")
        self.trial = trial

    def append(self, run_id, position, event, summary):
        step = {WriteStarted: "intent", WriteEnded: "record"}.get(type(event))
        item = step and int(event.write.rpartition("w")[2])
        self.trial.passes(f"before {step}", item)
        recorded = super().append(run_id, position, event, summary)
        self.trial.passes(f"after {step}", item)
        return recorded


class Proposer(BaseAgent):
    def handle(self, context):
        return AgentResult.propose(*(self.tools[0].propose(item) for item in PROPOSED))


def handrail_sender(trial, begin):
    """Start the run, or go on with it. Returns how many writes a person had to look up."""

    def put(item: int, *, idempotency_key: str) -> None:
        trial.send(item, idempotency_key)

    def look_up(item):
        return item in trial.request("GET")

    options = {
        "keys": {"idempotent": True},
        "lookup": {"lookup": look_up, "settling_time": 0.1},
        "neither": {},
    }
    proposer = Proposer("proposer", [], tools=[tool(put, writes=True, **options[trial.kind])])
    desk = Coordinator([proposer], store=DyingJournal(trial))
    desk.runs()
    begin()
    run, by_hand = desk.execute("write", run_id="r"), 0
    for proposal in desk.pending():
        run = desk.approve(proposal.id, digest=proposal.digest, only=[f"r.p1.w{item}" for item in APPROVED])
    while run.status is not TaskStatus.COMPLETED:
        (unknown,) = run.waiting_for
        run, by_hand = desk.resolve(unknown.id, look_up(unknown.arguments["item"])), by_hand + 1
    return by_hand


def naive_sender(trial, begin):
    """Notes each write once it is confirmed, and after a crash sends whatever is not noted, as a new request."""
    begin()
    for item in APPROVED:
        noted = trial.folder / str(item)
        if not noted.exists():
            trial.passes("before intent", item)
            trial.passes("after intent", item)
            trial.send(item, os.urandom(8).hex())
            trial.passes("before record", item)
            noted.touch()
            trial.passes("after record", item)
    return 0


def child(sender, trial, pipe):
    pipe.send(sender(trial, lambda: pipe.send("begun")))


def run_process(processes, sender, trial, kill_after=None):
    """Whether it was killed before it had finished, what it returned, and how long it worked."""
    ours, theirs = processes.Pipe()
    process = processes.Process(target=child, args=(sender, trial, theirs))
    process.start()
    theirs.close()
    ours.recv()
    began = time.monotonic()
    if not ours.poll(60 if kill_after is None else kill_after):
        process.kill()
    try:
        returned = ours.recv()
    except EOFError:
        returned = None
    seconds = time.monotonic() - began
    process.join()
    if returned is None and process.exitcode != -signal.SIGKILL:
        raise RuntimeError(f"Trial {trial.name} ended with status {process.exitcode}.")
    return returned is None, returned, seconds


def run_trials(sender, count, seed):
    """Every boundary for every kind comes first. After that, every other round is at random moments."""
    luck, totals, seconds = random.Random(seed), defaultdict(Counter), 0.01
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(
        ["handrail.runtime.typed_signature", "pydantic.plugin._loader", "http.server"]
    )
    server = HTTPServer(("127.0.0.1", 0), Destination)
    server.logs, server.handle_error = defaultdict(list), lambda *_: None  # killed clients break their pipes
    threading.Thread(target=server.serve_forever, daemon=True).start()
    killed = started = 0
    while killed < count:
        started += 1
        kind, (rounds, place) = KINDS[killed % 3], divmod(killed // 3, len(BOUNDARIES))
        boundary = None if rounds % 2 else BOUNDARIES[place]
        with tempfile.TemporaryDirectory() as folder:
            trial = Trial(
                str(started), kind, server.server_port, Path(folder), boundary, luck.choice(APPROVED)
            )
            died, _, worked = run_process(
                processes, sender, trial, None if boundary else luck.uniform(0, seconds)
            )
            if not died:  # it finished first, which is no trial, but shows how long a run takes
                seconds = worked
                continue
            seconds *= 1.05
            trial.boundary = None
            _, by_hand, _ = run_process(processes, sender, trial)
        killed += 1
        landed = Counter(trial.request("GET"))
        totals[kind].update(
            trials=1,
            random=boundary is None,
            duplicates=sum(times - 1 for times in landed.values()),
            lost=len(set(APPROVED) - set(landed)),
            unapproved=len(set(landed) - set(APPROVED)),
            by_hand=by_hand,
        )
    server.shutdown()
    server.server_close()
    return totals


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--naive-trials", type=int, default=180)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", action="store_true")
    options = parser.parse_args()
    results = {
        "handrail": run_trials(handrail_sender, options.trials, options.seed),
        "naive": run_trials(naive_sender, options.naive_trials, options.seed),
    }
    columns = ("trials", "random", "duplicates", "lost", "unapproved", "by_hand")
    if options.json:
        print(json.dumps(results))
    else:
        print(f"{'sender':10}{'destination':13}" + "".join(f"{column:>12}" for column in columns))
        for sender, totals in results.items():
            for kind, row in totals.items():
                print(f"{sender:10}{kind:13}" + "".join(f"{int(row[column]):12}" for column in columns))
    sys.exit(
        any(row["duplicates"] or row["lost"] or row["unapproved"] for row in results["handrail"].values())
    )


if __name__ == "__main__":
    main()
