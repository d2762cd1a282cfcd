"""Word documents, by way of HTML."""

import zipfile
from pathlib import Path

from handrail import InputError
from handrail.apps.documents import html
from handrail.apps.documents.limits import MAX_BINARY_BYTES

_STYLES = """
p[style-name='Title'] => h1:fresh
p[style-name^='List Bullet'] => ul > li:fresh
p[style-name^='List Number'] => ol > li:fresh
"""


def read(path: Path) -> str:
    import mammoth

    with path.open("rb") as file:
        try:
            parts = zipfile.ZipFile(file).infolist()
            if sum(part.file_size for part in parts if part.filename.endswith(".xml")) > MAX_BINARY_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_BINARY_BYTES:,} bytes.")
            converted = mammoth.convert_to_html(file, style_map=_STYLES, convert_image=lambda image: [])
        except InputError:
            raise
        except Exception as error:  # a damaged file can raise nearly anything from inside the parser
            raise InputError(f"{path} is damaged, protected by a password, or not a .docx file.") from error
    return html.to_markdown(html.parse(converted.value))
