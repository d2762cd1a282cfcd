"""The tables of a PDF page: those that are ruled into cells, and those whose columns only line up."""

import re
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

from handrail.apps.documents.pdf_lines import BULLET, WORD_GAP, Box, Line, cleaned, join_wrapped

if TYPE_CHECKING:
    from pdfplumber.page import Page

_CELL_GAP = 0.9  # of the type size: a wider gap between two words is more than a space
_GUTTER = 0.45  # of the type size: the least that stays clear between two columns
_SAME_EDGE = 12  # points, which is about a cell's padding
_MARKER = re.compile(r"\d{1,3}(?:\.\d+)*[.)]|\d+(?:\.\d+)+|\(?[a-zA-Z][.)]|\[\w+\]")

Gutter = tuple[float, float]


@dataclass
class Table:
    """`columns` has the left edge of each column."""

    rows: list[list[str]]
    columns: list[float]
    box: Box

    @property
    def top(self) -> float:
        return self.box[1]

    def take_in(self, rest: "Table") -> bool:
        """Add the rows of the table that follows, if it is this one's rest on the next page."""
        if rest.top > self.box[3]:
            return False
        if len(rest.columns) != len(self.columns):  # a column may be empty on one of the pages
            narrow, wide = sorted((self, rest), key=lambda table: len(table.columns))
            if not narrow._widen(wide.columns):
                return False
        rows = rest.rows[1:] if rest.rows[0] == self.rows[0] else rest.rows
        if rows and not rows[0][0]:  # the break fell inside a row
            self.rows[-1] = [
                f"{top} {end}".strip() for top, end in zip(self.rows[-1], rows.pop(0), strict=True)
            ]
        self.rows += rows
        self.box = rest.box
        return True

    def _widen(self, columns: list[float]) -> bool:
        """Take on these columns, if its own are among them."""
        places = [_nearest(columns, left) for left in self.columns]
        fits = all(
            abs(columns[at] - left) < _SAME_EDGE for at, left in zip(places, self.columns, strict=True)
        )
        if not fits or len(set(places)) < len(places):
            return False
        by_place = [dict(zip(places, row, strict=True)) for row in self.rows]
        self.rows = [[row.get(at, "") for at in range(len(columns))] for row in by_place]
        self.columns = columns
        return True

    def markdown(self) -> str:
        lines = ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in self.rows]
        return "\n".join([lines[0], "|" + " --- |" * len(self.columns), *lines[1:]])


def ruled_tables(page: "Page") -> list[Table]:
    tables = []
    for found in page.find_tables():
        rows = found.extract(x_tolerance_ratio=WORD_GAP)
        cells = [
            [(box, text) for box, text in zip(row.cells, texts, strict=True) if box and text]
            for row, texts in zip(found.rows, rows, strict=True)
        ]
        cells = [row for row in cells if row]
        # Shading inside cells makes columns that are not there, so the fullest row says which there are.
        columns = [box[0] for box, _ in max(cells, key=len, default=[])]
        columns = _with_sparse_columns(columns, cells)
        # With no rules between its rows, a table comes as one tall row, and is better read by how it lines up.
        has_unruled_rows = any(
            len(re.findall(r"^\W*(?:\w+ )?\d", row[0][1], re.MULTILINE)) > 3 for row in cells
        )
        if len(columns) > 1 and not has_unruled_rows:
            tables.append(Table([_in_columns(row, columns) for row in cells], columns, found.bbox))
    return tables


def _with_sparse_columns(columns: list[float], cells: list[list[tuple[Box, str]]]) -> list[float]:
    """Add the columns in which even the fullest row has nothing."""
    boxes = sorted((box for row in cells for box, _ in row), key=lambda box: box[2] - box[0])
    for left, _, right, _ in boxes:
        if not any(
            left - _SAME_EDGE < column < max(right - _SAME_EDGE, left + _SAME_EDGE) for column in columns
        ):
            columns = sorted([*columns, left])
    return columns


def _in_columns(row: list[tuple[Box, str]], columns: list[float]) -> list[str]:
    texts: list[list[str]] = [[] for _ in columns]
    for box, text in row:
        texts[_nearest(columns, box[0])] += text.split("\n")
    return [_cell(lines) for lines in texts]


def _nearest(columns: list[float], left: float) -> int:
    return min(range(len(columns)), key=lambda at: abs(columns[at] - left))


def _cell(lines: list[str]) -> str:
    """The items of a list inside a cell are parted by semicolons."""
    lines = [BULLET.sub("; ", line) for line in lines]
    return cleaned(join_wrapped(lines)).replace(" ; ", "; ").removeprefix("; ")


def aligned_tables(lines: list[Line], rules: Sequence[float]) -> Iterator[Line | Table]:
    """The lines again, with a table in place of each run that has columns. `rules` are the heights of drawn lines."""
    at = 0
    while at < len(lines):
        run, gutters = _run_with_columns(lines[at:])
        if sum(bool(_gaps(line)) for line in run) < 3 or _is_prose_or_a_list(run, gutters):
            yield lines[at]
            at += 1
            continue
        columns = [min(line.left for line in run), *(right for _, right in gutters)]
        box = (columns[0], run[0].top, max(line.right for line in run), run[-1].bottom)
        yield Table([_row(row, gutters) for row in _rows(run, gutters, rules)], columns, box)
        at += len(run)


def _gaps(line: Line) -> list[Gutter]:
    gaps = [(word.right, following.left) for word, following in pairwise(line.words)]
    gaps = gaps[1:] if BULLET.fullmatch(f"{line.words[0].text} ") else gaps
    return [(left, right) for left, right in gaps if right - left >= _CELL_GAP * line.size]


def _run_with_columns(lines: list[Line]) -> tuple[list[Line], list[Gutter]]:
    """The lines from the first on that leave its gaps clear, and what stays clear of those gaps."""
    run, gutters = lines[:1], _gaps(lines[0])
    for line in lines[1:] if gutters else []:
        narrowed = [_narrowed(gutter, line) for gutter in gutters]
        is_apart = line.top - run[-1].bottom > (2.5 if _gaps(line) else 1.1) * line.size
        if is_apart or not narrowed[0] or line.size > run[0].size + 1.5:
            break
        # A cell may run on into empty ones at its right. If that is usual, they were never columns.
        gutters = [new or old for new, old in zip(narrowed, gutters, strict=True)]
        run.append(line)
    kept = [gutter for gutter in gutters if sum(not _narrowed(gutter, line) for line in run) <= len(run) / 5]
    while kept and len(run) > 1 and run[-1].right <= kept[0][1] and not _gaps(run[-1]):
        run.pop()  # a short line under a table is the heading of what follows
    return run, kept


def _narrowed(gutter: Gutter, line: Line) -> Gutter | None:
    """The widest part of the gutter that the line leaves clear."""
    edges = [float("-inf"), *(edge for word in line.words for edge in (word.left, word.right)), float("inf")]
    clear = [
        (max(left, gutter[0]), min(right, gutter[1]))
        for left, right in zip(edges[::2], edges[1::2], strict=True)
    ]
    left, right = max(clear, key=lambda part: part[1] - part[0])
    return (left, right) if right - left >= _GUTTER * line.size else None


def _is_prose_or_a_list(run: list[Line], gutters: list[Gutter]) -> bool:
    """A numbered list hangs its numbers in a column of their own, but is no table."""
    firsts = [cell for line in run if (cell := _row([line], gutters)[0])]
    return not gutters or (len(gutters) == 1 and all(_MARKER.fullmatch(cell) for cell in firsts))


def _rows(run: list[Line], gutters: list[Gutter], rules: Sequence[float]) -> list[list[Line]]:
    """Rules part the rows if most rows have one. Otherwise each row begins with its first cell."""
    starts = [line.left < gutters[0][1] - 1 and not re.match(r"[a-z(]", line.text) for line in run]
    numbered = [is_start and line.text[0].isdecimal() for line, is_start in zip(run, starts, strict=True)]
    if (
        sum(numbered) > 2 and numbered[1]
    ):  # the first cell may be wrapped too, but only its top has the number
        starts = numbered
    bands = [bisect_left(rules, (line.top + line.bottom) / 2) for line in run]
    if len(set(bands)) > max(3, sum(starts) / 3):
        starts = [True, *(band != above for above, band in pairwise(bands))]
    rows: list[list[Line]] = []
    for line, is_start in zip(run, starts, strict=True):
        if is_start or not rows:
            rows.append([])
        rows[-1].append(line)
    return rows


def _row(lines: list[Line], gutters: list[Gutter]) -> list[str]:
    middles = [(left + right) / 2 for left, right in gutters]
    cells: list[list[str]] = [[] for _ in range(len(gutters) + 1)]
    for line in lines:
        parts: list[list[str]] = [[] for _ in cells]
        column, previous = 0, None
        for word in line.words:
            if previous is None or word.left - previous.right >= _GUTTER * line.size:
                column = bisect_left(middles, word.left)
            parts[column].append(word.text)
            previous = word
        for cell, part in zip(cells, parts, strict=True):
            cell += [" ".join(part)] if part else []
    return [_cell(cell) for cell in cells]
