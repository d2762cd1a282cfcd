"""Templates, and the rule that whatever they print stays visible text."""

import json
from datetime import UTC, datetime
from hashlib import sha256
from itertools import groupby
from typing import Any

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup

from handrail import Proposal, Write
from handrail.protocol.data import encode
from handrail.text.display import as_text, clipped, counted, visible

MOST_WRITES_IN_A_LIST = 25
MOST_BYTES_IN_A_LIST = 20_000


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    caller = getattr(request.state, "caller", None)
    html = _templates.get_template(template).render(me=caller, **values).encode()
    tag = f'"{sha256(html).hexdigest()[:32]}"'
    if status == 200 and request.headers.get("if-none-match") == tag:
        return Response(status_code=304)
    return HTMLResponse(html, status, {"ETag": tag})


def compile_templates() -> None:
    """At the start, so that no visitor waits for it."""
    for name in _templates.list_templates():
        _templates.get_template(name)


def go_to(path: str) -> Response:
    return RedirectResponse(path, 303)


def _printed(value: Any) -> Any:
    """Applied to every `{{ }}`, before escaping: a character that hides or reorders text is spelt out."""
    return value if isinstance(value, Markup) else visible("" if value is None else value, keep="\n\t")


def _moment(seconds: float) -> Markup:
    """In UTC, which the script turns into the reader's own time."""
    try:
        when = datetime.fromtimestamp(seconds, UTC)
    except (OverflowError, ValueError, OSError):
        return Markup("in the far future")
    return Markup('<time datetime="{}">{}</time>').format(
        when.isoformat(timespec="seconds"), when.strftime("%Y-%m-%d %H:%M UTC")
    )


def _duration(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{max(seconds, 0) * 1000:.0f} ms"


def _money(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:,.2f}" if cost >= 1 or not cost else f"${cost:.4f}"


def _pretty(value: Any) -> str:
    short = json.dumps(value, ensure_ascii=False)
    return short if len(short) <= 60 else json.dumps(value, ensure_ascii=False, indent=2)


def _by_destination(writes: list[Write]) -> list[tuple[list[str], list[tuple[int, Write]]]]:
    """Neighbouring writes that can share a table, numbered from 1, with the names of its columns."""
    groups = groupby(
        enumerate(writes, 1), lambda one: (one[1].tool, one[1].destination, list(one[1].arguments))
    )
    return [(columns, list(group)) for (_, _, columns), group in groups]


def _fits_in_a_list(proposal: Proposal) -> bool:
    writes = proposal.writes
    return len(writes) <= MOST_WRITES_IN_A_LIST and (
        len(encode([write.arguments for write in writes])) <= MOST_BYTES_IN_A_LIST
    )


_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("handrail.web"),
    autoescape=True,
    finalize=_printed,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters.update(
    as_text=as_text,
    by_destination=_by_destination,
    clipped=clipped,
    counted=counted,
    duration=_duration,
    moment=_moment,
    money=_money,
    pretty=_pretty,
    words=lambda name: str(name).replace("_", " "),
)
_templates.tests["short"] = _fits_in_a_list
