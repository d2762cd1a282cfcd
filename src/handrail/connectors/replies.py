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

# The standard statuses for a request that was turned down. Three are missing because they are also sent after
# the work is done: 406, when the reply cannot be rendered; 408, by a framework whose handler ran too long; and
# 424, when a service further on has failed. So are proxies' own, such as 499.
_TURNED_DOWN = frozenset(
    {*range(400, 406), 407, *range(409, 419), 421, 422, 423, 425, 426, 428, 429, 431, 451}
)
_ASK_ELSEWHERE = (307, 308)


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


def proves_refusal(reply: RawReply, request: httpx.Request) -> bool:
    """Whether the reply shows that a write was not carried out, so that it may safely be sent again."""
    if reply.status == 409 and "Idempotency-Key" in request.headers:
        return False  # an earlier try with this key may still be under way
    if reply.status == 301:
        return _has_moved(request.url, reply.headers.get("Location", ""))
    return reply.status in _TURNED_DOWN or reply.status in _ASK_ELSEWHERE


def _has_moved(asked: httpx.URL, location: str) -> bool:
    """A server that has taken a write may point to a page of its own with 301, as others do with 302 or 303."""
    try:
        target = asked.join(location)
    except httpx.InvalidURL:
        return False
    if (target.scheme, target.netloc) != (asked.scheme, asked.netloc):
        return True
    return target.path != asked.path and target.path.rstrip("/") == asked.path.rstrip("/")


def may_pass(reply: RawReply) -> bool:
    """Whether the server is busy or broken, so that the same request may go better later."""
    return reply.status in (408, 429) or reply.status >= 500


def retry_after(reply: RawReply) -> float | None:
    """`Retry-After` in seconds. It may be given as a date."""
    told = reply.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", told):
        return float(told)
    try:
        return max(parsedate_to_datetime(told).timestamp() - time.time(), 0.0)
    except (ValueError, OverflowError):
        return None
