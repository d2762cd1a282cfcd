"""Handrail beside LangGraph, the OpenAI Agents SDK and Pydantic AI, with scripted models.

    python -m venv .peers && .peers/bin/pip install -r benchmarks/peers/requirements.txt
    python benchmarks/peers/run.py [hops] [start] [concurrent] [writes]

The write trials also run each framework behind a gate, which needs their extras in Handrail's own Python.

All of it takes about a quarter of an hour.

Each round runs every framework once, in a new process, so that a busy moment falls on all of them.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

HERE = Path(__file__).parent
IMPORTS = {
    "handrail": "from handrail import Coordinator",
    "langgraph": "from langgraph.graph import StateGraph",
    "openai": "from agents import Agent, Runner",
    "pydantic": "from pydantic_ai import Agent",
}
GATED = [f"{side}+gate" for side in IMPORTS if side != "handrail"]
QUIET = {"LANGSMITH_TRACING": "false", "OPENAI_AGENTS_DISABLE_TRACING": "1", "PYDANTIC_AI_NO_BANNER": "1"}


class Bench:
    def __init__(self, peers, rounds):
        self.pythons = {side: sys.executable if side == "handrail" else str(peers) for side in IMPORTS}
        self.rounds = rounds

    def start(self, side, *arguments, **settings):
        if side in GATED:
            command = [sys.executable, HERE / "gated_side.py", *arguments]
            settings["FRAMEWORK"] = side.removesuffix("+gate")
        else:
            command = [self.pythons[side], HERE / f"{side}_side.py", *arguments]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen(command, env=os.environ | QUIET | settings, **pipes)

    def output(self, side, *arguments):
        process = self.start(side, *arguments)
        output, errors = process.communicate()
        if process.returncode:
            sys.exit(f"{side} {arguments[0]} failed:\n{errors}")
        return output

    def each_round(self):
        return (side for _ in range(self.rounds) for side in IMPORTS)

    def hops(self):
        found = defaultdict(list)
        for side in self.each_round():
            for name, milliseconds in json.loads(self.output(side, "hops").splitlines()[-1]).items():
                found[f"{side} {name}"].append(milliseconds)
        show("CPU a hop, ms (kind|hops|journal)", found)

    def start_up(self):
        found = defaultdict(list)
        with tempfile.TemporaryDirectory() as home:
            settings = {"HANDRAIL_HOME": home, "PYTHONDONTWRITEBYTECODE": ""}
            commands = {f"{side} import": [self.pythons[side], "-c", code] for side, code in IMPORTS.items()}
            commands["handrail pending"] = [sys.executable, "-m", "handrail", "pending"]
            for number in range(3 * self.rounds + 1):
                for name, command in commands.items():
                    began = time.perf_counter()
                    subprocess.run(
                        command, env=os.environ | QUIET | settings, check=True, capture_output=True
                    )
                    found[name] += (
                        [time.perf_counter() - began] if number else []
                    )  # the first warms the caches
        show("A whole process, s", found)

    def concurrent(self):
        found = defaultdict(list)
        for side in self.each_round():
            found[side].append(json.loads(self.output(side, "concurrent").splitlines()[-1]))
        show("1,000 concurrent runs of five 100 ms calls, s", found)

    def writes(self):
        print("\nWrites that landed, of five approved, in each round")
        for trial in (self.killed, self.two_at_once, self.second_mid_write, self.resumed_twice):
            for side in (*IMPORTS, *GATED):
                print(
                    f"  {trial.__name__:18}{side:16}",
                    *(self.trial(trial, side) for _ in range(self.rounds)),
                    flush=True,
                )

    def trial(self, trial, side):
        with tempfile.TemporaryDirectory() as name:
            self.output(side, "propose", name)
            remark = trial(side, Path(name))
            landed = Path(name, "landed").read_text().split()
            return f"{len(landed)}{'' if len(set(landed)) == 5 else ' (some lost)'}{remark}"

    def killed(self, side, folder):
        """SIGKILL just after the third write lands, then resume."""
        self.start(side, "approve", folder, DIE="1").communicate()
        return " (asked a person)" if "asked a person" in self.output(side, "resume", folder) else ""

    def two_at_once(self, side, folder):
        return self.race(side, folder, lambda: True)

    def second_mid_write(self, side, folder):
        return self.race(side, folder, (folder / "landed").exists)

    def resumed_twice(self, side, folder):
        """One saved state is approved and resumed, and when that has ended, again."""
        for _ in range(2):
            self.end(side, self.start(side, "approve", folder))
        return ""

    def end(self, side, approver):
        """A second approver may be refused with an error. Behind a gate, both must get every receipt."""
        _, errors = approver.communicate()
        if approver.returncode and side in GATED:
            sys.exit(f"{side} failed:\n{errors}")

    def race(self, side, folder, second_may_go):
        """Both approvers are loaded and waiting before either starts."""
        approvers = []
        for number in (1, 2):
            approvers.append(self.start(side, "approve", folder, GO=f"go-{number}", WRITE_SECONDS="0.2"))
            wait_for(lambda number=number: len(list(folder.glob("ready-*"))) == number)
        (folder / "go-1").touch()
        wait_for(second_may_go)
        (folder / "go-2").touch()
        for approver in approvers:
            self.end(side, approver)
        return ""


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        if time.monotonic() > deadline:
            sys.exit("An approver never got going.")
        time.sleep(0.005)


def show(title, found):
    print(f"\n{title}: median (least to most)")
    for name, values in found.items():
        print(
            f"  {name:48}{statistics.median(values):8.3f} ({min(values):.3f} to {max(values):.3f})",
            flush=True,
        )


def main():
    parts = {
        "hops": Bench.hops,
        "start": Bench.start_up,
        "concurrent": Bench.concurrent,
        "writes": Bench.writes,
    }
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", default=list(parts), help=f"any of {', '.join(parts)}")
    parser.add_argument("--peers", type=Path, default=Path(".peers/bin/python"), help="the peers' Python")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    for part in options.parts:
        parts[part](Bench(options.peers, options.rounds))
    print(f"\nLoad average: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")


if __name__ == "__main__":
    main()
