"""Turns a plan, or overdue work, into dated writes and the words that explain them."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from handrail.apps.study.brief import Brief
from handrail.apps.study.deadlines import spell
from handrail.apps.study.destinations.base import Destination
from handrail.apps.study.plan import StudyTask, SyllabusPlan
from handrail.apps.study.records import Listed
from handrail.apps.study.schedule import DEFAULT_DAYS, DEFAULT_HOURS_A_DAY, Schedule, finish_date, spread
from handrail.apps.study.words import in_hours, title_key
from handrail.text.display import counted


@dataclass
class Offer:
    writes: list[Any] = field(default_factory=list)
    sentences: list[str] = field(default_factory=list)
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def text(self) -> str:
        return " ".join(self.sentences)


def offer_plan(plan: SyllabusPlan, brief: Brief, listed: list[Listed], to: Destination, today: date) -> Offer:
    """A new plan is added. Of one that was written before, only the differences are proposed."""
    old = _written_tasks(brief.written, listed)
    finished = {key for key, item in old.items() if item.task.done}
    tasks = [task for task in plan.tasks if title_key(task.task_title) not in finished]
    if not tasks:
        return Offer([], ["Every task of that plan is finished."])
    others = [item for item in listed if item not in old.values() and item.left]
    deadline = brief.deadline or today + timedelta(DEFAULT_DAYS)
    pace = brief.hours_a_day or DEFAULT_HOURS_A_DAY
    schedule = spread([task.estimated_hours for task in tasks], today, deadline, pace, _commitments(others))
    dated = list(zip(tasks, schedule.due, strict=True))

    sentences = [
        f"{plan.topic_name} ({plan.difficulty_level}): {counted(len(tasks), 'task')}, "
        f"{_load(schedule.needed, deadline, pace, today)}."
    ]
    if not brief.deadline:
        sentences.append("You gave no deadline, so it takes two weeks.")
    sentences += _fit(schedule, pace, others, today)
    if repeats := {title_key(t.task_title) for t in tasks} & {title_key(item.task.title) for item in others}:
        sentences.append(f"Your list already has {len(repeats)} of these.")
    details = plan.model_dump() | {
        "tasks": [task.model_dump() | {"due": due} for task, due in dated],
        "deadline": deadline,
        "hours_a_day": pace,
        "fits": schedule.fits,
    }
    return Offer(_differences(dated, plan.topic_name, old, to), sentences, details)


def _differences(
    dated: list[tuple[StudyTask, date]], topic: str, old: dict[str, Listed], to: Destination
) -> list[Any]:
    """The writes that turn the `old` tasks into these."""
    writes, unmatched = [], dict(old)
    for task, due in dated:
        values = {"title": task.task_title, "hours": task.estimated_hours, "due": due}
        if (item := unmatched.pop(title_key(task.task_title), None)) is None:
            writes.append(to.add.propose(**values, topic=topic))
        elif (item.task.hours, item.task.due) != (task.estimated_hours, due):
            writes.append(to.reschedule.propose(task=item.task.id, **values))
    dropped = [item.task for item in unmatched.values() if not item.task.done]
    return writes + [to.remove.propose(task=task.id, title=task.title) for task in dropped]


def offer_catch_up(brief: Brief, listed: list[Listed], to: Destination, today: date) -> Offer:
    """Spread each topic that has overdue work over the days left. If none are left, take as few as will do."""
    behind: dict[str, list[Listed]] = defaultdict(list)
    for item in listed:
        if item.left and item.here:
            behind[item.task.topic or item.task.title].append(item)
    behind = {topic: items for topic, items in behind.items() if items[0].task.due < today}
    if not behind:
        return Offer([], ["The overdue tasks cannot be moved from here. Use `handrail tasks edit ID --due`."])
    pace, offer = brief.hours_a_day or DEFAULT_HOURS_A_DAY, Offer()
    others = [item for item in listed if item.left and not any(item in items for items in behind.values())]
    taken = _commitments(others)
    for topic, items in behind.items():
        left = [item.left for item in items]
        deadline = brief.deadline or items[-1].task.due
        if deadline < today:
            deadline = finish_date(sum(left), today, pace, taken)
        schedule = spread(left, today, deadline, pace, taken)
        for item, due in zip(items, schedule.due, strict=True):
            task = item.task
            if due != task.due:
                offer.writes.append(
                    to.reschedule.propose(task=task.id, title=task.title, hours=task.hours, due=due)
                )
        offer.sentences.append(f"Catch up on {topic}: {_load(sum(left), deadline, pace, today)}.")
        offer.sentences += _fit(schedule, pace, others, today)
        taken += zip(schedule.due, left, strict=True)
    return offer


def _written_tasks(written: SyllabusPlan | None, listed: list[Listed]) -> dict[str, Listed]:
    """Of tasks with the same title, the newest."""
    titles = {title_key(task.task_title) for task in written.tasks} if written else set()
    ours = [item for item in listed if written and item.here and item.task.topic == written.topic_name]
    by_title = {title_key(item.task.title): item for item in sorted(ours, key=lambda item: item.task.id)}
    return {key: item for key, item in by_title.items() if key in titles}


def _commitments(items: list[Listed]) -> list[tuple[date, float]]:
    return [(item.task.due, item.left) for item in items]


def _load(hours: float, deadline: date, pace: float, today: date) -> str:
    return f"{in_hours(hours)} by {spell(deadline, today)}, at up to {in_hours(pace)} a day"


def _fit(schedule: Schedule, pace: float, others: list[Listed], today: date) -> list[str]:
    sentences = []
    if schedule.taken > 0.01:
        sentences.append(f"It leaves room for {in_hours(schedule.taken)} of other tasks on your list.")
    if not schedule.fits:
        enough = pace + (schedule.needed - schedule.free) / schedule.days
        finish = finish_date(schedule.needed, today, pace, _commitments(others))
        sentences.append(
            f"Warning: the work does not fit, with only {in_hours(schedule.free)} free. "
            f"It needs about {enough:.1f} h a day, or until {spell(finish, today)}, or a lighter plan."
        )
    return sentences
