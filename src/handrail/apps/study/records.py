"""The read tools through which the agents see the student's tasks, wherever those were written."""

from dataclasses import dataclass, field, replace
from datetime import date

from handrail import HandrailError, StoreError, Tool
from handrail.apps.study import agenda, written_plans
from handrail.apps.study.audit import Audit, audit
from handrail.apps.study.brief import Brief
from handrail.apps.study.destinations.base import Destination
from handrail.apps.study.tasklist import LOCAL, Task
from handrail.apps.study.work import Work
from handrail.text.display import counted


@dataclass(frozen=True)
class Listed:
    """A task, the hours that it still needs, and whether this run's destination has it."""

    task: Task
    left: float
    here: bool
    sessions: dict[date, float] = field(default_factory=dict)

    def sessions_from(self, first: date) -> dict[date, float]:
        return {day: hours for day, hours in self.sessions.items() if day >= first}


class StudyRecords:
    def __init__(self, destination: Destination) -> None:
        self._destination = destination
        self.list_tasks = Tool(self._list_tasks, name="list_tasks")
        self.audit_tasks = Tool(self._audit_tasks, name="audit_tasks")
        self.list_plans = Tool(self._list_plans, name="list_plans")
        self.read_day = Tool(self._read_day, name="read_day")

    def _list_tasks(self, today: date) -> list[Listed]:
        """The tasks that are open, or finished but not yet due."""
        task_list, address = self._destination.task_list, self._destination.address
        work = Work(self._read_back()[0], task_list.entries())
        sessions = agenda.sessions_by_task(task_list, work, today)
        return [
            Listed(
                replace(task, receipt=None),
                work.left(task),
                task.destination == address,
                sessions.get(task.id, {}),
            )
            for task in work.tasks
            if not task.done or task.due >= today
        ]

    def _list_plans(self) -> Brief:
        """The goals that have open tasks at this destination, and when the student can study."""
        return written_plans.recall(self._destination.task_list, self._destination.address)

    def _read_day(self, today: date) -> agenda.Day:
        """The day's sessions, and what is due or overdue."""
        return agenda.day_of(self._destination.task_list, today)

    def _audit_tasks(self, today: date) -> Audit:
        """Procrastination and drift in the tasks and the time log."""
        tasks, remarks = self._read_back()
        result = audit(tasks, self._destination.task_list.entries(), today)
        return replace(result, remarks=remarks + result.remarks)

    def _read_back(self) -> tuple[list[Task], list[str]]:
        """The tasks as they stand, and remarks on how they were read.

        Only this run's destination is asked, because the credentials at hand are meant for no other.
        """
        address, copies = self._destination.address, self._destination.task_list.tasks()
        here = [task for task in copies if task.destination == address]
        elsewhere = [task for task in copies if task.destination != address]
        remarks = [
            f"Audited only the local copy of the tasks at {other}. Name it with --to to read them back."
            for other in sorted({task.destination for task in elsewhere} - {LOCAL})
        ]
        if address == LOCAL or not here:
            return copies, remarks
        try:
            current, why = self._destination.read_back(here), "it gives no way to read tasks back"
        except StoreError:  # the task list's own failure is not the server's
            raise
        except HandrailError as error:
            current, why = None, str(error).rstrip(".")
        if current is None:
            return copies, [f"Audited only the local copy of the tasks at {address}: {why}.", *remarks]
        lost = sorted({task.id for task in here} - {task.id for task in current})
        said = f"Read {counted(len(current), 'task')} back from {address}."
        if lost:
            numbers = ", ".join(f"#{task_id}" for task_id in lost)
            said += f" No longer there, so left out: {numbers}."
        return sorted(elsewhere + current, key=lambda task: (task.due, task.id)), [said, *remarks]
