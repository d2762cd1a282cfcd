"""Conversation histories.

An item has `role` and `content`. An assistant's item may have `tool_calls` (each with `id`, `name` and
`arguments`), and each of those is answered by a later item with the role `tool` and its `tool_call_id`.
"""

from typing import Annotated, Any, NamedTuple, TypedDict

import msgspec

from handrail.protocol.attachments import separated
from handrail.protocol.data import MAX_TEXT, encode, to_json
from handrail.protocol.errors import InputError

Item = dict[str, Any]
_SIZE_OF_AN_ATTACHMENT = 10_000  # characters
_ROLES = ("assistant", "user", "system")


class HistoryLimit(NamedTuple):
    items: int
    characters: int


class _TextItem(TypedDict):
    role: str
    content: Annotated[str, msgspec.Meta(max_length=MAX_TEXT)]


class _Item(TypedDict):
    role: str
    content: Any


class _TextItems(msgspec.Struct, array_like=True):
    """msgspec remembers how to check a struct, but would work a bare list type out at every call."""

    items: list[_TextItem]


class _Items(msgspec.Struct, array_like=True):
    items: list[_Item]


def checked(items: object, name: str = "conversation_history", first: int = 0) -> list[Item]:
    """The items from `first` on, as JSON."""
    if not isinstance(items, (list, tuple)):
        raise InputError(f"{name} must be a list, not {type(items).__name__}.")
    copies: list[Item] = []
    for item in items[first:]:
        if (
            type(item) is dict
            and len(item) == 2
            and item.get("role") in _ROLES
            and type(text := item.get("content")) is str
            and text.isascii()
            and len(text) <= MAX_TEXT
        ):
            copies.append(item.copy())
        else:
            copies.append(_converted(item, f"{name}[{first + len(copies)}]"))
    return copies


def _converted(item: object, name: str) -> Item:
    converted = to_json(item, name)
    if not (type(converted) is dict and type(converted.get("role")) is str and "content" in converted):
        raise InputError(f"{name} must be a dict with 'role' and 'content'.")
    return converted


def says(item: Item, text: str) -> bool:
    """Whether the item is a user's message with just these words."""
    return bool(item["role"] == "user" and item["content"] == text)


def is_only_text(items: list[Item]) -> bool:
    """Whether no item has more than its role and content."""
    return sum(map(len, items)) == 2 * len(items)


def size(item: Item) -> int:
    content = item["content"]
    if type(content) is str:
        return len(content) if len(item) == 2 else len(encode(item))
    # Counted by its base64, one photograph would push everything else out of the window.
    rest, attached = separated(content)
    return len(encode(item | {"content": rest})) + _SIZE_OF_AN_ATTACHMENT * len(attached)


def window(items: list[Item], sizes: list[int], limit: HistoryLimit) -> list[Item]:
    """The newest items that fit the limit. The last exchange is always there, and always whole."""
    if len(items) <= limit.items and sum(sizes) <= limit.characters:
        return items[:]
    start = max(len(items) - limit.items, 0)
    excess = sum(sizes[start:]) - limit.characters
    while excess > 0 and start < len(items) - 1:
        excess -= sizes[start]
        start += 1
    if not start:
        return items[:]
    whole = start
    while whole < len(items) and items[whole]["role"] == "tool":
        whole += 1
    if whole < len(items):
        return items[whole:]
    while start and items[start]["role"] == "tool" and "tool_call_id" in items[start]:
        start -= 1
    return items[start:]


def as_prompt(items: Any) -> list[Item]:
    """A copy for a model. A whole history goes with every call, so what is already JSON is checked and copied in C.

    Plain text that cannot be encoded gets past that check: the call finds it, as it encodes the prompt anyway.
    """
    try:
        if is_only_text(items):
            return msgspec.convert((items,), _TextItems).items  # type: ignore[return-value]
        msgspec.convert((items,), _Items)
        if len(encoded := encode(items)) <= MAX_TEXT and (copy := msgspec.json.decode(encoded)) == items:
            return paired(copy)
    except (TypeError, ValueError, RecursionError, msgspec.MsgspecError):
        pass  # the slow way names the cause
    return paired(checked(items, "prompt"))


def paired(items: list[Item]) -> list[Item]:
    """Leave out tool calls that have no result, and results that have no call: providers refuse both."""
    if is_only_text(items):
        return items
    called = {call.get("id") for item in items for call in item.get("tool_calls") or ()}
    answered = {item["tool_call_id"] for item in items if "tool_call_id" in item}
    if called == answered:
        return items
    kept = []
    for item in items:
        if calls := item.get("tool_calls"):
            item = {key: value for key, value in item.items() if key != "tool_calls"}
            if calls := [call for call in calls if call.get("id") in answered]:
                item["tool_calls"] = calls
            elif not item["content"]:
                continue
        if "tool_call_id" not in item or item["tool_call_id"] in called:
            kept.append(item)
    return kept
