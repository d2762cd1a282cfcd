"""Making text from users, models and documents safe to show."""

import json
import re
import unicodedata
from datetime import datetime
from typing import Any

_NOT_PLAIN_ASCII = re.compile(r"[^ -~]")
_UNSEEN = {"Cc", "Cf", "Cs", "Co", "Zl", "Zp"}
_JOINERS = "\u200c\u200d"  # part of ordinary spelling in several scripts, and they move nothing


def visible(text: object, keep: str = "") -> str:
    """Spell out every character that could move the cursor, reorder text or hide, except those in `keep`."""

    def spell(match: re.Match[str]) -> str:
        character = match[0]
        if character in keep or character in _JOINERS or unicodedata.category(character) not in _UNSEEN:
            return character
        return json.dumps(character)[1:-1].replace("\x7f", "\\u007f")

    return _NOT_PLAIN_ASCII.sub(spell, str(text))


def valid_unicode(text: str) -> str:
    """`text` with `?` for each lone surrogate, as from an undecodable argument. Those cannot be stored or tokenized."""
    return text.encode(errors="replace").decode()


def readable_json(value: Any) -> str:
    """Indented JSON that loads as `value` and is safe in a terminal."""
    return visible(json.dumps(value, indent=2, ensure_ascii=False), keep="\n")


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def clipped(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[: length - 3]}..."


def local_time(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().strftime("%Y-%m-%d %H:%M:%S %Z")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
