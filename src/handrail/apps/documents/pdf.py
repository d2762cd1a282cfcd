"""A PDF file as Markdown. The file holds only letters at places, so its structure is worked out from those."""

import logging
import re
import statistics
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from handrail import InputError
from handrail.apps.documents.limits import MAX_TEXT_BYTES
from handrail.apps.documents.pdf_lines import BULLET, Line, cleaned, join_wrapped, lines_of
from handrail.apps.documents.pdf_tables import Table, aligned_tables, ruled_tables
from handrail.apps.documents.plain_text import mark_headings

if TYPE_CHECKING:
    from pdfplumber.page import Page

MAX_PAGES = 1000
_QUIET = logging.NullHandler()  # or the parser prints each flaw that it works around
_NUMBERED = re.compile(r"\d{1,3}[.)] ")
_LONGEST_HEADING = 90

Block = Line | Table


def read(path: Path) -> str:
    pages = _pages(path)
    if not any(pages):
        raise InputError(f"{path} has no text, only images. Run it through OCR first.")
    blocks = _joined_tables(_without_running_heads(pages))
    text = re.sub(r"\n{3,}", "\n\n", "\n".join(_markdown(blocks)))
    if len(text) > MAX_TEXT_BYTES:
        raise InputError(f"{path} holds more than {MAX_TEXT_BYTES:,} characters of text.")
    # Where all the type is alike, only their place and shape show which lines are headings.
    return text if re.search(r"^#", text, re.MULTILINE) else mark_headings(text)


def _pages(path: Path) -> list[list[Block]]:
    import pdfplumber
    from pdfminer.pdfdocument import PDFPasswordIncorrect

    for name in ("pdfminer", "pdfplumber"):
        logging.getLogger(name).addHandler(_QUIET)
    with path.open("rb") as file:
        try:
            with pdfplumber.open(file) as document:
                if len(document.pages) > MAX_PAGES:
                    raise InputError(f"{path} has more than the limit of {MAX_PAGES:,} pages.")
                return [_blocks(page) for page in document.pages]
        except InputError:
            raise
        except Exception as error:  # a damaged file can raise nearly anything from inside the parser
            if isinstance(error.__context__, PDFPasswordIncorrect):
                raise InputError(f"{path} is protected by a password. Save a copy without one.") from error
            raise InputError(f"{path} is damaged, or not a PDF.") from error


def _blocks(page: "Page") -> list[Block]:
    tables = ruled_tables(page)
    lines = lines_of(page, outside=[table.box for table in tables])
    rules = sorted({round(edge["top"]) for edge in page.horizontal_edges if edge["width"] > page.width / 12})
    blocks: list[Block] = [*tables, *aligned_tables(lines, rules)]
    page.close()  # or every page's letters stay in memory
    return sorted(blocks, key=lambda block: block.top)


def _without_running_heads(pages: list[list[Block]]) -> list[Block]:
    """Drop page numbers, and the lines that stand at the top or foot of most pages, after their first time."""

    def key(block: Block) -> str:
        return re.sub(r"\d+", "0", block.text) if isinstance(block, Line) else ""

    counts = Counter(text for page in pages for text in {key(block) for block in [*page[:2], *page[-2:]]})
    running = {text for text, count in counts.items() if text and count > max(len(pages) / 2, 1)}
    blocks = []
    for number, page in enumerate(pages):
        for place, block in enumerate(page):
            at_edge = place < 2 or place >= len(page) - 2
            is_page_number = isinstance(block, Line) and re.fullmatch(
                r"(?i)(?:page )?\d+(?: ?(?:of|/) ?\d+)?", block.text
            )
            repeats = (
                key(block) in running
                and (number or place >= 2)
                and not re.match(r"(?i)(?:week|unit|lecture|chapter) 0\b", key(block))
            )
            if not (at_edge and (is_page_number or repeats)):
                blocks.append(block)
    return blocks


def _joined_tables(blocks: list[Block]) -> list[Block]:
    """A table that a page break cut in two is made whole."""
    joined: list[Block] = []
    for block in blocks:
        before = joined[-1] if joined else None
        if not (isinstance(block, Table) and isinstance(before, Table) and before.take_in(block)):
            joined.append(block)
    return joined


def _markdown(blocks: list[Block]) -> Iterator[str]:
    lines = [block for block in blocks if isinstance(block, Line)]
    body = statistics.mode([round(line.size) for line in lines for _ in line.words] or [0])
    right = statistics.quantiles([line.right for line in lines], n=10)[-1] if len(lines) > 1 else 0
    sizes = sorted({round(line.size) for line in lines if round(line.size) > body}, reverse=True)
    indents: list[float] = []  # of the list items that are open
    for paragraph in _paragraphs(blocks, right):
        if isinstance(paragraph, Table):
            yield f"\n{paragraph.markdown()}\n"
            continue
        first, text = paragraph[0], cleaned(join_wrapped([line.text for line in paragraph]))
        if BULLET.match(text) or (_NUMBERED.match(text) and round(first.size) <= body):
            indents = [indent for indent in indents if indent < first.left - 4] + [first.left]
            yield "    " * (len(indents) - 1) + BULLET.sub("- ", text)
            continue
        indents = []
        stands_out = round(first.size) > body or all(line.is_bold for line in paragraph)
        if stands_out and len(text) <= _LONGEST_HEADING and not text.endswith("."):
            level = sizes.index(round(first.size)) if round(first.size) in sizes else len(sizes)
            yield f"\n{'#' * min(level + 1, 6)} {text}\n"
        else:
            yield f"\n{text}\n"


def _paragraphs(blocks: list[Block], right: float) -> Iterator[list[Line] | Table]:
    paragraph: list[Line] = []
    for block in blocks:
        if paragraph and not (isinstance(block, Line) and _goes_on(paragraph, block, right)):
            yield paragraph
            paragraph = []
        if isinstance(block, Table):
            yield block
        else:
            paragraph.append(block)
    if paragraph:
        yield paragraph


def _goes_on(paragraph: list[Line], line: Line, right: float) -> bool:
    """Whether the line was wrapped from the one above, where its first word had no room."""
    above = paragraph[-1]
    if BULLET.match(line.text) or _NUMBERED.match(line.text) or abs(line.size - above.size) > 0.5:
        return False
    if line.top - above.bottom > 0.8 * line.size or (above.is_bold and not line.is_bold):
        return False
    if above.is_bold and line.is_bold and len(above.text) > 35 and line.top - above.bottom < 0.5 * line.size:
        return not re.match(r"\w+ \d", line.text)  # a heading of two lines
    had_no_room = above.right + line.words[0].right - line.left + line.size > right
    if line.text[0].islower() or line.text[0] == "(":
        return had_no_room or len(above.text) > 60
    is_an_item = bool(BULLET.match(paragraph[0].text) or _NUMBERED.match(paragraph[0].text))
    if is_an_item:
        return had_no_room and line.left > paragraph[0].left + 2
    # The longest line of a list also has no room left, so a new line that looks like its fellow is one.
    is_labelled = re.match(r"[\w ]{1,30}:|\w+ \d", line.text)
    return had_no_room and len(above.text) > 60 and not is_labelled and not line.words[0].is_bold
