"""Word documents, by way of HTML."""

import io
import zipfile
from pathlib import Path
from typing import TYPE_CHECKING
from xml.etree import ElementTree

from handrail import InputError
from handrail.apps.documents import html
from handrail.apps.documents.limits import MAX_BINARY_BYTES

if TYPE_CHECKING:
    from bs4 import BeautifulSoup

_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name^='List Bullet'] => ul > li:fresh
p[style-name^='List Number'] => ol > li:fresh
"""
_WORD = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_HEADING_WORDS = 15


def read(path: Path) -> str:
    import mammoth

    with path.open("rb") as file:
        try:
            visible = _without_hidden_text(zipfile.ZipFile(file), path)
            converted = mammoth.convert_to_html(visible, style_map=_STYLES, convert_image=lambda image: [])
        except InputError:
            raise
        except Exception as error:  # a damaged file can raise nearly anything from inside the parser
            raise InputError(f"{path} is damaged, protected by a password, or not a .docx file.") from error
    page = html.parse(converted.value)
    _mark_bold_headings(page)
    return html.to_markdown(page)


def _without_hidden_text(archive: zipfile.ZipFile, path: Path) -> io.BytesIO:
    """A copy with no pictures and no hidden text. Mammoth would show that, and it is often a note for staff."""
    parts = [part for part in archive.infolist() if part.filename.endswith((".xml", ".rels"))]
    if sum(part.file_size for part in parts) > MAX_BINARY_BYTES:
        raise InputError(f"{path} unpacks to more than the limit of {MAX_BINARY_BYTES:,} bytes.")
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as visible:
        for part in parts:
            content = archive.read(part)
            if part.filename.startswith("word/") and part.filename.endswith(".xml"):
                content = _empty_hidden_runs(content)
            visible.writestr(part.filename, content)
    return copy


def _empty_hidden_runs(xml: bytes) -> bytes:
    root = ElementTree.fromstring(xml)
    for run in root.findall(f".//{_WORD}r"):
        hidden = run.find(f"{_WORD}rPr/{_WORD}vanish")
        if hidden is not None and hidden.get(f"{_WORD}val") not in ("0", "false", "off"):
            run.clear()
    return bytes(ElementTree.tostring(root, encoding="utf-8"))


def _mark_bold_headings(page: "BeautifulSoup") -> None:
    """Many authors use no heading styles, but for a title perhaps. Their headings are short lines in bold."""
    if len(page.select("h1, h2, h3, h4, h5, h6")) > 1:
        return
    for paragraph in page.select("body > p"):
        text = paragraph.get_text().strip()
        is_bold = text == "".join(bold.get_text() for bold in paragraph.select("strong")).strip()
        if text and is_bold and len(text.split()) <= _HEADING_WORDS and not text.endswith((".", "!")):
            paragraph.clear()
            paragraph.append(text)
            paragraph.name = "h2"
