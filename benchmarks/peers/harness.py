"""What every framework's side shares: the measuring, the destination, and the way it is called.

A side offers `chains`, a dict of `build(hops, database or None) -> run()`; `sleeper()`, an async run of five
slow model calls; and `propose(folder)`, `approve(folder)` and `resume(folder)` for the write trials.
"""

import asyncio
import json
import os
import signal
import sys
import tempfile
import time
from pathlib import Path

TASK = "I was charged twice for my order."
REPLY = "Noted. I am passing this on to the next specialist."
ITEMS = [1, 2, 3, 4, 5]
MODEL_SECONDS = 0.1
calls = 0


def count_call():
    global calls
    calls += 1
    return calls


def write(folder, item):
    """The destination: a file that takes whatever it is sent."""
    with (folder / "landed").open("a") as landed:
        landed.write(f"{item}\n")
    if item == 3 and os.environ.get("DIE"):
        os.kill(os.getpid(), signal.SIGKILL)
    time.sleep(float(os.environ.get("WRITE_SECONDS", 0)))
    return "ok"


def start_together(folder):
    """Called when a side is loaded and about to approve, so that start-up time decides no race."""
    (folder / f"ready-{os.getpid()}").touch()
    while not (folder / os.environ.get("GO", ".")).exists():
        time.sleep(0.001)


def cpu_per_hop(build, hops, durable):
    """Milliseconds of the process's CPU, on all threads, after one run to warm up."""
    global calls
    with tempfile.TemporaryDirectory() as folder:
        run = build(hops, Path(folder, "runs.db") if durable else None)
        run()
        calls, runs, began = 0, 0, time.process_time()
        while (spent := time.process_time() - began) < 0.4:
            run()
            runs += 1
        assert calls == runs * hops, "a hop must be exactly one model call"
        return spent / calls * 1000


async def concurrent_seconds(sleeper, runs=1000):
    global calls
    run = sleeper()
    await run()
    calls, began = 0, time.perf_counter()
    await asyncio.gather(*(run() for _ in range(runs)))
    assert calls == runs * 5
    return time.perf_counter() - began


def main(side):
    command, *arguments = sys.argv[1:]
    if command == "hops":
        settings = [(5, False), (50, False), (5, True)]
        results = {
            f"{kind}|{hops}|{'sqlite' if durable else 'memory'}": cpu_per_hop(build, hops, durable)
            for kind, build in side["chains"].items()
            for hops, durable in settings
            if not (durable and kind.endswith("no checkpoints"))
        }
        print(json.dumps(results), flush=True)
    elif command == "concurrent":
        print(json.dumps(asyncio.run(concurrent_seconds(side["sleeper"]))), flush=True)
    else:
        side[command](Path(arguments[0]))
    os._exit(0)  # some frameworks keep threads alive
