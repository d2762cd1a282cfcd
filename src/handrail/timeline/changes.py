"""How the context that one turn was given differs from another's."""

from dataclasses import dataclass
from typing import Any, Literal

from handrail.protocol import edits
from handrail.protocol.attachments import separated
from handrail.protocol.memory import HISTORY, METADATA, RESULTS, TASK, Memory


@dataclass(frozen=True)
class Change:
    action: Literal["added", "changed", "extended", "removed"]
    place: str
    old: Any = None
    new: Any = None


def parts_of(memory: Memory) -> dict[str, Any]:
    """The context under the names that a `HandoffContext` has for its parts."""
    parts = {TASK: memory.task, HISTORY: memory.items, RESULTS: memory.results, METADATA: memory.metadata}
    return dict(separated(parts)[0])  # attachments by name only


def between(before: Memory, after: Memory) -> list[Change]:
    old, new = parts_of(before), parts_of(after)
    if new[HISTORY] and not old[HISTORY]:  # so that a first history shows as added, not as changed
        del old[HISTORY]
    return [_change(edit, old) for edit in edits.differences(old, new, ())]


def _change(edit: edits.Edit, old: dict[str, Any]) -> Change:
    *parents, key = edit.path
    for parent in parents:
        old = old[parent]
    place = ".".join(edit.path)
    if edit.action == "delete":
        return Change("removed", place, old[key])
    if edit.action == "extend":
        return Change("extended", place, new=edit.value)
    return Change("changed" if key in old else "added", place, old.get(key), edit.value)
