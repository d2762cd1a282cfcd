"""The embedded task list as a destination."""

from collections.abc import Callable
from datetime import date
from functools import partial
from typing import Any

from handrail import NotFound, StoreError, Tool, WriteRefused
from handrail.apps.study.destinations.base import FOR_GOOD, Destination
from handrail.apps.study.plan import Hours, Title
from handrail.apps.study.tasklist import LOCAL, Task, TaskList


class LocalList(Destination):
    """Each write commits together with its idempotency key, so sending it again changes nothing."""

    address = LOCAL

    def __init__(self, task_list: TaskList) -> None:
        super().__init__(task_list)
        write = partial(
            Tool, writes=True, idempotent=True, key_lifetime=FOR_GOOD, destination=str(task_list.path)
        )
        self.add = write(self._add, name="add_task", undo=write(self._take_back, name="take_back_task"))
        self.reschedule = write(
            self._reschedule, name="reschedule_task", undo=write(self._move_back, name="move_task_back")
        )
        self.remove = write(self._remove, name="remove_task", undo=write(self._restore, name="restore_task"))

    def read_back(self, copies: list[Task]) -> list[Task]:
        return copies

    def _add(self, title: Title, hours: Hours, due: date, topic: str, *, idempotency_key: str) -> Any:
        return self._once(idempotency_key, lambda: {"task": self.task_list.add(title, hours, due, topic)})

    def _take_back(self, title: Title, receipt: dict[str, Any], *, idempotency_key: str) -> Any:
        return self._remove(receipt["task"], title, idempotency_key=idempotency_key)

    def _reschedule(self, task: int, title: Title, hours: Hours, due: date, *, idempotency_key: str) -> Any:
        def change() -> dict[str, Any]:
            was = self.task_list.task(task)
            self.task_list.edit(task, title=title, hours=hours, due=due)
            return {"task": task, "title": was.title, "hours": was.hours, "due": str(was.due)}

        return self._once(idempotency_key, change)

    def _move_back(self, receipt: dict[str, Any], *, idempotency_key: str) -> Any:
        was: dict[str, Any] = receipt | {"due": date.fromisoformat(receipt["due"])}
        return self._reschedule(**was, idempotency_key=idempotency_key)

    def _remove(self, task: int, title: Title, *, idempotency_key: str) -> Any:
        self._once(idempotency_key, partial(self.task_list.remove, task))
        return {"task": task}

    def _restore(self, task: int, title: Title, *, idempotency_key: str) -> Any:
        self._once(idempotency_key, partial(self.task_list.restore, task))
        return {"task": task}

    def _once(self, key: str, change: Callable[[], Any]) -> Any:
        try:
            return self.task_list.once(key, change)
        except (NotFound, StoreError) as error:  # the transaction was rolled back
            raise WriteRefused(str(error)) from error
