"""A gateway in a process of its own, and a bare MCP client that sees every line that it writes."""

import itertools
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from servers import eventually

from handrail import apps
from handrail.host import Host
from handrail.journal import open_journal

SERVER = [sys.executable, "-S", str(Path(__file__).parent / "gateway" / "ledger_server.py")]


class Gateway:
    def __init__(self, folder, *options, **environment):
        self.folder, self.messages, self._ids = folder, [], itertools.count(1)
        self.host = Host(
            open_journal(folder / "runs.db"), None, attach=lambda desk: desk, settings=apps.Settings()
        )
        with (folder / "log").open("a") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "handrail", "gateway", "--store", "runs.db", *options],
                cwd=folder,
                env=os.environ | {"HANDRAIL_HOME": str(folder)} | environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

    def shake_hands(self):
        threading.Thread(target=self._read, daemon=True).start()
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-11-25", "capabilities": {"elicitation": {}}, "clientInfo": client}
        self.introduction = self.ask("initialize", **hello)
        self.send(method="notifications/initialized")
        return self

    def _read(self):
        for line in self.process.stdout:
            self.messages.append(json.loads(line))

    def send(self, **message):
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()

    def begin(self, method, **params):
        self.send(id=(number := next(self._ids)), method=method, params=params)
        return number

    def answer(self, number):
        """The result, or else the error."""
        found = self.seen(lambda message: message.get("id") == number and "method" not in message)
        return found.get("result", found.get("error"))

    def seen(self, fits):
        return eventually(lambda: next(filter(fits, self.messages), None), 30)

    def ask(self, method, **params):
        return self.answer(self.begin(method, **params))

    def call(self, tool, **arguments):
        return self.ask("tools/call", name=tool, arguments=arguments)

    def proposals(self, value):
        """Those that wait, for a call that has this value among its arguments."""
        return [one for one in self.host.records.pending() if value in one.writes[0].arguments.values()]

    def desk(self, proposal):
        """What the command line and the inbox decide with."""
        return self.host.coordinator_of(self.host.find(proposal.id))

    def approve(self, value):
        (proposal,) = eventually(lambda: self.proposals(value), 30)
        self.desk(proposal).approve(proposal.id, digest=proposal.digest, by="ana")
        return proposal

    def ended(self, proposal):
        eventually(lambda: self.host.find(proposal.id).status not in ("waiting", "in_progress"), 30)
        return self.host.records.result(proposal.id)

    def landed(self, value):
        lines = (self.folder / "landed").read_text().splitlines() if (self.folder / "landed").exists() else []
        return [line for line in lines if line.endswith(f" {value}")]

    def kill(self):
        self.process.kill()
        self.close()

    def close(self):
        self.process.stdin.close()
        return self.process.wait(30)


def words(result):
    return " ".join(part["text"] for part in result["content"])
