"""The approval inbox and the HTTP API. `handrail serve` runs them, and `inbox` puts them inside another service."""

from __future__ import annotations

from typing import TYPE_CHECKING

from handrail import Coordinator
from handrail.extras import require
from handrail.web.person import Person

if TYPE_CHECKING:
    from fastapi import FastAPI

    from handrail.web.access import Identify

__all__ = ["Person", "inbox"]

WORKERS = 8
"""How many runs are driven at once."""


def inbox(desk: Coordinator, *, identify: Identify | None = None) -> FastAPI:
    """The pages and the API of this coordinator, as an ASGI app to mount under any prefix.

    `identify(request)`, plain or async, takes the place of tokens: it returns the `Person` who is asking, or `None`
    for a 401. The app drives the coordinator's runs on threads of its own, unless that has a dispatcher.
    """
    require_web()
    from handrail.host import Host, coordinators
    from handrail.web.access import Access, Delegated
    from handrail.web.app import create_app
    from handrail.web.tokens import Tokens

    workers = 0 if coordinators.has_dispatcher(desk) else WORKERS
    host = Host(coordinators.journal_of(desk), desk, attach=lambda same: same, workers=workers)
    host.start()  # here, because a mounted app is never told that its server has started
    return create_app(host, Delegated(identify) if identify else Access(Tokens()))


def require_web() -> None:
    require("web", "fastapi", "jinja2", "python_multipart", "sse_starlette", "uvicorn")
