"""A branch's own data: its task, history, results and metadata. Only the fold changes it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from handrail.protocol import edits, history
from handrail.protocol.context import HandoffContext
from handrail.protocol.data import copy_json
from handrail.protocol.edits import Edit
from handrail.protocol.history import HistoryLimit, Item

TASK, HISTORY, RESULTS, METADATA = (
    "task_description",
    "conversation_history",
    "intermediate_results",
    "metadata",
)


class SharedHistory:
    """A list of items that only grows, so that a fork can refer to its parent's items instead of copying them."""

    __slots__ = ("_inherited", "_items", "_sizes", "length")

    def __init__(self) -> None:
        self._items: list[Item] = []
        self._sizes: list[int] = []
        self._inherited: tuple[SharedHistory, int] | None = None
        """The history that this one was forked from, and how many items that had then."""
        self.length = 0

    def fork(self) -> SharedHistory:
        child = SharedHistory()
        child._inherited, child.length = (self, self.length), self.length
        return child

    def extend(self, items: list[Item]) -> None:
        self._items += items
        self._sizes += map(history.size, items)
        self.length += len(items)

    def between(self, start: int, end: int) -> tuple[list[Item], list[int]]:
        """The items in that range, and the size of each."""
        if self._inherited is None:
            return self._items[start:end], self._sizes[start:end]
        items: list[Item] = []
        sizes: list[int] = []
        part = self
        while True:
            parent, first = part._inherited or (part, 0)
            own = slice(max(start - first, 0), max(end - first, 0))
            items, sizes = part._items[own] + items, part._sizes[own] + sizes
            if start >= first:
                return items, sizes
            part, end = parent, min(end, first)

    def window(self, limit: HistoryLimit | None) -> list[Item]:
        """The newest items that fit the limit."""
        if limit is None:
            return self.between(0, self.length)[0]
        start = max(self.length - limit.items - 1, 0)
        newest = history.window(*self.between(start, self.length), limit)
        if start and newest[0]["role"] == "tool":  # the call that these results answer lies further back
            return history.window(*self.between(0, self.length), limit)
        return newest


@dataclass(slots=True)
class Memory:
    """Owns its containers. The values inside are shared with events and other branches, and never change."""

    task: str
    history: SharedHistory = field(default_factory=SharedHistory)
    results: dict[str, Any] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    output_keys: set[str] = field(default_factory=set)
    earlier_items: int = 0
    """How many items came before the present task. The same words among those are another message."""

    @property
    def items(self) -> list[Item]:
        return self.history.window(None)

    def fork(self) -> Memory:
        results, metadata, output_keys = self.results.copy(), self.metadata.copy(), self.output_keys.copy()
        return Memory(self.task, self.history.fork(), results, metadata, output_keys, self.earlier_items)

    def apply(self, changes: Iterable[Edit]) -> None:
        task = self.task
        for edit in changes:
            part = edit.path[0]
            if part == HISTORY:
                self._change_history(edit)
            elif part == RESULTS:
                edits.apply(self.results, edit.path[1:], edit)
                self.output_keys.discard(edit.path[1])
            elif part == METADATA:
                edits.apply(self.metadata, edit.path[1:], edit)
            else:
                self.task = edit.value
        if self.task != task:
            self.begin_task()

    def begin_task(self) -> None:
        """All that has been said is earlier than the task, unless whoever set the task has just added it."""
        length = self.history.length
        last, _ = self.history.between(max(length - 1, 0), length)
        self.earlier_items = length - 1 if last and history.says(last[0], self.task) else length

    def say(self, items: list[Item]) -> None:
        self.history.extend(items)

    def _change_history(self, edit: Edit) -> None:
        if edit.action == "extend":
            self.say(edit.value)
            return
        old, earlier = self.history, self.earlier_items
        self.history, self.earlier_items = SharedHistory(), 0
        for piece in edit.value:
            if isinstance(piece, dict):
                self.say([piece])
                continue
            start, end = piece
            if start < earlier:
                self.earlier_items = self.history.length + min(end, earlier) - start
            self.say(old.between(start, end)[0])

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
