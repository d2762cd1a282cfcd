"""Finds the JSON in a reply that has more than JSON in it. The JSON itself is never mended or guessed at."""

import json
import re
from typing import Any, NamedTuple

_THOUGHTS = re.compile(r"(?:\s*<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z))+\s*", re.DOTALL)
_FENCED = re.compile(r"\s*```(?:json)?((?:(?!\n```).)*)\n?```\s*", re.DOTALL | re.IGNORECASE)
# An object or a list counts only on lines of its own. Inside a sentence, it is being talked about.
_OPENING = re.compile(r"(?:^[ \t]*|(?:```(?:json)?|<tool_call>)\s*)(?=[\[{])", re.MULTILINE | re.IGNORECASE)
_CLOSING = re.compile(r"\s*(?:```|</tool_call>)|[ \t\r]*$", re.MULTILINE)


class Block(NamedTuple):
    text: str
    value: Any


def without_thoughts(text: str) -> str:
    """Some models think aloud, between tags, before they answer."""
    thoughts = _THOUGHTS.match(text)
    return text[thoughts.end() :] if thoughts else text


def json_in(text: str) -> str:
    """The one JSON value in `text`, without a fence or words round it. If that is in doubt, all of `text`."""
    if fenced := _FENCED.fullmatch(text):
        return fenced[1]
    blocks, _ = split_json(text)
    return blocks[0].text if len(blocks) == 1 else text


def split_json(text: str) -> tuple[list[Block], str]:
    """The objects and lists that stand on their own in `text`, and the words round them.

    If one is broken there are none, since what looks like the next may be a part of it.
    """
    blocks, words = [], []
    position = 0
    while opening := _OPENING.search(text, position):
        try:
            value, end = json.JSONDecoder().raw_decode(text, opening.end())
        except (ValueError, RecursionError):
            return [], text
        closing = _CLOSING.match(text, end)
        if closing is None:
            return [], text
        blocks.append(Block(text[opening.end() : end], value))
        words.append(text[position : opening.start()].strip())
        position = closing.end()
    words.append(text[position:].strip())
    return blocks, "\n".join(filter(None, words))


def decoded(text: str) -> Any:
    """The object or list that `text` spells out, or else `text` itself."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return text
    return value if isinstance(value, dict | list) else text
