"""Makes attachments, and finds them in a prompt, also where they are spelt as some provider's API spells them."""

import base64
import io
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from handrail.models.schemas import text_of
from handrail.protocol.attachments import LARGEST, Attachment, is_attachment, label, replaced, separated
from handrail.protocol.errors import InputError, ModelError
from handrail.protocol.history import Item

PDF = "application/pdf"
FOREIGN = "foreign"
"""A key of the attachments that were found in some provider's spelling."""
_FIRST_BYTES = {
    "image/png": rb"\x89PNG",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF.{4}WEBP",
    PDF: rb".{0,1024}?%PDF-",
}
_DATA_URL = re.compile(r"data:([\w.+/-]+);base64,(.*)", re.DOTALL)


def attachment(source: str | os.PathLike[str] | bytes, *, name: str = "") -> dict[str, Any]:
    """A PNG, JPEG, GIF, WebP or PDF file of up to 10 MB, by its path or its bytes, for a model to look at.

    Put it in the `content` of a history item, or return it from a read tool, alone or inside a list or a dict.
    """
    if isinstance(source, str | os.PathLike):
        name, content = name or Path(source).name, _read(Path(source))
    elif isinstance(source, bytes | bytearray):
        content = bytes(source)
    else:
        raise InputError(f"An attachment is made of a path or of bytes, not of {type(source).__name__}.")
    called = name or "The attachment"
    if len(content) > LARGEST:
        raise InputError(f"{called} is larger than {LARGEST / 1e6:g} MB.")
    kinds = [kind for kind, start in _FIRST_BYTES.items() if re.match(start, content, re.DOTALL)]
    if not kinds:
        raise InputError(f"{called} is not a PNG, JPEG, GIF, WebP or PDF file.")
    return {
        "type": "attachment",
        "media_type": kinds[0],
        "name": name,
        "pages": _pages(content, called) if kinds[0] == PDF else 1,
        "data": base64.b64encode(content).decode(),
    }


def parts_of(content: Any) -> list[str | Attachment]:
    """A history item's content as text and attachments, in order. Content with no attachment is one text."""
    if not isinstance(content, dict | list):
        return [text_of(content)]
    parts: list[str | Attachment] = []
    for part in content if isinstance(content, list) else [content]:
        match part:
            case {"type": "text" | "input_text", "text": str(text)}:
                parts.append(text)
            case _ if found := _as_attachment(part):
                parts.append(found)
            case _:
                rest, inside = separated(part)
                parts += [text_of(rest), *inside]
    return parts if any(map(is_attachment, parts)) else [text_of(content)]


def taken_out(messages: list[Item]) -> tuple[list[Item], list[Attachment]]:
    """The messages with a label in the place of each attachment, and those attachments."""
    if _is_all_text(messages):
        return messages, []
    plain, found = [], []
    for item in messages:
        parts = parts_of(item["content"])
        if attached := [part for part in parts if not isinstance(part, str)]:
            item = item | {"content": [part if isinstance(part, str) else label(part) for part in parts]}
            found += attached
        plain.append(item)
    return plain, found


def within_reach(messages: list[Item], model: str, takes: Callable[[Attachment], bool]) -> list[Item]:
    """The messages as a model can be sent them.

    If it cannot take a file that the user gave, that is an error. A file that a tool happened to return need not end
    the run, so the model is told of it instead.
    """
    if _is_all_text(messages):
        return messages

    def shown(attached: Attachment) -> Attachment | str:
        return attached if takes(attached) else f"{label(attached)} You cannot open this kind of file."

    sendable = []
    for item in messages:
        parts = parts_of(item["content"])
        refused = [part for part in parts if not isinstance(part, str) and not takes(part)]
        if refused and item["role"] != "tool":
            raise ModelError(_refusal(model, refused[0]))
        if refused:
            parts = replaced(parts, shown)
            texts = [part for part in parts if isinstance(part, str)]
            item = item | {"content": "\n".join(texts) if texts == parts else parts}
        sendable.append(item)
    return sendable


def _refusal(model: str, attached: Attachment) -> str:
    if not attached["data"]:
        return f"{model} is not sent links to files. Download the file, and give it as attachment(content)."
    return (
        f"{model} cannot take {attached.get('name') or 'an attachment'} ({attached['media_type']}). "
        "Choose a hosted model that takes such files."
    )


def _is_all_text(messages: list[Item]) -> bool:
    return {type(item["content"]) for item in messages} <= {str}


def _as_attachment(part: Any) -> Attachment | None:
    """Ours, or the like part of OpenAI's two APIs, Anthropic's, MCP or Gemini's. A link has no data."""
    if is_attachment(part):
        return part
    match part:
        case (
            {"type": "image_url", "image_url": {"url": str(url)}}
            | {"type": "image_url" | "input_image", "image_url": str(url)}
            | {"type": "file", "file": {"file_data": str(url)}}
            | {"type": "input_file", "file_data": str(url)}
            | {"type": "image" | "document", "source": {"type": "url", "url": str(url)}}
        ):
            inline = _DATA_URL.fullmatch(url)
            kind, data = inline.groups() if inline else ("link", "")
        case (
            {
                "type": "image" | "document",
                "source": {"type": "base64", "media_type": str(kind), "data": str(data)},
            }
            | {"type": "image", "mimeType": str(kind), "data": str(data)}
            | {"inline_data": {"mime_type": str(kind), "data": str(data)}}
            | {"inlineData": {"mimeType": str(kind), "data": str(data)}}
        ):
            pass
        case _:
            return None
    return {"type": "attachment", "media_type": kind, "data": data, FOREIGN: True}


def _read(path: Path) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            return file.read(LARGEST + 1)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {str(path)[:200]}: {getattr(error, 'strerror', error)}.") from None


def _pages(content: bytes, name: str) -> int:
    """Providers bill a PDF by the page, so the budget must know how many there are."""
    from pypdf import PdfReader

    try:
        return len(PdfReader(io.BytesIO(content)).pages)
    except Exception as error:  # a damaged file raises errors of many kinds
        raise InputError(f"{name} cannot be read as a PDF: {error}.") from error
