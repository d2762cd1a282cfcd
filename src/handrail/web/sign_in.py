"""Signing a browser in and out."""

from fastapi import APIRouter, HTTPException, Request, Response

from handrail.web.access import SignedIn, TokenGate
from handrail.web.rendering import go_to, own_page, page
from handrail.web.schemas import FormText
from handrail.web.tokens import SESSION_SECONDS, Kind

router = APIRouter()


@router.get("/sign-in")
def sign_in_page(request: Request, access: TokenGate, code: str = "") -> Response:
    """Opening a link does not use it up, because chat programs open links to preview them."""
    if not code:
        return page(request, "sign_in.html", problem=None, goal="/")
    return page(request, "welcome.html", person=access.check(request, code, "link").person, code=code)


@router.post("/sign-in")
def sign_in(
    request: Request, access: TokenGate, token: FormText = "", code: FormText = "", goal: FormText = "/"
) -> Response:
    request.state.goal = own_page(goal)  # so that a mistyped token does not lose it
    kind: Kind = "link" if code else "token"
    caller = access.check(request, code or token.strip(), kind)
    if not caller.may("view"):
        raise HTTPException(401, f"The token {caller.name} does not have the right to view.")
    session = access.tokens.sign_in(caller.secret, kind)
    if session is None:
        raise HTTPException(401, "That link has been used.")
    response = go_to(request, request.state.goal)
    access.set_cookie(request, response, session, SESSION_SECONDS)
    return response


@router.post("/sign-out")
def sign_out(caller: SignedIn, request: Request, access: TokenGate) -> Response:
    access.tokens.sign_out(caller.secret)
    response = go_to(request, "/sign-in")
    access.set_cookie(request, response, "", seconds=0)
    return response
