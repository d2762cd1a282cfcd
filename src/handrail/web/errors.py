"""An error as a response: one line of JSON for the API, and a page for people."""

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from handrail import DecisionError, InputError, NotFound, StoreError, ToolError
from handrail.protocol.proposals import run_id_of
from handrail.text import failures
from handrail.web.rendering import page, path_of

_STATUSES = {NotFound: 404, DecisionError: 409, InputError: 422, ToolError: 422, StoreError: 503}
_TITLES = {
    401: "Sign in first",
    403: "Not allowed",
    404: "Not found",
    409: "Nothing was changed",
    422: "Nothing was changed",
}


def explain(request: Request, error: Exception) -> Response:
    status, message, headers = _parts(error)
    path = path_of(request)
    if path.startswith("/api/") or path == "/openapi.json":
        return JSONResponse({"error": message}, status, headers)
    if status in (401, 429) and request.app.state.access.has_sign_in:
        tried = path == "/sign-in" or status == 429
        goal = path if request.method == "GET" and path != "/sign-in" else "/"
        response = page(request, "sign_in.html", status, problem=message if tried else None, goal=goal)
    else:
        run_id = run_id_of(request.path_params.get("id", "")) if status in (409, 422) else None
        read_outcome = getattr(request.state, "outcome", None)
        response = page(
            request,
            "error.html",
            status,
            title=_TITLES.get(status, "That did not work"),
            message=message,
            outcome=read_outcome() if read_outcome and status == 409 else None,
            run_id=run_id,
            back=getattr(request.state, "back", "/"),
        )
    response.headers.update(headers)
    return response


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
