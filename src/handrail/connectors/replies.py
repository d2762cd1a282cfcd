"""Reading a reply: its data, its reason for refusing, and how long it asks us to wait."""

import re
import time
from email.utils import parsedate_to_datetime
from typing import Any

import httpx
import msgspec

from handrail.connectors.exchange import RawReply
from handrail.connectors.scrubbing import Scrubber
from handrail.protocol.data import to_json

_REASON_FIELDS = ("detail", "error_description", "message", "msg", "error", "errors", "title")


def content(reply: RawReply) -> Any:
    """JSON data if the body is that, else its text, or `None` if there is none."""
    try:
        return to_json(msgspec.json.decode(reply.body), "reply")
    except (msgspec.DecodeError, ValueError, RecursionError):
        return reply.body.decode(errors="replace") or None


def explain(reply: RawReply, scrubber: Scrubber) -> str:
    """Such as `422: hours too large`."""
    if 300 <= reply.status < 400:
        target = reply.headers.get("Location", "elsewhere").partition("?")[0]
        reason = f"redirected to {target}, and redirects are never followed"
    elif "html" in reply.headers.get("Content-Type", ""):
        reason = ""
    else:
        reason = _reason(scrubber.data(content(reply)))
    return f"{reply.status}: {scrubber.line(reason) or httpx.codes.get_reason_phrase(reply.status)}"


def _reason(data: Any) -> str:
    if isinstance(data, list):
        return "; ".join(map(_reason, data[:10]))
    if not isinstance(data, dict):
        return "" if data is None else str(data)
    said = next((_reason(data[name]) for name in _REASON_FIELDS if data.get(name)), None)
    if said is None:
        return msgspec.json.encode(data).decode() if data else ""
    place = data.get("loc")  # how FastAPI names the field at fault
    return f"{place[-1]}: {said}" if place and isinstance(place, list) else said


def may_pass(reply: RawReply) -> bool:
    """Whether the server is busy or broken, so that the same request may go better later."""
    return reply.status == 429 or reply.status >= 500


def retry_after(reply: RawReply) -> float | None:
    """`Retry-After` in seconds. It may be given as a date."""
    told = reply.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", told):
        return float(told)
    try:
        return max(parsedate_to_datetime(told).timestamp() - time.time(), 0.0)
    except (ValueError, OverflowError):
        return None
