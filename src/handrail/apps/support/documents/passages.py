"""Cuts a Markdown document into sections, a section into passages, and a passage into excerpts.

A section is what stands under one heading, and is what a reply quotes. A passage is a part of it that is
short enough for the search models to read. An excerpt is a sentence, item or row, which is weighed as evidence.
"""

import html
import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import NamedTuple

from handrail.apps.support.documents.pieces import parse
from handrail.apps.support.documents.restrictions import restrictions_in
from handrail.apps.support.english.words import ITEM, sentence_spans

PASSAGE_CHARACTERS = 900
SECTION_CHARACTERS = 5000
_STEP_HEADING = re.compile(r"\W*step \d", re.IGNORECASE)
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
    """`text` is an exact stretch of the document, and `section` the longer one that it belongs to.

    `lead` introduces a list or table that began earlier. `restrictions` are the page's sentences that say
    whom this section is for, such as the plan that it needs.
    """

    doc: str
    heading: str
    text: str
    lead: str = ""
    section: str = ""
    restrictions: tuple[str, ...] = ()

    @property
    def whole(self) -> str:
        """The section; or the passage itself, in a run that was stored without sections."""
        return self.section or self.text

    def widened(self) -> "Passage":
        """The whole section, as one passage."""
        return self if self.whole == self.text else replace(self, text=self.whole, lead="")

    def reading(self) -> str:
        """All that the passage says, without markup."""
        return f"{self.heading}. {_reading(self.text, self.lead)}".lstrip(". ")


class Excerpt(NamedTuple):
    """`quote` is exact; `reading` is the same without markup, after whatever introduces it."""

    quote: str
    reading: str


def plain(markdown: str) -> str:
    for pattern, replacement in _MARKUP:
        markdown = pattern.sub(replacement, markdown)
    return " ".join(html.unescape(markdown).split())


def cut(doc: str, markdown: str) -> list[Passage]:
    sections = list(_sections(markdown))
    from_name = " ".join(re.findall(r"[^\W\d_]+", PurePosixPath(doc).stem)).capitalize()
    title = next((headings[1] for headings, _ in sections if 1 in headings), from_name)
    passages = []
    stated: dict[tuple[str, ...], list[str]] = {}  # the restrictions under each path of headings
    for headings, body in sections:
        path = tuple(dict.fromkeys(filter(None, [title, *headings.values()])))
        stated.setdefault(path, []).extend(restrictions_in(body))
        # What the page or an enclosing section says holds for this one too. The nearest comes first.
        inherited = [one for depth in range(len(path), 0, -1) for one in stated.get(path[:depth], [])[:3]]
        heading = " > ".join(path)[:300]
        for section in _bounded_sections(body):
            for text, lead in _pack(section):
                if plain(text):
                    whole = section if len(section) <= SECTION_CHARACTERS else text
                    passages.append(Passage(doc, heading, text, lead, whole, tuple(inherited)))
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


def _reading(quote: str, lead: str) -> str:
    if _is_row(quote) and _is_row(lead):
        names, cells = (map(plain, row.strip().removeprefix("|").split("|")) for row in (lead, quote))
        named = itertools.zip_longest(names, cells, fillvalue="")
        return "; ".join(f"{name}: {cell}".removeprefix(": ") for name, cell in named if cell) + "."
    return plain(f"{lead}\n{quote}")


def _sections(markdown: str) -> Iterator[tuple[dict[int, str], str]]:
    """Each stretch of text, with the headings above it by level. "Step 2" starts no section of its own."""
    lines = markdown.split("\n")
    tokens = parse(markdown, inline=False)
    headings: dict[int, str] = {}
    start = 0
    for index, token in enumerate(tokens):
        if token.map and token.type == "heading_open" and not _STEP_HEADING.match(tokens[index + 1].content):
            yield headings, "\n".join(lines[start : token.map[0]])
            level, start = int(token.tag[1]), token.map[1]
            headings = {above: text for above, text in headings.items() if above < level}
            headings[level] = plain(tokens[index + 1].content)
    yield headings, "\n".join(lines[start:])


def _bounded_sections(body: str) -> Iterator[str]:
    """The section; or, if it is very long, parts of it that leave each list and table whole."""
    if len(body) <= SECTION_CHARACTERS:
        yield body.strip("\n")
        return
    lines = body.split("\n")
    first = 0
    for token in parse(body, inline=False):
        if token.level == 0 and token.map:
            start, end = token.map
            if start > first and len("\n".join(lines[first:end])) > SECTION_CHARACTERS:
                yield "\n".join(lines[first:start]).strip("\n")
                first = start
    yield "\n".join(lines[first:]).strip("\n")


def _pack(body: str) -> Iterator[tuple[str, str]]:
    """Stretches of whole sentences that end at a paragraph where they can, each with its lead.

    A table's row stands alone, because its few words would be lost among those of the other rows.
    """
    first = last = -1
    opening_lead = ""
    for start, end, lead in _units(body, ""):
        new_paragraph = not lead and "\n\n" in body[last:start]
        full = end - first > PASSAGE_CHARACTERS or (new_paragraph and last - first > PASSAGE_CHARACTERS / 2)
        apart = full or _is_row(lead) or _is_row(opening_lead)
        if first >= 0 and apart and not (_is_row(lead) and body[first:last] == lead):  # a header says nothing
            yield body[first:last], opening_lead
        if first < 0 or apart:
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
