"""A run's events, grouped by branch and attempt.

The journal has them in the order in which they happened, so the calls of parallel branches are interleaved, and a
reply may come long after its request. Here each call has its reply, each attempt at a turn has its own steps, and
the branches that a turn began hang below it. A decision or a write goes with the turn that asked for it.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice

from handrail.journal.base import Journal
from handrail.journal.threads import past_for
from handrail.protocol import events as e
from handrail.protocol import state
from handrail.protocol.fold import fold
from handrail.protocol.history import Item
from handrail.protocol.state import MAIN, Phase, Run
from handrail.runtime.run_log import event_as_dict
from handrail.timeline.steps import Branch, RecordedPrompt, Step, Turn
from handrail.timeline.words import Event


class Timeline:
    @classmethod
    def read(cls, journal: Journal, run_id: str) -> Timeline:
        events = journal.read(run_id)
        past: dict[int, Item] = {}
        for event in events:
            if isinstance(event, e.Joined):
                past |= past_for(journal, events[0], [event])
        return cls(run_id, events, past)

    def __init__(self, run_id: str, events: Sequence[e.Event], past: dict[int, Item] | None = None) -> None:
        """`past` has the items of its thread that the run was given."""
        self._run = Run(run_id, past=past or {})
        self._branches: dict[str, Branch] = {}
        self._calls: dict[int, Step] = {}
        self.steps: dict[int, Step] = {}
        """By the number of each event. A call's two events have one step."""
        for number, event in enumerate(events, 1):
            self._add(event, event_as_dict(run_id, number, event))
        for branch in self._run.branches.values():
            self._finish(branch)
        self.main = self._branches[MAIN]
        self.turns = list(_depth_first(self.main))
        """All of them, with each turn followed by the branches that it began."""

    @property
    def failures(self) -> list[Turn]:
        """The turns at which a branch failed or was stopped for good, without the attempts that were retried."""
        last_turns = (turn for turn in self.turns if turn is turn.branch.turns[-1])
        return [turn for turn in last_turns if turn.state in ("failed", "stopped")]

    def _add(self, event: e.Event, data: Event) -> None:
        run, known = self._run, len(self._run.branches)
        # Found before the event is folded, which would end the turn and change its context.
        turn = self._turn_of(event, data) if run.length else None
        fold(run, [event])
        # The branches that this event has begun are the last in the dict.
        begun = list(islice(reversed(run.branches.values()), len(run.branches) - known))[::-1]
        self._begin_branches(begun, turn, event)
        if turn is None or isinstance(event, e.UndoProposed):
            turn = self._begin_turn(begun[0])
        if isinstance(event, e.CallSettled):
            step = self._calls[event.call]
            step.settled = data
        else:
            step = Step(data, turn)
            if _is_news(event, turn):
                turn.steps.append(step)
        self.steps[data["number"]] = step
        self._note_effect(event, step)

    def _note_effect(self, event: e.Event, step: Step) -> None:
        turn = step.turn
        if isinstance(event, e.CallReserved):
            self._calls[event.call] = step
            if event.prompt:
                earlier = None if event.prompt.after is None else self._calls[event.prompt.after].prompt
                memory = self._run.branches[event.branch].memory.fork()
                step.prompt = RecordedPrompt(event.prompt, memory, earlier)
        elif isinstance(event, e.Joined | e.Summarised) and turn.state == "working":
            # The thread has only now given the first turn its history, and perhaps to another agent.
            turn.agent, turn.given = self._run.main.root.agent, self._run.main.root.memory.fork()
        elif isinstance(event, e.TurnEnded | e.TurnFailed | e.Aggregated | e.RunStarted) and step.went_wrong:
            turn.state = "failed"
        elif isinstance(event, e.TurnEnded | e.TeamEntered | e.UndoProposed):
            turn.state = "done"

    def _turn_of(self, event: e.Event, data: Event) -> Turn:
        if isinstance(event, e.CallSettled) and event.call in self._calls:
            return self._calls[event.call].turn
        run = self._run
        branch = run.branches.get(data.get("parent") or data.get("branch") or "")
        if branch and branch.phase is Phase.TURN and not self._is_in_turn(branch):
            return self._begin_turn(branch)
        subject = data.get("write") or data.get("question") or data.get("proposal")
        if isinstance(subject, str):
            branch = run.owners.get(subject)
        branch = branch or run.branches[MAIN]
        turns = self._branches[branch.id].turns
        return turns[-1] if turns else self._begin_turn(branch)

    def _is_in_turn(self, branch: state.Branch) -> bool:
        turns = self._branches[branch.id].turns
        return bool(turns) and turns[-1].state == "working"

    def _begin_turn(self, folded: state.Branch) -> Turn:
        branch = self._branches[folded.id]
        previous = branch.turns[-1] if branch.turns else branch.origin
        attempt = 1
        if previous and branch.turns and previous.state == "failed" and previous.agent == folded.agent:
            attempt = previous.attempt + 1
        turn_id = f"{branch.id}-{len(branch.turns) + 1}"
        branch.turns.append(
            Turn(turn_id, branch, folded.agent, attempt, folded.memory.fork(), folded.outcome, previous)
        )
        return branch.turns[-1]

    def _begin_branches(self, begun: list[state.Branch], origin: Turn | None, event: e.Event) -> None:
        for position, folded in enumerate(begun):
            branch = self._branches[folded.id] = Branch(folded.id)
            if origin:
                branch.label = _label(event, position, len(begun))
                branch.origin, branch.depth = origin, origin.branch.depth + 1
                origin.branches.append(branch)

    def _finish(self, folded: state.Branch) -> None:
        """Say where the branch stands, with a turn for an agent that has the task and has recorded nothing."""
        turns = self._branches[folded.id].turns
        is_stopped = folded.phase in (Phase.HALTED, Phase.OUT_OF_BUDGET)
        is_due = folded.phase is Phase.TURN or (is_stopped and folded.halted_in in (None, Phase.TURN))
        if not turns or turns[-1].agent != folded.agent or (is_due and not self._is_in_turn(folded)):
            self._begin_turn(folded)
        last = turns[-1]
        if is_stopped or folded.phase is Phase.STUCK:
            last.state = "stopped"
        elif folded.phase is Phase.PERSON:
            last.state = "waiting"
        elif folded.phase in (Phase.WRITE, Phase.RULES):
            last.state = "working"
        elif last.state == "working" and folded.result and folded.phase is Phase.DONE:
            last.state = "failed" if folded.result.error else "cancelled"


def _is_news(event: e.Event, turn: Turn) -> bool:
    """Every decision is followed by a claim, and a claim is worth showing only if a crash cut the turn short."""
    if isinstance(event, e.Claimed):
        return turn.state == "working" and any("call" in step.event for step in turn.steps)
    return not isinstance(event, e.Left)


def _label(event: e.Event, position: int, count: int) -> str:
    if isinstance(event, e.TurnEnded) and isinstance(event.next, e.FanOut):
        return f"Branch {position + 1} of {count}: {event.next.requests[position].reason}".removesuffix(": ")
    if isinstance(event, e.NestedRunStarted):
        return f"Nested run of {event.start.app}"
    return "Undo" if isinstance(event, e.UndoProposed) else "Nested team"


def _depth_first(main: Branch) -> Iterator[Turn]:
    unvisited = main.turns[::-1]
    while unvisited:
        turn = unvisited.pop()
        yield turn
        for branch in reversed(turn.branches):
            unvisited += reversed(branch.turns)
