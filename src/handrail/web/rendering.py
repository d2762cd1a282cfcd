"""Templates, and the rule that whatever they print stays visible text."""

import json
import logging
import re
from collections.abc import Callable
from datetime import UTC, datetime
from hashlib import sha256
from itertools import groupby
from typing import Any
from urllib.parse import quote, urlencode

import jinja2
from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from markupsafe import Markup

from handrail import Proposal, Write
from handrail.host import editing, outcomes
from handrail.journal.base import RunSummary
from handrail.protocol.attachments import separated
from handrail.protocol.data import encode
from handrail.text import failures
from handrail.text.display import as_text, clipped, counted, visible

MOST_WRITES_IN_A_LIST = 25
MOST_BYTES_IN_A_LIST = 20_000
_KEPT = ("q", "app", "tool", "status", "mine", "before", "at")  # what marks a person's place on a page
_OWN_PAGE = re.compile(r"(/|(/[\w%~-][\w.%~-]*)+)(\?[\w.~%+=&-]*)?", re.ASCII)


def page(request: Request, template: str, status: int = 200, /, **values: Any) -> Response:
    """Every template has `me`, the caller, `root`, which each link starts with, and `here`, the page's own link."""
    common = {
        "me": getattr(request.state, "caller", None),
        "root": url_of(request, ""),
        "here": link_to_here(request),
    }
    html = _templates.get_template(template).render(common | values).encode()
    tag = f'"{sha256(html).hexdigest()[:32]}"'
    if status == 200 and request.headers.get("if-none-match") == tag:
        return Response(status_code=304)
    return HTMLResponse(html, status, {"ETag": tag})


def compile_templates() -> None:
    """At the start, so that no visitor waits for it."""
    for name in _templates.list_templates():
        _templates.get_template(name)


def url_of(request: Request, path: str) -> str:
    """The path as a browser must ask for it, under whatever prefix the app is mounted at."""
    return quote(request.scope.get("root_path", "").rstrip("/")) + path


def path_of(request: Request) -> str:
    """The requested path without that prefix."""
    path: str = request.scope["path"]
    prefix = request.scope.get("root_path", "").rstrip("/")
    return path.removeprefix(prefix) if path.startswith(f"{prefix}/") else path


def link(path: str, **query: object) -> str:
    """With those of the parameters that have a value. The path may have some already."""
    added = urlencode({name: value for name, value in query.items() if value})
    return f"{path}{'&' if '?' in path else '?'}{added}" if added else path


def link_to_here(request: Request) -> str:
    """The requested page, with the person's place on it."""
    place = {name: value for name, value in request.query_params.items() if name in _KEPT}
    return link(quote(path_of(request)), **place)


def path_of_thread(run: RunSummary) -> str:
    return link(f"/threads/{quote(run.thread or '', safe='')}", app=run.app)


def own_page(path: str) -> str:
    """A path that a form has named, unless it could lead to another site."""
    return path if _OWN_PAGE.fullmatch(path) else "/"


def go_to(request: Request, path: str) -> Response:
    return RedirectResponse(url_of(request, path), 303)


def _printed(value: Any) -> Any:
    """Applied to every `{{ }}`, before escaping: a character that hides or reorders text is spelt out."""
    if isinstance(value, Markup):
        return value
    return "" if value is None else visible(str(value).replace("\r\n", "\n"), keep="\n\t")


def _moment(seconds: float, style: str = "relative") -> Markup:
    """In UTC. The script makes it `5 minutes ago`, with seconds too if `elapsed`, or if `exact` the reader's time."""
    try:
        when = datetime.fromtimestamp(seconds, UTC)
    except (OverflowError, ValueError, OSError):
        return Markup("in the far future")
    return Markup('<time class="{}" datetime="{}">{}</time>').format(
        style, when.isoformat(timespec="seconds"), when.strftime("%Y-%m-%d %H:%M:%S UTC")
    )


def _duration(seconds: float) -> str:
    for unit, size in (("d", 86_400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= size:
            return f"{seconds / size:.1f} {unit}"
    return f"{max(seconds, 0) * 1000:.0f} ms"


def _money(cost: float | None) -> str:
    if cost is None:
        return "unknown"
    return f"${cost:.4f}" if 0 < cost < 1 else f"${cost:,.2f}"


def _is_brief(value: Any) -> bool:
    """Whether it reads well on one line of a table."""
    text = as_text(value)
    return len(text) <= 60 and "\n" not in text


def _by_destination(writes: list[Write]) -> list[tuple[list[str], list[tuple[int, Write]]]]:
    """Neighbouring writes that can share a table, numbered from 1, with the names of its columns."""
    groups = groupby(
        enumerate(writes, 1), lambda one: (one[1].tool, one[1].destination, list(one[1].arguments))
    )
    return [(columns, list(group)) for (_, _, columns), group in groups]


def _is_narrow(rows: list[tuple[int, Write]]) -> bool:
    return all(_is_brief(value) for _, write in rows for value in write.arguments.values())


def _unless_damaged(run_id: str, macro: Callable[..., Markup], *arguments: Any) -> Markup:
    """One run that cannot be shown must not take the page of all the others with it."""
    try:
        return macro(*arguments)
    except Exception as error:
        logging.getLogger("handrail").exception("Run %s cannot be shown.", run_id)
        notice = Markup('<p id="{0}-damaged" class="notice bad">Run {0} cannot be shown. {1}</p>')
        return notice.format(run_id, visible(failures.describe(error)))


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
    without_attachments=lambda value: separated(value)[0],
    by_destination=_by_destination,
    clipped=clipped,
    counted=counted,
    duration=_duration,
    moment=_moment,
    money=_money,
    as_json=lambda value, indent=None: json.dumps(value, ensure_ascii=False, indent=indent),
    thousands="{:,}".format,
    words=lambda name: str(name).replace("_", " "),
)
_templates.tests.update(brief=_is_brief, narrow=_is_narrow, short=_fits_in_a_list)
_templates.globals.update(
    link=link,
    path_of_thread=path_of_thread,
    outcomes=outcomes,
    spelling=editing.spelling,
    unless_damaged=_unless_damaged,
)
