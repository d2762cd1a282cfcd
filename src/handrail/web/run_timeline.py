"""A run's timeline, with what each handoff changed in the context."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from handrail.protocol import edits
from handrail.protocol import events as e
from handrail.protocol.fold import fold
from handrail.protocol.memory import HISTORY, METADATA, RESULTS, TASK, Memory
from handrail.protocol.state import Run
from handrail.runtime.run_log import event_as_dict
from handrail.runtime.timeline import Narrator, Step

PAGE = 300


@dataclass(frozen=True)
class Change:
    action: str
    """`added`, `changed`, `extended` or `removed`."""
    place: str
    old: Any = None
    new: Any = None


@dataclass(frozen=True)
class Entry:
    step: Step
    tone: str
    handoffs: list[tuple[str, list[Change]]]
    """For each agent that was handed the task, how its context differs from the one that the sender was given."""
    details: dict[str, Any]


def tell(run_id: str, stored: Sequence[e.Event], after: int) -> tuple[Run, list[Entry]]:
    """The folded run, and a page of its events."""
    run, narrator, entries = Run(run_id), Narrator(), []
    for number, event in enumerate(stored, 1):
        step = narrator.tell(event_as_dict(run_id, number, event))
        if isinstance(event, e.CallSettled):  # its words begin with the model or tool, which is who spoke
            step = replace(step, who="")
        if after < number <= after + PAGE:
            entries.append(Entry(step, _tone(event), _fold_handoffs(run, event), _details(event)))
        else:
            fold(run, [event])
    return run, entries


def _fold_handoffs(run: Run, event: e.Event) -> list[tuple[str, list[Change]]]:
    if not (isinstance(event, e.TurnEnded) and isinstance(event.next, e.HandOff | e.FanOut)):
        fold(run, [event])
        return []
    branch = run.branches[event.branch]
    before = branch.memory.fork()
    fold(run, [event])
    targets = [branch] if isinstance(event.next, e.HandOff) else branch.children
    return [(target.agent, _changes(before, target.memory)) for target in targets]


def _changes(before: Memory, after: Memory) -> list[Change]:
    old, new = _parts(before), _parts(after)
    if not before.items and after.items:  # so that a first history shows as added, not as changed
        del old[HISTORY]
    found = []
    for edit in edits.differences(old, new, ()):
        *parents, key = edit.path
        holder = old
        for step in parents:
            holder = holder[step]
        action = {"delete": "removed", "extend": "extended", "set": "changed" if key in holder else "added"}
        was = None if edit.action == "extend" else holder.get(key)
        found.append(Change(action[edit.action], ".".join(edit.path), was, edit.value))
    return found


def _parts(memory: Memory) -> dict[str, Any]:
    return {TASK: memory.task, HISTORY: memory.items, RESULTS: memory.results, METADATA: memory.metadata}


def _details(event: e.Event) -> dict[str, Any]:
    """What the line in words leaves out or cuts short."""
    match event:
        case e.CallReserved(kind="model", request=request) if request is not None:
            return {"Last message": request}
        case e.CallSettled(result={"text": str(text)}, tokens=tuple()) if len(text) > 200:
            return {"Reply": text}
        case e.CallSettled(result=value, tokens=None) | e.Noted(data=value) | e.TurnEnded(output=value):
            return {"In full": value} if len(str(value)) > 200 else {}
    return {}


def _tone(event: e.Event) -> str:
    match event:
        case e.TurnFailed() | e.Halted() | e.CallSettled(failure=e.Failure()):
            return "bad"
        case e.WriteEnded(state=state):
            return "good" if state == "written" else "bad"
        case e.Signed():
            return "person"
        case e.TurnEnded() | e.RunStarted():
            return "turn"
    return "minor"
