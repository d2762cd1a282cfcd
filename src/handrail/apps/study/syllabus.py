"""Reads a syllabus file. Code takes the units that it lists, so that none is lost to a model's summary."""

import re
from collections import defaultdict
from pathlib import Path

from handrail import InputError
from handrail.apps.study.plan import MAX_TASKS, StudyTask, SyllabusPlan
from handrail.apps.study.readings import read_hours
from handrail.apps.study.tasklist import MAX_TASK_HOURS
from handrail.system.display import clipped
from handrail.system.tables import parse_table, read_text

MAX_BYTES = 20_000_000
EXCERPT_LENGTH = 2000
_UNIT_HOURS = 2.0
_TITLE_LENGTH = 200
_COLUMNS = {
    "title": ("task", "task title", "topic", "topics", "unit", "lesson", "chapter", "subject"),
    "hours": ("estimated hours", "estimate", "duration", "time"),
}
_UNIT = re.compile(
    r"[-*+•#|\s]*((?:week|unit|module|chapter|lecture|lesson|topic|session|part)\s+(?:\d+|[ivx]+)\b.*[^\W\d].*)",
    re.I,
)
_ITEM = re.compile(r"(\s*)(?:[-*+]\s|[•●▪\u2013]|\d{1,3}[.)]\s)\s*(?:\[[ x]\]\s*)?(.+)")
_HEADING = re.compile(r"(#{1,6})\s+(.+)|([^\W\d][^.:]{1,40}):")
_CONTENT = re.compile(r"topics?|schedule|outline|contents?|units|modules|curriculum|calendar", re.I)
_ADMIN = re.compile(
    r"(?:course |required |recommended |class |academic |late )?(?:grading|grades?|assessments?|polic(?:y|ies)"
    r"|office hours|contact|instructors?|prerequisites?|textbooks?|materials|attendance|integrity|description"
    r"|objectives|learning (?:objectives|outcomes)|resources|references)(?: (?:polic(?:y|ies)|information))?",
    re.I,
)
_ESTIMATE = re.compile(
    r"[(\[,:|\u2013\u2014-]\s*(\d+(?:[.,]\d+)? ?(?:h|hrs?|hours?|min|mins|minutes))\s*[)\]]?$", re.I
)


def read_syllabus(path: Path) -> SyllabusPlan | str:
    """The plan that the file spells out; or, if it is prose, its start, for a model to plan from."""
    text = _pdf_text(path) if path.suffix.lower() == ".pdf" else read_text(path, MAX_BYTES)
    lines = [line[:1000].rstrip() for line in text.split("\n") if line.strip()]
    if not lines:
        raise InputError(f"{path} has no text.")
    name = path.stem.replace("_", " ").strip() or "Syllabus"
    if path.suffix.lower() in (".csv", ".tsv", ".json"):
        units = _from_table(text, path)
    else:
        listed = _listed(lines)
        if not listed:
            return clipped(" ".join(text.split()), EXCERPT_LENGTH)
        units = [_with_estimate(unit) for unit in listed]
        first = lines[0].strip("# *:")
        name = first if 0 < len(first) <= 80 and not any(unit in lines[0] for unit in listed) else name
    if not 0 < len(units) <= MAX_TASKS:
        raise InputError(f"{path} lists {len(units):,} units, and a plan takes 1 to {MAX_TASKS}.")
    for title, hours in units:
        if not 0 < hours <= MAX_TASK_HOURS:
            raise InputError(
                f"{path}: {title!r} has {hours:g} hours, and a task takes up to {MAX_TASK_HOURS}."
            )
    tasks = [
        StudyTask(task_title=clipped(title, _TITLE_LENGTH), estimated_hours=hours) for title, hours in units
    ]
    return SyllabusPlan(
        topic_name=clipped(name, _TITLE_LENGTH), difficulty_level="as in the syllabus", tasks=tasks
    )


def _listed(lines: list[str]) -> list[str]:
    """Numbered weeks or chapters; or else the outermost list items; or headings; or a bare list of lines."""
    if len(units := [found[1] for line in lines if (found := _UNIT.fullmatch(line))]) > 1:
        return units
    section, headings = "", defaultdict(list)
    items: list[tuple[str, int, str]] = []
    for line in lines:
        if found := _ITEM.fullmatch(line):
            items.append((section, len(found[1]), found[2]))
        elif (found := _HEADING.fullmatch(line.strip("* "))) or _ADMIN.fullmatch(line.strip()):
            section = (found[2] or found[3] if found else line).strip(" *:")
            if found and found[1] and not _ADMIN.fullmatch(section):
                headings[len(found[1])].append(section)
    items = [item for item in items if not _ADMIN.fullmatch(item[0])]
    items = [item for item in items if _CONTENT.search(item[0])] or items
    if len(items) > 1:
        outermost = min(indent for _, indent, _ in items)
        return [title for _, indent, title in items if indent <= outermost + 1]
    if repeated := next((titles for _, titles in sorted(headings.items()) if len(titles) > 1), None):
        return repeated
    is_bare_list = len(lines) > 1 and all(len(line) <= 60 and not line.endswith(".") for line in lines)
    return [line for line in lines if not _HEADING.fullmatch(line)] if is_bare_list else []


def _with_estimate(unit: str) -> tuple[str, float]:
    unit = " ".join(unit.replace("**", "").strip(" |").split())
    found = _ESTIMATE.search(unit)
    title = (unit[: found.start()] if found else unit).replace(" | ", ": ").strip()
    return title or unit or "Untitled", read_hours(found[1]) if found else _UNIT_HOURS


def _from_table(text: str, path: Path) -> list[tuple[str, float]]:
    units = []
    for row in parse_table(text, path, _COLUMNS, required=["title"]):
        title, estimate = " ".join(row.text("title").split()), row.text("hours")
        try:
            if title and title.lower().rstrip(":") != "total":
                units.append((title, read_hours(estimate) if estimate else _UNIT_HOURS))
        except InputError as error:
            raise row.error(str(error).rstrip(".")) from None
    return units


def _pdf_text(path: Path) -> str:
    from pypdf import PdfReader
    from pypdf.errors import PyPdfError

    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes.")
        return "\n".join(page.extract_text() for page in PdfReader(path).pages)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except PyPdfError as error:
        raise InputError(f"{path} is not a PDF that can be read: {error}.") from error
