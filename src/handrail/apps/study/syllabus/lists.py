"""Finds the topics that a syllabus only lists: in a section of their own, or as the whole file."""

import re
from collections import defaultdict
from collections.abc import Iterator

from handrail.apps.study.syllabus.headings import (
    FIELD,
    HEADING_WORDS,
    SHORT,
    heads_rules,
    is_a_detail,
    is_heading,
)
from handrail.apps.study.syllabus.lines import BOLD, Line
from handrail.apps.study.syllabus.units import CONTENT, RULES, Unit

_LONGEST_SECTION = 1000  # lines


def topic_sections(lines: list[Line]) -> Iterator[list[Unit]]:
    """What follows each heading or lead-in that announces the topics."""
    if all(line.kind == "text" and len(line.text.split()) == 1 for line in lines):
        return  # a bare list, in which "Modules" is a topic like the others
    headings = {line.text for line in lines if line.kind == "heading"}
    sections: dict[str, list[str]] = defaultdict(list)  # each part of a course may have its own "Topics"
    for at, line in enumerate(lines):
        announces, _, inline = line.text.partition(": ")
        if line.kind != "row" and inline.count(",") + inline.count(";") > 2 and _announces_topics(announces):
            sections[announces] += _listed_in_line(inline)
        if not _opens_topics(line, lines[at + 1 : at + 2]):
            continue
        section = _section(line, lines[at + 1 : at + _LONGEST_SECTION])
        texts = _items(section) or _subheadings(section) or _short_lines(section)
        is_contents = sum(text in headings for text in texts) > len(texts) / 2 and not _subheadings(section)
        if not is_contents and sum(map(is_a_detail, texts)) <= len(texts) / 4:
            sections[line.text] += texts
    for texts in sections.values():
        yield [Unit(text) for text in texts if not is_a_detail(text)]


def _opens_topics(line: Line, following: list[Line]) -> bool:
    if not is_heading(line):
        return _leads_in(line)
    # "Syllabus" is mostly the name of the whole file, but not when a list follows at once.
    has_a_list = any(one.kind == "item" for one in following)
    return _announces_topics(line.text) or bool(
        has_a_list and re.fullmatch(r"(?i)(?:\w+ )?syllabus:?", line.text)
    )


def _announces_topics(heading: str) -> bool:
    is_about_rules = RULES.search(heading) and not re.search(r"(?i)topics|schedule|outline", heading)
    return len(heading.split()) <= 2 * HEADING_WORDS and bool(CONTENT.search(heading)) and not is_about_rules


def _leads_in(line: Line) -> bool:
    last_sentence = re.split(r"(?<=[.!?]) ", line.text)[-1]
    return (
        line.kind == "text"
        and line.text.endswith(":")
        and bool(re.search(r"(?i)\b(?:topics|cover)", last_sentence))
    )


def _listed_in_line(text: str) -> list[str]:
    sentence = re.split(r"(?<=[a-z]{2})\. ", text)[0]
    parts = re.split(r"; " if sentence.count(";") > 2 else r", (?![^()]*\))", sentence)
    return [part.strip(" .").removeprefix("and ") for part in parts]


def _section(opening: Line, following: list[Line]) -> list[Line]:
    section: list[Line] = []
    for line in following:
        if heads_rules(line) or _ends_section(line, opening, section):
            break
        section.append(line)
    return section


def _ends_section(line: Line, opening: Line, section: list[Line]) -> bool:
    if line.kind == "heading" and opening.kind == "heading":
        return line.depth <= opening.depth
    if line.kind == "heading":
        return line.depth < BOLD or bool(section)
    if line.kind != "text" or not section:
        return False
    if FIELD.match(line.text) and RULES.search(line.text.partition(":")[0]):
        return True
    # Prose may introduce a list, but after the list it is about something else.
    is_prose = line.depth == 0 and len(line.text) > SHORT
    return is_prose and any(earlier.kind == "item" for earlier in section) and not _subheadings(section)


def _items(lines: list[Line]) -> list[str]:
    """The outermost ones, unless they are only two or three parts that hold all the topics."""
    if len(_subheadings(lines)) > 3:
        return []
    items = [line for line in lines if line.kind == "item"]
    depths = sorted({item.depth for item in items})
    outer = [item.text for item in items if item.depth <= depths[0] + 1]
    deeper = [depth for depth in depths if depth > depths[0] + 1]
    inner = [item.text for item in items if deeper and deeper[0] <= item.depth <= deeper[0] + 1]
    return inner if len(outer) <= 3 and len(inner) >= 3 * len(outer) else outer


def _subheadings(lines: list[Line]) -> list[str]:
    """Those of the highest level that has several."""
    by_level = (
        [line.text for line in lines if (line.kind, line.depth) == ("heading", level)]
        for level in range(1, BOLD + 1)
    )
    return next((headings for headings in by_level if len(headings) > 1), [])


def _short_lines(lines: list[Line]) -> list[str]:
    """The first run of lines that are no sentences."""
    run: list[str] = []
    for line in lines:
        if line.kind == "text" and len(line.text) <= 1.5 * SHORT and not line.text.endswith((".", ":")):
            run.append(line.text)
        elif len(run) > 1:
            break
        else:
            run = []
    if all(text.startswith(f"{number} ") for number, text in enumerate(run, 1)):
        return [text.partition(" ")[2] for text in run]
    return run


def bare_list(lines: list[Line]) -> list[Unit]:
    """The units of a file that is little but its topics. One with house rules must say where its topics are."""
    kept: list[Line] = []
    skipping, rules = False, 0
    has_structure = any(line.kind != "text" for line in lines)
    for line in lines:
        if has_structure and is_heading(line):
            skipping = heads_rules(line)
            rules += skipping
        if not skipping:
            kept.append(line)
    if rules > 1 or any(line.kind == "row" or is_a_detail(line.text) for line in kept):
        return []
    texts = _items(kept) or _subheadings(kept)
    if not texts and not any(line.text.endswith(".") for line in kept):
        texts = [line.text for line in kept if line.kind == "text"]
    if texts and texts[0] == lines[0].text and CONTENT.fullmatch(texts[0].rstrip(":")):
        del texts[0]
    return [Unit(text) for text in texts]
