"""What every request passes before it reaches a route, and what every response carries."""

from fastapi import HTTPException, Request
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from handrail import StoreError
from handrail.web.access import Access
from handrail.web.errors import explain

HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
}
_STATIC_HEADERS = HEADERS | {"Cache-Control": "no-cache"}


class Guard:
    """Closed by default: only signing in, and the style sheet and script for it, need no token."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        is_static = scope["path"].startswith("/static/")

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_STATIC_HEADERS if is_static else HEADERS)
            await send(message)

        request, respond = Request(scope), self._app
        try:
            self._check_source(request)
            if not is_static and scope["path"] != "/sign-in":
                request.state.caller = await run_in_threadpool(self._access.identify, request)
        except (HTTPException, StoreError) as refusal:
            respond = explain(request, refusal)
        await respond(scope, receive, send_guarded)

    def _check_source(self, request: Request) -> None:
        site, headers = self._access.site, request.headers
        host, origin = headers.get("host", ""), headers.get("origin")
        if not site.has_host(host):
            raise HTTPException(
                400, "This server does not go by that host name. Start it with --url to add one."
            )
        changes = request.method not in ("GET", "HEAD")
        from_elsewhere = changes and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if from_elsewhere or (origin is not None and not site.has_origin(origin, host)):
            raise HTTPException(
                403, "Requests from other sites are refused. Behind a proxy, give the server --url."
            )
