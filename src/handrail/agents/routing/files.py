"""Labelled requests, read from a CSV, JSON or JSON Lines file."""

import os
import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from handrail.agents.routing.examples import route_key
from handrail.files import tables
from handrail.protocol.errors import InputError

# Other names that each column may have.
_COLUMNS = {
    "text": ["example", "utterance", "request", "query", "message", "question", "sentence", "phrase"],
    "route": ["routes", "intent", "label", "category", "class", "agent", "topic"],
}
_UNKNOWN = {"unknown", "oos", "out of scope"}


class Labelled(NamedTuple):
    text: str
    routes: list[str]  # none for an unknown request
    place: str  # such as "line 5"


def read_examples(path: str | os.PathLike[str]) -> tuple[dict[str, list[str]], list[str]]:
    """The routes and the unknown examples of a file. A route has the spelling that the file uses most."""
    rows = _rows(Path(path))
    names: dict[str, str] = {}
    for label, _ in Counter(label for row in rows for label in _labels(row)).most_common():
        names.setdefault(route_key(label), label)
    # `billing+access` is a mixed request only if both are routes. `c++` is just a name.
    joined = {key for key in names if "+" in key and all(route_key(part) in names for part in key.split("+"))}
    routes: dict[str, list[str]] = {}
    unknown: list[str] = []
    for row in rows:
        key, *more = map(route_key, _labels(row))
        if more or key in joined:
            raise row.error("an example must have one route. Split a mixed request into its parts")
        if key in _UNKNOWN:
            unknown.append(_text(row))
        else:
            routes.setdefault(names[key], []).append(_text(row))
    if not routes:
        raise InputError(f"{path} has only unknown requests, and no example of a route.")
    return routes, unknown


def read_labelled(path: str | os.PathLike[str], routes: Sequence[str]) -> list[Labelled]:
    """Requests to test a router on. A label is one of `routes`, several joined by `+`, or `unknown`."""
    names = {route_key(route): route for route in routes}
    labelled = []
    for row in _rows(Path(path)):
        wanted = []
        for label in _labels(row):
            for part in [label] if route_key(label) in names else re.split(r"[+,;|]", label):
                if route_key(part) in names:
                    wanted.append(names[route_key(part)])
                elif route_key(part) not in _UNKNOWN:
                    raise row.error(f"the router has no route {part.strip()!r}. Use a route, or 'unknown'")
        labelled.append(Labelled(_text(row), list(dict.fromkeys(wanted)), row.place))
    return labelled


def _text(row: tables.Row) -> str:
    if text := " ".join(row.text("text").split()):
        return text
    raise row.error("the request has no text")


def _labels(row: tables.Row) -> list[str]:
    value = row.values["route"]
    if isinstance(value, list) and all(isinstance(label, str) and label.strip() for label in value):
        return [unicodedata.normalize("NFC", label.strip()) for label in value] or ["unknown"]
    if label := row.text("route"):
        return [label]
    raise row.error("the request has no route. Write 'unknown' if none should take it")


def _rows(path: Path) -> list[tables.Row]:
    text = tables.read_text(path)
    values = tables.parse_json(text, path) if tables.is_json(text, path) else []
    if len(values) == 1 and _is_grouped(values[0][1]):
        rows = _ungrouped(values[0][1], path)
    else:
        rows = tables.parse_table(text, path, _COLUMNS, required=["text", "route"])
    if not rows:
        raise InputError(f"{path} has no requests.")
    return rows


def _is_grouped(value: object) -> bool:
    """Whether this is an object of examples by route, rather than the only record of a JSON Lines file."""
    return isinstance(value, dict) and not any(
        isinstance(item, str) and key.casefold() in ("text", *_COLUMNS["text"]) for key, item in value.items()
    )


def _ungrouped(document: dict[str, Any], path: Path) -> list[tables.Row]:
    """Rows from `{"billing": [...]}`, or from `{"routes": {"billing": [...]}, "unknown": [...]}`."""
    groups = list(document.items())
    if isinstance(document.get("routes"), dict):
        groups = [*document["routes"].items(), *(item for item in groups if route_key(item[0]) in _UNKNOWN)]
    rows = []
    for route, texts in groups:
        if not isinstance(texts, list) or not (texts or route_key(route) in _UNKNOWN):
            raise InputError(f"{path}: {route!r} must be a list of examples.")
        for number, text in enumerate(texts, 1):
            rows.append(tables.Row(path, f"example {number} of {route!r}", {"text": text, "route": route}))
    return rows
