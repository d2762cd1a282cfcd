"""What destinations on a server have in common: their tools, and a local copy of every write."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import date
from functools import partial
from typing import Any

from handrail import HandrailError, NotFound, Tool, WriteNotSent, WriteRefused
from handrail.apps.study.destinations import copies
from handrail.apps.study.destinations.base import Destination
from handrail.apps.study.plan import Hours, Title
from handrail.apps.study.tasklist import Task, TaskList

Receipt = dict[str, Any]
_RETRIES = 2


class Remote(Destination):
    """`shown` is the destination as the approver sees it. `key_lifetime` is 0 if creating cannot be repeated."""

    def __init__(self, task_list: TaskList, address: str, shown: str, key_lifetime: float) -> None:
        super().__init__(task_list)
        self.address = address
        once = partial(Tool, writes=True, destination=shown)
        # Setting values and deleting do no harm when repeated, on any server.
        repeatable = partial(once, idempotent=True, retries=_RETRIES)
        creating = partial(repeatable, key_lifetime=key_lifetime) if key_lifetime else once
        self.add = creating(
            self._add, name="add_task", undo=repeatable(self._take_back, name="take_back_task")
        )
        self.reschedule = repeatable(
            self._reschedule, name="reschedule_task", undo=repeatable(self._move_back, name="move_task_back")
        )
        self.remove = repeatable(
            self._remove, name="remove_task", undo=creating(self._restore, name="restore_task")
        )

    @abstractmethod
    def settle(self) -> str:
        """Check the environment's settings, and give the address with the options that a run must remember."""

    @abstractmethod
    def create(self, title: str, hours: float, due: date, topic: str, key: str) -> Receipt: ...

    @abstractmethod
    def update(self, old: Task, new: Task, key: str) -> None: ...

    @abstractmethod
    def delete(self, task: Task, key: str) -> None: ...

    def own_copies(self) -> list[Task]:
        return [task for task in self.task_list.tasks() if task.destination == self.address]

    def _add(self, title: Title, hours: Hours, due: date, topic: str, *, idempotency_key: str) -> Receipt:
        key, values = idempotency_key, {"title": title, "hours": hours, "due": str(due), "topic": topic}
        change = copies.note(
            self.task_list, key, lambda: {"do": "add", "destination": self.address, **values}
        )
        receipt = self.create(title, hours, due, topic, key) | {"key": key}
        copies.keep(self.task_list, key, change, receipt)
        return receipt

    def _take_back(
        self, title: Title, hours: Hours, due: date, receipt: Any, *, idempotency_key: str
    ) -> Receipt:
        key = idempotency_key
        change = copies.note(self.task_list, key, lambda: self._removal(title, hours, due, receipt))
        return self._delete(change, key)

    def _removal(self, title: str, hours: float, due: date, receipt: Any) -> copies.Change:
        """The change that takes back the write which gave this receipt."""
        if isinstance(receipt, dict) and "key" in receipt:
            found = [task for task in self.own_copies() if task.receipt["key"] == receipt["key"]]
            if not found:  # the student has removed the copy, but the server still has the task
                unlisted = Task(0, title, hours, due, "", due, receipt=receipt)
                return {"do": "remove", "task": None, "was": _snapshot(unlisted)}
        else:  # a write that a person resolved has no receipt of ours
            found = [task for task in self.own_copies() if (task.title, task.due) == (title, due)]
            if len(found) != 1:
                raise WriteRefused(
                    "it has no receipt and no one copy in the task list, so delete it on the server"
                )
        return {"do": "remove", "task": found[0].id, "was": _snapshot(found[0])}

    def _reschedule(
        self, task: int, title: Title, hours: Hours, due: date, *, idempotency_key: str
    ) -> Receipt:
        key, values = idempotency_key, {"task": task, "title": title, "hours": hours, "due": str(due)}
        change = copies.note(self.task_list, key, lambda: {"do": "edit", "was": self._before(task), **values})
        old = _from_snapshot(change["was"])
        self.update(old, replace(old, title=title, hours=hours, due=due), key)
        copies.keep(self.task_list, key, change, None)
        return _values(task, old)

    def _move_back(self, receipt: Any, *, idempotency_key: str) -> Receipt:
        was = _earlier(receipt)
        return self._reschedule(
            was["task"], was["title"], was["hours"], was["due"], idempotency_key=idempotency_key
        )

    def _remove(self, task: int, title: Title, *, idempotency_key: str) -> Receipt:
        key = idempotency_key
        change = copies.note(
            self.task_list, key, lambda: {"do": "remove", "task": task, "was": self._before(task)}
        )
        return self._delete(change, key)

    def _restore(self, receipt: Any, *, idempotency_key: str) -> Receipt:
        was = _earlier(receipt)
        return self._add(
            was["title"], was["hours"], was["due"], was["topic"], idempotency_key=idempotency_key
        )

    def _delete(self, change: copies.Change, key: str) -> Receipt:
        old = _from_snapshot(change["was"])
        self.delete(old, key)
        copies.keep(self.task_list, key, change, None)
        return _values(change["task"], old)

    def _before(self, task_id: int) -> dict[str, Any]:
        """The task as the server has it, where that can be read, so that an undo keeps edits made there."""
        try:
            task = self.task_list.task(task_id)
        except NotFound as error:
            raise WriteRefused(str(error)) from None
        if task.destination != self.address:
            raise WriteRefused(f"task {task_id} was written to {task.destination}, not here")
        with suppress(HandrailError):
            task = (self.read_back([task]) or [task])[0]
        return _snapshot(task)


@contextmanager
def nothing_sent() -> Iterator[None]:
    """Around what comes before a write, whose failure leaves no doubt about the write."""
    try:
        yield
    except HandrailError as error:
        raise WriteNotSent(str(error).rstrip(".")) from None


def their_title(title: object, copy: Task) -> str:
    """A title with a secret blanked out of it must not come to replace the real one."""
    return title if isinstance(title, str) and title.strip() and "***" not in title else copy.title


def _values(task_id: int | None, task: Task) -> Receipt:
    return {
        "task": task_id,
        "title": task.title,
        "hours": task.hours,
        "due": str(task.due),
        "topic": task.topic,
    }


def _snapshot(task: Task) -> dict[str, Any]:
    return _values(task.id, task) | {"receipt": task.receipt}


def _from_snapshot(was: dict[str, Any]) -> Task:
    due = date.fromisoformat(was["due"])
    return Task(was["task"], was["title"], was["hours"], due, was["topic"], due, receipt=was["receipt"])


def _earlier(receipt: Any) -> dict[str, Any]:
    if not isinstance(receipt, dict) or "due" not in receipt:
        raise WriteRefused("it was resolved by a person, so its earlier values were not recorded")
    return receipt | {"due": date.fromisoformat(receipt["due"])}
