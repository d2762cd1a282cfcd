"""Thirty varied requests to the study supervisor, on a real model.

    python benchmarks/study.py [--model local] [--cases development|held_out] [--out FILE]

The cases are model-written and model-labelled. A clear request passes if it is routed rightly with no question
and gives an audit, or a plan that names its subject, repeats no task, and has ordered dates that end on the
deadline. An unclear one passes if it gets a question or the fallback. With --out, a second run skips the cases
that the file already has.
"""

import argparse
import json
import os
import re
import statistics
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from handrail import Question, load_model
from handrail.apps.study import supervisor

TODAY = date.today()


def after(days):
    return TODAY + timedelta(days)


def coming(weekday):
    return after((weekday - TODAY.weekday()) % 7 or 7)


def written(day):
    return f"{day.day} {day:%B}"


# A plan's case has its deadline, and a pattern that at least half of its task titles must match.
DEVELOPMENT = [
    (
        "I need to prepare for my math exam next week.",
        after(7),
        "math|algebra|geometr|calcul|equation|trigono|formula|statist",
    ),
    (
        "help me learn Rust ownership by Friday, 2 hours a day",
        coming(4),
        "rust|owner|borrow|lifetime|referen",
    ),
    (
        "Essay on the causes of WW1 due in 10 days",
        after(10),
        "ww1|war|essay|cause|thesis|draft|outline|allian",
    ),
    (
        f"My organic chemistry final is on {written(after(40))}",
        after(40),
        "organic|chem|reaction|bond|molecul|functional|compound",
    ),
    (
        "i wanna get conversational in italian in three weeks",
        after(21),
        "italian|vocab|gramma|conversation|speak|pronunc|phrase",
    ),
    (
        "Could you lay out what to do for the MCAT? I've got 30 days.",
        after(30),
        "mcat|biolog|chem|physic|psycholog|reason",
    ),
    ("Photosynthesis quiz tomorrow!!", after(1), "photosynth|light|chloro|calvin|plant"),
    ("Teach me the basics of macroeconomics", after(14), "econom|gdp|inflat|fiscal|monetary|unemploy|demand"),
    (
        "nursing boards in a fortnight, 90 minutes each evening",
        after(14),
        "nurs|patient|pharma|anatom|clinical|medic|care",
    ),
    (
        "I bombed my statistics test last week and the retake is on Wednesday",
        coming(2),
        "statist|probab|hypothes|regress|distrib|data",
    ),
    (
        "Need to be able to play a 12-bar blues on guitar within 5 weeks",
        after(35),
        "blues|guitar|chord|scale|bar|strum|rhythm",
    ),
    (f"Get me through Kant's ethics before {after(18)}", after(18), "kant|ethic|moral|imperative|duty"),
    (
        "set me up to pass the CCNA, I can only do half an hour a day",
        after(14),
        "ccna|network|rout|switch|ip|cisco|subnet",
    ),
    (
        "Data structures midterm Tuesday next week",
        after(8 - TODAY.weekday()),
        "structure|array|list|tree|graph|stack|hash|sort",
    ),
    (
        "What's the best way to revise Macbeth over the next 6 days?",
        after(6),
        "macbeth|play|character|theme|act|shakesp|quot",
    ),
    ("Have I been wasting my time this week?", "AUDIT", None),
    ("be honest, am I actually keeping up", "AUDIT", None),
    ("Show me what I haven't finished", "AUDIT", None),
    ("Do my logged hours match the plan?", "AUDIT", None),
    ("I suspect I've been avoiding my physics work. Can you check?", "AUDIT", None),
    ("progress?", "AUDIT", None),
    ("Tell me whether I leave everything to the last minute", "AUDIT", None),
    ("How did my studying go over the last month?", "AUDIT", None),
    ("hi there", None, None),
    ("Make me a plan", None, None),
    ("My biology exam was yesterday, plan my revision", None, None),
    (f"Latin test on 03/04/{TODAY.year + 1}", None, None),
    ("History essay due 31 February", None, None),
    ("Learn calculus, 30 hours a day", None, None),
    ("What's a good recipe for pancakes?", None, None),
]
HELD_OUT = [
    ("I've a thermodynamics paper to sit in 12 days", after(12), "thermo|heat|entropy|energy|law|engine"),
    (
        "Sort out my revision for GCSE geography, exam's next week",
        after(7),
        "geograph|river|climate|map|coast|urban|popul",
    ),
    ("want to learn pandas for data analysis by Thursday", coming(3), "pandas|data|csv|plot"),
    (
        f"Constitutional law exam on {after(25):%B} {after(25).day}",
        after(25),
        "constitution|law|right|amendment|court|case|federal",
    ),
    (
        "Can you help me memorize the bones of the human body in 4 days?",
        after(4),
        "bone|skelet|skull|limb|spine|anatom",
    ),
    ("German B1 exam 3 weeks from today", after(21), "german|b1|vocab|gramma|listen|speak|writ"),
    (
        "I have to write a book report on 1984 by Monday",
        coming(0),
        "1984|book|report|orwell|theme|character|draft|novel",
    ),
    ("Get me started with watercolour painting, 45 min a day", after(14), "watercolo|paint|brush|colo|wash"),
    (
        "probability final the day after tomorrow and I know nothing",
        after(2),
        "probab|bayes|random|distrib|variable",
    ),
    ("A six-week plan for the TOEFL please", after(42), "toefl|listen|speak|writ|read|vocab|english"),
    (
        "How do I get ready for a Kubernetes job interview in a week?",
        after(7),
        "kubernetes|pod|cluster|container|deploy|interview",
    ),
    ("We have a test on the Roman Empire this Wednesday", coming(2), "rom|emp|caesar|august"),
    (
        "Quantum mechanics, from scratch, within 20 days",
        after(20),
        "quantum|wave|schr|operator|spin|particle",
    ),
    ("my kid needs to learn fractions", after(14), "fraction|numerator|denominator"),
    (
        f"Corporate finance case study is due {after(9)}",
        after(9),
        "financ|case|valuation|capital|company|cash",
    ),
    (
        "Prep me for AP Psychology in two weeks, 10 hours per week",
        after(14),
        "psych|memory|behavio|cognit|brain|develop",
    ),
    ("Am I where I should be by now?", "AUDIT", None),
    ("which deadlines have slipped", "AUDIT", None),
    ("Take a look at my habits and tell me if I'm goofing off", "AUDIT", None),
    ("How many hours have I put into biology?", "AUDIT", None),
    ("Are my time estimates any good?", "AUDIT", None),
    ("give me the damage report on my revision", "AUDIT", None),
    ("Did I get sidetracked recently?", "AUDIT", None),
    ("Run an audit", "AUDIT", None),
    ("ugh", None, None),
    ("I should really study something", None, None),
    (f"Spanish exam on {written(after(-6))}", None, None),
    ("Chemistry on Monday and physics on Thursday", None, None),
    ("Study Greek 0 hours a day", None, None),
    ("Is it going to rain in Paris?", None, None),
]


def plan_fault(run, deadline, subject):
    if not run.proposals:
        return f"no plan ({run.error})"
    tasks = [write.arguments for write in run.proposals[0].writes]
    titles = [task["title"].casefold() for task in tasks]
    days = [date.fromisoformat(task["due"]) for task in tasks]
    if len(set(titles)) < max(len(titles), 3):
        return "too few different tasks"
    if 2 * sum(bool(re.search(subject, title)) for title in titles) < len(titles):
        return "off topic"
    if days != sorted(days) or days[0] < TODAY or days[-1] != deadline:
        return f"dates {days[0]} to {days[-1]}, for a deadline of {deadline}"
    return None if all(0.25 <= task["hours"] <= 12 for task in tasks) else "absurd hours"


def judge(desk, request, expected, subject):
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
        fault = plan_fault(run, expected, subject)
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
