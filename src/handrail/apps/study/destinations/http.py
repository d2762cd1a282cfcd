"""A task service as a destination. It needs `POST /tasks`; `GET`, `PATCH` and `DELETE` are used if it has them."""

import hashlib
import json
import re
from contextlib import suppress
from dataclasses import asdict, replace
from datetime import date
from functools import cached_property
from typing import Any
from urllib.parse import quote

from handrail import InputError, WriteRefused
from handrail.apps.study.destinations.addresses import parse, typed_url
from handrail.apps.study.destinations.base import DAY
from handrail.apps.study.destinations.remote import Receipt, Remote, nothing_sent, their_title
from handrail.apps.study.tasklist import MAX_TASK_HOURS, Task, TaskList
from handrail.connectors import HttpService, settings
from handrail.connectors.address import Address
from handrail.connectors.http import TIMEOUT

Row = dict[str, Any]
_NO_SUCH_METHOD = (405, 501)
_GONE = (404, 410)
_LIST_FIELDS = ("tasks", "items", "data", "results")


class TaskService(Remote):
    """The option `idempotent` says that the server honours idempotency keys.

    The option `overrides=` is not typed by users. It marks the `API_BASE_URL` that was set when `--to` named
    another server: the environment's credentials may go to that server only while the variable stays the same.
    """

    def __init__(self, task_list: TaskList, address: str, name: str) -> None:
        at, self._options = parse(address, name, ("idempotent", "overrides="))
        super().__init__(task_list, at.url, f"{at.url}/tasks", DAY if "idempotent" in self._options else 0)

    def settle(self) -> str:
        if (configured := _configured_url()) not in (None, self.address):
            self._options["overrides"] = _mark(configured)
        if settings.switch("API_IDEMPOTENT"):
            self._options["idempotent"] = ""
        _ = self._api  # building it checks the credentials
        options = ",".join(f"{name}={value}".rstrip("=") for name, value in sorted(self._options.items()))
        return f"{self.address}#{options}".rstrip("#")

    @cached_property
    def _api(self) -> HttpService:
        """The environment's credentials go with its `API_BASE_URL`, which may have changed since the run began."""
        configured, credentials = _configured_url(), settings.credentials()
        is_ours = configured in (None, self.address) or _mark(configured) == self._options.get("overrides")
        if not is_ours and (credentials["token"] or credentials["password"]):
            raise InputError(
                f"API_BASE_URL now names another server, so its credentials are not sent to {self.address}. "
                "Set both back, and resume."
            )
        url = typed_url(self.address) or (_configured() if configured == self.address else self.address)
        return HttpService(url, timeout=settings.timeout("API_TIMEOUT", TIMEOUT), **credentials)

    def create(self, title: str, hours: float, due: date, topic: str, key: str) -> Receipt:
        with nothing_sent():
            api = self._api
        reply = api.write("POST", "/tasks", _body(title, hours), idempotency_key=key)
        return {name: value for name, value in asdict(reply).items() if value is not None}

    def update(self, old: Task, new: Task, key: str) -> None:
        if (old.title, old.hours) == (new.title, new.hours):
            return  # the server has no due dates
        if (path := self._path_of(old)) is None:
            raise WriteRefused("it is no longer on the server")
        body = _body(new.title, new.hours)
        if self._api.write("PATCH", path, body, idempotency_key=key, accept=_NO_SUCH_METHOD).status >= 300:
            raise WriteRefused("the server does not take PATCH, so only a due date can be changed")

    def delete(self, task: Task, key: str) -> None:
        if (path := self._path_of(task)) is None:
            return
        status = self._api.write("DELETE", path, idempotency_key=key, accept=_GONE + _NO_SUCH_METHOD).status
        # 404 may mean that the task is gone, or that the server has no such route.
        if status in _NO_SUCH_METHOD or (status in _GONE and not self._is_gone(task)):
            raise WriteRefused(f"{status}: the server does not take DELETE")

    def read_back(self, copies: list[Task]) -> list[Task] | None:
        if (rows := self._rows()) is None:
            return None
        current = []
        free = self._unclaimed(rows)
        by_id = {_id(row): row for row in rows}
        for copy in copies:
            if remote_id := _id_in(copy.receipt):
                row = by_id.get(remote_id) or self._row(remote_id)
            elif row := next((row for row in free if row.get("title") == copy.title), None):
                free.remove(row)
            if row:
                current.append(_as_there(copy, row))
        return current

    def _rows(self) -> list[Row] | None:
        """The server's tasks, or `None` if it does not list them."""
        reply = self._api.read("/tasks", accept=(403, *_GONE, *_NO_SUCH_METHOD))
        data = reply.data if reply.status < 300 else None
        if isinstance(data, dict):
            data = next((data[name] for name in _LIST_FIELDS if isinstance(data.get(name), list)), None)
        return data if isinstance(data, list) and all(isinstance(row, dict) for row in data) else None

    def _row(self, remote_id: str) -> Row | None:
        """A list may be only its first page, so a task that is not in it is asked for."""
        reply = self._api.read(_path(remote_id), accept=_GONE + _NO_SUCH_METHOD)
        return reply.data if reply.status < 300 and isinstance(reply.data, dict) else None

    def _unclaimed(self, rows: list[Row]) -> list[Row]:
        """Those that no local copy names by id, and that a copy without an id may therefore stand for."""
        claimed = {_id_in(copy.receipt) for copy in self.own_copies()} - {None}
        return [row for row in rows if _id(row) not in claimed]

    def _path_of(self, task: Task) -> str | None:
        """`None` if it is gone. Without an id in its receipt, it must be the only one of its title and hours."""
        with nothing_sent():
            _ = self._api  # so that bad settings stop the write here
            if remote_id := _id_in(task.receipt):
                return _path(remote_id)
            rows = self._rows()
            body = _body(task.title, task.hours)
            alike = [_id(row) for row in self._unclaimed(rows or []) if body.items() <= row.items()]
        if rows is not None and not any(row.get("title") == task.title for row in rows):
            return None
        if len(alike) != 1 or alike[0] is None:
            raise WriteRefused("the server gave no id for this task, so it can be changed only there")
        return _path(alike[0])

    def _is_gone(self, task: Task) -> bool:
        with nothing_sent():
            return self.read_back([task]) == []


def _configured() -> str:
    return (settings.variable("API_BASE_URL") or "").partition("#")[0]


def _configured_url() -> str | None:
    with suppress(InputError):
        return Address.parse(_configured()).url if _configured() else None
    return "malformed"


def _mark(url: str | None) -> str:
    """Enough of a URL to know it again, with nothing of it that could be read."""
    return hashlib.sha256(json.dumps(url, ensure_ascii=False).encode()).hexdigest()[:12]


def _body(title: str, hours: float) -> Row:
    return {"title": title, "hours": int(hours) if hours == int(hours) else hours}


def _path(remote_id: str) -> str:
    return f"/tasks/{quote(remote_id, safe='')}"


def _id(row: Any) -> str | None:
    value = row.get("id", row.get("task_id")) if isinstance(row, dict) else None
    return str(value) if type(value) in (int, str) and str(value).strip(".") else None


def _id_in(receipt: Receipt) -> str | None:
    data, located = receipt.get("data"), re.search(r"/tasks/([\w-]+)/?$", str(receipt.get("location")))
    inner = data.get("task", data.get("data")) if isinstance(data, dict) else None
    return _id(data) or _id(inner) or (located[1] if located else None)


def _as_there(copy: Task, row: Row) -> Task:
    hours = row.get("hours")
    done = (
        row.get("done") is True or row.get("completed") is True or row.get("status") in ("done", "completed")
    )
    return replace(
        copy,
        title=their_title(row.get("title"), copy),
        hours=float(hours) if isinstance(hours, int | float) and 0 < hours <= MAX_TASK_HOURS else copy.hours,
        # The server does not say when, and a task is not called late on a guess.
        done=copy.done or (min(date.today(), copy.due) if done else None),
    )
