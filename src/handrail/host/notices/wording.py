"""Notices in words for a person, and as data for a program.

Chat services disagree on what is markup and on how to escape it, and some undo an escape. So in text that a user or
a model wrote, each character that some service acts on gives way to one that only looks like it. Such text is kept to
one line, after a label of ours, so it cannot pass for a line of the notice either.
"""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from handrail.host.notices.news import Kind, Notice
from handrail.journal.cursors import ANY_APP
from handrail.protocol.attachments import separated
from handrail.protocol.proposals import Proposal, Question, Write
from handrail.text.display import as_text, clipped, counted, local_time, visible
from handrail.text.secrets import redact

MOST_NOTICES = 10
"""How many notices of a burst a message spells out. It counts the rest."""
MOST_WRITES = 5
LONGEST_TEXT = 500

# In the order of urgency, in which a burst lists them.
_HEADINGS: dict[Kind, str] = {
    "unknown": "Outcome unknown",
    "expiring": "About to expire",
    "refused": "Write refused",
    "halted": "Run halted",
    "undriven": "Run has no driver",
    "proposal": "Approval needed",
    "question": "Answer needed",
}
_ACTIVE = re.compile(
    r"""[<>@*`~|\[\]{}\\]        # tags, mentions, emphasis, code, links, templates and escapes
    | (?<![^\W_])_ | _(?![^\W_]) # emphasis, though not inside a word such as close_account
    | &(?=\#?\w+;)               # an entity
    | \#(?=[^\W\d])              # a channel, though not an order number
    | :(?=//) | (?<=www)\.       # an address, which would become a link beside the real one
    """,
    re.VERBOSE | re.IGNORECASE,
)
_TO_FULL_WIDTH = 0xFEE0  # Unicode has a wide twin of each ASCII sign, at this distance


@dataclass(frozen=True)
class Message:
    title: str
    body: str


@dataclass(frozen=True)
class Links:
    """Addresses of the inbox's pages. Each needs a sign-in, and opening one decides nothing."""

    inboxes: Mapping[str, str]
    """The address for each app, and one under `ANY_APP` for the rest."""

    def inbox(self, notice: Notice) -> str:
        return (self.inboxes.get(notice.app) or self.inboxes[ANY_APP]).rstrip("/") + "/"

    def page(self, notice: Notice) -> str:
        if isinstance(notice.subject, Proposal):
            return f"{self.inbox(notice)}proposals/{notice.subject.id}"
        return f"{self.inbox(notice)}runs/{notice.run_id}"


def message_of(notices: Sequence[Notice], links: Links, room: int) -> Message:
    """One message for them all, with a body of about `room` characters at most. It always has a link."""
    if len(notices) == 1:
        link = links.page(notices[0])
        details = clipped("\n".join(_details(notices[0])), max(room - len(link) - 1, 20))
        return Message(f"Handrail: {_heading(notices[0])}", f"{details}\n{link}")
    by_urgency = sorted(notices, key=lambda notice: list(_HEADINGS).index(notice.kind))
    kinds = Counter(_HEADINGS[notice.kind] for notice in by_urgency)
    tally = ", ".join(f"{heading}: {count:,}" for heading, count in kinds.items())
    shown = [f"{_in_brief(notice)}\n{links.page(notice)}" for notice in by_urgency[:MOST_NOTICES]]
    while True:
        rest = f"{len(notices) - len(shown):,} more" if 0 < len(shown) < len(notices) else "All"
        body = "\n\n".join([tally, *shown, f"{rest} in the inbox: {links.inbox(by_urgency[-1])}"])
        if len(body) <= room or not shown:
            return Message(f"Handrail: {len(notices):,} things need a person", body)
        shown.pop()


def data_of(notice: Notice, links: Links) -> dict[str, Any]:
    """Its texts are cut short but otherwise as they were written, so a receiver that shows them must escape them."""
    data = {
        "id": notice.id,
        "kind": notice.kind,
        "app": notice.app,
        "run_id": notice.run_id,
        "subject_id": notice.subject.id if notice.subject else notice.run_id,
        "link": links.page(notice),
        "by": notice.by,
        "task": _short(notice.task),
    }
    subject: dict[str, Any] = {}
    if writes := _writes_of(notice):
        subject["write_count"] = len(writes)
        subject["writes"] = [
            {"id": write.id, "tool": write.tool, "preview": _short(_preview(write))}
            for write in writes[:MOST_WRITES]
        ]
    if isinstance(notice.subject, Proposal):
        subject["expires_at"] = timestamp(notice.subject.expires_at)
        subject["requires"] = _requirements(notice.subject)
    if isinstance(notice.subject, Question):
        subject["question"] = _short(notice.subject.question)
    if notice.problem:
        subject["problem"] = _short(notice.problem)
    return data | subject


def timestamp(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds")


def inert(text: str, length: int = LONGEST_TEXT) -> str:
    """One short line that no service takes for markup, a mention or a header."""
    line = visible(" ".join(_short(text, length).split()))
    return _ACTIVE.sub(lambda sign: chr(ord(sign[0]) + _TO_FULL_WIDTH), line)


def _short(text: str, length: int = LONGEST_TEXT) -> str:
    # Cut loosely first: redacting a huge text is slow, and a tight cut could leave half of a secret unrecognised.
    return clipped(redact(text[: length + 4000]), length)


def _heading(notice: Notice) -> str:
    tools = ", ".join(dict.fromkeys(write.tool for write in _writes_of(notice)))
    return f"{_HEADINGS[notice.kind]} ({inert(tools, 60)})" if tools else _HEADINGS[notice.kind]


def _in_brief(notice: Notice) -> str:
    if writes := _writes_of(notice):
        more = f" (and {counted(len(writes) - 1, 'more write')})" if len(writes) > 1 else ""
        return f"{_heading(notice)}: {inert(_preview(writes[0]), 200)}{more}"
    if isinstance(notice.subject, Question):
        return f"{_heading(notice)}: {inert(notice.subject.question, 200)}"
    return f"{_heading(notice)}: {inert(notice.problem or notice.task, 200)}"


def _details(notice: Notice) -> list[str]:
    writes, subject = _writes_of(notice), notice.subject
    lines = [f"Write: {inert(_preview(write))}" for write in writes[:MOST_WRITES]]
    if len(writes) > MOST_WRITES:
        lines.append(f"And {counted(len(writes) - MOST_WRITES, 'more write')}.")
    if notice.kind == "unknown":
        lines.append("It may or may not have happened. Check at its destination.")
    if notice.problem:
        lines.append(f"Problem: {inert(notice.problem)}")
    if isinstance(subject, Question):
        lines.append(f"Question: {inert(subject.question)}")
    if isinstance(subject, Proposal):
        lines += (f"Needs: {inert(requirement)}" for requirement in _requirements(subject))
        lines += (f"Note: {inert(note)}" for note in subject.notes)
        lines.append(f"Expires: {local_time(subject.expires_at)}")
    if notice.by:
        lines.append(f"Asked by: {inert(notice.by, 100)}")
    return [*lines, f"Task ({inert(notice.app, 60)}): {inert(notice.task, 200)}"]


def _writes_of(notice: Notice) -> list[Write]:
    if isinstance(notice.subject, Proposal):
        return notice.subject.writes
    return [notice.subject] if isinstance(notice.subject, Write) else []


def _preview(write: Write) -> str:
    """What the tool's own `preview` said, or else the call."""
    if write.preview:
        return write.preview
    arguments, _ = separated(write.arguments)
    return f"{write.tool}({', '.join(f'{name}={as_text(value)}' for name, value in arguments.items())})"


def _requirements(proposal: Proposal) -> list[str]:
    quorum = proposal.quorum()
    return [quorum.describe(requirement) for requirement in quorum.unmet()]
