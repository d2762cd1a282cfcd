"""The fixed, reflective and retry flows on OR-ShARC (Gao et al., 2021; Saeidi et al., 2018; CC BY-SA 3.0).

A ticket is the scenario, the question and the history. Yes or No is `answer`, which must cite the gold rule, and a
follow-up question is `clarify`. The rules of some web pages are withheld, and their cases are `no_policy`.
An interrupted run goes on where it stopped, and a larger `--cases` adds to a smaller one.
"""

import argparse
import json
import random
import sys
from collections import defaultdict
from pathlib import Path

from handrail.apps.support import Response, SupportDesk, lab
from handrail.compare import Case, compare

FLOWS = "fixed", "reflective", "retry"
OUTCOMES = "answer", "clarify", "no_policy"
PAGES_WITHHELD = 0.3


def outcome_of(row, withheld):
    if row["gold_snippet_id"] in withheld:
        return "no_policy"
    return "answer" if row["answer"] in ("Yes", "No") else "clarify"


def ticket(row):
    history = [f"{turn['follow_up_question']} {turn['follow_up_answer']}." for turn in row["history"]]
    return "\n".join(filter(None, [row["scenario"], row["question"], *history]))


def withheld_rules(rows, draw):
    """Every known rule of some web pages, because a page's other rules often say much the same."""
    pages = sorted({row["source_url"] for row in rows})
    chosen = set(draw.sample(pages, round(PAGES_WITHHELD * len(pages))))
    return {row["gold_snippet_id"] for row in rows if row["source_url"] in chosen}


def draw_cases(rows, withheld, draw):
    """The outcomes in turn. No rule is used twice, so that cases are independent."""
    waiting = defaultdict(list)
    for row in draw.sample(rows, len(rows)):
        waiting[outcome_of(row, withheld)].append(row)
    used = set()
    while True:
        for outcome in OUTCOMES:
            row = next((row for row in waiting[outcome] if row["gold_snippet_id"] not in used), None)
            if row is None:
                return
            used.add(rule := row["gold_snippet_id"])
            gold = {"outcome": outcome, "sources": [] if outcome == "no_policy" else [f"{rule}.md"]}
            yield Case(ticket(row), gold, outcome, row["utterance_id"][:8])


def write_rules(folder, rules, withheld):
    folder.mkdir(parents=True, exist_ok=True)
    for rule, text in rules.items():
        if rule in withheld:
            (folder / f"{rule}.md").unlink(missing_ok=True)
        else:
            (folder / f"{rule}.md").write_text(text, encoding="utf-8")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="has id2snippet.json and the dev split")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--cases", type=int, default=60)
    parser.add_argument("--model", default="local")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--reuse", action="store_true", help="ask the model each distinct request once")
    options = parser.parse_args()

    lines = (options.data / "open_retrieval_sharc_dev.json").read_text(encoding="utf-8").splitlines()
    rows, draw = [json.loads(line) for line in lines], random.Random(options.seed)
    withheld = withheld_rules(rows, draw)
    cases = list(draw_cases(rows, withheld, draw))
    if not 1 <= options.cases <= len(cases):
        parser.error(f"--cases must be from 1 to {len(cases)}")
    write_rules(options.out / "rules", json.loads((options.data / "id2snippet.json").read_bytes()), withheld)

    desk = SupportDesk(options.out / "rules", options.model)
    result = compare(
        {name: desk.flow(name) for name in FLOWS},
        cases[: options.cases],
        lab.against_gold,
        budget=lab.DEFAULT_BUDGET,
        output=Response,
        inputs=lab.desk_inputs(desk) | {"rules withheld": str(len(withheld))},
        out=options.out,
        reuse=options.reuse,
        reset=lab.empty_caches,
        progress=lambda done, total, left: print(
            f"{done} of {total}, {left or 0:.0f} s left", file=sys.stderr
        ),
    )
    print(result.verdict, f"The reports are in {options.out}.", sep="\n")


if __name__ == "__main__":
    main()
