"""Chooses the reader for a file by its suffix."""

import re
from collections.abc import Callable
from pathlib import Path

from handrail import InputError
from handrail.apps.documents import csv_file, html, markdown, pdf, plain_text, restructured_text, word
from handrail.apps.documents.limits import MAX_BINARY_BYTES, MAX_TEXT_BYTES

FORMATS = "Markdown, text, HTML, PDF, Word, reStructuredText or CSV"
_READERS: dict[str, Callable[[Path], str]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx", ".mdoc"), markdown.read),
    **dict.fromkeys((".txt", ".text"), plain_text.read),
    **dict.fromkeys((".html", ".htm"), html.read),
    **dict.fromkeys((".csv", ".tsv"), csv_file.read),
    ".rst": restructured_text.read,
    ".docx": word.read,
    ".pdf": pdf.read,
}
SUFFIXES = frozenset(_READERS)


def read_markdown(path: Path) -> str:
    """The document as Markdown, with its headings, lists and tables, and nothing that a reader cannot see.

    A file with an unknown suffix is read as plain text. Raises `InputError`, with the path and the
    cause, if the file cannot be read.
    """
    reader = _READERS.get(path.suffix.lower(), plain_text.read)
    try:
        if path.stat().st_size > size_limit(path):
            raise InputError(f"{path} is larger than the limit of {size_limit(path):,} bytes.")
        text = reader(path)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except RecursionError as error:
        raise InputError(f"{path} is too deeply nested to read.") from error
    return re.sub(r"\n(?:[ \t]*\n){2,}", "\n\n", text).strip("\n")


def size_limit(path: Path) -> int:
    """The most bytes that a file of this kind may have."""
    return MAX_BINARY_BYTES if path.suffix.lower() in (".pdf", ".docx") else MAX_TEXT_BYTES
