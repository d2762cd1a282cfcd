"""Changes to a plan and first requests, in varied words, on a real model.

    python benchmarks/study_wishes.py [--model local] [--set DEVELOPMENT|FIRST_HELD_OUT|HELD_OUT] [--changes-only]

The cases are in `study_cases/wishes.py`. A change is given as the reason for rejecting a plan. It is exact if the
next proposal has what its label says, and is otherwise as before. It damages the plan if anything else differs: a
task, an estimate, the deadline or the availability. A question does neither, unless the label wants one.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from collections import Counter
from datetime import date
from pathlib import Path

from study_cases import wishes

from handrail import Question, load_model
from handrail.apps.study import supervisor
from handrail.apps.study.settings import Settings
from handrail.apps.study.syllabus import read_syllabus
from handrail.apps.study.when.dates import WEEKDAYS


def hours_of(plan):
    return {task["task_title"]: task["estimated_hours"] for task in plan["tasks"]}


def sessions_of(plan, title):
    return [session for session in plan["sessions"] if session["title"].startswith(title)]


def compare_times(label, plan, deadline):
    """For each fact about time: what the label wants, what the plan has, and what it has if nothing is asked."""
    away = [day for day in plan["away"] if date.fromisoformat(day) not in label.get("or_also", [])]
    return [
        ([WEEKDAYS[day] for day in label.get("days_off", [])], plan["days_off"], []),
        ([str(day) for day in label.get("away", [])], away, []),
        (str(label.get("start")), str(plan["start"]), "None"),
        (label.get("pace", 3), plan["hours_a_day"], 3),
        (str(label.get("deadline", deadline)), plan["deadline"], str(deadline)),
    ]


def compare_tasks(label, before, plan):
    was, now = hours_of(before), hours_of(plan)
    facts = []
    for title, hours in was.items():
        has = sum(now.pop(other) for other in list(now) if other.startswith(title))
        wanted = 0 if title in label.get("drop", []) else label.get("hours", {}).get(title, hours)
        if wanted in ("less", "more"):
            facts.append(
                (
                    wanted,
                    {-1: "less", 0: "same", 1: "more"}[(has > hours) - (has < hours)] if has else "",
                    "same",
                )
            )
        else:
            facts.append((wanted, has, hours))
    word, hours = label.get("add", (None, None))
    added = [word and word in title.lower() and hours in (None, has) for title, has in now.items()]
    return [*facts, ([True] if word else [], added, [])]


def compare_placing(label, before, plan):
    def due(source):
        return {task["task_title"]: task["due"] for task in source["tasks"]}

    facts = [
        (str(day), due(plan).get(title), due(before)[title]) for title, day in label.get("due", {}).items()
    ]
    if order := label.get("order"):
        facts.append((order, [title for title in due(plan) if title in order], order[::-1]))
    if title := label.get("split"):
        longest = [max(session["hours"] for session in sessions_of(one, title)) for one in (before, plan)]
        parts = sum(other.startswith(title) for other in due(plan))
        facts.append((True, parts > 1 or longest[1] < longest[0], False))
    return facts


def compare_request(label, plan):
    facts = [([str(day) for day in label["goals"]], [goal["deadline"] for goal in plan["goals"]], None)]
    titles = " ".join(hours_of(plan)).lower()
    if label.get("essay"):
        facts.append((True, all(stage in titles for stage in ("outline", "draft", "edit")), False))
    return facts + compare_times(label, plan, max(label["goals"]))


def verdict(label, run, before):
    if isinstance(run.waiting_for[0], Question):
        return "exact" if label.get("asks") else "asked"
    if "goals" in label:
        facts = compare_request(label, run.output)
    elif before is None:
        return "missed"
    else:
        facts = compare_times(label, run.output, wishes.DEADLINE) + compare_tasks(label, before, run.output)
        facts += compare_placing(label, before, run.output)
    if any(has not in (wanted, untouched) for wanted, has, untouched in facts):
        return "DAMAGED"
    return "exact" if all(has == wanted for wanted, has, _ in facts) and not label.get("asks") else "missed"


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="local")
    parser.add_argument("--set", default="HELD_OUT")
    parser.add_argument("--changes-only", action="store_true")
    options = parser.parse_args()
    verdicts, seconds = Counter(), []
    with tempfile.TemporaryDirectory() as home:
        os.environ["HANDRAIL_HOME"] = home
        desk = supervisor(load_model(options.model), store=Path(home, "journal.db"))
        file = Path(home, "Biology.json")
        file.write_text(
            json.dumps([{"topic": topic, "hours": hours} for topic, hours in wishes.SYLLABUS.items()])
        )
        settings = Settings(syllabus=read_syllabus(file, wishes.TODAY).goal, deadline=wishes.DEADLINE)
        for words, label in getattr(wishes, options.set):
            if "goals" in label or label.get("is_request"):
                if options.changes_only:
                    continue
                run, before = desk.execute(words), None
            else:
                first = desk.execute(settings.context_for("Plan this syllabus."))
                started = time.perf_counter()
                run, before = desk.reject(first.waiting_for[0].id, words), first.output
                seconds.append(time.perf_counter() - started)
            result, wait = verdict(label, run, before), run.waiting_for[0]
            verdicts[result] += 1
            print(
                f"{result}: {words}\n    {(wait.question if isinstance(wait, Question) else wait.reason)[:160]}",
                flush=True,
            )
    print(dict(verdicts))
    print(f"A change took a median of {statistics.median(seconds):.2f} s, and at most {max(seconds):.1f} s.")


if __name__ == "__main__":
    main()
