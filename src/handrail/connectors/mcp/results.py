"""What an MCP tool returned, as data for a model or a receipt."""

import base64
from contextlib import suppress
from typing import Any

from mcp import types

from handrail.connectors.scrubbing import Scrubber
from handrail.models.attachments import attachment
from handrail.protocol.data import encode
from handrail.protocol.errors import HandrailError


def data_of(result: types.CallToolResult, scrubber: Scrubber) -> Any:
    """Its structured content if it has any, and otherwise its parts as text."""
    text = "\n".join(map(_as_text, result.content))
    if result.is_error:
        # Not a refusal: servers report any exception this way, even one that came after the change.
        raise HandrailError(scrubber.line(text) or "the tool failed, and gave no reason")
    data = result.structured_content
    if data is None:
        return scrubber.text(text)
    # Text parts repeat the structured content, but a resource may stand beside it.
    mentioned = encode(data).decode()
    beside = [_as_text(part) for part in result.content if (uri := _uri(part)) and uri not in mentioned]
    if beside and isinstance(data, dict) and "resources" not in data:
        data = {**data, "resources": beside}
    elif beside:
        data = {"result": data, "resources": beside}
    return scrubber.data(data)


def with_attachments(result: types.CallToolResult, scrubber: Scrubber) -> Any:
    """As `data_of`, but if the result has images or PDFs, a list of its data and then those."""
    attached = []
    for part in result.content:
        with suppress(ValueError):  # what is too large, or of another kind, is only named in the text
            attached.append(attachment(_bytes_of(part)))
    if not attached:
        return data_of(result, scrubber)
    # Structured content may repeat a file, and a model must not be sent that as text.
    structured = encode(result.structured_content).decode()
    if any(file["data"] in structured for file in attached):
        result = result.model_copy(update={"structured_content": None})
    return [data_of(result, scrubber), *attached]


def _bytes_of(part: types.ContentBlock) -> bytes:
    match part:
        case (
            types.ImageContent(data=data)
            | types.EmbeddedResource(resource=types.BlobResourceContents(blob=data))
        ):
            return base64.b64decode(data)
    return b""


def _as_text(part: types.ContentBlock) -> str:
    match part:
        case types.TextContent():
            return part.text
        case types.EmbeddedResource(resource=types.TextResourceContents() as resource):
            return f"[resource {resource.uri}]\n{resource.text}"
        case types.EmbeddedResource():
            return f"[resource {part.resource.uri}, which is not text]"
        case types.ResourceLink():
            return f"[link to {part.name}: {part.uri}] {part.description or ''}".rstrip()
    return f"[{part.type}]"


def _uri(part: types.ContentBlock) -> str | None:
    if isinstance(part, types.EmbeddedResource):
        return str(part.resource.uri)
    return str(part.uri) if isinstance(part, types.ResourceLink) else None
