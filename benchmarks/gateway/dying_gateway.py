"""`handrail`, killed once, just before or after the journal takes an event of one kind.

The file `die` in the current folder says when, as in `after WriteStarted`.
"""

import os
import signal
from pathlib import Path

from handrail.cli import main
from handrail.journal.sqlite import SQLiteJournal

append_many = SQLiteJournal.append_many
note = Path("die")
boundary = note.read_text() if note.exists() else None


def die_if_due(when, entries):
    if any(f"{when} {type(entry.event).__name__}" == boundary for entry in entries):
        note.unlink()
        os.kill(os.getpid(), signal.SIGKILL)


def dying(journal, entries):
    die_if_due("before", entries)
    appended = append_many(journal, entries)
    die_if_due("after", entries)
    return appended


SQLiteJournal.append_many = dying
main()
