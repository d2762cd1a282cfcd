"""The support desk on public help centres, with model-labelled questions as customers write them.

    python benchmarks/support_centres.py --data DIR [--centre NAME] --search      # search alone
    python benchmarks/support_centres.py --data DIR [--centre NAME] [--model local:large] [--out FILE]

DIR has a folder for each centre: see README.md. `simpleanalytics` was kept aside, and the desk was tuned on
the others. With `--out`, each reply is saved, and an interrupted run goes on where it stopped.

A case's `sections` has a pattern for each of its questions, which "DOC > HEADINGS" of a right section matches.
Each pattern of its `content` must be in the reply, and for a how-to in that order.
"""

import argparse
import json
import re
import statistics
import time
from collections import Counter
from pathlib import Path

from handrail.apps.support import Response, SupportDesk
from handrail.apps.support.documents.finder import Finder
from handrail.apps.support.documents.index import Index

CASES = Path(__file__).with_name("support_cases")
CENTRES = ("simpleanalytics", "plausible", "bitwarden", "cal")
VERDICTS = ("right", "incomplete", "not answered", "wrong, marked", "wrong, not marked")


def place(passage):
    return f"{passage.doc} > {passage.heading}"


def search_rank(finder, case):
    """The rank of the first right section; of two questions, the worse one's."""
    found = [
        list(dict.fromkeys(map(place, finder.search_part(part)))) for part in finder.parts(case["question"])
    ]
    if len(found) != len(
        case["sections"]
    ):  # the ticket was split otherwise, so all its results count as one list
        found = [list(dict.fromkeys(map(place, finder.search(case["question"]))))] * len(case["sections"])
    return max(
        next((rank for rank, name in enumerate(names, 1) if re.search(pattern, name)), 99)
        for names, pattern in zip(found, case["sections"], strict=True)
    )


def measure_search(index, cases):
    finder = Finder(index)
    ranks = [search_rank(finder, case) for case in cases if case["outcome"] == "answer"]
    for depth in (1, 3, 5):
        print(f"right section in the first {depth}: {sum(rank <= depth for rank in ranks)} of {len(ranks)}")


def has_content(case, response):
    said = " ".join(" ".join(claim.text for claim in response.claims if claim.supported).split())
    patterns = [f"(?:{pattern})" for pattern in case["content"]]
    if case["kind"] == "how-to":
        patterns = [".*".join(patterns)]
    return all(re.search(pattern, said, re.IGNORECASE) for pattern in patterns)


def cites_a_right_section(case, response, index):
    right = [p for p in index.passages if any(re.search(one, place(p)) for one in case.get("sections", []))]
    citations = [citation for claim in response.claims for citation in claim.citations]
    return any(cited.doc == p.doc and cited.quote in p.whole for cited in citations for p in right)


def verdict(case, response, index):
    if response.outcome != "answer":
        return "right" if response.outcome == case["outcome"] else "not answered"
    if case["outcome"] == "answer" and has_content(case, response):
        return "right"
    if cites_a_right_section(case, response, index):
        return "incomplete"
    marked = response.unsure or not all(claim.supported for claim in response.claims)
    return "wrong, marked" if marked else "wrong, not marked"


def replies(desk, cases, out):
    """Each case's response and seconds, from `out` if it is there already."""
    saved = map(json.loads, out.read_bytes().splitlines()) if out and out.exists() else []
    rows = {row["question"]: row for row in saved}
    for case in cases:
        row = rows.get(case["question"])
        if row is None:
            start = time.perf_counter()
            response = desk.ask(case["question"]).model_dump()
            row = {"question": case["question"], "response": response, "seconds": time.perf_counter() - start}
            if out:
                with out.open("a", encoding="utf-8") as file:
                    file.write(json.dumps(row) + "\n")
        yield case, Response(**row["response"]), row["seconds"]


def measure_answers(desk, cases, out, show):
    verdicts, words, seconds, unsure = Counter(), [], [], 0
    for case, response, taken in replies(desk, cases, out):
        found = verdict(case, response, desk.index)
        verdicts[found] += 1
        seconds.append(taken)
        unsure += response.unsure
        if response.outcome == "answer":
            words.append(len(response.text.split()))
        if show:
            print(f"{found} | {case['kind']} | {case['question']} | {response.text!r}", flush=True)
    print(f"of {len(cases)}:", ", ".join(f"{verdicts[name]} {name}" for name in VERDICTS))
    print(
        f"{len(words)} answers, {unsure} unsure; words: median {statistics.median(words)}, most {max(words)}"
    )
    print(f"seconds: median {statistics.median(seconds):.1f}, most {max(seconds):.1f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--centre", choices=CENTRES, default=CENTRES[0])
    parser.add_argument("--search", action="store_true", help="measure search alone")
    parser.add_argument("--model", default="local")
    parser.add_argument("--out", type=Path)
    parser.add_argument("--show", action="store_true", help="print each reply")
    options = parser.parse_args()
    cases = [json.loads(line) for line in (CASES / f"{options.centre}.jsonl").read_bytes().splitlines()]
    if options.search:
        measure_search(Index(options.data / options.centre), cases)
    else:
        desk = SupportDesk(options.data / options.centre, options.model)
        measure_answers(desk, cases, options.out, options.show)


if __name__ == "__main__":
    main()
