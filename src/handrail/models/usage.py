"""Tokens and dollars. The budget adds these up and the journal stores them, so each must be a sound number."""

import math
from decimal import Decimal
from numbers import Real
from typing import Any

from msgspec.structs import replace

from handrail.models.messages import Reply
from handrail.protocol.attachments import Attachment
from handrail.protocol.errors import InputError

_LARGEST = 10**15  # above any real count or cost, and far enough below 2**63 that sums of them fit
_TOKENS_FOR_A_PAGE = 5000  # on the high side for an image, or for a PDF's page with its text
_SMALL_PAGE = 50_000  # characters of base64


def as_amount(value: object) -> float | None:
    """`value` if it is a finite number from 0 up. A bool is not one."""
    if value is None or isinstance(value, bool) or not isinstance(value, (int, float, Real, Decimal)):
        return None
    try:
        amount = float(value)
    except (OverflowError, ValueError):
        return None
    return amount if 0 <= amount <= _LARGEST else None


def with_sound_numbers(reply: Reply) -> Reply:
    """A count or cost that makes no sense is dropped, and so is estimated like one that was not given."""
    if reply.input_tokens is reply.output_tokens is reply.cost is None:
        return reply
    return replace(
        reply,
        input_tokens=_as_count(reply.input_tokens),
        output_tokens=_as_count(reply.output_tokens),
        cost=as_amount(reply.cost),
    )


def checked_price(price: Any) -> tuple[float, float] | None:
    if price is None:
        return None
    if isinstance(price, tuple | list) and len(price) == 2:
        read, written = map(as_amount, price)
        if read is not None and written is not None:
            return read, written
    raise InputError("price must be the dollars for a million input and a million output tokens.")


def estimate_tokens(text: str | bytes) -> int:
    """On the high side for prose, which has about four bytes to a token."""
    return math.ceil(len(text) / 3)


def estimate_attachment_tokens(attached: Attachment) -> int:
    """Where the number of pages is not given, it is judged by the size."""
    pages = _as_count(attached.get("pages"))
    if pages is None:
        pages = 1 if attached["media_type"].startswith("image/") else 1 + len(attached["data"]) // _SMALL_PAGE
    return pages * _TOKENS_FOR_A_PAGE


def estimate_output_tokens(reply: Reply) -> int:
    try:
        return estimate_tokens(f"{reply.text}{reply.tool_calls or ''}")
    except (ValueError, RecursionError):  # a value too long or too deep even to print
        return estimate_tokens(reply.text if isinstance(reply.text, str) else "")


def _as_count(value: object) -> int | None:
    amount = as_amount(value)
    return None if amount is None else math.ceil(amount)
