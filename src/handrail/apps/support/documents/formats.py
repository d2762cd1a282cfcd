"""Reads each kind of document as Markdown, the one form that passages are cut from."""

import logging
import re
import unicodedata
from collections.abc import Callable
from pathlib import Path

from handrail import InputError
from handrail.files.tables import read_text

MAX_TEXT_BYTES = 5_000_000
MAX_PDF_BYTES = 100_000_000
_UNSEEN = "head, script, style, template, noscript, nav, svg, [hidden]"
_BLOCKS = "p, div, section, article, main, header, footer, aside, blockquote, pre, ul, ol, dl, dd, table"
_MARKS = {  # the Markdown that goes before and after each kind of element
    **{f"h{level}": (f"\n\n{'#' * level} ", "\n\n") for level in range(1, 7)},
    "li": ("\n- ", ""),
    "tr": ("\n", " |"),
    "td, th": (" | ", ""),
    "br": ("\n", ""),
    "dt, summary": ("\n\n###### ", "\n\n"),
    _BLOCKS: ("\n\n", "\n\n"),
}
_LOOKS_LIKE_HEADING = re.compile(r"(?:\d[\d.]* )?[A-Z][^\d.:;,|]{1,60}")


def read_markdown(path: Path) -> str:
    """The document's text. Raises `InputError` if it has none that can be read."""
    return _READERS[path.suffix.lower()](path)


def size_limit(path: Path) -> int:
    return MAX_PDF_BYTES if path.suffix.lower() == ".pdf" else MAX_TEXT_BYTES


def _from_markdown(path: Path) -> str:
    return read_text(path, MAX_TEXT_BYTES)


def _from_text(path: Path) -> str:
    return _mark_headings(_from_markdown(path))


def _from_html(path: Path) -> str:
    from bs4 import BeautifulSoup

    page = BeautifulSoup(re.sub(r"\s+", " ", _from_markdown(path)) + "<p>", "html.parser")
    title = f"# {page.title.get_text()}\n\n" if page.title and not page.h1 else ""
    for tag in page.select(_UNSEEN):
        if tag.name == "head" and tag.body:  # with its end tag left out, a head holds the whole page
            tag.unwrap()
        else:
            tag.extract()
    for tag in page.select("title"):
        tag.extract()
    for selector, (before, after) in _MARKS.items():
        for tag in page.select(selector):
            is_paragraph = selector == _BLOCKS and tag.name not in ("ul", "ol")
            if not (is_paragraph and tag.find_parent(["li", "td", "th"])):  # it would split its item or row
                tag.insert(0, before)
                tag.append(after)
    lines = (" ".join(line.split()) for line in page.get_text().split("\n"))
    return title + re.sub(r"\n{3,}", "\n\n", "\n".join(lines))


def _from_pdf(path: Path) -> str:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    logging.getLogger("pypdf").addHandler(_QUIET)
    pages: list[str] = []
    size = 0
    try:
        for page in PdfReader(path).pages:
            pages.append(page.extract_text())
            if (size := size + len(pages[-1])) > MAX_TEXT_BYTES:
                break
    except FileNotDecryptedError as error:
        raise InputError("it is protected by a password") from error
    except Exception as error:  # a damaged file can raise nearly anything from inside the parser
        raise InputError("it is damaged, or not a PDF") from error
    if size > MAX_TEXT_BYTES:
        raise InputError(f"it holds more than {MAX_TEXT_BYTES:,} characters of text")
    if not any(text.strip() for text in pages):
        raise InputError("it has no text, only images; run it through OCR first")
    text = "\n".join(pages).encode(errors="replace").decode()
    return _mark_headings(unicodedata.normalize("NFKC", text))  # NFKC parts the ligatures


def _mark_headings(text: str) -> str:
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


_QUIET = logging.NullHandler()  # or pypdf prints each flaw that it works around
_READERS: dict[str, Callable[[Path], str]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), _from_markdown),
    **dict.fromkeys((".txt", ".text"), _from_text),
    **dict.fromkeys((".html", ".htm"), _from_html),
    ".pdf": _from_pdf,
}
SUFFIXES = frozenset(_READERS)
