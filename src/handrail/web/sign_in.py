"""Signing a browser in and out."""

import re
from typing import Annotated

from fastapi import APIRouter, Form, HTTPException, Request, Response

from handrail.web.access import Gatekeeper, SignedIn
from handrail.web.rendering import go_to, page
from handrail.web.tokens import SESSION_SECONDS

Field = Annotated[str, Form()]
_OWN_PAGE = re.compile(r"(/[\w.-]+)+", re.ASCII)

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(request: Request, access: Gatekeeper, code: str = "") -> Response:
    """Opening a link does not use it up, because chat programs open links to preview them."""
    if not code:
        return page(request, "sign_in.html", problem=None, goal="/")
    return page(request, "welcome.html", token=access.check(request, code, "link").token, code=code)


@router.post("/sign-in")
def sign_in(
    request: Request, access: Gatekeeper, token: Field = "", code: Field = "", goal: Field = "/"
) -> Response:
    caller = access.check(request, code, "link") if code else access.check(request, token.strip(), "token")
    if not caller.may("view"):
        raise HTTPException(401, f"The token {caller.name} does not have the right to view.")
    session = access.tokens.sign_in(caller.secret, caller.kind)
    if session is None:
        raise HTTPException(401, "That link has been used.")
    response, site = go_to(goal if _OWN_PAGE.fullmatch(goal) else "/"), access.site
    response.set_cookie(
        site.cookie, session, SESSION_SECONDS, secure=site.is_secure, httponly=True, samesite="lax"
    )
    return response


@router.post("/sign-out")
def sign_out(caller: SignedIn, access: Gatekeeper) -> Response:
    access.tokens.sign_out(caller.secret)
    response = go_to("/sign-in")
    response.delete_cookie(access.site.cookie, secure=access.site.is_secure, httponly=True)
    return response
