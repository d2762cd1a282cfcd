"""What every request passes before it reaches a route, and what every response carries."""

from fastapi import Request, Response
from starlette.datastructures import MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from handrail import StoreError
from handrail.host import Host
from handrail.web.access import Door
from handrail.web.errors import explain
from handrail.web.rendering import path_of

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

    def __init__(self, app: ASGIApp, host: Host, access: Door) -> None:
        self._app, self._host, self._access = app, host, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        self._host.start()  # a server may have forked since the app was made, which leaves no threads
        request, respond, cookies = Request(scope), self._app, Response()
        is_static = path_of(request).startswith("/static/")
        is_open = is_static or (path_of(request) == "/sign-in" and self._access.has_sign_in)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.update(_STATIC_HEADERS if is_static else HEADERS)
                for cookie in cookies.headers.getlist("set-cookie"):
                    headers.append("set-cookie", cookie)
            await send(message)

        try:
            self._check_source(request)
            if not is_open:
                request.state.caller = await self._access.identify(request)
                self._access.welcome(request, cookies)
        except (HTTPException, StoreError) as refusal:
            respond = explain(request, refusal)
        await respond(scope, receive, send_guarded)

    def _check_source(self, request: Request) -> None:
        site, headers = self._access.site, request.headers
        if site and not site.has_host(headers.get("host", "")):
            raise HTTPException(
                400, "This server does not go by that host name. Start it with --url to add one."
            )
        changes = request.method not in ("GET", "HEAD")
        is_from_elsewhere = changes and headers.get("sec-fetch-site") in ("cross-site", "same-site")
        if is_from_elsewhere or not self._is_own_origin(request):
            advice = " Behind a proxy, give the server --url." if site else ""
            raise HTTPException(403, f"Requests from other sites are refused.{advice}")

    def _is_own_origin(self, request: Request) -> bool:
        site, headers = self._access.site, request.headers
        if "origin" not in headers:
            return True
        origin, host = headers["origin"].lower(), headers.get("host", "").lower()
        if site:
            return origin in (site.origin, f"http://{host}")
        # Inside another service, a proxy may have changed `Host`. No page can forge the browser's own word.
        if headers.get("sec-fetch-site") == "same-origin":
            return True
        return origin in (f"http://{host}", f"https://{host}")
