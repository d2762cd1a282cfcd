"""A branch's context as recorded, and the loan of it to one turn."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from handrail.protocol import edits, history
from handrail.protocol.context import HandoffContext
from handrail.protocol.copy_on_read import CopyOnReadDict
from handrail.protocol.data import copy_json, to_json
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
            if part == HISTORY:
                if edit.action == "set":
                    self.items, self.sizes = [], []
                self.say(edit.value)
            elif part == RESULTS:
                edits.apply(self.results, edit.path[1:], edit)
                self.output_keys.discard(edit.path[1])
            elif part == METADATA:
                edits.apply(self.metadata, edit.path[1:], edit)
            else:
                self.task = edit.value

    def say(self, items: list[Item]) -> None:
        for item in items:
            self.items.append(item)
            self.sizes.append(history.size(item))

    def whole(self, chain: list[str]) -> HandoffContext:
        """A copy of all of it, for a user to look at."""
        items, results, metadata = copy_json([self.items, self.results, self.metadata])
        return HandoffContext(self.task, items, results, metadata, chain[:])

    def keep_output(self, agent: str, output: Any, reserved: Iterable[str] = ()) -> None:
        """Keep it under the agent's name, or beside that if an update holds the name or is about to."""
        if output is None:
            return
        key = agent
        while key in reserved or (key in self.results and key not in self.output_keys):
            key += ".output"
        self.results[key] = output
        self.output_keys.add(key)


class ContextCopy:
    """A context for one turn to change as it likes, and the means to learn what it changed."""

    __slots__ = ("_memory", "_metadata", "_results", "_window", "context")

    def __init__(self, memory: Memory, chain: list[str], limit: HistoryLimit | None) -> None:
        self._memory = memory
        self._window = history.window(memory.items, memory.sizes, limit) if limit else memory.items
        self._results = CopyOnReadDict(memory.results) if memory.results else {}
        self._metadata = CopyOnReadDict(memory.metadata) if memory.metadata else {}
        items = copy_json(self._window)
        self.context = HandoffContext(memory.task, items, self._results, self._metadata, chain[:])

    def changes(self, context: HandoffContext) -> list[Edit]:
        memory, found = self._memory, []
        if context.task_description != memory.task:
            found.append(Edit("set", (TASK,), checked_task(context.task_description)))
        items, given = context.conversation_history, len(self._window)
        if type(items) is not list or items[:given] != self._window:
            found.append(Edit("set", (HISTORY,), history.checked(items)))
        elif len(items) > given:
            found.append(Edit("extend", (HISTORY,), history.checked(items, HISTORY, given)))
        if memory.results or context.intermediate_results != {}:
            found += _dict_changes(memory.results, context.intermediate_results, self._results, RESULTS)
        if memory.metadata or context.metadata != {}:
            found += _dict_changes(memory.metadata, context.metadata, self._metadata, METADATA)
        return found


def checked_task(task: object) -> str:
    if not isinstance(task, str):
        raise InputError(f"The task must be text, not {type(task).__name__}.")
    if not task.strip():
        raise InputError("The task is empty: say what should be done.")
    text: str = to_json(task, TASK)
    return text


def _dict_changes(old: dict[str, Any], new: Any, lent: Any, part: str) -> list[Edit]:
    if new is lent and old:
        if not lent.used:
            return []
        old = {key: old[key] for key in lent.used if key in old}
        new = {key: lent[key] for key in list(lent.used) if key in lent}
    elif not isinstance(new, Mapping):
        raise InputError(f"{part} must be a dict, not {type(new).__name__}.")
    return edits.differences(old, to_json(new, part), (part,))
