"""The text of a PDF file."""

import logging
import unicodedata
from pathlib import Path

from handrail import InputError
from handrail.apps.documents.limits import MAX_TEXT_BYTES
from handrail.apps.documents.plain_text import mark_headings

_QUIET = logging.NullHandler()  # or pypdf prints each flaw that it works around


def read(path: Path) -> str:
    from pypdf import PdfReader
    from pypdf.errors import FileNotDecryptedError

    logging.getLogger("pypdf").addHandler(_QUIET)
    pages: list[str] = []
    size = 0
    with path.open("rb") as file:
        try:
            for page in PdfReader(file).pages:
                pages.append(page.extract_text())
                size += len(pages[-1])
                if size > MAX_TEXT_BYTES:
                    break
        except FileNotDecryptedError as error:
            raise InputError(f"{path} is protected by a password. Save a copy without one.") from error
        except Exception as error:  # a damaged file can raise nearly anything from inside the parser
            raise InputError(f"{path} is damaged, or not a PDF.") from error
    if size > MAX_TEXT_BYTES:
        raise InputError(f"{path} holds more than {MAX_TEXT_BYTES:,} characters of text.")
    if not any(text.strip() for text in pages):
        raise InputError(f"{path} has no text, only images. Run it through OCR first.")
    text = "\n".join(pages).encode(errors="replace").decode()
    return mark_headings(unicodedata.normalize("NFKC", text))  # NFKC parts the ligatures
