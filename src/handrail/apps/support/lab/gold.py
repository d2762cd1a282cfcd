"""A support case's right answer, and the file that it is read from."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import get_args

from pydantic import BaseModel

from handrail import InputError
from handrail.apps.support.schema import Outcome
from handrail.apps.support.tools import check_question
from handrail.compare.cases import COLUMNS, Case, cases_of
from handrail.files.tables import Columns, Row, parse_json, read_table

LAB_CASES = Path(__file__).with_name("cases.csv")
_COLUMNS: Columns = {
    **{name: others for name, others in COLUMNS.items() if name != "task_type"},
    "outcome": ["expected outcome", "expected"],
    "sources": ["source", "gold sources", "docs", "doc"],
    "content": ["phrases", "must contain", "answer"],
    "wrong": ["must not contain"],
}


class Gold(BaseModel):
    """Each of `sources` must be cited, each phrase of `content` said, and none of `wrong`.

    Within an item, `|` separates alternatives.
    """

    outcome: Outcome
    sources: list[str] = []
    content: list[str] = []
    wrong: list[str] = []

    @property
    def docs(self) -> set[str]:
        return {doc for source in self.sources for doc in alternatives(source)}


def alternatives(item: str) -> list[str]:
    return [one.strip() for one in item.split("|") if one.strip()]


def read_cases(path: str | os.PathLike[str] = LAB_CASES, docs: Collection[str] | None = None) -> list[Case]:
    """By default, the lab's. With `docs`, a source that is not among them is refused: no flow could cite it."""
    rows = read_table(path, _COLUMNS, ["task", "outcome"])
    return cases_of(path, rows, lambda row: _gold(row, docs))


def _gold(row: Row, docs: Collection[str] | None) -> Gold:
    try:
        check_question(row.text("task"))
    except InputError as error:
        raise row.error(str(error).removesuffix(".")) from error
    outcome = re.sub(r"[\s-]+", "_", row.text("outcome").casefold())
    if outcome not in get_args(Outcome):
        raise row.error(f"the outcome {row.text('outcome')!r} is not one of {', '.join(get_args(Outcome))}")
    sources = [source.replace("\\", "/").removeprefix("./") for source in _items(row, "sources")]
    lists = {"sources": sources, "content": _items(row, "content"), "wrong": _items(row, "wrong")}
    gold = Gold.model_validate({"outcome": outcome, **lists})
    if outcome in ("answer", "conflict") and not gold.docs:
        raise row.error(f"the outcome {outcome} needs sources: the documents that it should cite")
    if docs is not None and (unknown := sorted(gold.docs.difference(docs))):
        raise row.error(f"the source {unknown[0]!r} is not one of the documents. Separate sources with ';'")
    return gold


def _items(row: Row, column: str) -> list[str]:
    """A JSON list, in a cell too, or text with semicolons or line ends between the items."""
    value = row.values.get(column)
    if isinstance(value, str) and value.lstrip().startswith("["):
        try:
            value = parse_json(value, row.path)[0][1]
        except InputError as error:
            raise row.error(f"{column} must be a JSON list, or text with ';' between its items") from error
    items = value if isinstance(value, list) else re.split(r"[;\n]", row.text(column))
    if any(type(item) not in (str, int, float) for item in items):
        raise row.error(f"{column} must be a list of texts")
    return [str(item).strip() for item in items if alternatives(str(item))]
