"""Cuts a Markdown document into passages by heading, and a passage into the excerpts that can be quoted."""

import functools
import html
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from handrail.apps.support.english.words import ITEM, sentence_spans

PASSAGE_CHARACTERS = 900
_FRONT_MATTER = re.compile(r"\A\s*(---|\+\+\+)[ \t]*\n(\w[\w-]* ?[:=].*?)\n\1[ \t]*(?:\n|\Z)", re.DOTALL)
_TITLE = re.compile(r"^title ?[:=] *[\"']?(.+?)[\"']? *$", re.MULTILINE)
_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_MARKUP = [
    # Template tags and HTML; links and images; bullets, quotes and rules; emphasis, code and escapes.
    (re.compile(r"\{%[^%]{0,200}%\}|\{\{[^{}]{0,200}\}\}|</?[a-zA-Z][\w-]*(?:\s[^<>]{0,500})?/?>"), ""),
    (re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*\)"), r"\1"),
    (re.compile(r"^[ \t]*(?:[-*+>\u2022][ \t]|[-|: ]{3,}$)", re.MULTILINE), ""),
    (re.compile(r"\*+|`+|(?<!\w)_+|_{1,3}(?!\w)|\\(?=[^\w\s])"), ""),
]
_REFERS_BACK = re.compile(r"\W*(?:this|that|these|those|it|they|such|however|otherwise|but|then)\b", re.I)


@dataclass(frozen=True)
class Passage:
    """`text` is an exact stretch of the document. `lead` introduces a list or table that began earlier."""

    doc: str
    heading: str
    text: str
    lead: str = ""

    def reading(self) -> str:
        """All that the passage says, without markup."""
        return f"{self.heading}. {plain(f'{self.lead} {self.text}')}".lstrip(". ")


class Excerpt(NamedTuple):
    """`quote` is exact; `reading` is the same without markup, after whatever introduces it."""

    quote: str
    reading: str


def plain(markdown: str) -> str:
    for pattern, replacement in _MARKUP:
        markdown = pattern.sub(replacement, markdown)
    return " ".join(html.unescape(markdown).split())


def cut(doc: str, markdown: str) -> list[Passage]:
    front = _FRONT_MATTER.match(markdown)
    named = _TITLE.search(front[2]) if front else None
    sections = list(_sections(markdown[front.end() if front else 0 :]))
    if named:
        title = plain(named[1])
    else:
        from_name = " ".join(re.findall(r"[^\W\d_]+", PurePosixPath(doc).stem)).capitalize()
        title = next((headings[1] for headings, _ in sections if 1 in headings), from_name)
    passages = []
    for headings, body in sections:
        heading = " > ".join(dict.fromkeys(filter(None, [title, *headings.values()])))[:300]
        for visible in _COMMENT.split(body):
            passages += [Passage(doc, heading, text, lead) for text, lead in _pack(visible) if plain(text)]
    return passages


def excerpts(passage: Passage) -> list[Excerpt]:
    """Each sentence, item and row. One that introduces a list, or refers back, comes with the rest."""
    text = passage.text
    units = list(_units(text, passage.lead))
    found = []
    for index, (start, end, lead) in enumerate(units):
        own = text[start:end]
        if _is_row(own) and not lead:
            continue
        if index and _REFERS_BACK.match(own) and not lead and "\n\n" not in text[units[index - 1][1] : start]:
            start = units[index - 1][0]
        end = max([end, *(last for _, last, introduction in units[index:] if introduction == own)])
        found.append(Excerpt(text[start:end], _reading(text[start:end], lead)))
    return found or [Excerpt(text, plain(text))]


def joined(passage: Passage, one: Excerpt, other: Excerpt) -> Excerpt | None:
    """The two as one, if they are neighbouring sentences of a paragraph."""
    for first, second in ((one, other), (other, one)):
        both = re.search(rf"{re.escape(first.quote)}[ \n]{re.escape(second.quote)}", passage.text)
        if both and not (_is_row(second.quote) or ITEM.match(second.quote)):
            return Excerpt(both[0], f"{first.reading} {plain(second.quote)}")
    return None


def _reading(quote: str, lead: str) -> str:
    if _is_row(quote) and _is_row(lead):
        names, cells = (map(plain, row.strip("| ").split("|")) for row in (lead, quote))
        return "; ".join(f"{name}: {cell}" for name, cell in zip(names, cells, strict=False) if cell) + "."
    return plain(f"{lead}\n{quote}")


def _sections(markdown: str) -> Iterator[tuple[dict[int, str], str]]:
    """Each stretch of text, with the headings above it by level."""
    lines = markdown.split("\n")
    tokens = _parser().parse(markdown)
    headings: dict[int, str] = {}
    start = 0
    for index, token in enumerate(tokens):
        if token.type == "heading_open":
            yield headings, "\n".join(lines[start : token.map[0]])
            level, start = int(token.tag[1]), token.map[1]
            headings = {above: text for above, text in headings.items() if above < level}
            headings[level] = plain(tokens[index + 1].content)
    yield headings, "\n".join(lines[start:])


def _pack(body: str) -> Iterator[tuple[str, str]]:
    """Stretches of whole sentences that end at a paragraph where they can, each with its lead."""
    first = last = -1
    opening_lead = ""
    for start, end, lead in _units(body, ""):
        new_paragraph = not lead and "\n\n" in body[last:start]
        full = end - first > PASSAGE_CHARACTERS or (new_paragraph and last - first > PASSAGE_CHARACTERS / 2)
        if first >= 0 and full:
            yield body[first:last], opening_lead
        if first < 0 or full:
            first, opening_lead = start, lead
        last = end
    if first >= 0:
        yield body[first:last], opening_lead


def _units(text: str, lead: str) -> Iterator[tuple[int, int, str]]:
    """The span of each sentence, with the sentence or header row that introduces its list or table."""
    in_item = bool(lead)
    last = 0
    for start, end in _bounded_spans(text):
        unit = text[start:end]
        same_item = in_item and "\n\n" not in text[last:start]
        in_item = bool(ITEM.match(unit)) or same_item
        if not (_is_row(lead) if _is_row(unit) else in_item):
            lead = ""
        yield start, end, lead
        if not lead and not in_item and (_is_row(unit) or not unit.rstrip("*_").endswith((".", "!"))):
            lead = unit
        last = end


def _bounded_spans(text: str) -> Iterator[tuple[int, int]]:
    for start, end in sentence_spans(text):
        while end - start > PASSAGE_CHARACTERS:
            limit = start + PASSAGE_CHARACTERS
            gap = max(text.rfind("\n", start + 1, limit), text.rfind("; ", start + 1, limit) + 1)
            if gap <= start:
                gap = max(text.rfind(" ", start + 1, limit), 0) or limit
            yield start, gap
            start = gap + text[gap].isspace()
        yield start, end


def _is_row(text: str) -> bool:
    return text.startswith("|")


@functools.cache
def _parser() -> Any:
    from markdown_it import MarkdownIt

    return MarkdownIt().disable("inline")
