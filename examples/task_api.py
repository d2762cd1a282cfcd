"""A small task service to write to: FastAPI, expiring JWTs, SQLite and idempotency keys.

    pip install fastapi uvicorn pyjwt python-multipart
    export API_USERNAME=student API_PASSWORD=choose-a-password
    python examples/task_api.py --port 8000 --db tasks.db

It has one account, named by the same two variables that Handrail logs in with.
"""

import argparse
import json
import os
import secrets
import socket
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Annotated, Any

import jwt
import uvicorn
from fastapi import APIRouter, Depends, FastAPI, Header, HTTPException, Request
from fastapi import Path as InPath
from fastapi.security import OAuth2PasswordBearer, OAuth2PasswordRequestForm
from pydantic import BaseModel, ConfigDict, Field

SCHEMA = """
CREATE TABLE IF NOT EXISTS tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT, title TEXT NOT NULL, hours REAL NOT NULL, done INTEGER NOT NULL DEFAULT 0
);
CREATE TABLE IF NOT EXISTS replies (key TEXT PRIMARY KEY, request TEXT NOT NULL, reply TEXT NOT NULL);
"""

Title = Annotated[str, Field(min_length=1, max_length=500)]
Hours = Annotated[float, Field(gt=0, le=24)]
TaskId = Annotated[int, InPath(ge=0, lt=2**63)]
Key = Annotated[str | None, Header(alias="Idempotency-Key", max_length=255)]
Task = dict[str, Any]


class NewTask(BaseModel):
    model_config = ConfigDict(extra="forbid")
    title: Title
    hours: Hours


class Changes(BaseModel):
    model_config = ConfigDict(extra="forbid")
    title: Title | None = None
    hours: Hours | None = None
    done: bool | None = None


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        path.touch(mode=0o600)
        with closing(sqlite3.connect(path)) as db:
            db.executescript(SCHEMA)

    @contextmanager
    def transaction(self) -> Iterator[sqlite3.Connection]:
        with closing(sqlite3.connect(self.path, timeout=30)) as db, db:
            db.row_factory = sqlite3.Row
            db.execute("BEGIN IMMEDIATE")
            yield db

    def change_once(self, key: str | None, request: object, sql: str, values: object) -> Task:
        """The change and its key are committed together, so a repeat gets the first reply and changes nothing."""
        asked = json.dumps(request, sort_keys=True)
        with self.transaction() as db:
            if earlier := db.execute("SELECT * FROM replies WHERE key = ?", [key]).fetchone():
                if earlier["request"] != asked:
                    raise HTTPException(422, "this Idempotency-Key was used for another request")
                return json.loads(earlier["reply"])
            task = as_task(db.execute(f"{sql} RETURNING *", values).fetchone())
            if key:
                db.execute("INSERT INTO replies VALUES (?, ?, ?)", [key, asked, json.dumps(task)])
            return task


def as_task(row: sqlite3.Row | None) -> Task:
    if row is None:
        raise HTTPException(404, "no such task")
    return {**row, "done": bool(row["done"])}


def task_routes(store: Store, authenticate: Callable[..., None]) -> APIRouter:
    routes = APIRouter(prefix="/tasks", dependencies=[Depends(authenticate)])

    @routes.post("", status_code=201)
    def create(task: NewTask, key: Key = None) -> Task:
        sql = "INSERT INTO tasks (title, hours) VALUES (:title, :hours)"
        return store.change_once(key, ["POST", task.model_dump()], sql, task.model_dump())

    @routes.get("")
    def list_all() -> list[Task]:
        with store.transaction() as db:
            return [as_task(row) for row in db.execute("SELECT * FROM tasks ORDER BY id")]

    @routes.get("/{task_id}")
    def show(task_id: TaskId) -> Task:
        with store.transaction() as db:
            return as_task(db.execute("SELECT * FROM tasks WHERE id = ?", [task_id]).fetchone())

    @routes.patch("/{task_id}")
    def change(task_id: TaskId, changes: Changes, key: Key = None) -> Task:
        values = {"id": task_id, **changes.model_dump()}
        sql = """UPDATE tasks SET title = coalesce(:title, title), hours = coalesce(:hours, hours),
                 done = coalesce(:done, done) WHERE id = :id"""
        return store.change_once(key, ["PATCH", values], sql, values)

    @routes.delete("/{task_id}", status_code=204)
    def delete(task_id: TaskId, key: Key = None) -> None:
        store.change_once(key, ["DELETE", task_id], "DELETE FROM tasks WHERE id = ?", [task_id])

    return routes


def create_app(db: Path, username: str, password: str, token_seconds: int = 900) -> FastAPI:
    app = FastAPI(title="Tasks")
    signing_key = secrets.token_hex(32)  # so tokens end with the process
    bearer = OAuth2PasswordBearer("token")

    async def authenticate(request: Request) -> None:
        try:
            jwt.decode(await bearer(request), signing_key, ["HS256"], options={"require": ["exp"]})
        except jwt.InvalidTokenError:
            raise HTTPException(
                401, "the token is invalid or expired", {"WWW-Authenticate": "Bearer"}
            ) from None

    @app.post("/token")
    def log_in(form: Annotated[OAuth2PasswordRequestForm, Depends()]) -> dict[str, Any]:
        if not secrets.compare_digest(
            json.dumps([form.username, form.password]), json.dumps([username, password])
        ):
            raise HTTPException(401, "wrong username or password")
        claims = {"sub": username, "exp": int(time.time()) + 1 + token_seconds}
        token = jwt.encode(claims, signing_key, "HS256")
        return {"access_token": token, "token_type": "bearer", "expires_in": token_seconds}

    app.include_router(task_routes(Store(db), authenticate))
    return app


def main() -> None:
    parser = argparse.ArgumentParser(description="A small task service on 127.0.0.1.")
    parser.add_argument("--port", type=int, default=8000, help="0 picks a free one")
    parser.add_argument("--db", type=Path, default=Path("tasks.db"))
    parser.add_argument("--token-seconds", type=int, default=900, help="how long a token lasts")
    options = parser.parse_args()
    username, password = os.environ.get("API_USERNAME"), os.environ.get("API_PASSWORD")
    if not username or not password:
        parser.error("set API_USERNAME and API_PASSWORD to the account that may log in")
    try:
        app = create_app(options.db, username, password, options.token_seconds)
        listener = socket.create_server(("127.0.0.1", options.port))
    except (OSError, OverflowError, sqlite3.Error) as error:
        parser.error(f"cannot start: {error}")
    print(f"Serving on http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    uvicorn.Server(uvicorn.Config(app)).run([listener])


if __name__ == "__main__":
    main()
