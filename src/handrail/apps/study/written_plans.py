"""The plans that are on the task list, as briefs again, so that any later request can change them."""

from collections.abc import Mapping

from handrail.apps.study.availability import Availability
from handrail.apps.study.brief import Brief
from handrail.apps.study.goal import NO_PLAN, Goal, Item
from handrail.apps.study.tasklist import Task, TaskList
from handrail.apps.study.timetable import Sessions
from handrail.apps.study.words import title_key
from handrail.apps.study.work import by_topic


def keep(task_list: TaskList, key: str, brief: Brief, sessions: Mapping[tuple[str, str], Sessions]) -> None:
    """Keep an approved brief, and the `sessions` that it was proposed with, by topic and title.

    A task that the approver left out or edited does not get them. It is cut afresh when it is next shown.
    """
    tasks = task_list.tasks()
    by_id = {task.id: task for task in tasks}
    by_title = {(task.topic, title_key(task.title)): task for task in sorted(tasks, key=lambda task: task.id)}
    approved = []
    for goal in brief.goals:
        for item in goal.items:
            task = by_id.get(item.id or 0) or by_title.get((goal.name, title_key(item.title)))
            item.id = task.id if task else None
            days = sessions.get((goal.name, item.title))
            if task and days and (task.hours, task.due) == (item.hours, item.shown_due):
                approved.append((task, days))
        goal.listed = [item.id for item in goal.items if item.id]
    task_list.add_plan(key, brief.model_dump_json(exclude_defaults=True), approved)


def known_availability(task_list: TaskList) -> Availability:
    """As the newest plan has it."""
    plans = task_list.plans()
    return Brief.model_validate_json(plans[0][1]).availability if plans else Availability()


def recall(task_list: TaskList, address: str) -> Brief:
    """A goal for each plan, and each other topic, that has open tasks at this destination."""
    unclaimed = {task.id: task for task in task_list.tasks() if not task.done and task.destination == address}
    goals = []
    for number, stored in task_list.plans():
        if not unclaimed:
            break
        for goal in Brief.model_validate_json(stored).goals:
            goal.items = [
                _as_listed(item, unclaimed.pop(item.id)) for item in goal.items if item.id in unclaimed
            ]
            goal.listed = [item.id for item in goal.items if item.id]
            goal.batch = goal.batch or number
            if goal.items:
                goals.append(goal)
    goals += [_goal_of(topic, tasks) for topic, tasks in by_topic(unclaimed.values()).items()]
    return Brief(goals=goals, availability=known_availability(task_list), is_whole_list=True)


def _goal_of(topic: str, tasks: list[Task]) -> Goal:
    """For tasks that came from no plan, soonest first."""
    items = [
        Item(title=task.title, hours=task.hours, due=task.due, shown_due=task.due, id=task.id)
        for task in tasks
    ]
    listed = [task.id for task in tasks]
    return Goal(name=topic, items=items, is_given=True, listed=listed, ends=tasks[-1].due, batch=NO_PLAN)


def _as_listed(item: Item, task: Task) -> Item:
    """The student may have edited the task since, and a date that they gave it stays."""
    item.title, item.hours = task.title, task.hours
    if task.due != item.shown_due:
        item.due = item.shown_due = task.due
        item.first = None
    return item
