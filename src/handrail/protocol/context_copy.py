"""The context that a turn is given, and the edits that say what the turn did to it."""

from collections.abc import Mapping
from typing import Any

from handrail.protocol import edits, history
from handrail.protocol.context import HandoffContext, Standing
from handrail.protocol.copy_on_read import CopyOnReadDict
from handrail.protocol.data import copy_json, encode, to_json
from handrail.protocol.edits import Edit
from handrail.protocol.errors import InputError
from handrail.protocol.history import HistoryLimit, Item
from handrail.protocol.memory import HISTORY, METADATA, RESULTS, TASK, Memory
from handrail.protocol.status import TaskStatus


class ContextCopy:
    """A context for one turn to change as it likes. The memory that it was made from is not touched."""

    def __init__(
        self, memory: Memory, chain: list[str], limit: HistoryLimit | None, unmet: TaskStatus | None = None
    ) -> None:
        self._memory = memory
        self._window = memory.history.window(limit)
        self._first = memory.history.length - len(self._window)
        """Where the window starts in the whole history."""
        self._copies: list[Item] = copy_json(self._window)
        self._results = CopyOnReadDict(memory.results) if memory.results else {}
        self._metadata = CopyOnReadDict(memory.metadata) if memory.metadata else {}
        self.context = HandoffContext(memory.task, self._copies[:], self._results, self._metadata, chain[:])
        self.context._standing = Standing(max(memory.earlier_items - self._first, 0), unmet)

    def changes(self, context: HandoffContext) -> list[Edit]:
        memory, found = self._memory, []
        if context.task_description != memory.task:
            found.append(Edit("set", (TASK,), checked_task(context.task_description)))
        items, given = context.conversation_history, len(self._window)
        if type(items) is not list or items[:given] != self._window:
            found.append(self._rewritten_history(items))
        elif len(items) > given:
            found.append(Edit("extend", (HISTORY,), history.checked(items, HISTORY, given)))
        found += _dict_changes(memory.results, context.intermediate_results, self._results, RESULTS)
        found += _dict_changes(memory.metadata, context.metadata, self._metadata, METADATA)
        return found

    def _rewritten_history(self, items: Any) -> Edit:
        """Items that were kept are named by their place, so that no filter copies the history into the journal."""
        checked = history.checked(items)
        by_identity = {id(copy): place for place, copy in enumerate(self._copies)}
        by_content: dict[bytes, int] = {}
        pieces: list[Any] = []
        for given, item in zip(items, checked, strict=True):
            place = by_identity.get(id(given))
            # An item that only looks like an earlier telling of the task may be the task being told now.
            if place is None and not history.says(item, self._memory.task):
                by_content = by_content or {encode(old): place for place, old in enumerate(self._window)}
                place = by_content.get(encode(item))
            if place is None or item != self._window[place]:
                pieces.append(item)
            elif pieces and type(pieces[-1]) is list and pieces[-1][1] == self._first + place:
                pieces[-1][1] += 1
            else:
                pieces.append([self._first + place, self._first + place + 1])
        kept_any = any(type(piece) is list for piece in pieces)
        return Edit("pick" if kept_any else "set", (HISTORY,), pieces)


def checked_task(task: object) -> str:
    if not isinstance(task, str):
        raise InputError(f"The task must be text, not {type(task).__name__}.")
    if not task.strip():
        raise InputError("The task is empty: say what should be done.")
    text: str = to_json(task, TASK)
    return text


def _dict_changes(old: dict[str, Any], new: Any, given: Any, part: str) -> list[Edit]:
    if new is given and old:
        # Only the keys that the turn has touched can have changed.
        old = {key: old[key] for key in given.used if key in old}
        new = {key: given[key] for key in list(given.used) if key in given}
    elif not isinstance(new, Mapping):
        raise InputError(f"{part} must be a dict, not {type(new).__name__}.")
    if not old and not new:
        return []
    return edits.differences(old, to_json(new, part), (part,))
