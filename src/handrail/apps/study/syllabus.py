"""Reads a syllabus file. Code takes the units that it lists, so that none is lost to a model's summary."""

import logging
import re
import unicodedata
from pathlib import Path

from handrail import InputError
from handrail.apps.study.outline import lines_of, listed_units
from handrail.apps.study.plan import MAX_TASKS, StudyTask, SyllabusPlan
from handrail.apps.study.readings import read_hours
from handrail.apps.study.tasklist import MAX_TASK_HOURS, MAX_TITLE
from handrail.files.tables import parse_table, read_text
from handrail.text.display import clipped

_MAX_BYTES = 20_000_000
_EXCERPT_LENGTH = 2000
_UNIT_HOURS = 2.0
_COLUMNS = {
    "title": ("task", "task title", "topic", "topics", "unit", "lesson", "chapter", "subject"),
    "hours": ("estimated hours", "estimate", "duration", "time"),
}
_ESTIMATE = re.compile(
    r"[(\[,:|\u2013\u2014-]\s*(\d+(?:[.,]\d+)? ?(?:h|hrs?|hours?|min|mins|minutes))\s*[)\]]?$", re.I
)
_HOUSE_RULES = re.compile(
    r"\b(?:attend(?:ance)?|absen(?:t|ces?)|grad(?:e[sd]?|ing)|late|plagiari\w+|cheating|dishonesty|misconduct"
    r"|accommodations?|disabilit(?:y|ies)|office|e-?mails?|phones?|laptops?|deadlines?|penalt(?:y|ies)"
    r"|submi(?:t|tted|ssions?)|withdraw(?:als?)?)\b|[%@]",
    re.I,
)
_QUIET = logging.NullHandler()  # or pypdf prints each flaw that it works around


def read_syllabus(path: Path) -> SyllabusPlan | str:
    """The plan that the file spells out; or, if it is prose, an excerpt for a model to plan from."""
    text = _pdf_text(path) if path.suffix.lower() == ".pdf" else read_text(path, _MAX_BYTES)
    if not (lines := lines_of(text)):
        raise InputError(f"{path} has no text.")
    name = path.stem.replace("_", " ").strip() or "Syllabus"
    if path.suffix.lower() in (".csv", ".tsv", ".json"):
        return _plan(path, name, _from_table(text, path))
    if not (listed := listed_units(lines)):
        return _excerpt(text)
    first = lines[0].strip("# *:")
    is_title = 0 < len(first) <= 80 and not any(unit in lines[0] for unit in listed)
    return _plan(path, first if is_title else name, [_with_estimate(unit) for unit in listed])


def _plan(path: Path, name: str, units: list[tuple[str, float]]) -> SyllabusPlan:
    if not 0 < len(units) <= MAX_TASKS:
        raise InputError(f"{path} lists {len(units):,} units, and a plan takes 1 to {MAX_TASKS}.")
    for title, hours in units:
        if not 0 < hours <= MAX_TASK_HOURS:
            raise InputError(
                f"{path}: {title!r} has {hours:g} hours, and a task takes up to {MAX_TASK_HOURS}."
            )
    tasks = [StudyTask(task_title=clipped(title, MAX_TITLE), estimated_hours=hours) for title, hours in units]
    return SyllabusPlan(
        topic_name=clipped(name, MAX_TITLE), difficulty_level="as in the syllabus", tasks=tasks
    )


def _excerpt(text: str) -> str:
    """Of a long text, the sentences about house rules are left out, so that the subject matter gets in."""
    whole = " ".join(text.split())
    if len(whole) > _EXCERPT_LENGTH:
        opening, *others = re.split(r"(?<=[.!?]) ", whole)
        whole = " ".join([opening, *(sentence for sentence in others if not _HOUSE_RULES.search(sentence))])
    return clipped(whole, _EXCERPT_LENGTH)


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
    from pypdf.errors import FileNotDecryptedError

    logging.getLogger("pypdf").addHandler(_QUIET)
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {_MAX_BYTES:,} bytes.")
        text = "\n".join(page.extract_text() for page in PdfReader(path).pages)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except FileNotDecryptedError as error:
        raise InputError(f"{path} is protected by a password. Save a copy without one.") from error
    except Exception as error:  # a damaged file can raise nearly anything from inside the parser
        raise InputError(f"{path} is damaged, or not a PDF.") from error
    if not text.strip():
        raise InputError(f"{path} has no text, only images. Run it through OCR first.")
    return unicodedata.normalize("NFKC", text.encode(errors="replace").decode())  # NFKC parts the ligatures
