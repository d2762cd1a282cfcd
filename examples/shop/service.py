"""The shop's web service: a chat that streams for customers, and Handrail's inbox for staff, under one sign-in."""

import json
import secrets
from typing import Annotated

import uvicorn
from fastapi import Body, Depends, FastAPI, HTTPException, Request
from fastapi.responses import RedirectResponse, StreamingResponse

from handrail import Budget, Coordinator, Thread
from handrail.web import Person, inbox
from shop import team

CUSTOMERS = {"c-1": "Where is my grinder?", "c-2": "Where is my teapot?"}
"""Each with a question to try."""
STAFF = {"clerk": (), "accountant": ("finance",), "controller": ("finance",)}
THREAD_BUDGET = Budget(model_calls=200, tool_calls=400, turns=400)


def create_app(desk: Coordinator, keys: dict[str, str]) -> FastAPI:
    """`keys` has the account for each secret key. It stands for whatever sign-in a real shop has."""
    app = FastAPI()

    def account_of(request: Request) -> str | None:
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        return keys.get(bearer or request.cookies.get("shop_key", ""))

    def thread_of(request: Request, name: str) -> Thread:
        customer = account_of(request)
        if customer not in CUSTOMERS:
            raise HTTPException(401, "Sign in as a customer.")
        # The id includes the customer, so nobody can name another's thread.
        return desk.thread(
            f"{customer}/{name[:100]}", by=customer, metadata={"customer": customer}, budget=THREAD_BUDGET
        )

    def member_of_staff(request: Request) -> Person | None:
        name = account_of(request)
        return Person(name, ["view", "approve"], groups=STAFF[name]) if name in STAFF else None

    @app.post("/chat/{name}")
    def send(
        thread: Annotated[Thread, Depends(thread_of)],
        text: Annotated[str, Body(pattern=r"\S")],
        message_id: Annotated[str | None, Body(min_length=1, max_length=100)] = None,
    ) -> StreamingResponse:
        """The reply as it is written, one line of JSON for each update."""
        lines = (json.dumps(update) + "\n" for update in thread.stream(text, message_id=message_id))
        return StreamingResponse(lines, media_type="application/x-ndjson")

    @app.get("/chat/{name}")
    def history(thread: Annotated[Thread, Depends(thread_of)]) -> list[dict]:
        return thread.history()

    @app.get("/sign-in")
    def sign_in(key: str) -> RedirectResponse:
        response = RedirectResponse("/staff/", status_code=303)
        response.set_cookie("shop_key", key, httponly=True, samesite="lax")
        return response

    app.mount("/staff", inbox(desk, identify=member_of_staff))
    return app


def main(port: int = 8000) -> None:
    keys = {secrets.token_urlsafe(16): account for account in (*CUSTOMERS, *STAFF)}
    address = f"http://127.0.0.1:{port}"
    for key, account in keys.items():
        if account in STAFF:
            print(f"{account}: {address}/sign-in?key={key}")
        else:
            body = json.dumps({"text": CUSTOMERS[account]})
            print(f"{account}: curl -N {address}/chat/help -H 'Authorization: Bearer {key}' --json '{body}'")
    uvicorn.run(create_app(team.desk(), keys), port=port, access_log=False)  # the log would show the keys


if __name__ == "__main__":
    main()
