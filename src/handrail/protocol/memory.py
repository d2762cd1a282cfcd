"""A branch's context as recorded, and the loan of it to one turn."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from handrail.protocol import edits, history
from handrail.protocol.borrowed import Borrowed
from handrail.protocol.context import HandoffContext
from handrail.protocol.data import to_json
from handrail.protocol.edits import Edit
from handrail.protocol.errors import InputError
from handrail.protocol.history import HistoryLimit, Item

TASK, HISTORY, RESULTS, METADATA = (
    "task_description",
    "conversation_history",
    "intermediate_results",
    "metadata",
)


@dataclass(slots=True)
class Memory:
    """Owns its containers. The values inside are shared with events and other branches, and never change."""

    task: str
    items: list[Item] = field(default_factory=list)
    sizes: list[int] = field(default_factory=list)
    results: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    output_keys: set[str] = field(default_factory=set)

    def fork(self) -> Memory:
        containers = self.items, self.sizes, self.results, self.metadata, self.output_keys
        return Memory(self.task, *(container.copy() for container in containers))  # type: ignore[arg-type]

    def apply(self, changes: Iterable[Edit]) -> None:
        for edit in changes:
            part = edit.path[0]
            if part == RESULTS:
                edits.apply(self.results, edit.path[1:], edit)
                self.output_keys.discard(edit.path[1])
            elif part == HISTORY:
                if edit.action == "set":
                    self.items, self.sizes = [], []
                self.say(*edit.value)
            elif part == METADATA:
                edits.apply(self.metadata, edit.path[1:], edit)
            else:
                self.task = edit.value

    def say(self, *items: Item) -> None:
        self.items += items
        self.sizes += map(history.size, items)

    def keep_output(self, agent: str, output: Any, reserved: Iterable[str] = ()) -> None:
        """Keep it under the agent's name, or beside that if an update holds the name or is about to."""
        if output is None:
            return
        key = agent
        while key in reserved or (key in self.results and key not in self.output_keys):
            key += ".output"
        self.results[key] = output
        self.output_keys.add(key)


class Loan:
    """A context for one turn to change as it likes, and the means to learn what it changed."""

    __slots__ = ("_lent", "_memory", "_window", "context")

    def __init__(self, memory: Memory, chain: list[str], limit: HistoryLimit | None) -> None:
        self._memory = memory
        self._window = history.window(memory.items, memory.sizes, limit) if limit else memory.items
        self.context = HandoffContext(
            memory.task,
            history.copies(self._window),
            Borrowed(memory.results),
            Borrowed(memory.metadata),
            chain[:],
        )
        self._lent = self.context.intermediate_results, self.context.metadata

    def changes(self, context: HandoffContext) -> list[Edit]:
        memory, found = self._memory, []
        if context.task_description != memory.task:
            found.append(Edit("set", (TASK,), checked_task(context.task_description)))
        found += self._history_changes(context.conversation_history)
        found += _dict_changes(memory.results, context.intermediate_results, self._lent[0], RESULTS)
        found += _dict_changes(memory.metadata, context.metadata, self._lent[1], METADATA)
        return found

    def _history_changes(self, items: list[Item]) -> list[Edit]:
        given = len(self._window)
        if type(items) is not list or items[:given] != self._window:
            return [Edit("set", (HISTORY,), history.checked(items))]
        return [Edit("extend", (HISTORY,), history.checked(items, first=given))] if len(items) > given else []


def checked_task(task: object) -> str:
    if not isinstance(task, str):
        raise InputError(f"The task must be text, not {type(task).__name__}.")
    if not task.strip():
        raise InputError("The task is empty: say what should be done.")
    return str(to_json(task, TASK))


def _dict_changes(old: dict[str, Any], new: Any, lent: Any, part: str) -> list[Edit]:
    if new is lent:
        if not lent.used:
            return []
        old = {key: old[key] for key in lent.used if key in old}
        new = {key: lent[key] for key in list(lent.used) if key in lent}
    elif not isinstance(new, Mapping):
        raise InputError(f"{part} must be a dict, not {type(new).__name__}.")
    return edits.differences(old, to_json(new, part), (part,))
