"""A proposal's arguments as the fields of a form, and back."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from handrail import InputError, Proposal, Write
from handrail.text.display import readable_json, visible


@dataclass(frozen=True)
class Field:
    name: str
    argument: str
    text: str
    is_json: bool


def fields_of(write: Write, number: int) -> list[Field]:
    """Plain text is edited as it is. Anything else, text with hidden characters too, is edited as JSON."""
    found = []
    for position, (argument, value) in enumerate(write.arguments.items()):
        is_plain = isinstance(value, str) and visible(value, keep="\n\t") == value
        found.append(
            Field(f"{number}.{position}", argument, value if is_plain else readable_json(value), not is_plain)
        )
    return found


def changes_in(typed: Mapping[str, str], proposal: Proposal) -> dict[str, dict[str, Any]]:
    changes: dict[str, dict[str, Any]] = {}
    for number, write in enumerate(proposal.writes, 1):
        for field in fields_of(write, number):
            text = typed.get(field.name, field.text)
            if text != field.text:
                changes.setdefault(write.id, {})[field.argument] = (
                    _json_or_text(text) if field.is_json else text
                )
    if not changes:
        raise InputError("Nothing was changed. Change a value, or go back to the proposal.")
    return changes


def _json_or_text(text: str) -> Any:
    """What is not JSON is offered as text, such as a date where there was null. The tool's types judge it."""
    try:
        return json.loads(text) if text.strip() else None
    except (ValueError, RecursionError):
        return text
