"""Recording every prompt whole, in space that grows with what is new in it.

Most of a prompt is the branch's history, which the journal has already, or an earlier prompt over again. So a
prompt is recorded as new text, and ranges of a source text: the JSON of the newest history, followed by the
prompt of one earlier call. How `compress` finds the ranges may change. What the source text is may not.
"""

import re
from typing import NamedTuple

from handrail.protocol.data import encode
from handrail.protocol.events import Prompt
from handrail.protocol.memory import Memory

_HISTORY_ITEMS = 200
_BREAKS = re.compile(r'(?<=\\n)|(?<=\. )|(?<=[}"],)')  # in JSON: after a line, a sentence or a member
_SHORTEST_RANGE = 16  # anything shorter takes more room as a range than as text


class Earlier(NamedTuple):
    """The prompt of the model call with this number."""

    call: int
    text: str


def compress(text: str, memory: Memory, earlier: Earlier | None) -> Prompt:
    source = _source(memory, earlier.text if earlier else "")
    starts, position = {}, 0
    for piece in _BREAKS.split(source):
        starts[piece] = position
        position += len(piece)
    parts: list[str | tuple[int, int]] = []
    new: list[str] = []
    for piece in _BREAKS.split(text):
        last = parts[-1] if parts and not new else None
        if isinstance(last, tuple) and source.startswith(piece, last[1]):
            parts[-1] = last[0], last[1] + len(piece)
        elif len(piece) >= _SHORTEST_RANGE and piece in starts:
            parts += ["".join(new), (starts[piece], starts[piece] + len(piece))]
            new = []
        else:
            new.append(piece)
    return Prompt([part for part in (*parts, "".join(new)) if part], earlier.call if earlier else None)


def expand(prompt: Prompt, memory: Memory, earlier_text: str) -> str:
    """`memory` is the branch's as it was at the call, and `earlier_text` the prompt of the call `prompt.after`."""
    source = _source(memory, earlier_text)
    return "".join(part if isinstance(part, str) else source[part[0] : part[1]] for part in prompt.parts)


def _source(memory: Memory, earlier_text: str) -> str:
    length = memory.history.length
    items, _ = memory.history.between(max(length - _HISTORY_ITEMS, 0), length)
    # Content that is not plain text may hold attachments, which a recorded prompt only names.
    return encode([item for item in items if not isinstance(item["content"], list)]).decode() + earlier_text
