"""Where a plan goes."""

from abc import ABC, abstractmethod
from typing import Annotated

from pydantic import Field, StringConstraints

from handrail import Tool
from handrail.apps.study.tasklist import Task, TaskList

MAX_TASK_HOURS = 100
Title = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
Hours = Annotated[float, Field(gt=0, le=MAX_TASK_HOURS)]


class Destination(ABC):
    """A place that takes tasks. Making one does no I/O.

    Every task that is written also has a row in `task_list`, which holds its due date and its logged time. So a
    remote tool ends with `task_list.add(..., key=idempotency_key, destination=self.address, receipt=...)`,
    `task_list.edit` or `task_list.remove`. In the tools' arguments, `task` is the id of that row.
    """

    address: str
    """What `open_destination` takes to open this place again. It is recorded, so it holds no secret."""
    add: Tool
    """Writes `(title: Title, hours: Hours, due: date, topic: str)`."""
    reschedule: Tool | None = None
    """Writes `(task: int, title: Title, hours: Hours, due: date)`: new values for a task that is there."""
    remove: Tool | None = None
    """Writes `(task: int, title: Title)`."""

    def __init__(self, task_list: TaskList) -> None:
        self.task_list = task_list

    @property
    def tools(self) -> list[Tool]:
        return [tool for tool in (self.add, self.reschedule, self.remove) if tool]

    @abstractmethod
    def read_back(self, copies: list[Task]) -> list[Task] | None:
        """The tasks of these local copies as the destination has them now, without those that it has lost.

        `None` if it gives no way to read. If it cannot be reached just now, raise a `HandrailError`.
        """
