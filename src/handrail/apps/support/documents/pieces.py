"""A section as the pieces that a reply is put together from: paragraphs, list items, table rows and code."""

import functools
import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.tree import SyntaxTreeNode

from handrail.apps.support.english.words import sentences

Kind = Literal["paragraph", "summary", "step", "item", "row", "code"]
_USES_THE_SCREEN = re.compile(
    r"\b(?:click|tap|press|select|choose|open|go (?:in)?to|navigate|enter|type|toggle|scan|save)\b", re.I
)


@dataclass(frozen=True)
class Piece:
    """`quote` is exact, and `text` is the same without markup. Pieces of one list or table share a `block`.

    A `summary` is a line of the front matter, which describes the page and is no part of it.
    """

    kind: Kind
    quote: str
    text: str
    block: int

    @property
    def words(self) -> int:
        return len(self.text.split())


def parse(markdown: str, inline: bool = True) -> list[Token]:
    return _parser(inline).parse(markdown)


def readable(markdown: str) -> str:
    """The text as a reader of the page sees it, with each paragraph, item and row on a line."""
    return "\n".join(piece.text for piece in pieces(markdown))


@functools.lru_cache(maxsize=256)
def pieces(section: str) -> tuple[Piece, ...]:
    lines = section.split("\n")
    found: list[Piece] = []
    under_step_heading = False
    for block, node in enumerate(SyntaxTreeNode(parse(section)).children):
        for kind, part, text in _parts(node):
            start, end = part.map or (0, 0)
            piece = Piece(kind, "\n".join(lines[start:end]).strip(), text, block)
            if not any(map(str.isalnum, text)):
                continue
            if under_step_heading and node.type != "heading" and found:
                found[-1] = _extended(found[-1], piece, section)
            else:
                found.append(piece)
        under_step_heading = under_step_heading or node.type == "heading"
    return tuple(found)


def has_steps(section: str) -> bool:
    return sum(piece.kind == "step" for piece in pieces(section)) >= 2


def shortened(step: Piece, limit: int) -> Piece:
    """The step with only the opening sentences that fit in `limit` words, but at least the first."""
    first, *rest = [sentence for line in step.text.split("\n") for sentence in sentences(line)] or [step.text]
    text = first
    for sentence in rest:
        if len(f"{text} {sentence}".split()) > limit:
            return replace(step, text=text)
        text = f"{text} {sentence}"
    return step


def _extended(step: Piece, piece: Piece, section: str) -> Piece:
    start = section.index(step.quote)
    end = section.index(piece.quote, start) + len(piece.quote)
    return replace(step, quote=section[start:end], text=f"{step.text}\n{textwrap.indent(piece.text, '   ')}")


def _parts(node: SyntaxTreeNode) -> Iterator[tuple[Kind, SyntaxTreeNode, str]]:
    if node.type in ("ordered_list", "bullet_list"):
        items = _items(node)
        instructions = sum(bool(_USES_THE_SCREEN.search(item)) for item in items)
        are_steps = node.type == "ordered_list" or 2 * instructions >= len(items)
        for child, item in zip(node.children, items, strict=True):
            yield "step" if are_steps else "item", child, item
    elif node.type == "table":
        for row, text in _rows(node):
            yield "row", row, text
    elif node.type in ("fence", "code_block"):
        yield "code", node, _text(node)
    elif node.type == "heading":  # the only headings inside a section are those of steps
        yield "step", node, _text(node)
    else:
        yield "summary" if _is_all_italic(node) else "paragraph", node, _text(node)


def _is_all_italic(node: SyntaxTreeNode) -> bool:
    spans = node.children[0].children if node.type == "paragraph" else []
    return [span.type for span in spans] == ["em"]


def _items(node: SyntaxTreeNode) -> list[str]:
    items = []
    for number, child in enumerate(node.children, int(node.attrs.get("start", 1))):
        marker = f"{number}. " if node.type == "ordered_list" else "- "
        items.append(marker + textwrap.indent(_text(child), " " * len(marker)).lstrip())
    return items


def _rows(table: SyntaxTreeNode) -> list[tuple[SyntaxTreeNode, str]]:
    """Each row with the names of its columns, so that it can be read alone."""
    header, *rows = [row for part in table.children for row in part.children]
    names = [_text(cell) for cell in header.children]
    found = []
    for row in rows:
        cells = zip(names, map(_text, row.children), strict=False)
        found.append((row, "; ".join(f"{name}: {cell}".removeprefix(": ") for name, cell in cells if cell)))
    return found or [(header, "; ".join(names))]


def _text(node: SyntaxTreeNode) -> str:
    if node.type == "inline":
        spans = [part for part in node.walk() if not part.children and part.token and part.type != "image"]
        return " ".join("".join(" " if "break" in span.type else span.content for span in spans).split())
    if node.type in ("fence", "code_block"):
        return node.content.rstrip()
    if node.type in ("ordered_list", "bullet_list"):
        return "\n".join(_items(node))
    if node.type == "table":
        return "\n".join(text for _, text in _rows(node))
    return "\n".join(filter(None, map(_text, node.children)))


@functools.cache
def _parser(inline: bool) -> MarkdownIt:
    # The reader has taken out all HTML, so what looks like a tag is a placeholder for the customer to see.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    return parser if inline else parser.disable("inline")
