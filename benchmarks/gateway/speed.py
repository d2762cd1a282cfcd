"""What the gateway costs, in front of the real filesystem server. `real_servers.py` says what to install.

    python benchmarks/gateway/speed.py [reads] [start] [held]

The client is bare JSON over pipes, so that its own time hides nothing.
"""

import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import psutil
from real_servers import FILESYSTEM, HANDRAIL, PEERS

from handrail.host.gateway_runs import stand_in
from handrail.runtime.records import Records

# One connection is kept for all calls, which is FastMCP's fastest way to proxy.
FASTMCP = """
import asyncio, sys
from fastmcp import Client
from fastmcp.client.transports import StdioTransport
from fastmcp.server import create_proxy

async def main():
    async with Client(StdioTransport(sys.argv[1], sys.argv[2:])) as client:
        await create_proxy(client).run_async(show_banner=False)

asyncio.run(main())
"""
QUIET = {"FASTMCP_CHECK_FOR_UPDATES": "off", "FASTMCP_TELEMETRY_MODE": "off", "PYTHONDONTWRITEBYTECODE": ""}
WAYS = {
    "direct": [],
    "gateway": [*HANDRAIL, "gateway", "--trust-hints", "--wait", "600", "--"],
    "FastMCP": [str(PEERS / "bin/python"), "-c", FASTMCP],
}


class Client:
    def __init__(self, way, folder):
        self._ids, self._note = itertools.count(), folder / "note.txt"
        self._note.write_text("A line of text.\n" * 50)
        began = time.perf_counter()
        self.process = subprocess.Popen(
            [*WAYS[way], *FILESYSTEM, folder],
            env=os.environ | QUIET | {"HANDRAIL_HOME": str(folder / "home")},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        name = {"name": "speed", "version": "1"}
        self.ask("initialize", protocolVersion="2025-11-25", capabilities={}, clientInfo=name)
        self._send(method="notifications/initialized")
        assert self.ask("tools/list")["tools"]
        self.start_seconds = time.perf_counter() - began

    def _send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def begin(self, method, **params):
        self._send(id=next(self._ids), method=method, params=params)

    def next_result(self):
        while "id" not in (message := json.loads(self.process.stdout.readline())):
            pass
        return message["result"]

    def ask(self, method, **params):
        self.begin(method, **params)
        return self.next_result()

    def read_milliseconds(self, count):
        found = []
        for _ in range(count):
            began = time.perf_counter()
            result = self.ask("tools/call", name="read_text_file", arguments={"path": str(self._note)})
            found.append((time.perf_counter() - began) * 1000)
            assert result["content"][0]["text"].startswith("A line")
        return found

    def close(self):
        self.process.stdin.close()
        self.process.wait()


def reads(folder):
    clients, found = {way: Client(way, folder) for way in WAYS}, defaultdict(list)
    for _ in range(20):  # in turns, so that a busy moment falls on all of them
        for way, client in clients.items():
            found[way] += client.read_milliseconds(50)
    for way, client in clients.items():
        client.close()
        show(f"A read, {way}, ms", found[way])
    records = Records(folder / "home/journal.db")
    recorded = sum(records.result(run.run_id).usage.tool_calls for run in records.runs(limit=None))
    print(f"The gateway recorded {recorded:,} of its {len(found['gateway']):,} reads.")


def start(folder):
    found = defaultdict(list)
    for _ in range(6):
        for way in ("direct", "gateway"):
            client = Client(way, folder)
            found[f"From start to the list of tools, {way}, s"].append(client.start_seconds)
            found[f"Its own process's CPU, {way}, s"].append(
                sum(psutil.Process(client.process.pid).cpu_times()[:2])
            )
            client.close()
    for title, seconds in found.items():
        show(title, seconds[1:])  # the first warms the caches


def held(folder, count=1000):
    client, records = Client("gateway", folder), Records(folder / "home/journal.db")
    process = psutil.Process(client.process.pid)
    show("A read with no call held, ms", client.read_milliseconds(500))
    threads, began = process.num_threads(), time.perf_counter()
    for number in range(count):
        client.begin(
            "tools/call", name="write_file", arguments={"path": f"{folder}/{number}.out", "content": "x"}
        )
    while len(records.runs("waiting", limit=None)) < count:
        time.sleep(0.2)
    print(f"{count:,} calls were proposed in {time.perf_counter() - began:.1f} s.")
    time.sleep(3)
    process.cpu_percent()
    time.sleep(3)
    print(
        f"Held, they take {process.cpu_percent():.0f}% of a core. Threads: {threads}, then {process.num_threads()}."
    )
    show(f"A read with {count:,} calls held, ms", client.read_milliseconds(500))
    approve_all(records)
    answered = sum(not client.next_result().get("isError") for _ in range(count))
    print(
        f"Approved, {answered:,} got the server's result, and {len(list(folder.glob('*.out'))):,} files exist."
    )
    client.close()


def approve_all(records):
    proposals = records.pending()
    desk = stand_in(records.journal, proposals[0].run_id)
    for proposal in proposals:
        desk.approve(proposal.id, digest=proposal.digest)


def show(title, values):
    slow = sorted(values)[len(values) * 99 // 100]
    middle, mean = statistics.median(values), statistics.mean(values)
    print(f"{title}: median {middle:.2f}, mean {mean:.2f}, 99th percentile {slow:.2f}", flush=True)


if __name__ == "__main__":
    parts = {"reads": reads, "start": start, "held": held}
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as name:
            parts[part](Path(name))
    print(f"Load average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
