"""Finds the schedules whose units each begin with a label, such as "Week 3", or with a date."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from handrail.apps.study.syllabus.dates import DATE
from handrail.apps.study.syllabus.headings import FIELD, NOT_A_TOPIC, SHORT, heads_rules, is_heading
from handrail.apps.study.syllabus.lines import BOLD, Line
from handrail.apps.study.syllabus.units import LABEL, RULES, Unit

_NAMES_ITS_TOPIC = re.compile(r"(?:topics?|theme|title)\s*:\s*(.+)", re.I)
_SEPARATORS = " :.,|-\u2013\u2014"
_SENTENCE_GOES_ON = re.compile(r",? [a-z]+ [a-z]+ [a-z]+ .*\.$")
_OVER_EVERY_UNIT = re.compile(r"(?:\w+ )?(?:objectives?|topics?|outline|goals|agenda|overview):?", re.I)
_PREPARATION = re.compile(r"(?:reading[a-z ]*|homework|due|assignments?)\s*:", re.I)
_LONGEST_BODY = 30  # lines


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
            if not _SENTENCE_GOES_ON.match(line.text, label.end()):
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
            units = _best_pass(units)
        if sum(bool(NOT_A_TOPIC.search(unit.text)) for unit in units) <= len(units) / 2:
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


def _best_pass(units: list[Unit]) -> list[Unit]:
    """Where the count starts again, as in a list of readings by week, the pass with the most titles is taken."""
    passes: list[list[Unit]] = [[]]
    for unit in units:
        numbers = [earlier.numbers[0] for earlier in passes[-1]]
        if numbers and unit.numbers[0] <= numbers[0] and unit.numbers[0] < numbers[-1]:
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
        "", label[0] if label else "", notes=[line.text for line in body if len(line.text) < 2 * SHORT]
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
    for line in lines[1 : 1 + _LONGEST_BODY]:
        if opening.kind == "heading":
            is_its_title = not body and line.depth == BOLD
            ends = line.kind == "heading" and line.depth <= opening.depth and not is_its_title
        else:
            ends = (line.kind == "heading" and bool(body)) or (heads_rules(line) and len(body) > 2)
        if ends:
            break
        body.append(line)
    return body


def _title_below(body: list[Line]) -> str:
    for line in body[:6]:
        if named := _NAMES_ITS_TOPIC.fullmatch(line.text):
            return named[1]
    body = [line for line in body if not DATE.fullmatch(line.text.strip(_SEPARATORS))]
    if body and is_heading(body[0]) and _OVER_EVERY_UNIT.fullmatch(body[0].text):
        body = list(takewhile(lambda line: line.kind != "heading", body[1:]))
    if not body or (LABEL.match(body[0].text) and not re.search(r"[^\W\d]{3}", LABEL.sub("", body[0].text))):
        return ""
    body = [line for line in body if not _PREPARATION.match(line.text)] or body
    if body[0].kind != "item":
        return body[0].text
    first, *others = (line.text for line in body if line.kind == "item" and line.depth == body[0].depth)
    return "; ".join([first, *(text for text in others[:3] if not FIELD.match(text) and len(text) < SHORT)])
