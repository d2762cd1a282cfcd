"""Parting a docstring into what it says of the function and what it says of each parameter.

It reads the Google, NumPy and Sphinx styles. The usual parsers drop the sections that they do not know, and a
model must not lose a line such as "Never refund a closed account", so here all other text stays as it is.
"""

import re
from collections.abc import Collection

_HEADING = re.compile(r"(Args|Arguments|Params|Parameters|Keyword Args|Keyword Arguments|Other Parameters):?")
_UNDERLINE = re.compile(r"-{3,}")
_GOOGLE = re.compile(r"(?:[-*] )?(?P<names>\w+) *(?:\(.*?\))? *:(?P<text>.*)")
_NUMPY = re.compile(r"(?P<names>\w+(?:, *\w+)*)(?: *:.*)?(?P<text>)")
_SPHINX = re.compile(r":(?:param|parameter|arg|keyword) (?:[^:]* )?(?P<names>\w+):(?P<text>.*)")
_SPHINX_TYPE = re.compile(r":type \w+:.*")


def read_docstring(docstring: str, parameters: Collection[str]) -> tuple[str, dict[str, str]]:
    """The docstring without its entries for these parameters, and the text of each entry."""
    lines = docstring.splitlines()
    kept: list[str] = []
    described: dict[str, str] = {}
    heading: list[str] = []  # held back, because it is dropped if all its entries are
    style, position = _SPHINX, 0
    while position < len(lines):
        line = lines[position].strip()
        underlined = position + 1 < len(lines) and bool(_UNDERLINE.fullmatch(lines[position + 1].strip()))
        end = position + 1
        if _HEADING.fullmatch(line):
            style, end = (_NUMPY, end + 1) if underlined else (_GOOGLE, end)
            heading = lines[position:end]
        elif names := _entry_for(line, style, parameters):
            end = _end_of_entry(lines, position)
            described |= dict.fromkeys(names, _text_of(lines[position:end], style))
        elif not line:
            kept.append("")
        elif not _SPHINX_TYPE.fullmatch(line):
            if underlined or (line.endswith(":") and not _indent(lines[position])):  # another section begins
                style = _SPHINX
            elif style is not _SPHINX and style.fullmatch(line):  # an entry for something else
                kept += heading
            heading = []
            kept.append(lines[position])
        position = end
    if not described:
        return docstring, {}
    return re.sub(r"\n{3,}", "\n\n", "\n".join(kept)).strip(), described


def _entry_for(line: str, style: re.Pattern[str], parameters: Collection[str]) -> list[str]:
    entry = style.fullmatch(line)
    names = re.findall(r"\w+", entry["names"]) if entry else []
    return names if all(name in parameters for name in names) else []


def _end_of_entry(lines: list[str], start: int) -> int:
    """An entry goes on for as long as its lines are indented further than its first."""
    end = start + 1
    for position in range(start + 1, len(lines)):
        if lines[position].strip():
            if _indent(lines[position]) <= _indent(lines[start]):
                break
            end = position + 1
    return end


def _text_of(entry: list[str], style: re.Pattern[str]) -> str:
    first = style.fullmatch(entry[0].strip())
    assert first
    return " ".join(" ".join([first["text"], *entry[1:]]).split())


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
