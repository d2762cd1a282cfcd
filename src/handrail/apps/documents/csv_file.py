"""CSV files. Questions and answers become a section each, and any other file becomes a table."""

import csv
import io
import re
from pathlib import Path

from handrail import InputError
from handrail.apps.documents import markdown
from handrail.apps.documents.components import AUDIENCE_FIELDS
from handrail.apps.documents.limits import MAX_TEXT_BYTES
from handrail.files.tables import parse_table, read_text

_QUESTION = ("question", "questions", "q", "faq", "title", "subject")
_ANSWER = ("answer", "answers", "a", "reply", "response", "body", "content")
_COLUMNS = {"question": _QUESTION, "answer": _ANSWER} | dict.fromkeys(AUDIENCE_FIELDS, ())
_SEPARATORS = ",;\t|"
_TOP_LINES = 50
_WRAPPING = re.compile(r'^(?:"?sep=.*|```\w*)$', re.MULTILINE)  # Excel's hint, and a chat's code fence


def read(path: Path) -> str:
    text = read_text(path, MAX_TEXT_BYTES)
    if any(map(_heads_questions_and_answers, text.split("\n")[:_TOP_LINES])):
        return _sections(text, path)
    return _table(text, path)


def _heads_questions_and_answers(line: str) -> bool:
    cells = {re.sub(r"[\W_]", "", cell).casefold() for cell in re.split(f"[{_SEPARATORS}]", line)}
    return not cells.isdisjoint(_QUESTION) and not cells.isdisjoint(_ANSWER)


def _sections(text: str, path: Path) -> str:
    blocks = []
    for row in parse_table(text, path, _COLUMNS, required=("question", "answer")):
        if not row.text("answer"):
            continue
        if row.text("question"):  # a row without one goes on with the answer above it
            blocks.append("## " + " ".join(row.text("question").split()))
        blocks.append(markdown.clean(row.text("answer")))
        blocks += [f"{name.capitalize()}: {row.text(name)}." for name in AUDIENCE_FIELDS if row.text(name)]
    return "\n\n".join(blocks)


def _table(text: str, path: Path) -> str:
    text = _WRAPPING.sub("", text)
    top = text.split("\n")[:_TOP_LINES]
    separator = max(_SEPARATORS, key=lambda candidate: sum(candidate in line for line in top))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows = [[" ".join(cell.replace("|", "\\|").split()) for cell in row] for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: not valid CSV; check its quotes.") from error
    rows = [row for row in rows if any(row)]
    width = max((column for row in rows for column, cell in enumerate(row, 1) if cell), default=0)
    # The header is the first row that names every column, or all but the first. What is above it is a title.
    start = next((number for number, row in enumerate(rows) if len(row) >= width and all(row[1:width])), 0)
    titles = [" ".join(filter(None, row)) + "\n" for row in rows[:start]]
    table = [f"| {' | '.join((row + [''] * width)[:width])} |" for row in rows[start:]]
    if table:
        table.insert(1, "|" + " --- |" * width)
    return "\n".join(titles + table)
