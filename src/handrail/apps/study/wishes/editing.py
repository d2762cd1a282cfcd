"""Makes changes to a brief, and says in words what each did. A change that cannot be made raises `Unclear`."""

import math
import re
import statistics
from collections.abc import Callable
from datetime import date, timedelta

from handrail.apps.study.brief import Brief
from handrail.apps.study.goal import Goal, Item
from handrail.apps.study.plan import MAX_TASKS
from handrail.apps.study.tasklist import MAX_TITLE
from handrail.apps.study.timetable import USUAL_SITTING
from handrail.apps.study.when.amounts import in_hours, to_quarters
from handrail.apps.study.when.dates import LONGEST, Unclear, spell
from handrail.apps.study.when.deadlines import deadline_among, is_a_range
from handrail.apps.study.wishes.changes import Change
from handrail.apps.study.wishes.clauses import without_links
from handrail.apps.study.wishes.free_days import AVAILABILITY_KINDS, change_availability
from handrail.apps.study.wishes.new_title import title_in
from handrail.apps.study.wishes.sizes import checked_hours, factor_in, new_hours, number_of_parts
from handrail.text.display import clipped, counted

_STEP = 0.7  # the share of the hours, or of the tasks, that "lighter" or "fewer" leaves
_MOST_WISHES = 4
_MOST_NAMED = 5
_SHORTEST = 0.25  # hours, of a session or of a part of a task
_BEFORE_OR_AFTER = re.compile(r"\b(?:(?P<after>after|behind|following)|before|ahead of)\b", re.I)


class Editor:
    def __init__(self, brief: Brief, today: date) -> None:
        self._brief, self._today = brief, today

    def make(self, change: Change) -> str:
        if change.kind in AVAILABILITY_KINDS:
            return change_availability(self._brief.availability, change, self._today)
        makers: dict[str, Callable[[Change], str]] = {
            **dict.fromkeys(("deadline", "later", "earlier"), self._move_deadline),
            **dict.fromkeys(("move", "move_later", "move_earlier"), self._move),
            **dict.fromkeys(("first", "last"), self._put_at_an_end),
            **dict.fromkeys(("drop", "keep_only", "fewer"), self._drop),
            **dict.fromkeys(("estimate", "more", "less"), self._estimate),
            **dict.fromkeys(("lighter", "harder"), self._resize),
            "reorder": self._put_beside,
            "swap": self._swap,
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
                was = item.due or item.shown_due or self._today
                step = timedelta(min(change.days, LONGEST.days))
                day = was + step if change.kind == "move_later" else was - step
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
        item.due = item.first = day
        period = next((time.covers for time in change.times if is_a_range(time)), ())
        # "Move it from Monday to Friday" gives the old day and the new, and no period to work in.
        if period and "from \0" not in change.other_words:
            item.first = period[0]

    def _unpin(self, items: list[Item]) -> Goal:
        """Take away their own dates, which would override any new order, and give the goal that they are in."""
        goal = self._goal_of(items[0])
        for item in items:
            if self._goal_of(item) is not goal:
                raise Unclear("Those tasks belong to different goals. Give one of them a date instead.")
            if item.is_set_by_course and item.due and item.due >= self._today:
                raise Unclear(f"{item.title} has its date from the syllabus. Give it another date instead.")
            item.due = item.first = None
        return goal

    def _put_at_an_end(self, change: Change) -> str:
        goal, moved = self._unpin(change.items), change.items
        rest = [item for item in goal.items if item not in moved]
        goal.items = moved + rest if change.kind == "first" else rest + moved
        return f"{_titles(moved)} comes {change.kind}."

    def _put_beside(self, change: Change) -> str:
        moved, beside = _two_sides(change)
        goal = self._unpin(change.items)
        word = _BEFORE_OR_AFTER.search(change.other_words)
        if word and change.other_words.count("\0", word.end()) > 1:  # "after algebra, do geometry"
            moved, beside = beside, moved
        rest = [item for item in goal.items if item not in moved]
        if word and word["after"]:
            place, where = rest.index(beside[-1]) + 1, f"after {beside[-1].title}"
        else:
            place, where = rest.index(beside[0]), f"before {beside[0].title}"
        goal.items = [*rest[:place], *moved, *rest[place:]]
        return f"{_titles(moved)} comes {where}."

    def _swap(self, change: Change) -> str:
        first, second = _two_sides(change)
        if len(first + second) > 2:
            raise Unclear("That names more than two tasks. Which two should change places?")
        items = self._unpin(change.items).items
        one, other = items.index(first[0]), items.index(second[0])
        items[one], items[other] = items[other], items[one]
        return f"{first[0].title} and {second[0].title} change places."

    def _drop(self, change: Change) -> str:
        dropped = self._items(change)
        if change.kind == "fewer":
            dropped = [item for goal in self._goals(change) for item in _last_few(goal.items)]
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
                item.hours = checked_hours(new_hours(change, was))
            else:
                item.rescale(factor_in(change, 0.5, grows=change.kind == "more"))
            sentences.append(f"{item.title} goes from {in_hours(was)} to {in_hours(item.hours)}.")
        if len(sentences) > _MOST_NAMED:
            sentences[_MOST_NAMED:] = ["So do the others."]
        return " ".join(sentences)

    def _resize(self, change: Change) -> str:
        factor, items = factor_in(change, _STEP, grows=change.kind == "harder"), self._items(change)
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
        count = number_of_parts(words)
        if count and change.items and not re.search(r"\b(?:session|sitting|block|chunk)", words):
            return " ".join(self._split_into_tasks(item, count) for item in items)
        for item in items:
            longest = min(item.sitting or USUAL_SITTING, item.hours, self._brief.availability.limit)
            if count or change.days:
                item.sitting = math.ceil(item.hours / (count or change.days) * 100) / 100
            elif change.hours and change.hours < item.hours:
                item.sitting = change.hours
            elif not change.hours or change.items:
                item.sitting = to_quarters(longest / 2)
            item.sitting = item.sitting and max(item.sitting, _SHORTEST)
        length = max(item.sitting or item.hours for item in items)
        subject = _titles(items) if change.items else "Every task"
        return f"{subject} is cut into sessions of up to {in_hours(length)}."

    def _split_into_tasks(self, item: Item, count: int) -> str:
        goal = self._goal_of(item)
        if count < 2 or item.hours / count < _SHORTEST or len(goal.items) + count > MAX_TASKS:
            raise Unclear(f"{item.title} cannot be split into {counted(count, 'part')}.")
        parts: list[Item] = []
        left = item.hours
        for number in range(1, count + 1):
            hours = left if number == count else to_quarters(left / (count - number + 1))
            title = f"{clipped(item.title, MAX_TITLE - 20)} (part {number} of {count})"
            parts.append(item.model_copy(update={"title": title, "hours": hours, "id": None}))
            left = round(left - hours, 4)
        parts[
            0
        ].id = item.id  # the first part keeps the row on the list, and so the time that is logged on it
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
        item = Item(title=title, hours=checked_hours(hours), is_own=True)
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


def _last_few(items: list[Item]) -> list[Item]:
    return items[max(1, int(len(items) * _STEP)) :]


def _two_sides(change: Change) -> tuple[list[Item], list[Item]]:
    """The tasks that each of its two names stands for."""
    first, second = (name.items for name in change.names if not name.goal)
    if shared := [item for item in first if item in second]:
        raise Unclear(f"That names {shared[0].title!r} twice.")
    return first, second
