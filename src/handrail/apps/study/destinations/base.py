"""Where a plan goes."""

from abc import ABC, abstractmethod

from handrail import Tool
from handrail.apps.study.tasklist import Task, TaskList

DAY = 24 * 3600.0
FOR_GOOD = 100 * 365 * DAY
"""The key lifetime of a destination that never forgets a key."""


class Destination(ABC):
    """A place that takes tasks. Making one does no I/O.

    Every task that is written also has a row in `task_list`, which holds its due date and its logged time. In
    the tools' arguments, `task` is the id of that row.
    """

    address: str
    """What marks this place's rows in the task list. It holds no secret, and none of the options after `#`."""
    add: Tool
    """Writes `(title: Title, hours: Hours, due: date, topic: str)`."""
    reschedule: Tool
    """Writes `(task: int, title: Title, hours: Hours, due: date)`: new values for a task that is there."""
    remove: Tool
    """Writes `(task: int, title: Title)`."""

    def __init__(self, task_list: TaskList) -> None:
        self.task_list = task_list

    @property
    def tools(self) -> list[Tool]:
        return [self.add, self.reschedule, self.remove]

    @abstractmethod
    def read_back(self, copies: list[Task]) -> list[Task] | None:
        """The tasks of these local copies as the destination has them now, without those that it has lost.

        `None` if it gives no way to read. If it cannot be reached just now, raise a `HandrailError`.
        """
