"""The app, the destination and the processes that `cluster.py` measures."""

import os
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import Future
from contextlib import closing, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from handrail import AgentResult, BaseAgent, Coordinator, FunctionModel, HandoffRequest, TaskStatus, tool
from handrail.cluster import Cluster
from handrail.journal.postgres.server import server_at

LATENCY = 0.2
"""Seconds that a model call takes, and that the destination takes to confirm a write."""
ENTRIES = ("debit", "credit")

model = FunctionModel(lambda _: time.sleep(LATENCY) or "A reply of ordinary length. " * 18)


@tool(writes=True, idempotent=True)
def post(entry: str, *, idempotency_key: str) -> int:
    with closing(HTTPConnection("127.0.0.1", int(os.environ["DESTINATION_PORT"]), timeout=30)) as connection:
        connection.request(
            "POST", f"/{entry}", headers={"Idempotency-Key": idempotency_key, "Sender": os.getpid()}
        )
        return connection.getresponse().status


class Triage(BaseAgent):
    def handle(self, context):
        model.ask(f"Sort {context.task_description}.")
        return AgentResult(TaskStatus.HANDED_OFF, handoff_request=HandoffRequest("billing", "a refund"))


class Billing(BaseAgent):
    def handle(self, context):
        model.ask(f"Settle {context.task_description}.")
        return AgentResult.propose(*(post.propose(f"{context.task_description}-{side}") for side in ENTRIES))


class Thinker(BaseAgent):
    def handle(self, context):
        return AgentResult(TaskStatus.COMPLETED, [model.ask(f"Step {step}.") for step in range(10)][-1])


app = Coordinator(
    [Triage("triage", ["refund"]), Billing("billing", [], tools=[post]), Thinker("thinker", ["think"])]
)


class Destination(ThreadingHTTPServer):
    """Applies a write once for each key, and confirms it late, so that faults fall between the two."""

    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Post)
        self.lock, self.requests, self.applied = threading.Lock(), Counter(), Counter()
        self.ambushes = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def strike(self, worker, fault):
        """Signal the worker between its next write and the confirmation, and return when that was."""
        struck = Future()
        self.ambushes[worker.pid] = lambda: (worker.send_signal(fault), struck.set_result(time.time()))
        return struck.result(timeout=120)


class _Post(BaseHTTPRequestHandler):
    def do_POST(self):
        key = self.headers["Idempotency-Key"]
        with self.server.lock:
            self.server.requests[key] += 1
            if self.server.requests[key] == 1:
                self.server.applied[self.path[1:]] += 1
        if ambush := self.server.ambushes.pop(int(self.headers["Sender"]), None):
            ambush()
        time.sleep(LATENCY)
        with suppress(ConnectionError):  # its sender was killed
            self.send_response_only(201)
            self.end_headers()


class Site:
    def __init__(self, postgres, temporal, folder, concurrency):
        self.postgres, self.temporal, self.folder, self.concurrency = postgres, temporal, folder, concurrency
        self.destination = Destination()
        self.desk = Cluster(temporal.address).attach(app.using(store=postgres.url()))
        self.workers = []

    def start_worker(self):
        log = self.folder / f"worker-{len(self.workers)}.log"
        settings = {
            "HANDRAIL_APP": f"{__file__}:app",
            "HANDRAIL_STORE": self.postgres.url(),
            "HANDRAIL_TEMPORAL": self.temporal.address,
            "DESTINATION_PORT": str(self.destination.server_port),
        }
        with log.open("w") as output:
            command = [sys.executable, "-m", "handrail", "worker", f"--concurrency={self.concurrency}"]
            self.workers.append(subprocess.Popen(command, env=os.environ | settings, stderr=output))
        while "Working for" not in log.read_text():
            if self.workers[-1].poll() is not None:
                sys.exit(log.read_text())
            time.sleep(0.1)
        return self.workers[-1]

    def sql(self, statement, *parameters):
        return server_at(self.postgres.url()).execute(statement, parameters)

    def close(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()
        self.desk.close()
