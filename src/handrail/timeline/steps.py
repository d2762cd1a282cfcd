"""The parts of a timeline: a branch has turns, and a turn has steps."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal

from handrail.protocol import events as e
from handrail.protocol import prompts
from handrail.protocol.attachments import separated
from handrail.protocol.context import Outcome
from handrail.protocol.data import as_data
from handrail.protocol.memory import Memory
from handrail.timeline import changes, words
from handrail.timeline.words import Event

TurnState = Literal["done", "failed", "working", "waiting", "stopped", "cancelled"]


@dataclass(eq=False)
class RecordedPrompt:
    """A prompt as the journal has it, with what it is recorded as a change of."""

    stored: e.Prompt
    memory: Memory
    earlier: RecordedPrompt | None
    sent: prompts.Sent | None = None
    """Kept once it has been worked out, because the next call's prompt is likely to be shown too."""

    def whole(self) -> dict[str, Any]:
        """Its `messages`, and its `schema` and `tools` if it has any."""
        unexpanded: list[RecordedPrompt] = []
        prompt: RecordedPrompt | None = self
        while prompt and not prompt.sent:
            unexpanded.append(prompt)
            prompt = prompt.earlier
        sent = prompt.sent if prompt else None
        for prompt in reversed(unexpanded):
            sent = prompts.expand(prompt.stored, prompt.memory, sent)
        assert sent
        self.sent = sent
        return {name: part for name, part in sent._asdict().items() if part}


@dataclass(eq=False)
class Step:
    """One event, or for a call, its request and what came of it."""

    event: Event
    turn: Turn
    settled: Event | None = None
    prompt: RecordedPrompt | None = None

    @property
    def number(self) -> int:
        return int(self.event["number"])

    @property
    def who(self) -> str:
        """Empty for the agent whose turn it is."""
        actor = words.actor(self.event)
        return "" if actor == self.turn.agent else actor

    @property
    def what(self) -> str:
        return words.sentence(self.event)

    @property
    def reply(self) -> str:
        if self.settled:
            return words.reply(self.event, self.settled)
        return "no reply was recorded" if "call" in self.event and self.turn.state != "working" else ""

    @property
    def tokens(self) -> str:
        tokens = self.settled and self.settled.get("tokens")
        return f"{tokens[0]:,} in, {tokens[1]:,} out" if tokens else ""

    @property
    def seconds(self) -> float | None:
        if self.settled:
            return max(float(self.settled["at"] - self.event["at"]), 0.0)
        return self.event.get("seconds")

    @property
    def went_wrong(self) -> bool:
        event = self.event
        if event["type"] == "write_ended":
            return bool(event["state"] != "written")
        if event["type"] == "turn_ended":
            return bool(event["next"].get("status") == "failed")
        return bool(event.get("error") or (self.settled and "failure" in self.settled))

    @property
    def details(self) -> dict[str, Any]:
        """In full, each value that its words may have cut short or left out."""
        event = self.event
        following: Event = event.get("next", {})
        start, is_model = event.get("start", event), event.get("kind") == "model"
        request = self.prompt.whole() if self.prompt else event.get("request")
        settled = self.settled or {}
        found = {
            "Task": start.get("task"),
            "Trusted metadata": start.get("metadata"),
            "Prompt" if is_model else "Arguments": request,
            "Reply" if is_model else "Result": settled.get("result"),
            "Failure": settled.get("failure"),
            "Note": event.get("data"),
            "Output": event.get("output"),
            "Question": following.get("question"),
            "Requests": following.get("requests"),
            "Updates": following.get("updates"),
            "Writes": (event.get("replacement") or following).get("writes"),
            "Text": event.get("text"),
            "Receipt": event.get("receipt"),
        }
        return {name: separated(value)[0] for name, value in found.items() if value is not None}


@dataclass(eq=False)
class Turn:
    """One attempt at an agent's turn."""

    id: str
    branch: Branch
    agent: str
    attempt: int
    """From 1. It goes up while the same agent fails and tries again."""
    given: Memory
    """The context as the turn began."""
    given_outcome: Outcome | None
    previous: Turn | None
    """The turn that came before it in its branch, or that began its branch."""
    state: TurnState = "working"
    steps: list[Step] = field(default_factory=list)
    branches: list[Branch] = field(default_factory=list)

    @property
    def context(self) -> dict[str, Any]:
        return changes.parts_of(self.given)

    @property
    def outcome(self) -> dict[str, Any]:
        """What it was told of the proposal, question or fan-out that it follows."""
        told = separated(as_data(self.given_outcome, "outcome") or {})[0]
        return {name: value for name, value in told.items() if value}

    @property
    def changes(self) -> list[changes.Change]:
        """What a handoff changed in the context on its way to this turn."""
        if self.previous is None or self.previous.agent == self.agent:
            return []
        return changes.between(self.previous.given, self.given)


@dataclass(eq=False)
class Branch:
    id: str
    label: str = ""
    """Such as `Branch 2 of 5: check the stock`. The run's main branch has none."""
    origin: Turn | None = None
    depth: int = 0
    turns: list[Turn] = field(default_factory=list)
