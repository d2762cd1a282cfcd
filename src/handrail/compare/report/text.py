"""The report as Markdown, and its runs as CSV."""

import csv
import io
import re

from handrail.compare.report import tables
from handrail.compare.result import Comparison
from handrail.text.display import visible

_SECTIONS = (
    tables.flows,
    tables.contrasts,
    tables.checks,
    tables.disagreements,
    tables.revisions,
    tables.kinds,
    tables.record,
)
# Whatever Markdown, or GitHub's flavour of it, would turn into formatting, a link or a mention.
_MARKUP = re.compile(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])|\A[#+=-](?=\D)|:(?=//)|(?<=www)\.|@")
_FORMULA = ("=", "+", "-", "@")
_RUN_COLUMNS = ["flow", "budget", "case", "kind", "repeat", "status"]
_SPEND_COLUMNS = ["model_calls", "tool_calls", "tokens", "cost", "seconds"]
_SCORE_COLUMNS = ["correct", "failure", "citations", "supported", "answer"]


def markdown(comparison: Comparison) -> str:
    headline, *details = map(_escaped, comparison.verdict.split("\n"))
    blocks = ["# Comparison", f"**{headline}**", *details]
    for section in _SECTIONS:
        if (table := section(comparison)).rows:
            blocks += [f"## {table.title}", _table(table), _escaped(table.note)]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _table(table: tables.Table) -> str:
    rule = ["---:" if column in table.figures else "---" for column in table.columns]
    header, *rows = ([_escaped(cell) for cell in row] for row in (table.columns, *table.rows))
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", visible(" ".join(text.split())))


def as_csv(comparison: Comparison) -> str:
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(["source", *_RUN_COLUMNS, *_SPEND_COLUMNS, *_SCORE_COLUMNS])
    for run in comparison.runs:
        cells = [getattr(run, name) for name in _RUN_COLUMNS + _SPEND_COLUMNS]
        cells += [getattr(run.score, name) for name in _SCORE_COLUMNS]
        writer.writerow(map(_inert, [comparison.source, *cells]))
    return text.getvalue()


def _inert(cell: object) -> object:
    """A spreadsheet would run text that starts like a formula."""
    if not isinstance(cell, str):
        return cell
    return ("'" if cell.lstrip().startswith(_FORMULA) else "") + visible(cell, keep="\n")
