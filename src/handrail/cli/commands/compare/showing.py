"""A comparison at the terminal: its progress, then its result."""

import time
from pathlib import Path

from handrail.cli.terminal import say, say_table, say_wrapped, warn
from handrail.compare import Comparison
from handrail.compare.bench import Progress
from handrail.compare.folder import REPORTS
from handrail.compare.report import tables

_SECONDS_BETWEEN_LINES = 5


def progress_lines(folder: Path) -> Progress:
    shown = time.monotonic()

    def show(done: int, total: int, left: float | None) -> None:
        nonlocal shown
        if left is None:
            kept = f", of which {done:,} are already in {folder} and are not run again" if done else ""
            warn(f"Comparing: {total:,} runs{kept}.")
        elif done < total and time.monotonic() - shown >= _SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            wait = f"{left / 60:.0f} min" if left >= 100 else f"{left:.0f} s"
            warn(f"{done:,} of {total:,} runs, about {wait} left.")

    return show


def show_result(result: Comparison, folder: Path) -> None:
    for line in result.verdict.split("\n"):
        say_wrapped(line)
    for table in tables.brief(result):
        if table.rows:
            say()
            say(table.title)
            say_table(table.columns, table.rows, table.figures)
            if table.note:
                say_wrapped(table.note)
    say()
    say(f"Reports in {folder}: {', '.join(REPORTS)}")
