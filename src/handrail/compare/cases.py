"""The cases of a comparison, and the files that they come in."""

import os
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

from handrail.files.tables import Columns, Row, read_table
from handrail.protocol.data import to_json
from handrail.protocol.errors import InputError

MAX_CASES = 10_000
COLUMNS: Columns = {
    "id": ["case id", "name"],
    "task": ["question", "input", "prompt", "query", "ticket"],
    "kind": ["category"],
    "task_type": [],
}


@dataclass(frozen=True)
class Case:
    """`task` goes to each flow, and `expected`, which is any JSON data, to the scorer alone.

    Figures are also given for each `kind`. A case without an `id` gets its position.
    """

    task: str
    expected: Any = None
    kind: str = ""
    id: str = ""
    task_type: str | None = None


Cases = str | os.PathLike[str] | Iterable[Case]


def read_cases(path: str | os.PathLike[str]) -> list[Case]:
    """The cases in a CSV, JSON or JSON Lines file with `task` and `expected`."""
    rows = read_table(path, {**COLUMNS, "expected": ["answer", "gold", "target"]}, ["task", "expected"])
    return cases_of(path, rows, lambda row: row.values["expected"])


def cases_of(path: str | os.PathLike[str], rows: list[Row], expected: Callable[[Row], Any]) -> list[Case]:
    if not rows:
        raise InputError(f"{path} has no cases.")
    cases = []
    for row in rows:
        if not row.text("task"):
            raise row.error("the task or question is empty")
        task = row.text("task").replace("\N{NO-BREAK SPACE}", " ")
        kind = " ".join(unicodedata.normalize("NFKC", row.text("kind")).casefold().split()).rstrip(".")
        cases.append(Case(task, expected(row), kind, row.text("id"), row.text("task_type") or None))
    return checked_cases(cases)


def checked_cases(given: Cases) -> list[Case]:
    """Each with an id of its own, and in the form that a comparison's folder will give back."""
    if not isinstance(given, Iterable | os.PathLike):
        raise InputError(f"The cases must be a list of Case values or a file, not a {type(given).__name__}.")
    cases = read_cases(given) if isinstance(given, str | os.PathLike) else list(given)
    if not 1 <= len(cases) <= MAX_CASES:
        raise InputError(f"A comparison takes 1 to {MAX_CASES:,} cases, not {len(cases):,}.")
    by_id: dict[str, Case] = {}
    for position, case in enumerate(cases, 1):
        if not isinstance(case, Case) or not isinstance(case.task, str) or not case.task.strip():
            raise InputError(f"Case {position} must be a Case with a task, such as Case('2 + 2?', '4').")
        name = _text(case.id) or str(position)
        if name in by_id:
            raise InputError(f"Two cases have the id {name!r}. Give each its own, or use repeats.")
        case = replace(case, id=name, kind=_text(case.kind), task_type=_text(case.task_type) or None)
        by_id[name] = Case(**to_json(case, f"case {name}"))
    return list(by_id.values())


def _text(value: object) -> str:
    return "" if value is None else str(value)
