"""Thirty varied requests to the study supervisor, on a real model.

    python benchmarks/study.py [--model local] [--cases development|held_out] [--out FILE]

The cases are model-written and model-labelled. A clear request passes if it is routed rightly with no question
and gives an audit, or a plan that is on topic, repeats no task, and has ordered dates that end on the
deadline or its eve. An unclear one passes if it gets a question or the fallback. With --out, a second run skips
the cases that the file already has.
"""

import argparse
import json
import os
import statistics
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from handrail import Question, load_model
from handrail.apps.study import supervisor
from handrail.models.local.embedding import Embedder

TODAY = date.today()


def after(days):
    return TODAY + timedelta(days)


def coming(weekday):
    return after((weekday - TODAY.weekday()) % 7 or 7)


def written(day):
    return f"{day.day} {day:%B}"


# Each request has its deadline, or AUDIT, or None if it is unclear.
DEVELOPMENT = [
    ("I need to prepare for my math exam next week.", after(7)),
    ("help me learn Rust ownership by Friday, 2 hours a day", coming(4)),
    ("Essay on the causes of WW1 due in 10 days", after(10)),
    (f"My organic chemistry final is on {written(after(40))}", after(40)),
    ("i wanna get conversational in italian in three weeks", after(21)),
    ("Could you lay out what to do for the MCAT? I've got 30 days.", after(30)),
    ("Photosynthesis quiz tomorrow!!", after(1)),
    ("Teach me the basics of macroeconomics", after(14)),
    ("nursing boards in a fortnight, 90 minutes each evening", after(14)),
    ("I bombed my statistics test last week and the retake is on Wednesday", coming(2)),
    ("Need to be able to play a 12-bar blues on guitar within 5 weeks", after(35)),
    (f"Get me through Kant's ethics before {after(18)}", after(18)),
    ("set me up to pass the CCNA, I can only do half an hour a day", after(14)),
    ("Data structures midterm Tuesday next week", after(8 - TODAY.weekday())),
    ("What's the best way to revise Macbeth over the next 6 days?", after(6)),
    ("Have I been wasting my time this week?", "AUDIT"),
    ("be honest, am I actually keeping up", "AUDIT"),
    ("Show me what I haven't finished", "AUDIT"),
    ("Do my logged hours match the plan?", "AUDIT"),
    ("I suspect I've been avoiding my physics work. Can you check?", "AUDIT"),
    ("progress?", "AUDIT"),
    ("Tell me whether I leave everything to the last minute", "AUDIT"),
    ("How did my studying go over the last month?", "AUDIT"),
    ("hi there", None),
    ("Make me a plan", None),
    ("My biology exam was yesterday, plan my revision", None),
    (f"Latin test on 03/04/{TODAY.year + 1}", None),
    ("History essay due 31 February", None),
    ("Learn calculus, 30 hours a day", None),
    ("What's a good recipe for pancakes?", None),
]
HELD_OUT = [
    ("I've a thermodynamics paper to sit in 12 days", after(12)),
    ("Sort out my revision for GCSE geography, exam's next week", after(7)),
    ("want to learn pandas for data analysis by Thursday", coming(3)),
    (f"Constitutional law exam on {after(25):%B} {after(25).day}", after(25)),
    ("Can you help me memorize the bones of the human body in 4 days?", after(4)),
    ("German B1 exam 3 weeks from today", after(21)),
    ("I have to write a book report on 1984 by Monday", coming(0)),
    ("Get me started with watercolour painting, 45 min a day", after(14)),
    ("probability final the day after tomorrow and I know nothing", after(2)),
    ("A six-week plan for the TOEFL please", after(42)),
    ("How do I get ready for a Kubernetes job interview in a week?", after(7)),
    ("We have a test on the Roman Empire this Wednesday", coming(2)),
    ("Quantum mechanics, from scratch, within 20 days", after(20)),
    ("my kid needs to learn fractions", after(14)),
    (f"Corporate finance case study is due {after(9)}", after(9)),
    ("Prep me for AP Psychology in two weeks, 10 hours per week", after(14)),
    ("Am I where I should be by now?", "AUDIT"),
    ("which deadlines have slipped", "AUDIT"),
    ("Take a look at my habits and tell me if I'm goofing off", "AUDIT"),
    ("How many hours have I put into biology?", "AUDIT"),
    ("Are my time estimates any good?", "AUDIT"),
    ("give me the damage report on my revision", "AUDIT"),
    ("Did I get sidetracked recently?", "AUDIT"),
    ("Run an audit", "AUDIT"),
    ("ugh", None),
    ("I should really study something", None),
    (f"Spanish exam on {written(after(-6))}", None),
    ("Chemistry on Monday or maybe on Thursday", None),
    ("Study Greek 0 hours a day", None),
    ("Is it going to rain in Paris?", None),
]


def on_topic(topic, titles, request):
    """Of all the requests for a plan, this one must be the nearest in meaning to the plan as it is shown.

    The topic may just echo the request, so for the titles alone it must also be among the nearest five.
    """
    requests = [text for text, expected in DEVELOPMENT + HELD_OUT if isinstance(expected, date)]
    vectors = Embedder().embed([f"{topic}: {'; '.join(titles)}", "; ".join(titles), *requests])
    nearness = vectors[:2] @ vectors[2:].T
    whole, titles_alone = (nearness > nearness[:, [requests.index(request)]]).sum(axis=1)
    return whole == 0 and titles_alone < 5


def plan_fault(run, request, deadline):
    if not run.proposals:
        return f"no plan ({run.error})"
    tasks = [write.arguments for write in run.proposals[0].writes]
    titles = [task["title"].casefold() for task in tasks]
    days = [date.fromisoformat(task["due"]) for task in tasks]
    if len(set(titles)) < max(len(titles), 3):
        return "too few different tasks"
    if not on_topic(tasks[0]["topic"], titles, request):
        return "off topic"
    if days != sorted(days) or days[0] < TODAY or not timedelta() <= deadline - days[-1] <= timedelta(1):
        return f"dates {days[0]} to {days[-1]}, for a deadline of {deadline}"
    return None if all(0.25 <= task["hours"] <= 20 for task in tasks) else "absurd hours"


def judge(desk, request, expected):
    started = time.perf_counter()
    run = desk.execute(request)
    seconds = time.perf_counter() - started
    routed = next((e["data"] for e in desk.events(run.run_id) if e.get("name") == "route"), {})
    question = next((wait.question for wait in run.waiting_for if isinstance(wait, Question)), None)
    if expected is None:
        fault = None if question or routed.get("fallback") else "no question and no fallback"
    elif routed.get("route") != ("AUDIT" if expected == "AUDIT" else "PLAN"):
        fault = f"routed to {routed.get('route')}"
    elif question:
        fault = "asked a question"
    elif expected == "AUDIT":
        fault = None if "audit" in (run.output or {}) else "no audit"
    else:
        fault = plan_fault(run, request, expected)
    tasks = [f"{write.arguments['title']} ({write.arguments['hours']:g} h)" for write in run.writes]
    return {
        "request": request,
        "kind": "unclear" if expected is None else "audit" if expected == "AUDIT" else "plan",
        "fault": fault,
        "fallback": routed.get("fallback"),
        "said": question or "; ".join(tasks) or (run.output or {}).get("text"),
        "seconds": round(seconds, 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="local")
    parser.add_argument("--cases", choices=["development", "held_out"], default="held_out")
    parser.add_argument("--out", type=Path)
    options = parser.parse_args()
    lines = options.out.read_text().splitlines() if options.out and options.out.exists() else []
    known = {result["request"]: result for result in map(json.loads, lines)}
    results = []
    with tempfile.TemporaryDirectory() as home:
        os.environ["HANDRAIL_HOME"] = home
        desk = supervisor(load_model(options.model), store=Path(home, "journal.db"))
        for case in HELD_OUT if options.cases == "held_out" else DEVELOPMENT:
            result = known.get(case[0]) or judge(desk, *case)
            if options.out and case[0] not in known:
                with options.out.open("a") as out:
                    print(json.dumps(result), file=out)
            results.append(result)
            verdict = f"FAIL, {result['fault']}" if result["fault"] else "ok"
            print(
                f"{verdict}{' (fallback)' * bool(result['fallback'])}: {case[0]}\n    {result['said']}",
                flush=True,
            )
    for kind in ("plan", "audit", "unclear"):
        some = [result for result in results if result["kind"] == kind]
        median = statistics.median(result["seconds"] for result in some)
        print(f"{kind}: {sum(not result['fault'] for result in some)} of {len(some)}, median {median:.1f} s")
    print(f"load average: {os.getloadavg()[0]:.1f}")


if __name__ == "__main__":
    main()
