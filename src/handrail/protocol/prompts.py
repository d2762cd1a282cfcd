"""Recording every prompt whole, in space and time that grow with what is new in it.

Most of a prompt is the branch's history, which the journal has already, or an earlier prompt over again. So a prompt is
recorded as new messages, and ranges of a source: the newest history, followed by the messages of one earlier call. How
`compress` finds the ranges may change. What the source is may not.
"""

from typing import Any, NamedTuple

from handrail.protocol.data import as_data
from handrail.protocol.events import NewMessage, Prompt
from handrail.protocol.history import Item
from handrail.protocol.memory import Memory

_HISTORY_ITEMS = 200
_SHORTEST_SHARED = 64  # a shorter stretch of text is not worth a reference


class Sent(NamedTuple):
    """All that a model is sent."""

    messages: list[Item]
    schema: dict[str, Any] | None = None
    tools: list[dict[str, Any]] | None = None


class Earlier(NamedTuple):
    """What was sent in the model call with this number."""

    call: int
    sent: Sent


_NOTHING = Sent([])


def compress(sent: Sent, memory: Memory, earlier: Earlier | None) -> tuple[Prompt, Sent]:
    """The record, and a copy of what was sent that no model can change."""
    before = earlier.sent if earlier else _NOTHING
    source, messages = _source(memory, before), sent.messages
    parts: list[NewMessage | tuple[int, int]] = []
    copies: list[Item] = []
    while (place := len(copies)) < len(messages):
        if found := _longest_range(messages, place, source):
            parts.append(found)
            copies += source[found[0] : found[1]]
        else:
            copies.append(as_data(messages[place], "prompt"))
            parts.append(_new_message(copies[-1], _text_at(before, place)))
    after = earlier.call if earlier else None
    offered = sent.schema, sent.tools or None
    if offered == (before.schema, before.tools):
        return Prompt(parts, None, after), Sent(copies, before.schema, before.tools)
    schema, tools = as_data(offered, "prompt")
    return Prompt(parts, (schema, tools), after), Sent(copies, schema, tools)


def expand(prompt: Prompt, memory: Memory, before: Sent | None) -> Sent:
    """`memory` is the branch's as it was at the call, and `before` what was sent in the call `prompt.after`."""
    before = before or _NOTHING
    source = _source(memory, before)
    messages: list[Item] = []
    for part in prompt.parts:
        if isinstance(part, tuple):
            messages += source[part[0] : part[1]]
        elif part.shared is None:
            messages.append(part.item)
        else:
            old, (start, end) = _text_at(before, len(messages)), part.shared
            messages.append(
                part.item | {"content": old[:start] + part.item["content"] + old[len(old) - end :]}
            )
    return Sent(messages, *(prompt.offered or (before.schema, before.tools)))


def _source(memory: Memory, before: Sent) -> list[Item]:
    length = memory.history.length
    return memory.history.between(max(length - _HISTORY_ITEMS, 0), length)[0] + before.messages


def _longest_range(messages: list[Item], place: int, source: list[Item]) -> tuple[int, int] | None:
    """A range of the source that has the messages from `place` on, for as far as they agree."""
    try:
        start = source.index(messages[place])
    except ValueError:
        return None
    return start, start + _common_start(messages[place:], source[start:])


def _new_message(item: Item, old: str) -> NewMessage:
    """A message that grows from call to call, such as the results so far, is recorded as what was put into it."""
    text = item["content"]
    if not isinstance(text, str) or min(len(text), len(old)) < _SHORTEST_SHARED:
        return NewMessage(item)
    start = _common_start(text, old)
    end = _common_start(text[start:][::-1], old[start:][::-1])
    if start + end < _SHORTEST_SHARED:
        return NewMessage(item)
    return NewMessage(item | {"content": text[start : len(text) - end]}, (start, end))


def _text_at(before: Sent, place: int) -> str:
    content = before.messages[place]["content"] if place < len(before.messages) else ""
    return content if isinstance(content, str) else ""


def _common_start(one: Any, other: Any) -> int:
    """How far two lists or texts agree. It halves the doubt each time, so that the comparing is done in C."""
    agreed, most = 0, min(len(one), len(other))
    if one[:most] == other[:most]:
        return most
    while agreed < most:
        middle = (agreed + most + 1) // 2
        if one[agreed:middle] == other[agreed:middle]:
            agreed = middle
        else:
            most = middle - 1
    return agreed
