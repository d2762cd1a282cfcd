"""Procrastination and drift, computed from the tasks and the time log. No model is involved."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date, timedelta
from itertools import groupby

from handrail.apps.study.tasklist import Entry, Task
from handrail.apps.study.when.amounts import in_hours
from handrail.apps.study.when.dates import days_from, spell
from handrail.apps.study.work import Work, total
from handrail.text.display import counted

_LOOK_BACK = timedelta(days=28)
_CHARTED_DAYS = 14
_LATE_DAYS = 3
_IDLE_DAYS, _IDLE_HOURS = 3, 1.0  # days in a row, and the work that was planned for them
_CRAM_HOURS, _CRAM_SHARE = 4.0, 0.7  # of the time spent, in the last two days
_CRAM_WINDOW = 5  # with fewer days than this, the work could hardly have been spread out
_MARATHON_HOURS = 6.0  # but this much in one day is cramming anyway
_UNPLANNED_HOURS, _UNPLANNED_SHARE = 1.0, 0.2
_MISJUDGED_HOURS, _OVER, _UNDER = 1.0, 1.5, 0.5  # the least difference, and the ratios of spent to planned


@dataclass(frozen=True)
class Figure:
    """One bar of a chart, with the ids of the tasks and log entries that it was computed from."""

    label: str
    value: float
    text: str
    tasks: list[int] = field(default_factory=list)
    entries: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Finding:
    kind: str
    headline: str
    figures: list[Figure]


@dataclass(frozen=True)
class Audit:
    """`overview` is how things stand, `findings` is what is wrong, and `remarks` is what could not be checked."""

    summary: str
    overview: list[Finding] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)

    @property
    def behind(self) -> bool:
        return any(finding.kind == "overdue" for finding in self.findings)


def audit(tasks: list[Task], entries: list[Entry], today: date) -> Audit:
    if not tasks and not entries:
        return Audit("There is nothing to audit yet: you have no tasks and no logged time.")
    checks = _Checks(Work(tasks, entries), today)
    found = [checks.overdue()]
    remarks = []
    # Someone who ticks tasks off but keeps no log is not idle.
    if entries or not any(task.done for task in tasks):
        found += [checks.late_starts(), checks.idle_days()]
    if not tasks:
        remarks.append("You have no tasks, so there is no plan to hold this time against.")
    elif not entries:
        remarks.append(
            "No time is logged, so cramming and drift cannot be checked. See `handrail tasks log --help`."
        )
    else:
        found += [checks.cramming(), checks.unplanned(), checks.estimates()]
    findings = [finding for finding in found if finding.figures]
    overview = [finding for finding in (checks.progress(), checks.days()) if finding.figures]
    verdict = f"{counted(len(findings), 'thing')} to look at." if findings else "Nothing to worry about."
    done = sum(task.done is not None for task in checks.tasks)
    summary = (
        f"{done} of {counted(len(checks.tasks), 'task')} finished, and {in_hours(total(checks.entries))} logged "
        f"since {spell(checks.since, today)}. {verdict if tasks else ''}"
    )
    return Audit(summary.strip(), overview, findings, remarks)


def _ids(rows: Iterable[Task | Entry]) -> list[int]:
    return sorted(row.id for row in rows)


class _Checks:
    """They cover the last four weeks, or back to the start of the oldest open task."""

    def __init__(self, work: Work, today: date) -> None:
        self.work, self.today = work, today
        self.since = min([today - _LOOK_BACK, *(work.start[task.id] for task in work.tasks if not task.done)])
        self.tasks = [task for task in work.tasks if not task.done or max(task.done, task.due) >= self.since]
        self.entries = [entry for entry in work.entries if entry.day >= self.since]
        self.by_day: dict[date, list[Entry]] = defaultdict(list)
        for entry in self.entries:
            self.by_day[entry.day].append(entry)

    def _about(self, task: Task, value: float, text: str) -> Figure:
        return Figure(task.title, value, text, [task.id], _ids(self.work.on_task[task.id]))

    def progress(self) -> Finding:
        figures = []
        for topic, tasks in self.work.topics.items():
            done = [task for task in tasks if task.done]
            if any(task in self.tasks for task in tasks):
                text = f"{len(done)} of {len(tasks)} finished"
                figures.append(Figure(topic, round(100 * len(done) / len(tasks)), text, _ids(done)))
        return Finding("progress", "Progress", figures)

    def days(self) -> Finding:
        first = max(min(self.by_day, default=date.max), self.today - timedelta(_CHARTED_DAYS - 1))
        figures = []
        for day in days_from(first, self.today):
            entries = self.by_day.get(day, [])
            figures.append(
                Figure(spell(day, self.today), total(entries), in_hours(total(entries)), [], _ids(entries))
            )
        return Finding("days", "Hours a day", figures)

    def overdue(self) -> Finding:
        figures = []
        for task in self.tasks:
            if not task.done and (late := (self.today - task.due).days) > 0:
                figures.append(self._about(task, late, f"{counted(late, 'day')} overdue"))
        return Finding("overdue", f"Overdue: {counted(len(figures), 'task')}", figures)

    def late_starts(self) -> Finding:
        figures = []
        for task in self.tasks:
            first = self.work.first_worked(task)
            if first is None and (task.done or task.due < self.today):
                continue  # finished off the record, or reported as overdue
            began = first or self.today
            delay = (began - self.work.start[task.id]).days
            if began > task.due or delay >= max(_LATE_DAYS, self.work.days_for(task) / 2):
                text = f"began {counted(delay, 'day')} late" if first else f"not begun after {delay} days"
                figures.append(self._about(task, delay, text))
        return Finding("late_start", f"Late starts: {counted(len(figures), 'task')}", figures)

    def idle_days(self) -> Finding:
        active = self.by_day.keys() | {task.done for task in self.tasks}
        waiting = {
            day: [t for t in self.tasks if self.work.start[t.id] <= day < (t.done or date.max)]
            for day in days_from(self.since, self.today - timedelta(1))
        }
        figures = []
        for idle, run in groupby(waiting, lambda day: day not in active and bool(waiting[day])):
            days = list(run)
            missed = sum(task.hours / self.work.days_for(task) for day in days for task in waiting[day])
            if idle and len(days) >= _IDLE_DAYS and missed >= _IDLE_HOURS:
                tasks = sorted({task.id for day in days for task in waiting[day]})
                before, after = days[0] - timedelta(1), days[-1] + timedelta(1)
                around = self.by_day.get(before, []) + self.by_day.get(after, [])
                label = f"{spell(days[0], self.today)} to {spell(days[-1], self.today)}"
                figures.append(Figure(label, len(days), f"{len(days)} days", tasks, _ids(around)))
        idle_days = sum(figure.value for figure in figures)
        return Finding("idle_days", f"Idle days: {idle_days} with work waiting and none logged", figures)

    def cramming(self) -> Finding:
        figures: list[Figure] = []
        for topic, tasks in self.work.topics.items():
            whole = self._crammed(topic, tasks, self.work.all_on(topic))
            if whole:
                figures.append(whole)
            else:
                parts = (self._crammed(task.title, [task], self.work.on_task[task.id]) for task in tasks)
                figures += filter(None, parts)
        return Finding("cramming", "Cramming: most of the time fell in the last two days", figures)

    def _crammed(self, label: str, tasks: list[Task], entries: list[Entry]) -> Figure | None:
        due = max(task.due for task in tasks)
        last = [entry for entry in entries if 0 <= (due - entry.day).days <= 1]
        if due < self.since or total(last) < max(_CRAM_HOURS, _CRAM_SHARE * total(entries)):
            return None
        had_time = (due - min(self.work.start[task.id] for task in tasks)).days + 1 >= _CRAM_WINDOW
        longest = max(total(e for e in last if e.day == day) for day in {entry.day for entry in last})
        if not had_time and longest < _MARATHON_HOURS:
            return None
        text = f"{in_hours(total(last))} of {in_hours(total(entries))}"
        return Figure(label, total(last), text, _ids(tasks), _ids(last))

    def unplanned(self) -> Finding:
        strays = [entry for entry in self.work.unplanned if entry.day >= self.since]
        if total(strays) < max(_UNPLANNED_HOURS, _UNPLANNED_SHARE * total(self.entries)):
            return Finding("unplanned", "", [])
        groups: dict[str, list[Entry]] = defaultdict(list)
        for entry in strays:
            groups[entry.activity.casefold()].append(entry)
        figures = [Figure(g[0].activity, total(g), in_hours(total(g)), [], _ids(g)) for g in groups.values()]
        share = total(strays) / total(self.entries)
        headline = f"Drift: {in_hours(total(strays))} ({share:.0%} of your time) went to unplanned topics"
        return Finding("unplanned", headline, sorted(figures, key=lambda figure: -figure.value))

    def estimates(self) -> Finding:
        figures = []
        for task in self.tasks:
            spent = self.work.spent(task)
            # Time logged on the topic as a whole may be the rest of a task that looks too quick.
            quick = task.done and not self.work.on_topic_of(task) and 0 < spent <= _UNDER * task.hours
            if abs(spent - task.hours) >= _MISJUDGED_HOURS and (quick or spent >= _OVER * task.hours):
                text = f"{in_hours(spent)} for {in_hours(task.hours)} planned"
                figures.append(self._about(task, round(spent / task.hours, 2), text))
        return Finding("estimates", f"Drift: {counted(len(figures), 'task')} far from the estimate", figures)
