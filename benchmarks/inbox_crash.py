"""Concurrent clients start and approve runs while the server is killed: python benchmarks/inbox_crash.py

The destination does not deduplicate. A client resolves an unknown write as a person would, by looking there.
"""

import argparse
import asyncio
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import httpx
from inbox_desk import desk, ledger, start_server

from handrail.web.tokens import RIGHTS, Tokens


class Trial:
    def __init__(self, home: Path) -> None:
        self.home, self.counts = home, Counter()
        self.headers = {"Authorization": f"Bearer {Tokens(home / 'tokens.db').create('clients', RIGHTS)}"}
        self.server, self.url = start_server(home)
        self.acknowledged: set[str] = set()

    async def send(self, client: httpx.AsyncClient, method: str, path: str, **options) -> dict:
        while True:
            try:
                response = await client.request(method, path, **options)
            except httpx.TransportError:
                self.counts["requests sent again"] += 1
                await asyncio.sleep(0.5)
                continue
            if response.status_code != 409:
                response.raise_for_status()
            return response.json()

    async def see_through(self, client: httpx.AsyncClient, task: str) -> None:
        started = await self.send(
            client, "POST", "/api/runs", json={"task": task}, headers={"Idempotency-Key": task}
        )
        self.acknowledged.add(started["run_id"])
        while (run := await self.send(client, "GET", f"/api/runs/{started['run_id']}?wait=10"))[
            "status"
        ] != "completed":
            for wait in run["waiting_for"]:
                if wait["kind"] == "proposal":  # twice at once, as two approvers would
                    path, body = f"/api/proposals/{wait['id']}/approve", {"digest": wait["digest"]}
                    await asyncio.gather(*(self.send(client, "POST", path, json=body) for _ in range(2)))
                else:
                    await self.resolve(client, wait)
        self.counts["runs seen through"] += 1

    async def resolve(self, client: httpx.AsyncClient, write: dict) -> None:
        with ledger(self.home) as database:
            found = database.execute(
                "SELECT 1 FROM refunds WHERE key = ?", (write["idempotency_key"],)
            ).fetchall()
        self.counts[f"unknown writes that had {'' if found else 'not '}landed"] += 1
        body = {"happened": bool(found), "sent_at": write["last_sent_at"]}
        await self.send(client, "POST", f"/api/writes/{write['id']}/resolve", json=body)

    async def client(self, number: int, runs: int) -> None:
        async with httpx.AsyncClient(base_url=self.url, headers=self.headers, timeout=60) as client:
            for run in range(runs):
                await self.see_through(client, f"refund {number}-{run}")

    async def kill(self, times: int, runs: int) -> None:
        for number in range(1, times + 1):
            while self.counts["runs seen through"] < runs * number / (times + 1):
                await asyncio.sleep(0.01)
            self.server.kill()
            self.server.wait()
            self.counts["kills"] += 1
            self.server, _ = await asyncio.to_thread(start_server, self.home, httpx.URL(self.url).port)

    async def run(self, clients: int, runs: int, kills: int, seconds: float) -> None:
        try:
            async with asyncio.timeout(seconds):
                working = (self.client(number, runs) for number in range(clients))
                await asyncio.gather(self.kill(kills, clients * runs), *working)
        finally:
            self.server.kill()
            self.server.wait()

    def faults(self, expected: int) -> dict[str, int]:
        recorded = desk.using(store=self.home / "journal.db").runs(limit=None)
        with ledger(self.home) as database:
            writes = Counter(item for (item,) in database.execute("SELECT item FROM refunds"))
        self.counts["writes at the destination"] = writes.total()
        return {
            "runs lost": len(
                self.acknowledged - {run.run_id for run in recorded if run.status == "completed"}
            ),
            "runs doubled": len(recorded) - expected,
            "writes lost": 3 * expected - len(writes),
            "writes doubled": writes.total() - len(writes),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clients", type=int, default=50)
    parser.add_argument("--runs", type=int, default=10, help="for each client")
    parser.add_argument("--kills", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=300, help="give up after this long")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        trial, began = Trial(Path(home)), time.monotonic()
        asyncio.run(trial.run(options.clients, options.runs, options.kills, options.seconds))
        faults = trial.faults(options.clients * options.runs)
    for name, count in {**trial.counts, **faults, "seconds": round(time.monotonic() - began)}.items():
        print(f"{count:7,}  {name}")
    sys.exit(any(faults.values()))


if __name__ == "__main__":
    main()
