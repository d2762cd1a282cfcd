"""A document's Markdown as a flat list of headings, list items, table rows and other lines, without its markup."""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Literal

from markdown_it import MarkdownIt

from handrail.apps.study.when.dates import MONTH_NAME

BOLD = 7
"""The level of a line in bold, which is a heading below all others."""
_LONGEST_LINE = 2000
_HEADING = re.compile(r"(#{1,6}) +(.*?)[ #]*")
_ITEM = re.compile(r"(?:[-*+] |[•●▪◦\u2013] ?|\d{1,3}[.)] |[a-z][.)] )\s*(?:\[[ x]\] )?(.+)")
_SECTION_NUMBER = re.compile(
    rf"^(?:\d\d?(?:\.\d\d?)*\.?|[IVX]{{1,4}}\.|[A-Z]\.) (?!(?i:{MONTH_NAME})\b)(?=[A-Z])"
)
_RULE = re.compile(r"[-=_*|:+ ]{3,}")
_ALL_BOLD = re.compile(r"(\*\*|__)[^*_]+\1:?")
_LINK_WITHIN_PAGE = re.compile(r"\[[^\]]*\]\(#[^)]*\)")
_INLINE = MarkdownIt()
_GAPS = ("html_inline", "softbreak", "hardbreak")


@dataclass
class Line:
    kind: Literal["heading", "item", "row", "text"]
    text: str
    depth: int = 0
    """A heading's level, or how far an item or other line is indented."""
    cells: list[str] = field(default_factory=list)
    follows_gap: bool = False


def lines_of(markdown: str) -> list[Line]:
    lines: list[Line] = []
    raw = [line[:_LONGEST_LINE].rstrip() for line in markdown.split("\n")]
    in_table = False
    for number, (source, following) in enumerate(pairwise([*raw, ""])):
        words, below = source.strip(), following.strip()
        is_a_header = "|" in below and bool(_RULE.fullmatch(below))
        in_table = "|" in words and (in_table or words.startswith("|") or is_a_header)
        if not words or _RULE.fullmatch(words) or words.startswith("```"):
            continue
        is_underlined = bool(re.fullmatch(r"={3,}|-{3,}", below))
        line = _row(words) if in_table else _line(source, is_underlined)
        if line is None or not (line.text or line.cells):
            continue
        line.follows_gap = number > 0 and not raw[number - 1].strip()
        if lines and _is_wrapped(lines[-1], line):
            lines[-1].text += f" {line.text}"
        else:
            lines.append(line)
    return lines


def plain_text(markdown: str) -> str:
    """What a reader sees of one line: no emphasis, links, tags or entities."""
    tokens = _INLINE.parseInline(markdown.strip())[0].children or []
    pieces = (" " if token.type in _GAPS else token.content for token in tokens if token.type != "image")
    return " ".join("".join(pieces).replace("**", "").split())


def _row(words: str) -> Line:
    cells = [plain_text(cell) for cell in re.split(r"(?<!\\)\|", words.removeprefix("|").removesuffix("|"))]
    return Line("row", " ".join(filter(None, cells)), cells=cells)


def _line(source: str, is_underlined: bool) -> Line | None:
    words, indent = source.strip(), len(source.expandtabs(4)) - len(source.expandtabs(4).lstrip())
    if heading := _HEADING.fullmatch(words):
        return Line("heading", _SECTION_NUMBER.sub("", plain_text(heading[2])), len(heading[1]))
    if item := _ITEM.fullmatch(words):
        is_in_contents = _LINK_WITHIN_PAGE.fullmatch(item[1])
        return None if is_in_contents else Line("item", plain_text(item[1]), indent)
    if is_underlined or _ALL_BOLD.fullmatch(words):
        return Line("heading", plain_text(words), 2 if is_underlined else BOLD)
    cells = [plain_text(cell) for cell in re.split(r"\t+| {3,}| \| ", words)]  # a table in plain text
    return Line("text", plain_text(words), indent, cells if len(cells) > 1 else [])


def _is_wrapped(above: Line, line: Line) -> bool:
    if line.kind != "text" or above.kind not in ("text", "item") or line.follows_gap or line.cells:
        return False
    goes_on = line.text[0].islower() or line.text[0] == "(" or above.text.endswith(",")
    return goes_on and 55 < len(above.text) < _LONGEST_LINE and not above.text.endswith(".")
