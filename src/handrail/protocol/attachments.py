"""Images and PDFs in a history.

An attachment is JSON data like everything else that crosses a handoff:
`{"type": "attachment", "media_type": ..., "name": ..., "pages": ..., "data": BASE64}`. A history item's `content`, or a
tool's result, may be one or hold some.
"""

from collections.abc import Callable
from typing import Any, TypeGuard

Attachment = dict[str, Any]

LARGEST = 10_000_000
"""Bytes. In base64, that is still within the longest text that a journal takes."""


def is_attachment(value: object) -> TypeGuard[Attachment]:
    return (
        isinstance(value, dict)
        and value.get("type") == "attachment"
        and isinstance(value.get("media_type"), str)
        and isinstance(value.get("data"), str)
    )


def label(attachment: Attachment) -> str:
    """What stands for it in text."""
    return f"[attached: {attachment.get('name') or attachment['media_type']}]"


def replaced(value: Any, replace: Callable[[Attachment], Any]) -> Any:
    """A copy of JSON data, with `replace(attachment)` in the place of each attachment."""
    if is_attachment(value):
        return replace(value)
    if isinstance(value, dict):
        return {key: replaced(inner, replace) for key, inner in value.items()}
    if isinstance(value, list):
        return [replaced(inner, replace) for inner in value]
    return value


def separated(value: Any) -> tuple[Any, list[Attachment]]:
    """JSON data with a label in the place of each attachment, and those attachments."""
    found: list[Attachment] = []

    def take(attachment: Attachment) -> str:
        found.append(attachment)
        return label(attachment)

    return replaced(value, take), found
