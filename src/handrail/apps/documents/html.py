"""HTML as Markdown. Word and reStructuredText come this way too."""

import copy
import itertools
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from handrail.apps.documents.limits import MAX_TEXT_BYTES
from handrail.files.tables import read_text

if TYPE_CHECKING:
    from bs4 import BeautifulSoup, Tag

_STRUCK_OUT = ("s", "del", "strike")  # such as an old price, which must not be given as the price
_NOT_TEXT = ("head", "script", "style", "template", "noscript", "nav", "svg", "iframe", "video")
UNSEEN_ELEMENTS = _STRUCK_OUT + _NOT_TEXT
_UNSEEN = ", ".join([*UNSEEN_ELEMENTS, "title", "[hidden]", "[role=tablist]", "[role=navigation]"])
_MAX_ROWSPAN = 100


def read(path: Path) -> str:
    page = parse(read_text(path, MAX_TEXT_BYTES))
    title = f"# {page.title.get_text(strip=True)}\n\n" if page.title and not page.h1 else ""
    return title + to_markdown(page)


def parse(html: str) -> "BeautifulSoup":
    from bs4 import BeautifulSoup

    with warnings.catch_warnings(action="ignore"):  # it warns of text that looks like XML or a file's name
        # This parser closes the rows and items whose end tags were left out, as a browser does.
        return BeautifulSoup(html, "html5lib")


def to_markdown(page: "BeautifulSoup") -> str:
    """What a reader of the page sees. Links become their words, and pictures are left out."""
    from markdownify import MarkdownConverter

    for element in page.select(_UNSEEN):
        element.extract()
    for element in page.select("summary, dt"):  # the question of a folded answer, or a defined term
        element.name = "h6"
    for table in page.select("table"):
        _prepare_table(table)
    converter = MarkdownConverter(
        heading_style="atx",
        bullets="-",
        strip=["a", "img"],
        table_infer_header=True,
        escape_asterisks=False,
        escape_underscores=False,
    )
    return converter.convert_soup(page).replace("\xa0", " ").strip()


def _prepare_table(table: "Tag") -> None:
    """Make every row of the table complete in itself, since Markdown has no merged cells."""
    if table.select_one("table, h1, h2, h3"):  # it lays out the page, and holds no data
        for part in [table, *table.select(":scope > * > tr, :scope > * > tr > *, :scope > *")]:
            part.name = "div"
        return
    for text in table.find_all(string=lambda text: "|" in (text or "")):
        text.replace_with(str(text).replace("|", "\\|"))
    rows = table.select("tr")
    for row, next_row in itertools.pairwise(rows):
        for column, cell in enumerate(row.select("td, th")):
            span = str(cell.get("rowspan", ""))
            if span.isdecimal() and 1 < int(span[:4]) <= _MAX_ROWSPAN:
                repeated = copy.copy(cell)
                repeated["rowspan"] = str(int(span) - 1)
                later_cells = next_row.select("td, th")[column:]
                if later_cells:
                    later_cells[0].insert_before(repeated)
                else:
                    next_row.append(repeated)
