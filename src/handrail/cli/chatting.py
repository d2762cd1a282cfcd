"""Holding a conversation at the terminal: messages in, replies as they are written, and approvals in place."""

import os
import shutil
import sys
import threading
from collections.abc import Iterable
from shlex import quote
from typing import Any

from handrail import Coordinator, DecisionError, Proposal, Question, RunResult, TaskStatus, otel
from handrail.cli import proposals
from handrail.cli.next_steps import next_steps
from handrail.cli.session import Session
from handrail.cli.terminal import means, read_line, say, say_lines, warn
from handrail.host import coordinators, outcomes
from handrail.text.display import readable_json, visible

_RECALLED = 10
"""How many of a thread's messages are shown on coming back to it."""


class Chat:
    def __init__(
        self,
        session: Session,
        app: Coordinator,
        thread: str | None,
        by: str | None,
        metadata: dict[str, str] | None,
    ) -> None:
        self._session = session
        # Not `session.attach`, whose lines of progress would break into the reply.
        self._desk = otel.from_environment(app.using(store=session.journal, dispatcher=session.dispatcher))
        self._thread = self._desk.thread(thread or os.urandom(4).hex(), by=by, metadata=metadata)

    def hold(self) -> None:
        """Until the input ends."""
        warn(f"Thread {self._thread.id}. End with Ctrl-D.")
        for item in self._thread.history()[-_RECALLED:]:
            say_lines(f"> {item['content']}" if item["role"] == "user" else item["content"])
        for run in coordinators.waiting_runs(self._desk, self._thread.id):
            self._see_through(run)
        while (text := read_line("> ")) is not None:
            if text:
                self._see_through(self._desk.result(self._show(self._thread.stream(text))))
        warn(f"Go on with: {self._session.command_line(f'chat --thread {quote(self._thread.id)}')}")

    def _see_through(self, run: RunResult) -> None:
        """Ask about each proposal once. One that is left for later, or needs more people, does not stop the chat."""
        self._session.run_id = run.run_id
        asked: set[str] = set()
        while proposal := _next_proposal(run, asked):
            asked.add(proposal.id)
            if self._decide(proposal):
                run = self._go_on(run.run_id)
                decided = next(one for one in run.proposals if one.id == proposal.id)
                if outcome := outcomes.of_proposal(decided, run):
                    warn(f"Proposal {decided.id} {decided.state}. {outcome}")
        if run.error:
            warn(f"Error: {run.error} (run {run.run_id})")
        # An escalation is for staff, so the customer's reply has no word of it, and no message answers it.
        if run.error or any(isinstance(wait, Question) and wait.escalation for wait in run.waiting_for):
            for line in next_steps(self._session, run):
                warn(line)

    def _decide(self, proposal: Proposal) -> bool:
        """Record the answer, if there is one, without yet driving the run."""
        proposals.show(self._desk, proposal)
        recorder, fresh = self._desk.using(dispatcher=self._session.dispatcher or _drive_later), True
        while (line := read_line("Approve? (y/n, or Enter for later): ", fresh=fresh)) not in (None, ""):
            try:
                if line.lower() in ("y", "yes"):
                    recorder.approve(proposal.id, digest=proposal.digest, via=means())
                    return True
                if line.lower() in ("n", "no"):
                    recorder.reject(proposal.id, digest=proposal.digest, via=means())
                    return True
            except DecisionError as error:
                warn(error)
                return False
            fresh = False
        return False

    def _go_on(self, run_id: str) -> RunResult:
        """The run is driven on this thread, where Ctrl-C reaches it, while another shows what it says."""
        showing = threading.Thread(target=self._show, args=[self._desk.follow(run_id)], daemon=True)
        showing.start()
        if self._session.dispatcher is None:
            self._desk.drive(run_id)
        showing.join()
        return self._desk.result(run_id)

    def _show(self, updates: Iterable[dict[str, Any]]) -> str:
        """Print a stream, and return the id of its run."""
        reply = _Reply()
        for update in updates:
            if update["type"] == "text":
                reply.add(update["text"])
            elif update["type"] == "reset":
                reply.drop()
            elif update["type"] in ("tool", "handoff") and sys.stderr.isatty():
                warn(f"  .. {'calls' if update['type'] == 'tool' else 'passed to'} {update['name']}")
        if not reply.end() and update["status"] != TaskStatus.WAITING and update["output"] is not None:
            output = update["output"]
            say_lines(output if isinstance(output, str) else readable_json(output))
        return str(update["run_id"])


class _Reply:
    """A terminal shows it as it comes. A pipe cannot take text back, so it gets the reply whole."""

    def __init__(self) -> None:
        self._text = ""

    def add(self, delta: str) -> None:
        shown = visible(delta.replace("\t", "    "), keep="\n")
        self._text += shown
        if sys.stdout.isatty():
            print(shown, end="", flush=True)

    def drop(self) -> None:
        from rich.cells import cell_len

        if sys.stdout.isatty():
            width = shutil.get_terminal_size().columns
            rows = sum(max(cell_len(line) - 1, 0) // width + 1 for line in self._text.split("\n"))
            print("\r" + "\x1b[A" * (rows - 1) + "\x1b[J", end="", flush=True)
        self._text = ""

    def end(self) -> bool:
        """Whether it had any text."""
        if self._text and sys.stdout.isatty():
            say()
        elif self._text:
            print(self._text, flush=True)
        return bool(self._text)


def _next_proposal(run: RunResult, asked: set[str]) -> Proposal | None:
    return next(
        (wait for wait in run.waiting_for if isinstance(wait, Proposal) and wait.id not in asked), None
    )


def _drive_later(run_id: str) -> None:
    """A dispatcher that leaves the run for `Chat._go_on`."""
