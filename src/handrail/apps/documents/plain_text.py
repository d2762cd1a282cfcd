"""Plain text, in which only their place and shape show which lines are headings."""

import re
from pathlib import Path

from handrail.apps.documents.limits import MAX_TEXT_BYTES
from handrail.files.tables import read_text

_LOOKS_LIKE_HEADING = re.compile(r"(?:\d[\d.]* )?[A-Z][^\d.:;,|]{1,60}")


def read(path: Path) -> str:
    return mark_headings(read_text(path, MAX_TEXT_BYTES))


def mark_headings(text: str) -> str:
    """Mark each short line that stands between the end of one sentence and the start of another."""
    lines = text.split("\n")
    for number, line in enumerate(lines):
        before = lines[number - 1].strip() if number else ""
        after = next((later.strip() for later in lines[number + 1 : number + 3] if later.strip()), "")
        stands_apart = not before or before.endswith((".", "!")) or before.startswith("#")
        opens_prose = after[:1].isupper() and (len(after) > 60 or after.endswith((".", ":")))
        short = len(line.split()) <= (10 if line.endswith("?") else 5)
        if stands_apart and opens_prose and short and _LOOKS_LIKE_HEADING.fullmatch(line.strip()):
            lines[number] = f"## {line.strip()}"
    return "\n".join(lines)
