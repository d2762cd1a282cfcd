"""Finds the units that the text of a syllabus lists, however it lists them."""

import re
from dataclasses import dataclass, field

_LONGEST_LINE = 1000
_SHORT_LINE = 60  # a longer one may have been wrapped

_UNIT_NUMBER = r"(?:week|unit|module|chapter|lecture|lesson|topic|session|part)\s+(?:\d+|[ivx]+)\b"
_UNIT = re.compile(rf"[-*+•#|\s]*({_UNIT_NUMBER}.*[^\W\d].*)", re.I)
_UNIT_WITHOUT_TITLE = re.compile(rf"{_UNIT_NUMBER}:?", re.I)
# In a PDF, a bullet from a symbol font comes out as DEL or as a private-use character.
_ITEM = re.compile(r"(\s*)(?:[-*+]\s|[•●▪\u2013\x7f\uf000-\uf0ff]|\d{1,3}[.)]\s)\s*(?:\[[ x]\]\s*)?(.+)")
_NUMBERED_ROW = re.compile(r"[|\s]*(\d{1,3})[|\s]+(.*[^\W\d].*)")
_MARKED_HEADING = re.compile(r"(#{1,6})\s+(.+)|([^\W\d][^.:]{1,40}):")
_CONTENT = re.compile(r"topics?|schedule|outline|contents?|units|modules|curriculum|calendar", re.I)
_CONTENT_HEADING = re.compile(
    rf"(?:(?:course|class|lecture|weekly|tentative|list of) )*(?:{_CONTENT.pattern})(?: covered)?", re.I
)
_ADMIN = re.compile(
    r"(?:course |required |recommended |class |academic |late )?(?:grading|grades?|assessments?|polic(?:y|ies)"
    r"|office hours|contact|instructors?|prerequisites?|textbooks?|materials|attendance|integrity|description"
    r"|objectives|learning (?:objectives|outcomes)|resources|references)(?: (?:polic(?:y|ies)|information))?",
    re.I,
)


@dataclass
class _Section:
    heading: str = ""
    level: int = 0
    """That of a Markdown heading, and 0 for any other."""
    lines: list[str] = field(default_factory=list)


def lines_of(text: str) -> list[str]:
    """Without blank lines, and with each line that was wrapped made whole again."""
    lines: list[str] = []
    for line in (line[:_LONGEST_LINE].rstrip() for line in text.split("\n") if line.strip()):
        above = lines[-1] if lines and not (_UNIT.fullmatch(line) or _ITEM.fullmatch(line)) else ""
        goes_on = line.lstrip()[0].islower() or line.lstrip()[0] == "("
        if (
            goes_on
            and _SHORT_LINE < len(above) < _LONGEST_LINE
            and not above.endswith(".")
            and above[0] != "#"
        ):
            lines[-1] = f"{above} {line.lstrip()}"
        elif _UNIT_WITHOUT_TITLE.fullmatch(above) and not _UNIT_WITHOUT_TITLE.fullmatch(line):
            lines[-1] = f"{above.rstrip(':')}: {line.lstrip()}"
        else:
            lines.append(line)
    return lines


def listed_units(lines: list[str]) -> list[str]:
    """The first kind of list that has two units or more. Prose has none."""
    sections = [section for section in _sections(lines) if not _ADMIN.fullmatch(section.heading)]
    content = [section for section in sections if _CONTENT.search(section.heading)]
    content_lines = [line for section in content for line in section.lines]
    kinds = (
        [found[1] for line in lines if (found := _UNIT.fullmatch(line))],
        _outermost_items(content),
        _counted_rows(content_lines),
        _outermost_items(sections),
        _headings(sections),
        _bare_lines(lines, _SHORT_LINE),
        _bare_lines(content_lines, _LONGEST_LINE),
    )
    return next((units for units in kinds if len(units) > 1), [])


def _sections(lines: list[str]) -> list[_Section]:
    """Plain text and PDFs do not mark their headings, so the usual ones are known by their words."""
    sections = [_Section()]
    for line in lines:
        words = line.strip("* \t")
        if _ITEM.fullmatch(line):
            sections[-1].lines.append(line)
        elif found := _MARKED_HEADING.fullmatch(words):
            sections.append(_Section((found[2] or found[3]).strip(" *:"), len(found[1] or "")))
        elif _ADMIN.fullmatch(words) or _CONTENT_HEADING.fullmatch(words):
            sections.append(_Section(words))
        else:
            sections[-1].lines.append(line)
    return sections


def _outermost_items(sections: list[_Section]) -> list[str]:
    items = [found for section in sections for line in section.lines if (found := _ITEM.fullmatch(line))]
    outermost = min((len(item[1]) for item in items), default=0)
    return [item[2] for item in items if len(item[1]) <= outermost + 1]


def _counted_rows(lines: list[str]) -> list[str]:
    """The rows of a table whose first column counts up from 1."""
    rows: list[str] = []
    for line in lines:
        if (found := _NUMBERED_ROW.fullmatch(line)) and int(found[1]) == len(rows) + 1:
            rows.append(found[2])
    return rows


def _headings(sections: list[_Section]) -> list[str]:
    """Those of the highest level that has several."""
    by_level = ([section.heading for section in sections if section.level == level] for level in range(1, 7))
    return next((headings for headings in by_level if len(headings) > 1), [])


def _bare_lines(lines: list[str], longest: int) -> list[str]:
    """Lines that are no sentences, without any headings and page numbers."""
    if any(len(line) > longest or line.endswith(".") or line.lstrip().startswith("|") for line in lines):
        return []
    return [line for line in lines if not (_MARKED_HEADING.fullmatch(line) or line.strip().isdecimal())]
