"""What a run can be found by. Each journal indexes these terms as it appends the events that bring them.

A word comes from a user's or a model's text. A label is made here, and no text can pass for one, which is what lets a
label confine a person to their scope.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from handrail.journal.base import RunFilter
from handrail.protocol import events as e
from handrail.protocol.data import digest_of

MOST_WORDS = 2000
"""The words of a run beyond about this many are not indexed, so that a long run does not slow its appends."""
_LONGEST_WORD = 64
_WORD = re.compile(r"[^\W_]+")


class Terms(NamedTuple):
    words: list[str]
    labels: list[str]


def brought_by(event: e.Event) -> Terms | None:
    if isinstance(event, e.RunStarted):
        own_label = [event.label] if event.label else []
        return Terms(_words([event.by, event.task]), _scope_labels(event.metadata) + own_label)
    if proposal := _proposal_in(event):
        tools = dict.fromkeys(write.tool for write in proposal.writes)
        words = _words([list(tools), [write.arguments for write in proposal.writes]])
        return Terms(words, [_tool_label(tool) for tool in tools])
    return None


def wanted_by(wanted: RunFilter) -> Terms | None:
    """The terms that a run must have, all of them, or `None` if the filter asks for none."""
    words, labels = _words(wanted.words)[:20], _scope_labels(wanted.scope or {})
    if wanted.tool is not None:
        labels.append(_tool_label(wanted.tool))
    if wanted.label is not None:
        labels.append(wanted.label)
    return Terms(words, labels) if words or labels else None


def label(*parts: Any) -> str:
    return f"x{digest_of(parts)[:32]}"


def _scope_labels(metadata: Any) -> list[str]:
    return [label("metadata", key, value) for key, value in metadata.items()]


def _tool_label(name: str) -> str:
    """In hexadecimal, which a migration can make in SQL for the runs that are already stored."""
    return f"t{name.encode(errors='replace')[:200].hex()}"


def _proposal_in(event: e.Event) -> e.Propose | None:
    if isinstance(event, e.TurnEnded) and isinstance(event.next, e.Propose):
        return event.next
    if isinstance(event, e.Edited):
        return event.replacement
    return event.proposal if isinstance(event, e.UndoProposed) else None


def _words(value: Any) -> list[str]:
    found: dict[str, None] = {}
    for text in _texts(value):
        found |= dict.fromkeys(_WORD.findall(text[: 20 * MOST_WORDS].lower()))
        if len(found) >= MOST_WORDS:
            break
    return [word[:_LONGEST_WORD] for word in found][:MOST_WORDS]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
    elif value is not None:
        yield str(value)
