"""What a run can be found by. Each journal indexes these terms as it appends the events that bring them.

A word comes from a user's or a model's text. A label is made here, and no text can pass for one, which is what lets a
label confine a person to their scope.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from handrail.journal.base import RunFilter, RunSummary
from handrail.protocol import events as e
from handrail.protocol.data import digest_of
from handrail.protocol.proposals import content_digest

MOST_WORDS = 400
"""Of a task or a proposal, this many different words are indexed."""
MOST_TEXT = 5000
"""Once a run has about this many characters in the index, later proposals add no words, so its appends stay quick."""
_LONGEST_WORD = 64
_WORD = re.compile(r"[^\W_]+")


class Terms(NamedTuple):
    words: list[str]
    labels: list[str]


def brought_by(event: e.Event, summary: RunSummary | None) -> Terms | None:
    """`summary` is the one that is appended with the event. A run of a thread has one with every proposal."""
    if isinstance(event, e.RunStarted):
        message_id = event.thread.message_id if event.thread else None
        labels = _scope_labels(event.metadata) + _message_labels(message_id)
        return Terms(_words([event.by, event.task]), [*labels, event.label] if event.label else labels)
    if isinstance(event, e.Answered) and event.message_id is not None:
        return Terms([], _message_labels(event.message_id))
    if proposal := proposal_in(event):
        tools = dict.fromkeys(write.tool for write in proposal.writes)
        labels = [_tool_label(tool) for tool in tools]
        if summary and summary.thread:
            labels += (write_label(content_digest(write)) for write in proposal.writes)
        return Terms(_words([list(tools), [write.arguments for write in proposal.writes]]), labels)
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


def message_label(message_id: str) -> str:
    return label("message", message_id)


def write_label(content: str) -> str:
    return label("write", content)


def _message_labels(message_id: str | None) -> list[str]:
    return [] if message_id is None else [message_label(message_id)]


def _scope_labels(metadata: Any) -> list[str]:
    return [label("metadata", key, value) for key, value in metadata.items()]


def _tool_label(name: str) -> str:
    """In hexadecimal, which a migration can make in SQL for the runs that are already stored."""
    return f"t{name.encode(errors='replace')[:200].hex()}"


def proposal_in(event: e.Event) -> e.Propose | None:
    if isinstance(event, e.TurnEnded) and isinstance(event.next, e.Propose):
        return event.next
    if isinstance(event, e.Edited):
        return event.replacement
    return event.proposal if isinstance(event, e.UndoProposed) else None


def _words(value: Any) -> list[str]:
    found: dict[str, None] = {}
    for text in _texts(value):
        found |= dict.fromkeys(_WORD.findall(text[: 50 * MOST_WORDS].lower()))
        if len(found) >= MOST_WORDS:
            break
    return [word[:_LONGEST_WORD] for word in found][:MOST_WORDS]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for part in value.values() if isinstance(value, dict) else value:
            yield from _texts(part)
    elif value is not None:
        yield str(value)
