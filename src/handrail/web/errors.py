"""An error as a response: one line of JSON for the API, and a page for people."""

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from handrail import DecisionError, InputError, NotFound, StoreError, ToolError
from handrail.protocol.proposals import run_id_of
from handrail.text import failures
from handrail.web.rendering import link_to_here, page, path_of

_STATUSES = {NotFound: 404, DecisionError: 409, InputError: 422, ToolError: 422, StoreError: 503}
_TITLES = {401: "Sign in first", 403: "Not allowed", 404: "Not found"}


def explain(request: Request, error: Exception) -> Response:
    status, message, headers = _parts(error)
    path = path_of(request)
    if path.startswith("/api/") or path == "/openapi.json":
        return JSONResponse({"error": message}, status, headers)
    if status in (401, 429) and request.app.state.access.has_sign_in:
        response = _sign_in_page(request, status, message)
    else:
        response = _error_page(request, status, message)
    response.headers.update(headers)
    return response


def _sign_in_page(request: Request, status: int, message: str) -> Response:
    """It leads on to the page that was asked for. Someone who has not tried to sign in is told of no problem."""
    has_tried = path_of(request) == "/sign-in" or status == 429
    goal = getattr(request.state, "goal", "/")
    if request.method == "GET" and not has_tried:
        goal = link_to_here(request)
    return page(request, "sign_in.html", status, problem=message if has_tried else None, goal=goal)


def _error_page(request: Request, status: int, message: str) -> Response:
    title = _TITLES.get(status, "That did not work")
    run_id = None
    if status in (409, 422):
        if request.method == "POST":
            title = "Nothing was changed"
        if not path_of(request).startswith("/threads/"):  # every other id begins with its run's
            run_id = run_id_of(request.path_params.get("id", ""))
    if message == "Not Found":  # the router's own words
        message = "There is no page at this address."
    read_outcome = getattr(request.state, "outcome", None)
    return page(
        request,
        "error.html",
        status,
        title=title,
        message=message,
        outcome=read_outcome() if read_outcome and status == 409 else None,
        run_id=run_id,
        back=getattr(request.state, "back", "/"),
    )


def _parts(error: Exception) -> tuple[int, str, dict[str, str]]:
    if isinstance(error, HTTPException):
        return error.status_code, failures.clean(error.detail), dict(error.headers or {})
    if isinstance(error, RequestValidationError):
        if isinstance(error.body, bytes):  # it was left unread
            return 422, "Send the body as JSON, with `Content-Type: application/json`.", {}
        found = (f"{'.'.join(map(str, one['loc']))}: {one['msg']}" for one in error.errors()[:10])
        return 422, failures.clean("; ".join(found)), {}
    status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 503)
    return status, failures.describe(error), {}
