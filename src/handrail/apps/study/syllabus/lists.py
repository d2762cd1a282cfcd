"""Finds the schedules that are not tables: labelled or dated lines, a section of topics, or a bare list."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from handrail.apps.study.syllabus.dates import DATE
from handrail.apps.study.syllabus.lines import Line
from handrail.apps.study.syllabus.units import CONTENT, LABEL, RULES, Unit

_SHORT = 100  # a longer line is prose
_LONGEST_SECTION = 1000  # lines
_HEADING_WORDS = 6
_A_FIELD = re.compile(r"[\w /&'-]{2,30}:(?: |$)")
_NOT_A_TOPIC = re.compile(r"@|https?:|\d ?%|\d:\d\d|\bISBN\b")
_NAMES_ITS_TOPIC = re.compile(r"(?:topics?|theme|title)\s*:\s*(.+)", re.I)
_SEPARATORS = " :.,|-\u2013\u2014"


def labelled_schedules(lines: list[Line]) -> Iterator[tuple[list[Unit], bool]]:
    """A schedule for each kind of opening that lines share: "Week 3", "Lecture 3", or a date.

    With each goes whether its openings are headings that name a topic.
    """
    lines = _with_bare_numbers_labelled(lines)
    places: dict[str, list[int]] = defaultdict(list)
    for at, line in enumerate(lines):
        if line.kind == "row":
            continue
        if label := LABEL.match(line.text):
            if not re.match(
                r",? [a-z]+ [a-z]+ [a-z]+ .*\.$", line.text[label.end() :]
            ):  # a sentence about that week
                places[label["word"].lower()].append(at)
        elif DATE.match(re.sub(r"(?i)^week of ", "", line.text)):
            places["date"].append(at)
    for word, starts in places.items():
        headed = [at for at in starts if lines[at].kind == "heading"]
        if len(headed) > len(starts) / 3:  # what stands before those is a table of contents
            starts = [at for at in starts if at >= headed[0]]
        ends = [*starts[1:], len(lines)]
        units = [_labelled_unit(lines[start:end]) for start, end in zip(starts, ends, strict=True)]
        if word != "date":
            units = _first_pass(units)
        if sum(bool(_NOT_A_TOPIC.search(unit.text)) for unit in units) <= len(units) / 2:
            titled = [at for at in headed if _labelled_unit([lines[at]]).text]
            yield units, len(titled) > 0.8 * len(starts)


def _with_bare_numbers_labelled(lines: list[Line]) -> list[Line]:
    """Lines such as "3 - Sorting" that count up from 1 are units too, unless they number the house rules."""
    counted: dict[int, Line] = {}
    for at, line in enumerate(lines):
        if line.kind != "row" and re.match(rf"0?{len(counted) + 1}(?::| [-\u2013\u2014]) [^\W\d]", line.text):
            counted[at] = replace(line, text=f"Unit {line.text}")
    if len(counted) < 4 or sum(bool(RULES.search(line.text)) for line in counted.values()) > len(counted) / 3:
        return lines
    return [counted.get(at, line) for at, line in enumerate(lines)]


def _first_pass(units: list[Unit]) -> list[Unit]:
    """Where the count starts again, as in a list of readings by week, the pass with the most titles is taken."""
    passes: list[list[Unit]] = [[]]
    for unit in units:
        if (
            passes[-1]
            and unit.numbers[0] < passes[-1][-1].numbers[0]
            and unit.numbers[0] <= passes[-1][0].numbers[0]
        ):
            passes.append([])
        passes[-1].append(unit)
    is_by_part = len(passes) > 2  # such as "Lecture 1" and "Lecture 2" of every week
    return units if is_by_part else max(passes, key=lambda one: sum(bool(unit.text) for unit in one))


def _labelled_unit(lines: list[Line]) -> Unit:
    """The first line opens the unit, and those that belong under it may hold its title, date and assessments."""
    opening, body = lines[0], _body(lines)
    label = LABEL.match(opening.text)
    rest = opening.text[label.end() if label else 0 :]
    unit = Unit(
        "", label[0] if label else "", notes=[line.text for line in body if len(line.text) < 2 * _SHORT]
    )
    found = DATE.search(rest)
    if found and not re.search(r"(?i)\bdue\b|exam|quiz", rest[: found.start()]):
        unit.when, rest = found[0], _without_date(rest, found)
    unit.text = rest.strip(_SEPARATORS)
    if re.fullmatch(r"\(.*\)", unit.text):  # only a remark, such as "(no class on Tuesday)"
        unit.text = ""
    for line in body[:3]:
        if not unit.when and (found := DATE.match(line.text.removeprefix("Date: "))):
            unit.when = found[0]
    unit.text = unit.text or _title_below(body)
    return unit


def _without_date(text: str, found: re.Match[str]) -> str:
    """Also without the brackets that it stands in, and their other words."""
    before, after = text[: found.start()], text[found.end() :]
    if (opened := re.search(r"[(\[][^()\[\]]*$", before)) and (closed := re.match(r"[^()\[\]]*[)\]]", after)):
        return before[: opened.start()] + after[closed.end() :]
    return re.sub(r"(?i)\b(?:week )?(?:of|commencing|beginning) $", "", before) + after


def _body(lines: list[Line]) -> list[Line]:
    """Up to the next heading that is not under the opening line."""
    opening = lines[0]
    body: list[Line] = []
    for line in lines[1:]:
        is_below = opening.kind == "heading" and line.depth > opening.depth
        if (
            line.kind == "heading"
            and not is_below
            and (body or (line.depth < 7 and opening.kind == "heading"))
        ) or (
            opening.kind != "heading" and _is_bare_heading(line) and RULES.search(line.text) and len(body) > 2
        ):
            break
        body.append(line)
    return body[:30]


def _title_below(body: list[Line]) -> str:
    for line in body[:6]:
        if named := _NAMES_ITS_TOPIC.fullmatch(line.text):
            return named[1]
    body = [line for line in body if not DATE.fullmatch(line.text.strip(_SEPARATORS))]
    if (
        body
        and len(body[0].text.split()) < 3
        and _is_any_heading(body[0])
        and re.search(r"(?i)objectives?|topics?|outline|goals|agenda|overview", body[0].text)
    ):
        body = list(
            takewhile(lambda line: line.kind != "heading", body[1:])
        )  # the same stands over every unit
    if not body or (LABEL.match(body[0].text) and not re.search(r"[^\W\d]{3}", LABEL.sub("", body[0].text))):
        return ""
    body = [
        line
        for line in body
        if not re.match(r"(?i)(?:reading[a-z ]*|homework|due|assignments?)\s*:", line.text)
    ] or body
    if body[0].kind != "item":
        return body[0].text
    siblings = [line.text for line in body if line.kind == "item" and line.depth == body[0].depth]
    return "; ".join(
        [siblings[0], *(text for text in siblings[1:4] if not _A_FIELD.match(text) and len(text) < _SHORT)]
    )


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
        section = (
            _section(line, lines[at + 1 : at + _LONGEST_SECTION])
            if _opens_topics(line, lines[at + 1 : at + 2])
            else []
        )
        texts = _items(section) or _subheadings(section) or _short_lines(section)
        is_contents = sum(text in headings for text in texts) > len(texts) / 2 and not _subheadings(section)
        if not is_contents and sum(map(_is_a_detail, texts)) <= len(texts) / 4:
            sections[line.text] += texts
    for texts in sections.values():
        yield [Unit(text) for text in texts if not _is_a_detail(text)]


def _opens_topics(line: Line, following: list[Line]) -> bool:
    if not _is_any_heading(line):
        return _leads_in(line)
    # "Syllabus" is mostly the name of the whole file, but not when a list follows at once.
    is_a_list = re.fullmatch(r"(?i)(?:\w+ )?syllabus:?", line.text) and [one.kind for one in following] == [
        "item"
    ]
    return _announces_topics(line.text) or bool(is_a_list)


def _is_a_detail(text: str) -> bool:
    """Such as an address, a weight, a date alone, or "Instructor: ..."."""
    is_a_field = _A_FIELD.match(text) and _is_about_rules(Line("heading", text.partition(":")[0]))
    return bool(is_a_field or _NOT_A_TOPIC.search(text) or DATE.fullmatch(text))


def _announces_topics(heading: str) -> bool:
    is_about_rules = RULES.search(heading) and not re.search(r"(?i)topics|schedule|outline", heading)
    return len(heading.split()) <= 2 * _HEADING_WORDS and bool(CONTENT.search(heading)) and not is_about_rules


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


def _is_bare_heading(line: Line) -> bool:
    """Plain text does not mark its headings, so the usual ones are known by their words."""
    words = line.text.rstrip(":").split()
    if line.kind != "text" or len(words) > _HEADING_WORDS or line.text.endswith(".") or ": " in line.text:
        return False
    return bool(line.text.endswith(":") or RULES.search(line.text) or CONTENT.search(line.text))


def _is_any_heading(line: Line) -> bool:
    return line.kind == "heading" or _is_bare_heading(line)


def _section(opening: Line, following: list[Line]) -> list[Line]:
    section: list[Line] = []
    for line in following:
        if line.kind == "heading":
            is_below = (
                line.depth > opening.depth if opening.kind == "heading" else line.depth == 7 and not section
            )
            ends = not is_below or _is_about_rules(line)
        else:
            has_items = any(earlier.kind == "item" for earlier in section)
            is_a_field = (
                line.kind == "text"
                and _A_FIELD.match(line.text)
                and RULES.search(line.text.partition(":")[0])
            )
            is_prose = (
                (line.kind, line.depth) == ("text", 0)
                and len(line.text) > _SHORT
                and not _subheadings(section)
            )
            ends = _is_about_rules(line) or bool(is_a_field and section) or (has_items and is_prose)
        if ends:
            break
        section.append(line)
    return section


def _is_about_rules(line: Line) -> bool:
    """A heading that is little but such a word. "Information theory" and "Communication networks" are topics."""
    others = re.findall(r"[^\W\d]{3,}", RULES.sub("", line.text))
    others = [
        word
        for word in others
        if word.lower()
        not in (
            "course",
            "class",
            "and",
            "the",
            "academic",
            "required",
            "learning",
            "hours",
            "late",
            "recommended",
        )
    ]
    return _is_any_heading(line) and bool(RULES.search(line.text)) and not others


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
        for level in range(1, 8)
    )
    return next((headings for headings in by_level if len(headings) > 1), [])


def _short_lines(lines: list[Line]) -> list[str]:
    """The first run of lines that are no sentences."""
    run: list[str] = []
    for line in lines:
        if line.kind == "text" and len(line.text) <= 1.5 * _SHORT and not line.text.endswith((".", ":")):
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
        if has_structure and _is_any_heading(line):
            skipping = _is_about_rules(line)
            rules += skipping
        if not skipping:
            kept.append(line)
    prose = sum(len(line.text) for line in kept if line.kind == "text" and line.text.endswith("."))
    if rules > 1 or any(line.kind == "row" or _is_a_detail(line.text) for line in kept):
        return []
    texts = (
        _items(kept)
        or _subheadings(kept)
        or ([] if prose else [line.text for line in kept if line.kind == "text"])
    )
    return [Unit(text) for text in texts if not CONTENT.fullmatch(text.rstrip(":")) or text != lines[0].text]
