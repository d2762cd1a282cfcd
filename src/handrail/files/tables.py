"""Text files and tables, read as people really save them."""

import csv
import io
import itertools
import json
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from handrail.protocol.errors import InputError

MAX_BYTES = 50_000_000
MAX_ROWS = 500_000
_ROWS_ABOVE_HEADER = 50
_SEPARATORS = ",;\t|"
_SEPARATOR_HINT = re.compile(r'"?sep=(.)"?[,;\t ]*\n', re.IGNORECASE)
_CODE_FENCE = re.compile(r"\A\s*```\w*\n(.*\n)```\s*\Z", re.DOTALL)
_JSON_START = re.compile(r'\s*(\{|\[\s*[\[\]{"])')
# A few accents fit these as well as they fit Windows-1252, which is far more likely to be right.
_RARE_ENCODINGS = (
    *("cp437", "cp850", "cp852", "cp858", "cp862", "hp-roman8", "iso8859-3", "iso8859-4", "iso8859-10"),
    *("iso8859-14", "maccyrillic", "macgreek", "maciceland", "maclatin2", "macturkish"),
)

Columns = Mapping[str, Sequence[str]]
"""The columns to read: each one's name, and the other headings that it may have, the preferred ones first."""


@dataclass(frozen=True)
class Row:
    """One record. `values` has the wanted columns that are present: text from CSV, any value from JSON."""

    path: Path
    place: str  # "line 7", or "record 3" in a JSON array
    values: Mapping[str, Any]
    separator: str | None = None  # None for JSON

    def text(self, column: str) -> str:
        """The value as trimmed text, which is empty if the value is missing."""
        value = self.values.get(column)
        if isinstance(value, list | dict):
            raise self.error(f"{column} must be one value, not a list or an object")
        return "" if value is None else unicodedata.normalize("NFC", str(value)).strip()

    def error(self, problem: str) -> InputError:
        """An error, for the caller to raise, that says where this row is."""
        return InputError(f"{self.path}, {self.place}: {problem}.")


def read_text(path: str | os.PathLike[str], max_bytes: int = MAX_BYTES) -> str:
    """The file's text in whatever encoding it has, with `\\n` line ends and composed accents."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(content) > max_bytes:
        raise InputError(f"{path} is larger than the limit of {max_bytes:,} bytes.")
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError(f"{path} is an office document or an archive. Save it as CSV or plain text.")
    from bs4 import UnicodeDammit

    text = UnicodeDammit(content, user_encodings=["utf-8"], exclude_encodings=_RARE_ENCODINGS).unicode_markup
    if text is None or text[:1000].count("\0") > 1:
        raise InputError(f"{path} is not a text file. Save it as UTF-8.")
    return unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))


def read_table(path: str | os.PathLike[str], columns: Columns, required: Sequence[str]) -> list[Row]:
    """The rows of a CSV, JSON or JSON Lines file. The header is the first row with all of `required`."""
    return parse_table(read_text(path), Path(path), columns, required)


def parse_table(text: str, path: Path, columns: Columns, required: Sequence[str]) -> list[Row]:
    """As `read_table`, for text that was already read from `path`."""
    text = _CODE_FENCE.sub(r"\n\1", text)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    reader = _json_rows if is_json(text, path) else _csv_rows
    rows = list(itertools.islice(reader(text, path, columns, required), MAX_ROWS + 1))
    if len(rows) > MAX_ROWS:
        raise InputError(f"{path} has more than the limit of {MAX_ROWS:,} rows.")
    return rows


def is_json(text: str, path: Path) -> bool:
    return path.suffix.lower() in (".json", ".jsonl", ".ndjson") or bool(_JSON_START.match(text))


def parse_json(text: str, path: Path) -> list[tuple[int, Any]]:
    """Each top-level value with the line it starts on: one for JSON, and many for JSON Lines."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        record: dict[str, Any] = {}
        for key, value in pairs:
            if key in record:
                raise InputError(f"{path} has the key {key!r} twice in one object.")
            record[key] = value
        return record

    text = _CODE_FENCE.sub(r"\n\1", text)
    decoder, visible = json.JSONDecoder(object_pairs_hook=without_repeats), re.compile(r"\S")
    values, line, start, end = [], 1, 0, 0
    while found := visible.search(text, end):
        line, start = line + text.count("\n", start, found.start()), found.start()
        try:
            value, end = decoder.raw_decode(text, start)
        except InputError:
            raise
        except json.JSONDecodeError as error:
            raise InputError(f"{path}, line {error.lineno}: not valid JSON ({error.msg}).") from error
        except (RecursionError, ValueError) as error:
            raise InputError(f"{path}, line {line}: a value is too long or too deeply nested.") from error
        values.append((line, value))
    return values


def _json_rows(text: str, path: Path, columns: Columns, required: Sequence[str]) -> Iterator[Row]:
    values = parse_json(text, path)
    records = [(f"line {line}", value) for line, value in values]
    if len(values) == 1 and isinstance(values[0][1], list):
        records = [(f"record {number}", value) for number, value in enumerate(values[0][1], 1)]
    for place, record in records:
        if not isinstance(record, dict):
            raise Row(path, place, {}).error(f"expected an object with {_listed(required)}")
        cells = list(record.values())
        row = Row(path, place, {name: cells[at] for name, at in _positions(record, columns, path).items()})
        if absent := [name for name in required if name not in row.values]:
            raise row.error(f"missing {_listed(absent)}")
        yield row


def _csv_rows(text: str, path: Path, columns: Columns, required: Sequence[str]) -> Iterator[Row]:
    separator, header_line, header = _find_header(text, path, columns, required)
    positions = _positions(header, columns, path)
    body = text.split("\n")[header_line:]
    for line, cells in _records(body, separator, path, header_line):
        if any(cells[len(header) :]):
            raise Row(path, f"line {line}", {}).error(
                f"more values than the header has columns. Put quotes round any value that has {separator!r}"
            )
        if any(cells) and cells != header:  # joined exports repeat the header
            values = {name: cells[at] if at < len(cells) else "" for name, at in positions.items()}
            yield Row(path, f"line {line}", values, separator)


def _records(lines: Iterable[str], separator: str, path: Path, above: int) -> Iterator[tuple[int, list[str]]]:
    """Each record with the line it starts on. Strict, because an unclosed quote would swallow later rows."""
    reader = csv.reader(
        (line.rstrip(" ") + "\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    line = above + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = above + reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"{path}, line {line}: not valid CSV; check its quotes ({error}).") from error


def _find_header(
    text: str, path: Path, columns: Columns, required: Sequence[str]
) -> tuple[str, int, list[str]]:
    """The separator, and the header's last line and cells: the split that names the most wanted columns."""
    hint = _SEPARATOR_HINT.match(text)
    top = text[:100_000]
    splits = []
    for separator in hint[1] if hint else _SEPARATORS:
        reader = csv.reader(io.StringIO(top), delimiter=separator, skipinitialspace=True)
        for cells in itertools.islice(reader, _ROWS_ABOVE_HEADER + 1):
            headings = {_key(cell) for cell in cells}
            named = {name for name, others in columns.items() if headings & set(map(_key, (name, *others)))}
            splits.append((named, separator, reader.line_num, [cell.strip() for cell in cells]))
            if named.issuperset(required):
                break
    named, separator, line, header = max(splits, key=lambda split: (split[0] >= set(required), len(split[0])))
    if absent := [name for name in required if name not in named]:
        wanted = "; ".join(" or ".join(map(repr, (name, *columns[name][:3]))) for name in absent)
        raise InputError(f"{path} needs a header row with these columns: {wanted}.")
    return separator, line, header


def _positions(headings: Iterable[str], columns: Columns, path: Path) -> dict[str, int]:
    keys = [_key(heading) for heading in headings]
    positions = {}
    for name, others in columns.items():
        for heading in (name, *others):
            if (key := _key(heading)) in keys:
                if keys.count(key) > 1:
                    raise InputError(f"{path} has two columns named {heading!r}. Rename or remove one.")
                positions[name] = keys.index(key)
                break
    return positions


def _key(heading: str) -> str:
    """A heading without its case, spaces and punctuation, so that `Start date` is `start_date`."""
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())


def _listed(names: Sequence[str]) -> str:
    return " and ".join(map(repr, names))
