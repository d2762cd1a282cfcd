"""Makes changes to a brief, and says in words what each did. A change that cannot be made raises `Unclear`."""

import math
import re
import statistics
from collections.abc import Callable
from datetime import date, timedelta

from handrail.apps.study.brief import Brief
from handrail.apps.study.goal import Goal, Item
from handrail.apps.study.plan import MAX_TASKS
from handrail.apps.study.tasklist import MAX_TASK_HOURS, MAX_TITLE
from handrail.apps.study.timetable import USUAL_SITTING
from handrail.apps.study.when import amounts
from handrail.apps.study.when.amounts import in_hours
from handrail.apps.study.when.dates import Unclear, spell
from handrail.apps.study.when.deadlines import LONGEST, deadline_among, is_a_range
from handrail.apps.study.wishes.changes import Change
from handrail.apps.study.wishes.clauses import without_links
from handrail.apps.study.wishes.free_days import AVAILABILITY_KINDS, change_availability
from handrail.apps.study.wishes.new_title import title_in
from handrail.text.display import clipped, counted

_STEP = 0.7
_MOST_WISHES = 4
_MOST_NAMED = 5
_SHORTEST = 0.25
_COUNT = re.compile(rf"\b(?!an?\b){amounts.NUMBER}\b")


class Editor:
    def __init__(self, brief: Brief, today: date) -> None:
        self._brief, self._today = brief, today

    def make(self, change: Change) -> str:
        if change.kind in AVAILABILITY_KINDS:
            return change_availability(self._brief.availability, change, self._today)
        makers: dict[str, Callable[[Change], str]] = {
            **dict.fromkeys(("deadline", "later", "earlier"), self._move_deadline),
            **dict.fromkeys(("move", "move_later", "move_earlier"), self._move),
            **dict.fromkeys(("first", "last", "reorder", "swap"), self._reorder),
            **dict.fromkeys(("drop", "keep_only", "fewer"), self._drop),
            **dict.fromkeys(("estimate", "more", "less"), self._estimate),
            **dict.fromkeys(("lighter", "harder"), self._resize),
            "split": self._split,
            "add": self._add,
            "refocus": self._refocus,
        }
        return makers[change.kind](change)

    def _goals(self, change: Change) -> list[Goal]:
        return change.goals or self._brief.newest_goals

    def _one_goal(self, change: Change) -> Goal:
        goals = self._goals(change)
        if len(goals) > 1:
            raise Unclear(
                f"Is that for {' or '.join(goal.name for goal in goals)}? Say it again with the name."
            )
        return goals[0]

    def _items(self, change: Change) -> list[Item]:
        return change.items or [item for goal in self._goals(change) for item in goal.items]

    def _goal_of(self, item: Item) -> Goal:
        for goal in self._brief.goals:
            if any(item is other for other in goal.items):
                return goal
        raise Unclear(f"That changes {item.title!r} in two ways at once.")

    def _move_deadline(self, change: Change) -> str:
        goal, today = self._one_goal(change), self._today
        was = goal.deadline or goal.ends or today
        days = timedelta(min(change.days or 7, LONGEST.days))
        if change.kind == "deadline":
            day = deadline_among([time for time in change.times if time.is_dated], today) or today + days
        else:
            day = was + days if change.kind == "later" else was - days
        goal.deadline = self._checked(day)
        for item in goal.items:
            if item.due and item.due == was and (item.is_exam or not item.is_set_by_course):
                item.due = day
        return f"The deadline of {goal.name} goes from {spell(was, today)} to {spell(day, today)}."

    def _checked(self, day: date) -> date:
        if not self._today <= day <= self._today + LONGEST:
            raise Unclear(f"{spell(day, self._today)} has passed, or is more than two years away.")
        return day

    def _move(self, change: Change) -> str:
        sentences = []
        for item in change.items:
            if change.kind == "move":
                day = deadline_among(change.times, self._today)
            else:
                step = min(change.days, LONGEST.days) * (1 if change.kind == "move_later" else -1)
                day = (item.due or item.shown_due or self._today) + timedelta(step)
            assert day
            self._give_date(item, self._goal_of(item), self._checked(day), change)
            sentences.append(f"{item.title} moves to {spell(day, self._today)}.")
        return " ".join(sentences)

    def _give_date(self, item: Item, goal: Goal, day: date, change: Change) -> None:
        if goal.deadline and day > goal.deadline:
            raise Unclear(
                f"{spell(day, self._today)} is after the deadline, {spell(goal.deadline, self._today)}."
            )
        if not item.is_exam and day not in self._brief.availability.study_days(self._today, day):
            raise Unclear(f"{spell(day, self._today)} is not one of your study days.")
        period = next((time.covers for time in change.times if is_a_range(time)), ())
        item.due, item.first = day, period[0] if period and "from \0" not in change.other_words else day

    def _reorder(self, change: Change) -> str:
        moved = change.items
        goal = self._goal_of(moved[0])
        if any(self._goal_of(item) is not goal for item in moved):
            raise Unclear("Those tasks belong to different goals. Give one of them a date instead.")
        if dated := next(
            (item for item in moved if item.is_set_by_course and item.due and item.due >= self._today), None
        ):
            raise Unclear(f"{dated.title} has its date from the syllabus. Give it another date instead.")
        for item in moved:
            item.due = item.first = None
        if change.kind == "swap":
            one, other = goal.items.index(moved[0]), goal.items.index(moved[-1])
            goal.items[one], goal.items[other] = moved[-1], moved[0]
            return f"{moved[0].title} and {moved[-1].title} change places."
        if change.kind == "reorder":
            *moved, anchor = moved
        rest = [item for item in goal.items if item not in moved]
        if change.kind == "reorder":
            side = "after" if re.search(r"\b(?:after|behind|following)\b", change.other_words) else "before"
            place, where = rest.index(anchor) + (side == "after"), f"{side} {anchor.title}"
        else:
            place, where = (0 if change.kind == "first" else len(rest)), change.kind
        goal.items = [*rest[:place], *moved, *rest[place:]]
        return f"{_titles(moved)} comes {where}."

    def _drop(self, change: Change) -> str:
        dropped = self._items(change)
        if change.kind == "fewer":
            dropped = [
                item
                for goal in self._goals(change)
                for item in goal.items[max(1, int(len(goal.items) * _STEP)) :]
            ]
        elif change.kind == "keep_only":
            dropped = [item for item in self._goal_of(change.items[0]).items if item not in change.items]
        for item in dropped:
            self._goal_of(item).items.remove(item)
        self._brief.goals = [goal for goal in self._brief.goals if goal.items or goal.listed]
        if not dropped or not self._brief.goals:
            raise Unclear("That would drop no task, or all of them.")
        return f"Dropped: {_titles(dropped)}."

    def _estimate(self, change: Change) -> str:
        sentences = []
        for item in self._items(change):
            was = item.hours
            if change.hours:
                item.hours = _checked_hours(_new_hours(change, was))
            else:
                item.rescale(_factor(change, 0.5, grows=change.kind == "more"))
            sentences.append(f"{item.title} goes from {in_hours(was)} to {in_hours(item.hours)}.")
        return " ".join(sentences[:_MOST_NAMED]) + (" So do the others." if sentences[_MOST_NAMED:] else "")

    def _resize(self, change: Change) -> str:
        factor, items = _factor(change, _STEP, grows=change.kind == "harder"), self._items(change)
        was = sum(item.hours for item in items)
        for item in items:
            item.rescale(factor)
        for goal in self._goals(change):
            goal.scale *= factor
        now = sum(item.hours for item in items)
        return f"Every task is {change.kind}, so that {in_hours(was)} become {in_hours(now)}."

    def _split(self, change: Change) -> str:
        """A number of parts makes that many tasks. Anything else makes the sessions shorter."""
        items, words = self._items(change), change.other_words.lower()
        counted_out = _COUNT.search(words)
        count = (
            round(amounts.count_of(counted_out)) if counted_out else 2 * bool(re.search(r"\bhal[fv]", words))
        )
        if count and change.items and not re.search(r"\b(?:session|sitting|block|chunk)", words):
            return " ".join(self._split_into_tasks(item, count) for item in items)
        for item in items:
            longest = min(item.sitting or USUAL_SITTING, item.hours, self._brief.availability.limit)
            if count or change.days:
                item.sitting = math.ceil(item.hours / (count or change.days) * 100) / 100
            elif change.hours and change.hours < item.hours:
                item.sitting = change.hours
            elif not change.hours or change.items:
                item.sitting = amounts.to_quarters(longest / 2)
            item.sitting = item.sitting and max(item.sitting, _SHORTEST)
        length = max(item.sitting or item.hours for item in items)
        return f"{_titles(items) if change.items else 'Every task'} is cut into sessions of up to {in_hours(length)}."

    def _split_into_tasks(self, item: Item, count: int) -> str:
        goal = self._goal_of(item)
        if count < 2 or item.hours / count < _SHORTEST or len(goal.items) + count > MAX_TASKS:
            raise Unclear(f"{item.title} cannot be split into {counted(count, 'part')}.")
        parts: list[Item] = []
        left = item.hours
        for number in range(1, count + 1):
            hours = left if number == count else amounts.to_quarters(left / (count - number + 1))
            title = f"{clipped(item.title, MAX_TITLE - 20)} (part {number} of {count})"
            parts.append(
                item.model_copy(update={"title": title, "hours": hours, "id": None if parts else item.id})
            )
            left = round(left - hours, 4)
        place = goal.items.index(item)
        goal.items[place : place + 1] = parts
        return f"{item.title} becomes {count} tasks."

    def _add(self, change: Change) -> str:
        goal, title = self._one_goal(change), title_in(change)
        if goal.item_called(title):
            raise Unclear(f"The plan already has {title!r}.")
        if len(goal.items) >= MAX_TASKS:
            raise Unclear(f"A plan has at most {MAX_TASKS} tasks.")
        hours = change.hours or statistics.median_low([item.hours for item in goal.items] or [USUAL_SITTING])
        item = Item(title=title, hours=_checked_hours(hours), is_own=True)
        if day := deadline_among([time for time in change.times if time.is_dated], self._today):
            self._give_date(item, goal, day, change)
        goal.items.append(item)
        return f"Added: {title}, {in_hours(item.hours)}."

    def _refocus(self, change: Change) -> str:
        goal, wish = self._one_goal(change), without_links(change.words)
        if goal.is_given:
            raise Unclear(
                "These tasks are from your syllabus or your list, so I change only those that you name."
            )
        goal.wishes, goal.stale = [*goal.wishes, wish][-_MOST_WISHES:], True
        return f"{goal.name} is planned afresh, for {clipped(wish, 80)!r}."


def _titles(items: list[Item]) -> str:
    more = f" and {len(items) - _MOST_NAMED} more" if len(items) > _MOST_NAMED else ""
    return "; ".join(item.title for item in items[:_MOST_NAMED]) + more


def _checked_hours(hours: float) -> float:
    if not 0.01 < hours <= MAX_TASK_HOURS:
        raise Unclear(f"A task takes more than 0 and at most {MAX_TASK_HOURS} hours, not {hours:g}.")
    return round(hours, 4)


def _new_hours(change: Change, was: float) -> float:
    """The hours are the new estimate after "to", and otherwise what "more" adds or "less" takes away."""
    if change.kind == "estimate" or change.words[: change.times[-1].start - change.start].endswith(" to "):
        return change.hours
    return was + change.hours if change.kind == "more" else was - change.hours


def _factor(change: Change, usual: float, *, grows: bool) -> float:
    """What the student's words multiply the hours by. `usual` is the factor for less, if they give none."""
    words = change.other_words.lower()
    if percent := re.search(r"(\d{1,3}) ?(?:%|percent)", words):
        share = int(percent[1]) / 100
        if not grows and share >= 1:
            raise Unclear("That would leave no hours.")
        return 1 + share if grows else 1 - share
    step = 0.5 if re.search(r"\b(?:hal[fv]|double|twice)", words) else usual
    return 1 / step if grows else step
