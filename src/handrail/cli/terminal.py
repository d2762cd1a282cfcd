"""All output and input. Whatever is printed here stays text: no control character or markup gets through."""

from __future__ import annotations

import json
import shutil
import sys
import textwrap
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from typing import TYPE_CHECKING, Any, TextIO

from handrail.text.display import readable_json, visible

if TYPE_CHECKING:
    from rich.console import Console

_json_streams: list[TextIO] = []


def say(text: object = "") -> None:
    """One line of the result."""
    print(visible(text), flush=True)


def say_lines(text: str, indent: str = "") -> None:
    for line in text.replace("\r\n", "\n").split("\n"):
        print(indent + visible(line, keep="\t"), flush=True)


def say_wrapped(text: str) -> None:
    """Folded between words on a terminal, and whole in a pipe."""
    for line in textwrap.wrap(visible(text), line_width(), break_on_hyphens=False):
        say(line)


def line_width() -> int:
    return max(shutil.get_terminal_size().columns - 1, 60) if sys.stdout.isatty() else 10_000


def say_json(value: Any) -> None:
    stream = _json_streams[-1] if _json_streams else sys.stdout
    is_unicode = (stream.encoding or "").lower().startswith("utf")
    print(readable_json(value) if is_unicode else json.dumps(value, indent=2), file=stream, flush=True)


@contextmanager
def only_json_on_stdout() -> Iterator[None]:
    """Whatever else is printed meanwhile, as by a user's agent, goes to standard error."""
    _json_streams.append(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _json_streams.pop()


def warn(text: object) -> None:
    """One line of progress or error."""
    print(visible(text), file=sys.stderr, flush=True)


def console() -> Console:
    """In a pipe it is as wide as any line, so that nothing is folded."""
    from rich.console import Console

    return Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000)


def say_table(columns: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[str] = ()) -> None:
    """Long cells are folded, never cut. The columns named in `right` are aligned to the right."""
    from rich import box
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column in columns:
        table.add_column(
            Text(visible(column)), overflow="fold", justify="right" if column in right else "left"
        )
    for row in rows:
        table.add_row(*(Text(visible(cell)) for cell in row))
    console().print(table)


def read_line(prompt: str, *, fresh: bool = False) -> str | None:
    """`None` at the end of input or on Ctrl-C. With `fresh`, keys typed before the prompt are dropped."""
    try:
        if fresh and is_interactive():
            _drop_typed_keys()
        print(visible(prompt), end="", flush=True)
        line = sys.stdin.buffer.readline().decode(sys.stdin.encoding, errors="replace") if sys.stdin else ""
    except (KeyboardInterrupt, OSError):
        line = ""
    if not is_interactive():
        say(line.strip())  # a terminal would have echoed it
    elif not line.endswith("\n"):
        say()
    return line.strip() if line else None


def confirm(question: str) -> bool | None:
    """Ask until the answer is yes or no. `None` if none comes."""
    fresh = True
    while (line := read_line(f"{question} (y/n): ", fresh=fresh)) is not None:
        if line.lower() in ("y", "yes", "n", "no"):
            return line.lower().startswith("y")
        say("Please answer y or n.")
        fresh = False
    return None


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


def means() -> str:
    """How an answer that was just read came in, for the record."""
    return "terminal" if is_interactive() else "piped"


def _drop_typed_keys() -> None:
    import termios

    with suppress(termios.error):
        termios.tcflush(sys.stdin.fileno(), termios.TCIFLUSH)
