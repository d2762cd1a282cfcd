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
    top = text.split("\n")[:_TOP_LINES]
    separator = max(_SEPARATORS, key=lambda candidate: sum(candidate in line for line in top))
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        rows = [[" ".join(cell.replace("|", "\\|").split()) for cell in row] for row in reader]
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: not valid CSV; check its quotes.") from error
    rows = [row for row in rows if any(row)]
    # The header is the first row with several values. What stands above it is a title.
    start = next((number for number, row in enumerate(rows) if sum(map(bool, row)) > 1), len(rows))
    titles = ["".join(row) + "\n" for row in rows[:start]]
    table = [f"| {' | '.join(row)} |" for row in rows[start:]]
    if table:
        table.insert(1, "|" + " --- |" * len(rows[start]))
    return "\n".join(titles + table)
